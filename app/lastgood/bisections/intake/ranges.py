"""Finds the ranges of requested bisections, without keeping the sender waiting for a clone."""

from __future__ import annotations

import contextlib
import time
from collections import defaultdict
from collections.abc import Sequence

from lastgood.bisections.intake.bisection_request import BisectionRequest
from lastgood.bisections.intake.git_timeout import within
from lastgood.bisections.ranges.relations import related
from lastgood.bisections.snapshots.ranges import Range, find_range
from lastgood.errors import InputError
from lastgood.service import Service
from lastgood.store.tables.base import digest


def find_ranges(
    service: Service, requested: Sequence[BisectionRequest], git_timeout: float | None
) -> list[Range | InputError | None]:
    """Each one's range, or what is wrong with it, or None if git needs longer than `git_timeout` seconds."""
    since = time.monotonic()
    keys = [digest(one.good, one.bad, one.goal) for one in requested]
    by_range = defaultdict(list)
    for key, one in zip(keys, requested, strict=True):
        by_range[key].append(one)
    found: dict[str, Range | InputError] = {}

    def find_all() -> None:
        for key, alike in by_range.items():
            try:
                bare = find_range(service, alike[0].good, alike[0].bad, alike[0].goal, since)
                found[key] = related(service, bare, {one.identity for one in alike})
            except InputError as error:
                found[key] = error

    with contextlib.suppress(TimeoutError):
        within(git_timeout, find_all)
    known = dict(found)
    return [known.get(key) for key in keys]
