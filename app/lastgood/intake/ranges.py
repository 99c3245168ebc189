"""Finds the ranges of requested bisections, without keeping the sender waiting for a clone."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

from lastgood.errors import InputError
from lastgood.history.ends import Ends, find_ends
from lastgood.history.mirrors import Commits
from lastgood.intake.bisection_request import BisectionRequest
from lastgood.intake.git_timeout import within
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


def find_ranges(
    service: Service, requested: Sequence[BisectionRequest], git_timeout: float | None
) -> list[Range | InputError | None]:
    """Each one's range, or what is wrong with it, or None if git needs longer than `git_timeout` seconds."""
    since = time.monotonic()
    keys = [digest(one.good, one.bad, one.goal) for one in requested]
    found: dict[str, Range | InputError] = {}

    def find_all() -> None:
        for key, one in dict(zip(keys, requested, strict=True)).items():
            try:
                found[key] = find_range(service, one.good, one.bad, one.goal, since)
            except InputError as error:
                found[key] = error

    with contextlib.suppress(TimeoutError):
        within(git_timeout, find_all)
    known = dict(found)
    return [known.get(key) for key in keys]
