"""What the runs have shown, and where."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any

from lastgood.search.cache import BuildCache
from lastgood.search.graph import Bits, Graph, within
from lastgood.search.mixes import LEAST_DOUBT, UNLIKELY, Compatibility, Gap, gap_of
from lastgood.search.parts import Parts
from lastgood.search.records import Goal, Outcome, Probe, Run, SearchSettings, Source

# How a build was made: its source and recipe.
Make = tuple[Source, str]

# A pair that once worked is given up after this many runs in a row that tell nothing.
MOST_INCONCLUSIVE = 3


@dataclass(eq=False, slots=True)
class TestedPair:
    """The runs on builds that hold the same candidates and were made the same way."""

    held: Bits
    make: Make
    # The runs that told something, and their scores. The commit that is sought raises the score.
    runs: list[Run] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    # The runs since then that told nothing.
    inconclusive: list[Run] = field(default_factory=list)
    # For a mix, `held` is what its Python holds and this what its binary does.
    binary: Bits | None = None

    @property
    def blocked(self) -> bool:
        unbuildable = any(run.outcome is Outcome.UNBUILDABLE for run in self.inconclusive)
        return unbuildable or len(self.inconclusive) >= (MOST_INCONCLUSIVE if self.runs else 1)

    @property
    def fails(self) -> bool:
        return any(run.outcome is Outcome.FAIL for run in self.runs)

    def add(self, run: Run, score: float | None) -> None:
        if score is None:
            self.inconclusive.append(run)
        else:
            self.runs.append(run)
            self.scores.append(score)
            self.inconclusive.clear()


class Evidence:
    """The runs that count, by site."""

    def __init__(self, graph: Graph, runs: Sequence[Run], settings: SearchSettings) -> None:
        self.graph, self.settings = graph, settings
        self.least_step = _least_step(settings)
        # The named suspects that are in this range.
        self.suspects = graph.indices_of(settings.suspects)
        places = {pair: graph.holds(pair, settings.older) for pair in {run.pair for run in runs}}
        placed = [(run, held) for run in runs if (held := places[run.pair]) is not None]
        placed = [(run, held) for run, held in placed if not (settings.doubted and self._doubted(run, held))]
        self.runs = [run for run, _ in placed if not run.probe.binary]
        # Runs on the pair that was given as good, where that has no place in the graph.
        self.outside = [run for run in runs if places[run.pair] is None and run.pair == settings.given_start]
        self.all_runs = [*self.runs, *self.outside]
        self.cache = BuildCache(graph, settings)
        self.parts = Parts(graph, settings.mix)
        self._sign = _sign(settings)
        values = [abs(run.value) for run in runs if run.value and math.isfinite(run.value)]
        positive = all(run.value is None or not run.value <= 0 for run in runs)
        self._unit = None if positive else max(values, default=1.0)

        self.tested_pairs: dict[tuple[Bits, Make], TestedPair] = {}
        self.mixes: dict[tuple[Bits, Bits], TestedPair] = {}
        for run, held in placed:
            self._add(run, held)
        # Where other builds disagree with ours, they show how they were made and not what they hold.
        self.own_builds_only = self._makes_disagree()
        if self.own_builds_only:
            self.tested_pairs = {
                key: tested for key, tested in self.tested_pairs.items() if tested.make == self.make(Source.BUILT)
            }
        # What was already so before `start` says nothing about the commits since.
        self.since_start_only = self._changed_before_start()
        if self.since_start_only:
            self.tested_pairs = {
                key: tested for key, tested in self.tested_pairs.items() if within(graph.base, tested.held)
            }
        # A commit that needs a partner is the culprit only among the pairs that hold the partner.
        self._needy = self._commits_needing_partners()
        self.tested_pairs = {
            key: tested for key, tested in self.tested_pairs.items() if not self._lacks_partner(tested.held)
        }
        self.conclusive = [tested for tested in self.tested_pairs.values() if tested.runs]
        self.conclusive_mixes = [mix for mix in self.mixes.values() if mix.runs and not self._is_refuted(mix)]
        self.compatibility = Compatibility(
            graph,
            working=[self.gap(mix) for mix in self.conclusive_mixes if not mix.fails],
            broken=[self.gap(mix) for mix in self.mixes.values() if mix not in self.conclusive_mixes],
        )
        # One that fails across a known break shows only that.
        works = self.compatibility.works
        self.conclusive_mixes = [
            mix for mix in self.conclusive_mixes if not mix.fails or works(self.gap(mix)) > UNLIKELY
        ]

    def with_settings(self, **changes: Any) -> Evidence:
        """Only for terms that do not decide which runs count."""
        changed = copy(self)
        changed.settings = replace(self.settings, **changes)
        return changed

    def parts_of(self, tested: TestedPair) -> Bits:
        return self.parts.of(tested.held) if tested.binary is None else self.parts.mixed(tested.held, tested.binary)

    def place(self, probe: Probe) -> TestedPair | None:
        """Where a run of this probe would go. None if it has no place in the graph."""
        held = self.graph.holds(probe.pair, self.settings.older)
        if held is None or not probe.binary:
            return None if held is None else self.tested(held, probe.source)
        if (binary := self.graph.holds(probe.binary.pair, self.settings.older)) is None:
            return None
        return self.mixes.get((held, binary)) or TestedPair(held, self.make(probe.binary.source), binary=binary)

    def gap(self, mix: TestedPair) -> Gap:
        return gap_of(self.graph, mix.held, mix.binary or 0)

    def doubt_about(self, mix: TestedPair) -> float:
        """The chance that what a mix showed comes of its being one."""
        return self.compatibility.misleads(self.gap(mix)) if mix.fails else LEAST_DOUBT

    def make(self, source: Source) -> Make:
        return source, self.settings.recipe if source is Source.BUILT else ""

    def tested(self, held: Bits, source: Source) -> TestedPair:
        """Where a new run would go."""
        make = self.make(source)
        return self.tested_pairs.get((held, make)) or TestedPair(held, make)

    def runs_at(self, held: Bits) -> list[Run]:
        return [run for tested in self.conclusive if tested.held == held for run in tested.runs]

    def scores_at(self, held: Bits) -> list[float]:
        return [score for tested in self.conclusive if tested.held == held for score in tested.scores]

    def admits(self, probe: Probe, held: Bits) -> bool:
        """Whether a run there is allowed, and would count."""
        return (
            self.settings.skipped.isdisjoint(probe.pair)
            and probe not in self.settings.unbuildable
            and (probe.source is Source.BUILT or not self.own_builds_only)
            and (within(self.graph.base, held) or not self.since_start_only)
            and not self._lacks_partner(held)
        )

    def apart(self, low: TestedPair, high: TestedPair) -> bool:
        """Whether every run at `high` scored clearly above every run at `low`."""
        return min(high.scores) - max(low.scores) >= self.least_step

    def score_of(self, value: float) -> float:
        """Tolerances are relative, so a metric is scored by its logarithm where it has one."""
        return self._sign * (value / self._unit if self._unit else math.log(value))

    def value_of(self, score: float) -> float:
        return self._sign * score * self._unit if self._unit else math.exp(self._sign * score)

    def _add(self, run: Run, held: Bits) -> None:
        score = self.score(run)
        if run.probe.binary:
            if self.settings.mix and (mix := self.place(run.probe)):
                self.mixes.setdefault((held, mix.binary or 0), mix).add(run, score)
            return
        # A run that never got as far as a build may name no recipe.
        recipe = run.recipe or (self.settings.recipe if score is None else "")
        make = run.source, recipe if run.source is Source.BUILT else ""
        self.tested_pairs.setdefault((held, make), TestedPair(held, make)).add(run, score)

    def _is_refuted(self, mix: TestedPair) -> bool:
        """Whether it failed although a pair that holds all of it passes."""
        held = self.parts_of(mix) & ~self.graph.base
        if self.settings.goal is Goal.FIX or not mix.fails:
            return False
        return any(not tested.fails and within(held, self.parts.of(tested.held)) for tested in self.conclusive)

    def score(self, run: Run) -> float | None:
        if not run.is_conclusive:
            return None
        if self.settings.metric is None:
            return float((run.outcome is Outcome.FAIL) == (self.settings.goal is Goal.BREAK))
        return self.score_of(run.value) if run.value is not None and math.isfinite(run.value) else None

    def _doubted(self, run: Run, held: Bits) -> bool:
        """Whether this run stood beside a commit when people said that it was blamed wrongly."""
        graph = self.graph
        for index in graph.indices_of(sha for sha, newest in self.settings.doubted.items() if run.id <= newest):
            sides = (graph.holds(pair) or 0 for pair in (graph.pair_at(index), *graph.pairs_before(index)))
            if any(not (side ^ held) & graph.repo_bits[graph.commits[index].repo] for side in sides):
                return True
        return False

    def _makes_disagree(self) -> bool:
        ours = self.make(Source.BUILT)
        others = (tested for tested in self.tested_pairs.values() if tested.runs and tested.make != ours)
        twins = ((other, self.tested(other.held, Source.BUILT)) for other in others)
        return any(own.runs and (self.apart(own, other) or self.apart(other, own)) for other, own in twins)

    def _commits_needing_partners(self) -> list[tuple[Bits, Bits]]:
        """Commits that made a step and yet are harmless beside older partners, each with the pair of its step."""
        conclusive = [tested for tested in self.tested_pairs.values() if tested.runs]
        aside = [tested for tested in conclusive if self.graph.position(tested.held) is None]
        return [
            (commit, after.held)
            for before, after in permutations(conclusive if aside else (), 2)
            if (commit := after.held ^ before.held).bit_count() == 1
            and commit & after.held & self.graph.candidates
            and self.apart(before, after)
            and any(
                commit & tested.held and not within(after.held, tested.held) and self.apart(tested, after)
                for tested in aside
            )
        ]

    def _lacks_partner(self, held: Bits) -> bool:
        return any(commit & held and not within(pair, held) for commit, pair in self._needy)

    def _changed_before_start(self) -> bool:
        older = (s for s in self.tested_pairs.values() if s.held != self.graph.base and within(s.held, self.graph.base))
        return self.settings.metric is None and any(1 in tested.scores for tested in older)


def _sign(settings: SearchSettings) -> int:
    falls = settings.metric is not None and settings.metric.higher_is_better
    return -1 if falls == (settings.goal is Goal.BREAK) else 1


def _least_step(settings: SearchSettings) -> float:
    """The smallest rise in score that is worth blaming."""
    if settings.metric is None:
        return 1.0
    # The bounds keep the logarithm finite and above zero.
    change = max(_sign(settings) * max(settings.metric.tolerance, 1e-6), -0.99)
    return abs(math.log1p(change))


def failure_rate(runs: Iterable[Run]) -> float | None:
    failed = [run.outcome is Outcome.FAIL for run in runs]
    return sum(failed) / len(failed) if failed else None
