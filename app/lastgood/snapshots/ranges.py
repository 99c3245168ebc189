"""The range of a bisection, and how two of them relate."""

from __future__ import annotations

from dataclasses import dataclass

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

    @property
    def key(self) -> str:
        return digest(self.ends.start, self.ends.end)


def span_of(service: Service, start: Commits, end: Commits) -> Span:
    return {name: [service.mirrors[name].depth(pair[name]) for pair in (start, end)] for name in end}


def overlap(one: Span, other: Span) -> bool:
    return any(
        max(low, other[name][0]) < min(high, other[name][1]) for name, (low, high) in one.items() if name in other
    )


def find_range(service: Service, good: Commits, bad: Commits, goal: Goal, since: float | None = None) -> Range:
    older, newer = (good, bad) if goal is Goal.BREAK else (bad, good)
    service.mirrors.refresh_for(*([older, newer] if older else [newer]), since=since)
    ends = find_ends(service.mirrors, service.config, good, bad, goal)
    return Range(ends, span_of(service, ends.start, ends.end))
