"""Which commit is it? The runs with the most expected bits per minute, until one answer leads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lastgood.search.belief import Belief, belief_of
from lastgood.search.evidence import Evidence
from lastgood.search.graph import Bits, Floats
from lastgood.search.levels import REPEATS
from lastgood.search.options import Option, mix_options, options_for
from lastgood.search.prices import LEAST_TEST_SHARE
from lastgood.search.records import Heuristic, Kind, Probe, Probes

# From this chance on, the leader's control is worth its builds.
LIKELY = 0.9
# Runs that would give less than this many bits for each unit of the remaining doubt will never settle it.
FUTILE = 4e-3
# Beside the best run, one that tells under this share as much is not worth a free slot, nor the slot that it has.
WORTH_A_SLOT = 0.12
# Of all the ways that the runs under way may end, this many of the likeliest are thought through.
FUTURES = 12
# A build counts at this share of its price, since later runs may use it too.
REUSED = 0.8

View = Callable[[Belief], Belief]


@dataclass(frozen=True)
class Suspect:
    """The leading commit; or commits, if no run can tell them apart."""

    commits: Bits
    chance: float
    options: Sequence[Option]


@dataclass(frozen=True)
class Nobody:
    kind: Kind
    chance: float


def locate(evidence: Evidence) -> Probes | Suspect | Nobody | None:
    """None if no run would bring an answer nearer."""
    settings, belief = evidence.settings, belief_of(evidence)
    leader, chance = belief.leader()
    if isinstance(leader, Kind) and chance >= settings.confidence:
        return Nobody(leader, chance)
    options, doubt = options_for(evidence, belief), 1 - chance
    if not isinstance(leader, Kind) and chance >= LIKELY and evidence.conclusive:
        splitting = [option for option in options if option.tested.held & leader not in (0, leader)]
        if not splitting:
            return Suspect(leader, chance, options)
        if chance >= settings.confidence:
            options, doubt = splitting, 0
    return _fill_slots(evidence, [*options, *mix_options(evidence, belief)], doubt)


def most_telling(evidence: Evidence, options: Sequence[Option], doubt: float, view: View | None) -> Probe | None:
    """The one best run, whatever is under way. `view` turns the belief into the one that is to be convinced."""
    bits = _forecast(evidence, options, [], view)
    speed = _bits_per_minute(evidence, options, bits) * (bits[:, -1] > FUTILE * doubt)
    return options[int(speed.argmax())].probe if speed.any() else None


def _fill_slots(evidence: Evidence, options: Sequence[Option], doubt: float) -> Probes | None:
    """Each free slot gets the run that adds most to those before it."""
    settings = evidence.settings
    alone = _forecast(evidence, options, []) if options else np.zeros((0, 1))
    helps = alone[:, -1] > FUTILE * doubt
    if not helps.any():
        return None
    pairs = [evidence.parts_of(option.tested) for option in options]
    worthy = alone[:, 0] >= WORTH_A_SLOT * alone[:, 0].max()
    helps_now = {held for held, is_worthy in zip(pairs, worthy, strict=True) if is_worthy}
    places = {it: evidence.parts_of(tested) if (tested := evidence.place(it)) else None for it in settings.running}
    # A test on a finished build is short and its result still counts, so only builds are cancelled.
    cancel = tuple(it for it in settings.running if places[it] not in helps_now and it not in settings.cached)
    under_way = [held for it in settings.running if it not in cancel and (held := places[it]) is not None]
    is_at_hand = np.array([option.setup == 0 for option in options])
    chosen: list[Probe] = []
    while len(chosen) < settings.free_slots:
        bits = _forecast(evidence, options, under_way) if under_way else alone
        speed = _bits_per_minute(evidence, options, bits) * helps
        if settings.parallel > 1:
            # A second run on a build that is still being made would only wait.
            is_being_built = np.array([evidence.prices.build > 0 and held in under_way for held in pairs])
            speed[~is_at_hand & (is_being_built | ~worthy)] = 0
        if not speed.any():
            break
        best = int(speed.argmax())
        chosen.append(options[best].probe)
        under_way.append(pairs[best])
    # Keep one run going: the search advances only when a run finishes.
    return Probes(probes=tuple(chosen), cancel=cancel if under_way else cancel[1:])


def _bits_per_minute(evidence: Evidence, options: Sequence[Option], bits: Floats) -> Floats:
    """For each option, at the number of repeats that is best for it."""
    works = np.array([option.works for option in options])[:, None]
    setup = np.array([option.setup for option in options])[:, None]
    if evidence.settings.uses(Heuristic.BUILDS_ARE_REUSED):
        setup = REUSED * setup
    first_test = np.array([max(1 - option.needed, LEAST_TEST_SHARE) for option in options])[:, None]
    tests = first_test + works * (np.array(REPEATS) - 1)
    return np.asarray((works * bits / (setup + tests * evidence.prices.test)).max(axis=1))


def _forecast(
    evidence: Evidence, options: Sequence[Option], under_way: Sequence[Bits], view: View | None = None
) -> Floats:
    """Over (option, repeats): the bits about the answer to expect, once the runs under way have ended."""
    belief = belief_of(evidence, tuple(under_way)) if under_way else belief_of(evidence)
    futures = [(1.0, view(belief) if view else belief)]
    results = belief.levels.results()
    for held in under_way:
        futures = _after_one_run(futures, held, results[0])
    # Over (option, cell): the share of the cell that the option's pair holds.
    holds = evidence.parts.unpack([evidence.parts_of(option.tested) for option in options]) @ belief.shares.T
    total = sum(chance for chance, _ in futures)
    return np.asarray(sum(chance / total * _information(future, holds, results) for chance, future in futures))


def _after_one_run(futures: list[tuple[float, Belief]], held: Bits, results: Floats) -> list[tuple[float, Belief]]:
    """The likeliest beliefs, with their chances, after one more run of a pair that splits no cell."""
    first = futures[0][1]
    holds = np.array([bool(cell & held) for cell in first.cells], dtype=bool)
    level = np.where(holds[:, None], first.levels.after, first.levels.before)
    later = []
    for result in results.T:
        for chance, belief in futures:
            future = replace(belief, steps=belief.steps * result[level], flats=belief.flats * result)
            later.append((chance * float(future.steps.sum() + future.flats.sum()), future))
    later.sort(key=lambda future: -future[0])
    return [(chance, belief.normalised()) for chance, belief in later[:FUTURES] if chance > 0]


def _information(belief: Belief, holds: Floats, results: Sequence[Floats]) -> Floats:
    """The mutual information between the answer and the result of some repeats."""
    table, first_columns = np.hstack(results), np.cumsum([0, *(it.shape[1] for it in results[:-1])])

    def entropy(rows: Floats) -> Floats:
        """Over (row, repeats): the entropy of a row's results, times the row's chance."""
        chance = rows[:, : results[0].shape[1]].sum(axis=1, keepdims=True)
        return np.asarray(_plogp(chance) - np.add.reduceat(_plogp(rows), first_columns, axis=1))

    before, after = belief.steps @ table[belief.levels.before], belief.steps @ table[belief.levels.after]
    flat = belief.flats @ table
    overall = entropy(holds @ after + (1 - holds) @ before + flat.sum(axis=0))
    given_the_answer = holds @ entropy(after) + (1 - holds) @ entropy(before) + entropy(flat).sum(axis=0)
    return np.asarray(np.maximum(overall - given_the_answer, 0))


def _plogp(chances: Floats) -> Floats:
    return np.asarray(chances * np.log2(np.maximum(chances, np.finfo(float).tiny)))
