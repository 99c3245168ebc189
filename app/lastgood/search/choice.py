"""Which runs to make: those with the most expected bits per minute."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from lastgood.search.belief import Belief
from lastgood.search.evidence import Evidence
from lastgood.search.gain import Forecast
from lastgood.search.graph import Bits, Floats
from lastgood.search.options import Option
from lastgood.search.records import Probe, Probes, Role, SearchSettings
from lastgood.search.scale import REPEATS

# Runs that would give less than this many bits for each unit of the remaining doubt will never settle it.
FUTILE = 4e-3
# Beside the best run, one that tells under this share as much is not worth a free slot, nor the slot that it has.
WORTH_A_SLOT = 0.12
# A new build is worth more than a plan shows: its repeats stop once the result is clear, and it serves later ones.
SETUP_WEIGHT = 0.8
# A test counts as no less than this share of a build, or one pair would be run dozens of times for next to nothing.
LEAST_SHARE = 0.01


def most_telling(
    evidence: Evidence, options: Sequence[Option], doubt: float, view: Callable[[Belief], Belief] | None = None
) -> Probes | None:
    """Fill the free slots, each with what adds most to the runs before it. None if no run would help.

    `view` turns the belief into the one that is to be convinced.
    """
    settings = evidence.settings
    if not options:
        return None
    pairs = [evidence.parts_of(option.tested) for option in options]
    holds = evidence.parts.unpack(pairs).astype(float)

    def forecast(under_way: list[Bits]) -> Floats:
        belief = Belief.of(evidence, also_split_by=under_way)
        future = Forecast(view(belief) if view else belief, holds)
        for held in under_way:
            future.expect(held)
        return future.bits()

    alone = forecast([])
    helps = alone[:, -1] > FUTILE * doubt
    if not helps.any():
        return None
    worthy = alone[:, 0] >= WORTH_A_SLOT * alone[:, 0].max()
    helps_now = {held for held, ok in zip(pairs, worthy, strict=True) if ok}
    places = {
        probe: evidence.parts_of(tested) if (tested := evidence.place(probe)) else None for probe in settings.running
    }
    # A test on a finished build is short and its result still counts, so only builds are cancelled.
    cancel = tuple(p for p in settings.running if places[p] not in helps_now and p not in settings.cached)
    under_way = [held for probe in settings.running if probe not in cancel and (held := places[probe]) is not None]

    works = np.array([option.works for option in options])[:, None]
    setup = np.array([option.setup for option in options])[:, None]
    first = np.array([max(1 - option.needed, LEAST_SHARE) for option in options])[:, None]
    tests = first + works * (np.array(REPEATS) - 1)
    minutes = SETUP_WEIGHT * setup + tests * max(settings.costs.test, LEAST_SHARE * settings.costs.build, 1e-6)
    chosen: list[Probe] = []
    while len(chosen) < settings.parallel - len(settings.running):
        speed = (works * (forecast(under_way) if under_way else alone) / minutes).max(axis=1) * helps
        if settings.parallel > 1:
            speed *= [
                _can_start(option, held in under_way, settings) for option, held in zip(options, pairs, strict=True)
            ] * (worthy | (setup[:, 0] == 0))
        if not speed.any():
            break
        best = int(speed.argmax())
        chosen.append(options[best].probe)
        under_way.append(pairs[best])
    # Something must be left to end, or nobody would ask again.
    return Probes(probes=tuple(chosen), cancel=cancel if under_way else cancel[1:])


def these(options: Sequence[Option], settings: SearchSettings) -> Probes:
    """Ask for runs that are needed whatever they may tell, as far as slots are free."""
    waiting = [option.probe for option in options if option.probe not in settings.running]
    return Probes(probes=tuple(waiting[: max(settings.parallel - len(settings.running), 0)]))


def _can_start(option: Option, is_under_way: bool, settings: SearchSettings) -> bool:
    """A second run on a build that is still being made would only wait."""
    return option.setup == 0 or settings.costs.build == 0 or not is_under_way


def next_in_turn(probe: Probe, settings: SearchSettings) -> Probes:
    """Ask for one run of an experiment, whose runs go one at a time."""
    is_busy = any(other.request.role is not Role.SEARCH or other == probe for other in settings.running)
    return Probes(probes=() if is_busy or len(settings.running) >= settings.parallel else (probe,))
