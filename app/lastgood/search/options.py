"""The runs that could be made next, with their prices."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lastgood.search.belief import Belief
from lastgood.search.control import TURNS
from lastgood.search.evidence import Evidence, TestedPair
from lastgood.search.graph import AHEAD, Bits, Graph, moved
from lastgood.search.levels import REPEATS
from lastgood.search.mixes import UNLIKELY
from lastgood.search.obstacles import open_chances, pin_chances, position_if_pinned
from lastgood.search.records import Heuristic, Outcome, Pair, Probe, Source

# Pairs are offered around this many commits, spread by their chances. More would gain next to nothing.
SAMPLES = 32
# A side branch may have forked long ago, so its pairs work less often.
OFF_TIMELINE = 0.9
# An unrelated failure may have been a fluke, so it gets a second run when nothing better is left.
# Among more blocked pairs than this it was none.
FLUKE, MOST_FLUKES = 0.02, 3
# Python is laid over so many binaries on either side of it.
NEAR_BINARIES = 2


@dataclass(frozen=True, slots=True)
class Option:
    probe: Probe
    tested: TestedPair
    # The minutes before its test can start, and the chance that the run tells something.
    setup: float
    works: float
    # The chance that the culprit's control needs this very run, which then costs nothing.
    needed: float = 0.0


def options_for(evidence: Evidence, belief: Belief) -> list[Option]:
    """The cheapest way to each pair worth a thought."""
    graph, settings = evidence.graph, evidence.settings
    sampled = _sampled(belief)
    pairs = [graph.start, graph.end, *_around(graph, sampled), *_partner_moved(evidence, sampled)]
    sides = _likely_sides(graph, belief, sampled, settings.ready)
    needed = sides if settings.uses(Heuristic.CONTROL_RUNS_ARE_FREE) else {}
    # Of builds that differ only in ignored commits, the first stands for all.
    probes = [side for side in sides if side in settings.cached or side.source is Source.FETCHED]
    probes += [Probe(*tried) for tried in dict.fromkeys((run.pair, run.source) for run in evidence.runs)]
    probes += [Probe(probe.pair, probe.source) for probe in settings.running if not probe.binary]
    probes += map(Probe, dict.fromkeys([*pairs, *_as_pinned(evidence, sampled)]))
    probes += _nearest(evidence, (probe for probe in settings.cached if not probe.binary), sampled)
    probes += _nearest(evidence, (Probe(pair, Source.FETCHED) for pair in settings.ready), sampled)
    return [
        replace(option, needed=needed.get(option.probe, 0)) if len(option.tested.runs) < TURNS else option
        for option in priced(evidence, probes)
    ]


def mix_options(evidence: Evidence, belief: Belief) -> list[Option]:
    """The Python of pairs around the likely commits, over the nearest binaries."""
    graph, settings = evidence.graph, evidence.settings
    if not (settings.mix and graph.overlaid_repos and evidence.conclusive):
        return []
    sampled = _sampled(belief)
    is_flaky = settings.rate or any(len(set(tested.scores)) > 1 for tested in (*evidence.conclusive, *evidence.mixes))
    most_runs = REPEATS[-1] if is_flaky else 2
    binaries = _by_size(evidence, evidence.prices.binaries)
    sizes = [size for size, _ in binaries]
    options: dict[tuple[Bits, float], Option] = {}
    for size, python in _by_size(evidence, map(Probe, dict.fromkeys(_around(graph, sampled)))):
        rank = bisect_left(sizes, size)
        for _, binary in binaries[max(rank - NEAR_BINARIES, 0) : rank + NEAR_BINARIES]:
            revisions = zip(graph.repo_bits, python.pair, binary.pair, strict=True)
            pair = tuple(own if bits & graph.overlaid_repos else other for bits, own, other in revisions)
            probe = Probe(pair, binary=binary)
            is_own = binary.source is Source.BUILT and graph.compiled(pair) == graph.compiled(binary.pair)
            tested = evidence.place(probe)
            # A mix that fails for being one would do so again.
            if (
                is_own
                or pair == binary.pair
                or not tested
                or tested.blocked
                or tested.fails
                or len(tested.runs) >= most_runs
            ):
                continue
            works = evidence.compatibility.works(evidence.gap(tested))
            if works > UNLIKELY and evidence.admits(Probe(pair, binary.source), tested.held):
                minutes = evidence.prices.setup(probe)
                options.setdefault((evidence.parts_of(tested), works), Option(probe, tested, minutes, works))
    return list(options.values())


def priced(evidence: Evidence, probes: Iterable[Probe]) -> list[Option]:
    """The options among these probes, without those that cannot work or have a cheaper equal."""
    graph, settings = evidence.graph, evidence.settings
    cheapest: dict[tuple[Bits, Source], tuple[Probe, float]] = {}
    for probe in dict.fromkeys(probes):
        held = graph.holds(probe.pair, settings.older)
        obtainable = probe.source is Source.BUILT or probe.pair in settings.ready or probe in settings.cached
        if held is not None and obtainable and evidence.admits(probe, held):
            key, minutes = (held, probe.source), evidence.prices.setup(probe)
            if key not in cheapest or minutes < cheapest[key][1]:
                cheapest[key] = probe, minutes

    chances = _untried_chances(evidence, [(held, probe) for (held, _), (probe, _) in cheapest.items()])
    others = sum(tested.blocked for tested in evidence.pairs)
    options = []
    for ((held, source), (probe, minutes)), untried in zip(cheapest.items(), chances, strict=True):
        tested = evidence.at(held, source)
        if works := _works(tested, untried, is_alone=others <= MOST_FLUKES and settings.uses(Heuristic.SECOND_CHANCE)):
            options.append(Option(probe, tested, minutes, works))
    return options


def _untried_chances(evidence: Evidence, probes: list[tuple[Bits, Probe]]) -> Iterator[float]:
    """That each would tell something, going by its neighbours."""
    graph, fitting = evidence.graph, pin_chances(evidence)
    own = [graph.position(held) for held, _ in probes]
    near = [
        position_if_pinned(graph, probe.pair) if position is None and probe.source is Source.BUILT else position
        for position, (_, probe) in zip(own, probes, strict=True)
    ]
    chances = open_chances(evidence, np.array([position or 0 for position in near], dtype=np.intp)).tolist()
    for (_, probe), position, neighbour, chance in zip(probes, own, near, chances, strict=True):
        if neighbour is None:
            chance = OFF_TIMELINE
        elif position is None:
            # At its pin it shares the timeline's fate, unless running ahead is what blocks the timeline.
            chance = OFF_TIMELINE * (1 - fitting.get(AHEAD, 1) * (1 - chance))
        yield min(chance, fitting.get(graph.pins.lead(probe.pair), 1))


def _works(tested: TestedPair, untried: float, is_alone: bool) -> float:
    if tested.blocked:
        return FLUKE if is_alone and [run.outcome for run in tested.inconclusive] == [Outcome.OTHER] else 0
    return 1 if tested.runs else untried


def _sampled(belief: Belief) -> list[int]:
    """Commits at even steps of chance. The root gives unlikely commits a turn, and so do the likeliest cell's edges."""
    if not belief.cells:
        return []
    chances = belief.chances()
    marks = (np.arange(SAMPLES) + 0.5) / SAMPLES
    totals = (np.cumsum(chances), np.cumsum(np.sqrt(chances)))
    spread = {int(index) for total in totals for index in np.searchsorted(total, marks * total[-1])}
    leader = belief.leading_cell()
    return sorted(spread | {(leader & -leader).bit_length() - 1, leader.bit_length() - 1})


def _likely_sides(graph: Graph, belief: Belief, sampled: list[int], ready: frozenset[Pair]) -> dict[Probe, float]:
    """The chance that a pair is a side of the culprit's control, likeliest first."""
    chances = belief.chances()
    sides: dict[Probe, float] = defaultdict(float)
    ready_with = {(repo, sha): pair for pair in sorted(ready) for repo, sha in enumerate(pair)}
    for index in sampled:
        commit = graph.commits[index]
        revisions = commit.sha, *commit.parents
        probes = [Probe(moved(graph.pair_at(index), commit.repo, it)) for it in revisions]
        if fetched := ready_with.get((commit.repo, commit.sha)):
            pairs = [moved(fetched, commit.repo, it) for it in revisions]
            probes += [Probe(pair, Source.FETCHED) for pair in pairs if ready.issuperset(pairs)]
        for probe in probes:
            sides[probe] += float(chances[index])
    return dict(sorted(sides.items(), key=lambda side: -side[1]))


def _nearest(evidence: Evidence, probes: Iterable[Probe], sampled: list[int]) -> list[Probe]:
    """Of builds that exist already, those on either side of each sampled commit."""
    graph, sizes = evidence.graph, _by_size(evidence, probes)
    if len(sizes) <= 2 * SAMPLES:
        return [probe for _, probe in sizes]
    wanted = graph.positions[[graph.arrival[index] for index in sampled]]
    after = np.searchsorted([size for size, _ in sizes], wanted)
    return [sizes[rank][1] for rank in np.unique(np.clip([after - 1, after], 0, len(sizes) - 1))]


def _by_size(evidence: Evidence, probes: Iterable[Probe]) -> list[tuple[int, Probe]]:
    """With the number of candidates that each holds, fewest first."""
    graph = evidence.graph
    places = ((graph.holds(probe.pair, evidence.settings.older), probe) for probe in probes)
    sizes = [((held & graph.candidates).bit_count(), probe) for held, probe in places if held is not None]
    return sorted(sizes, key=lambda entry: (entry[0], entry[1].pair, entry[1].source))


def _as_pinned(evidence: Evidence, sampled: list[int]) -> Iterator[Pair]:
    """Once a pair that runs ahead of its pin has not worked: pairs at their pins, and pinned commits at their bump."""
    graph = evidence.graph
    if evidence.settings.uses(Heuristic.AT_THEIR_PINS) and pin_chances(evidence).get(AHEAD, 1) < 1:
        for pair in _around(graph, sampled):
            yield from graph.pins.settled(pair)


def _partner_moved(evidence: Evidence, sampled: list[int]) -> Iterator[Pair]:
    """Ways around a stretch that one repository broke and another fixed: its halves disagree in between."""
    graph = evidence.graph
    on_timeline = sorted({tested.held for tested in evidence.conclusive if graph.position(tested.held) is not None})
    for before, after in pairwise(on_timeline if evidence.settings.uses(Heuristic.MOVE_THE_PARTNER) else ()):
        gap = after & ~before
        first, last = (gap & -gap).bit_length() - 1, gap.bit_length() - 1
        breaker, fixer = graph.commits[first].repo, graph.commits[last].repo
        edges = graph.pair_at(first), graph.pairs_before(last)[0]
        if breaker != fixer and all(evidence.is_blocked(Probe(pair)) for pair in edges):
            inside = [index for index in sampled if first <= index <= last]
            # A pair that holds both the breaking and the fixing commit builds, and so does one with neither.
            for pair in _around(graph, inside):
                yield moved(pair, fixer, graph.commits[last].sha)
                yield moved(pair, breaker, graph.pairs_before(first)[0][breaker])


def _around(graph: Graph, indices: list[int]) -> list[Pair]:
    return [pair for index in indices for pair in (graph.pair_at(index), *graph.pairs_before(index))]
