"""What the runs have shown, and on which pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from lastgood.search.compare import Scale
from lastgood.search.graph import Bits, Graph, within
from lastgood.search.mixes import LEAST_DOUBT, UNLIKELY, Compatibility, Gap, Parts, gap_of
from lastgood.search.prices import Prices
from lastgood.search.records import Goal, Heuristic, Outcome, Pair, Probe, Run, SearchSettings, Source

# A pair that once worked is given up after this many inconclusive runs in a row.
MOST_INCONCLUSIVE = 3
# So many equal outcomes make a pair look steady.
STEADY_RUNS = 3


@dataclass(eq=False, slots=True)
class TestedPair:
    """The runs on builds that hold the same candidates and come from one source."""

    held: Bits
    source: Source
    # The conclusive runs and their scores, and the inconclusive runs since then.
    runs: list[Run] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    inconclusive: list[Run] = field(default_factory=list)
    # For a mix, `held` is what its Python holds and this what its binary does.
    binary: Bits | None = None

    @property
    def blocked(self) -> bool:
        unbuildable = any(run.outcome is Outcome.UNBUILDABLE for run in self.inconclusive)
        return unbuildable or len(self.inconclusive) >= (MOST_INCONCLUSIVE if self.runs else 1)

    @property
    def fails(self) -> bool:
        return any(run.fails for run in self.runs)

    def add(self, run: Run, score: float | None) -> None:
        if score is None:
            self.inconclusive.append(run)
        else:
            self.runs.append(run)
            self.scores.append(score)
            self.inconclusive.clear()


class Evidence:
    """An axis as the search sees it: its graph, its settings, and its runs by the pair that they tested."""

    def __init__(
        self, graph: Graph, runs: Sequence[Run], settings: SearchSettings, beyond: Sequence[float] = ()
    ) -> None:
        self.graph, self.settings = graph, settings
        # The scores of the outer axis's runs that hold all of this one's commits. They show how steady the failure is.
        self.beyond = beyond
        # With those that have no place on this axis, such as a revert's.
        self.all_runs = runs
        self.scale, self.prices, self.parts = Scale(runs, settings), Prices(graph, settings), Parts(graph, settings.mix)
        # The named suspects that are in this range.
        self.suspects = graph.indices_of(settings.suspects) if settings.uses(Heuristic.HINTS) else []
        places = {pair: graph.holds(pair, settings.older) for pair in {run.pair for run in runs}}
        placed = [(run, held) for run in runs if (held := places[run.pair]) is not None]
        self.runs = [run for run, _ in placed if not run.probe.binary]
        self._pairs: dict[tuple[Bits, Source], TestedPair] = {}
        self._mixes: dict[tuple[Bits, Bits], TestedPair] = {}
        for run, held in placed:
            self._add(run, held)
        self._timeline_only = settings.uses(Heuristic.TIMELINE_ONLY) and self._other_pairs_contradict()
        self.pairs = [tested for tested in self._pairs.values() if self._counts(tested.held)]
        self.conclusive = [tested for tested in self.pairs if tested.runs]
        mixes = [mix for mix in self._mixes.values() if mix.runs and not self._is_refuted(mix)]
        learned = self._mixes.values() if settings.uses(Heuristic.BROKEN_MIXES) else ()
        self.compatibility = Compatibility(
            graph,
            working=[self.gap(mix) for mix in learned if mix in mixes and not mix.fails],
            broken=[self.gap(mix) for mix in learned if mix not in mixes],
        )
        # A mix that fails across a commit which is known to break mixes shows only that.
        self.mixes = [mix for mix in mixes if not mix.fails or self.compatibility.works(self.gap(mix)) > UNLIKELY]

    def at(self, held: Bits, source: Source = Source.BUILT) -> TestedPair:
        return self._pairs.get((held, source)) or TestedPair(held, source)

    def place(self, probe: Probe) -> TestedPair | None:
        """Where a run of this probe would go. None if it has no place in the graph."""
        held = self.graph.holds(probe.pair, self.settings.older)
        if held is None or not probe.binary:
            return None if held is None else self.at(held, probe.source)
        if (binary := self.graph.holds(probe.binary.pair, self.settings.older)) is None:
            return None
        return self._mixes.get((held, binary)) or TestedPair(held, probe.binary.source, binary=binary)

    def runs_at(self, held: Bits) -> list[Run]:
        return [run for tested in self.conclusive if tested.held == held for run in tested.runs]

    def runs_of(self, pair: Pair) -> list[Run]:
        """Of this very pair, whether or not it has a place in the graph. A mix is not that pair."""
        return [run for run in self.all_runs if run.pair == pair and not run.probe.binary]

    def admits(self, probe: Probe, held: Bits) -> bool:
        """Whether a run there is allowed, and would count."""
        return not self.settings.skips(probe.pair) and probe not in self.settings.unbuildable and self._counts(held)

    def is_blocked(self, probe: Probe) -> bool:
        """Whether a run of it is not allowed, or known to be inconclusive."""
        tested = self.place(probe)
        if tested is None:
            tested = TestedPair(0, probe.source)
            for run in (run for run in self.all_runs if run.probe == probe):
                tested.add(run, self.scale.score(run))
        return tested.blocked or probe in self.settings.unbuildable or self.settings.skips(probe.pair)

    def rises(self, low: TestedPair, high: TestedPair) -> bool:
        """At a glance, whether the commit that is sought lies between the two."""
        return self.scale.looks_worse(*self.settings.goal.good_first(low.runs, high.runs))

    def parts_of(self, tested: TestedPair) -> Bits:
        return self.parts.of(tested.held) if tested.binary is None else self.parts.mixed(tested.held, tested.binary)

    def gap(self, mix: TestedPair) -> Gap:
        return gap_of(self.graph, mix.held, mix.binary or 0)

    def doubt_about(self, mix: TestedPair) -> float:
        """The chance that what a mix showed comes of its being one."""
        return self.compatibility.misleads(self.gap(mix)) if mix.fails else LEAST_DOUBT

    def _add(self, run: Run, held: Bits) -> None:
        score = self.scale.score(run)
        if run.probe.binary:
            if self.settings.mix and (mix := self.place(run.probe)):
                self._mixes.setdefault((held, mix.binary or 0), mix).add(run, score)
        # A pair that did not work under another build command, or another compiler, may work now.
        elif score is not None or run.source is Source.FETCHED or run.recipe in ("", self.settings.recipe):
            self._pairs.setdefault((held, run.source), TestedPair(held, run.source)).add(run, score)

    def _counts(self, held: Bits) -> bool:
        return not self._timeline_only or self.graph.position(held) is not None

    def _is_refuted(self, mix: TestedPair) -> bool:
        """Whether it failed although a pair that holds all of it passes."""
        held = self.parts_of(mix) & ~self.graph.base
        if self.settings.goal is Goal.FIX or not mix.fails:
            return False
        return any(not tested.fails and within(held, self.parts.of(tested.held)) for tested in self.conclusive)

    def _other_pairs_contradict(self) -> bool:
        """Whether the test is steady, and yet no one commit explains the pairs off the timeline with the rest.

        A culprit may need a partner that such a pair lacks, or the pair may be from before an older fault was fixed.
        """
        seen = [tested for tested in self._pairs.values() if tested.runs]
        if self.settings.metric or any(len(set(tested.scores)) > 1 for tested in seen):
            return False
        possible = self.graph.candidates
        for tested in seen:
            possible &= tested.held if tested.scores[0] else ~tested.held
        is_repeated = any(len(it.runs) >= STEADY_RUNS and self.graph.position(it.held) is None for it in seen)
        return is_repeated and not possible and any(tested.scores[0] for tested in seen)
