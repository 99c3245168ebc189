"""The range of a bisection, and how two of them relate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from lastgood.history.ends import Ends, find_ends
from lastgood.history.mirrors import Commits
from lastgood.search.records import Goal
from lastgood.service import Service
from lastgood.store.tables.base import digest

# By repository, the depths of the two ends.
Span = dict[str, list[int]]


@dataclass(frozen=True)
class Range:
    ends: Ends
    span: Span
    # How it lies to the earlier bisections of the failures that it is asked for. Git is asked before any transaction.
    relations: Mapping[str, Relation] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return digest(self.ends.start, self.ends.end)


@dataclass(frozen=True)
class Relation:
    """How a range lies to another bisection, by ancestry."""

    # In each repository, one of the two ends holds the other: no other branch, and no force-push.
    same_history: bool
    # It starts where the other has ended, or later.
    follows: bool = False
    # Whether each of its ends holds all that the other blames.
    culprit_at_start: bool = False
    culprit_at_end: bool = False
    # Where the two share commits, the range that covers both.
    covering: Range | None = None


def range_of(service: Service, ends: Ends) -> Range:
    return Range(ends, span_of(service, ends.start, ends.end))


def span_of(service: Service, start: Commits, end: Commits) -> Span:
    return {name: [service.mirrors[name].depth(pair[name]) for pair in (start, end)] for name in end}


def overlap(one: Span, other: Span) -> bool:
    """Only for spans of one branch: elsewhere, depths say nothing."""
    return any(
        max(low, other[name][0]) < min(high, other[name][1]) for name, (low, high) in one.items() if name in other
    )


def find_range(service: Service, good: Commits, bad: Commits, goal: Goal, since: float | None = None) -> Range:
    older, newer = goal.good_first(good, bad)
    service.mirrors.refresh_for(*([older, newer] if older else [newer]), since=since)
    return range_of(service, find_ends(service.mirrors, service.config, good, bad, goal))
