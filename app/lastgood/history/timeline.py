"""Merges the repositories' commits into the one order in which their pairs existed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from lastgood.history.changes import Change, read_changes
from lastgood.history.mirror import Mirror
from lastgood.history.mirrors import Commits, Mirrors


@dataclass(frozen=True, eq=False)
class Timeline:
    # First-parent commits, oldest first.
    line: tuple[Change, ...]
    # The commits that merges brought in, parents first.
    merged: tuple[Change, ...]
    # For each commit that moves a pin: the commits that it pins, by repository.
    pins: Mapping[str, Commits]

    @property
    def changes(self) -> tuple[Change, ...]:
        return (*self.line, *self.merged)

    def landed_by(self, change: Change) -> Change:
        """The first-parent commit that brought `change` in: itself, or a merge."""
        holders = {change.sha}
        for other in self.merged:
            if holders.intersection(other.parents):
                holders.add(other.sha)
        return next(step for step in self.line if holders.intersection((step.sha, *step.parents)))


def first_parent_line(changes: Sequence[Change], end: str) -> tuple[list[Change], list[Change]]:
    """Those that lead to `end`, oldest first, and the others."""
    others, line, sha = {change.sha: change for change in changes}, [], end
    while change := others.pop(sha, None):
        line.append(change)
        sha = change.parents[0] if change.parents else ""
    return line[::-1], list(others.values())


def read_timeline(mirrors: Mirrors, start: Commits, end: Commits) -> Timeline:
    lines: dict[str, list[Change]] = {}
    merged: list[Change] = []
    for mirror in mirrors:
        mirror.need_files(start[mirror.name], end[mirror.name])
        changes = read_changes(mirror, end[mirror.name], f"^{start[mirror.name]}")
        lines[mirror.name], aside = first_parent_line(changes, end[mirror.name])
        merged += aside

    # Clocks disagree, so times are made monotonic within each repository.
    times = {name: list(accumulate((change.time for change in line), max)) for name, line in lines.items()}
    pins: dict[str, dict[str, str]] = {}
    order = mirrors.holders_first()
    for mirror in order:
        if not (pin := mirror.repo.pinned_by):
            continue
        place = {change.sha: index for index, change in enumerate(lines[mirror.name])}
        own = times[mirror.name]
        for holder, moment in zip(lines[pin.repo], times[pin.repo], strict=True):
            if pin.file in holder.paths and (pinned := _pinned(mirrors, mirror, holder, end[mirror.name])):
                pins.setdefault(holder.sha, {})[mirror.name] = pinned
                # What is pinned must have landed by then, whatever its clock said.
                for index in range(place.get(pinned, -1), -1, -1):
                    if own[index] <= moment:
                        break
                    own[index] = moment
    # In a tie, a pinned repository goes before its holder.
    steps = [
        (times[mirror.name][index], -rank, index, change)
        for rank, mirror in enumerate(order)
        for index, change in enumerate(lines[mirror.name])
    ]
    return Timeline(tuple(step[-1] for step in sorted(steps, key=lambda step: step[:3])), tuple(merged), pins)


def _pinned(mirrors: Mirrors, mirror: Mirror, holder: Change, end: str) -> str | None:
    """Where a pin stands on the first-parent line. One off the branch counts as its merge base."""
    pinned = mirrors.pinned(mirror, {holder.repo: holder.sha})
    base = pinned and mirror.merge_base(pinned, end)
    if not base:
        return None
    if mirror.line_leaves_at(base, end) == base:
        return base
    # A commit of a merged branch is held from its merge on.
    holding = set(mirror.git("rev-list", "--ancestry-path", end, f"^{base}").split())
    line = mirror.git("rev-list", "--first-parent", "--reverse", end, f"^{base}").split()
    return next(sha for sha in line if sha in holding)
