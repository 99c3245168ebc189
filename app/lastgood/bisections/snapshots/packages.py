"""Pinned packages: the commits that a bump brings in, and what a pair pins."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from functools import lru_cache

from lastgood.history.changes import Change, read_changes
from lastgood.history.mirror import Mirror, RemoteError
from lastgood.history.mirrors import Commits, Mirrors

log = logging.getLogger(__name__)

# A package that cannot be reached is not asked again for this long.
_UNREACHABLE_SECONDS = 600
_unreachable: dict[Mirror, float] = {}


def pins_of(mirrors: Mirrors, commits: Commits) -> dict[str, str]:
    """The packages that commands get although the pair does not vary them, each at its pin."""
    known = dict(commits)
    for mirror in mirrors.holders_first(packages=True):
        if not mirror.repo.lazy and mirror.name not in known and (sha := _pinned(mirrors, mirror, known)):
            known[mirror.name] = sha
    return {name: sha for name, sha in known.items() if name not in commits}


def bumped_by(mirrors: Mirrors, change: Change) -> list[Mirror]:
    """The packages whose pin it moves. None of them is cloned for this."""
    pins = ((it, it.repo.pinned_by) for it in mirrors.holders_first(packages=True))
    touched = (
        it for it, pin in pins if pin and pin.repo == change.repo and pin.file in change.paths and change.parents
    )
    return [it for it in touched if mirrors.written_pin(it, change.sha) != mirrors.written_pin(it, change.parents[0])]


def steps_between_pins(
    mirrors: Mirrors, package: Mirror, bump: Change
) -> tuple[str, str, Sequence[Change], Sequence[Change]] | None:
    """The old pin and the new; the commits that only the old has, newest first; and those that only the new has."""
    old, new = (_pinned(mirrors, package, {bump.repo: sha}) for sha in (bump.parents[0], bump.sha))
    return _steps(package, old, new) if old and new and old != new else None


@lru_cache(64)
def _steps(package: Mirror, old: str, new: str) -> tuple[str, str, Sequence[Change], Sequence[Change]] | None:
    if not (fork := package.line_leaves_at(old, new)):
        return None
    dropped = read_changes(package, "--first-parent", old, f"^{fork}")[::-1]
    # The old pin may lie on a branch that the new one has merged, so that no line leads back from it to the fork.
    if dropped and (package.is_ancestor(old, new) or dropped[-1].parents[:1] != (fork,)):
        old, dropped = fork, []
    return old, new, dropped, read_changes(package, new, f"^{fork}")


def _pinned(mirrors: Mirrors, package: Mirror, commits: Commits) -> str | None:
    if time.monotonic() < _unreachable.get(package, 0):
        return None
    try:
        return mirrors.pinned(package, commits)
    except RemoteError as error:
        log.warning("The search goes on without %s: %s", package.name, error)
        _unreachable[package] = time.monotonic() + _UNREACHABLE_SECONDS
        return None
