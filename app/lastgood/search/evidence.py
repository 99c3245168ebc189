"""What the runs have shown, and where."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import permutations

from lastgood.search.graph import Bits, Graph, within
from lastgood.search.records import Goal, Outcome, Probe, Run, Source, Terms

# How a build was made: its source and recipe.
Make = tuple[Source, str]

# A pair that once worked is given up after this many runs in a row that tell nothing.
MOST_BLANKS = 3


@dataclass(eq=False, slots=True)
class Site:
    """The runs on builds that hold the same candidates and were made the same way."""

    held: Bits
    make: Make
    # The runs that told something, and their scores. The commit that is sought raises the score.
    runs: list[Run] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    # The runs since then that told nothing.
    blanks: list[Run] = field(default_factory=list)

    @property
    def blocked(self) -> bool:
        return len(self.blanks) >= (MOST_BLANKS if self.runs else 1)


class Evidence:
    """The runs that count, by site."""

    def __init__(self, graph: Graph, runs: Sequence[Run], terms: Terms) -> None:
        self.graph, self.terms = graph, terms
        self.least_step = _least_step(terms)
        places = {pair: graph.holds(pair, terms.older) for pair in {run.pair for run in runs}}
        placed = [(run, held) for run in runs if (held := places[run.pair]) is not None]
        placed = [(run, held) for run, held in placed if not (terms.doubted and self._doubted(run, held))]
        self.runs = [run for run, _ in placed]
        self._sign = _sign(terms)
        values = [abs(run.value) for run in self.runs if run.value and math.isfinite(run.value)]
        positive = all(run.value is None or not run.value <= 0 for run in self.runs)
        self._unit = None if positive else max(values, default=1.0)

        self.sites: dict[tuple[Bits, Make], Site] = {}
        for run, held in placed:
            self._add(run, held)
        # Where other builds disagree with ours, they show how they were made and not what they hold.
        self.own_builds_only = self._makes_disagree()
        if self.own_builds_only:
            self.sites = {key: site for key, site in self.sites.items() if site.make == self.make(Source.BUILT)}
        # What was already so before `start` says nothing about the commits since.
        self.since_start_only = self._changed_before_start()
        if self.since_start_only:
            self.sites = {key: site for key, site in self.sites.items() if within(graph.base, site.held)}
        # A commit that needs a partner is the culprit only among the pairs that hold the partner.
        self._needy = self._commits_needing_partners()
        self.sites = {key: site for key, site in self.sites.items() if not self._lacks_partner(site.held)}
        self.told = [site for site in self.sites.values() if site.runs]

    def make(self, source: Source) -> Make:
        return source, self.terms.recipe if source is Source.BUILT else ""

    def site(self, held: Bits, source: Source) -> Site:
        """Where a new run would go."""
        make = self.make(source)
        return self.sites.get((held, make)) or Site(held, make)

    def runs_at(self, held: Bits) -> list[Run]:
        return [run for site in self.told if site.held == held for run in site.runs]

    def scores_at(self, held: Bits) -> list[float]:
        return [score for site in self.told if site.held == held for score in site.scores]

    def admits(self, probe: Probe, held: Bits) -> bool:
        """Whether a run there is allowed, and would count."""
        return (
            self.terms.skipped.isdisjoint(probe.pair)
            and probe not in self.terms.unbuildable
            and (probe.source is Source.BUILT or not self.own_builds_only)
            and (within(self.graph.base, held) or not self.since_start_only)
            and not self._lacks_partner(held)
        )

    def apart(self, low: Site, high: Site) -> bool:
        """Whether every run at `high` scored clearly above every run at `low`."""
        return min(high.scores) - max(low.scores) >= self.least_step

    def score_of(self, value: float) -> float:
        """Tolerances are relative, so a metric is scored by its logarithm where it has one."""
        return self._sign * (value / self._unit if self._unit else math.log(value))

    def value_of(self, score: float) -> float:
        return self._sign * score * self._unit if self._unit else math.exp(self._sign * score)

    def _add(self, run: Run, held: Bits) -> None:
        score = self._score(run)
        # A run that never got as far as a build may name no recipe.
        recipe = run.recipe or (self.terms.recipe if score is None else "")
        make = run.source, recipe if run.source is Source.BUILT else ""
        site = self.sites[held, make] = self.sites.get((held, make)) or Site(held, make)
        if score is None:
            site.blanks.append(run)
        else:
            site.runs.append(run)
            site.scores.append(score)
            site.blanks.clear()

    def _score(self, run: Run) -> float | None:
        if run.outcome not in (Outcome.PASS, Outcome.FAIL):
            return None
        if self.terms.metric is None:
            return float((run.outcome is Outcome.FAIL) == (self.terms.goal is Goal.BREAK))
        return self.score_of(run.value) if run.value is not None and math.isfinite(run.value) else None

    def _doubted(self, run: Run, held: Bits) -> bool:
        """Whether this run stood beside a commit when people said that it was blamed wrongly."""
        graph = self.graph
        for index in graph.indices_of(sha for sha, newest in self.terms.doubted.items() if run.id <= newest):
            sides = (graph.holds(pair) or 0 for pair in (graph.pair_at(index), *graph.pairs_before(index)))
            if any(not (side ^ held) & graph.repo_bits[graph.commits[index].repo] for side in sides):
                return True
        return False

    def _makes_disagree(self) -> bool:
        ours = self.make(Source.BUILT)
        others = (site for site in self.sites.values() if site.runs and site.make != ours)
        twins = ((other, self.site(other.held, Source.BUILT)) for other in others)
        return any(own.runs and (self.apart(own, other) or self.apart(other, own)) for other, own in twins)

    def _commits_needing_partners(self) -> list[tuple[Bits, Bits]]:
        """Commits that made a step and yet are harmless beside older partners, each with the pair of its step."""
        told = [site for site in self.sites.values() if site.runs]
        aside = [site for site in told if self.graph.position(site.held) is None]
        return [
            (commit, after.held)
            for before, after in permutations(told if aside else (), 2)
            if (commit := after.held ^ before.held).bit_count() == 1
            and commit & after.held & self.graph.candidates
            and self.apart(before, after)
            and any(
                commit & site.held and not within(after.held, site.held) and self.apart(site, after) for site in aside
            )
        ]

    def _lacks_partner(self, held: Bits) -> bool:
        return any(commit & held and not within(pair, held) for commit, pair in self._needy)

    def _changed_before_start(self) -> bool:
        older = (s for s in self.sites.values() if s.held != self.graph.base and within(s.held, self.graph.base))
        return self.terms.metric is None and any(1 in site.scores for site in older)


def _sign(terms: Terms) -> int:
    falls = terms.metric is not None and terms.metric.higher_is_better
    return -1 if falls == (terms.goal is Goal.BREAK) else 1


def _least_step(terms: Terms) -> float:
    """The smallest rise in score that is worth blaming."""
    if terms.metric is None:
        return 1.0
    # The bounds keep the logarithm finite and above zero.
    change = max(_sign(terms) * max(terms.metric.tolerance, 1e-6), -0.99)
    return abs(math.log1p(change))


def failure_rate(runs: Iterable[Run]) -> float | None:
    failed = [run.outcome is Outcome.FAIL for run in runs]
    return sum(failed) / len(failed) if failed else None
