"""Histories that go good, bad, good, bad. Only the break after the last good pair is still in force."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations
from statistics import fmean, median

from lastgood.search.evidence import Evidence, TestedPair
from lastgood.search.graph import within
from lastgood.search.options import Option
from lastgood.search.records import Goal, Kind, Pair, Verdict

# A bad pair and a later good one are believed when each has been so this many times, and never otherwise.
STEADY = 3


def fixed_at(evidence: Evidence) -> Pair | None:
    """The latest pair of the timeline at which an earlier break seems to be over."""
    graph = evidence.graph
    pairs = [*_after_reverts(evidence), *_steadily_good(evidence)]
    return max(pairs, key=lambda pair: graph.holds(pair) or 0, default=None)


def never_fixed(evidence: Evidence, since: Verdict) -> bool:
    """Whether the verdict on the commits since then says that the earlier break just went on."""
    if since.commits or since.kind is Kind.INCONCLUSIVE:
        return False
    if since.level_after is not None:
        worst = max(median(tested.scores) for tested in evidence.conclusive)
        return worst - evidence.score_of(since.level_after) < evidence.least_step
    return since.kind is not (Kind.NOT_REPRODUCED if evidence.settings.goal is Goal.BREAK else Kind.ENVIRONMENT)


def unsettled(evidence: Evidence, bad: TestedPair, options: Sequence[Option]) -> list[Option]:
    """The runs that would show whether a later good pair was luck, or this break was fixed."""
    good = [tested for tested in evidence.conclusive if bad.runs and _recovers(evidence, bad, tested)]
    tested_pairs = [bad, max(good, key=lambda tested: tested.held)] if good else []
    return [option for option in options if option.tested in tested_pairs and len(option.tested.runs) < STEADY]


def _recovers(evidence: Evidence, bad: TestedPair, later: TestedPair) -> bool:
    return (
        later.make == bad.make
        and within(bad.held, later.held)
        and evidence.apart(later, bad)
        and evidence.graph.position(later.held) is not None
    )


def _steadily_good(evidence: Evidence) -> Iterator[Pair]:
    steady = [tested for tested in evidence.conclusive if len(tested.runs) >= STEADY]
    for tested in steady:
        if any(_recovers(evidence, bad, tested) for bad in steady):
            yield tested.runs[-1].pair


def _after_reverts(evidence: Evidence) -> Iterator[Pair]:
    """The pairs at the reverts of commits that were seen to break."""
    graph = evidence.graph
    least = evidence.least_step if evidence.settings.metric else 0
    for before, after in permutations(evidence.conclusive if graph.reverts else (), 2):
        added = after.held & ~before.held
        if added.bit_count() == 1 and fmean(after.scores) - fmean(before.scores) > least:
            revert = graph.reverts.get(added.bit_length() - 1)
            if revert is not None:
                yield graph.pairs[graph.arrival[revert]]
