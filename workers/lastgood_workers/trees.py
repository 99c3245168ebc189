"""Runs git in a slot's working trees."""

from __future__ import annotations

from pathlib import Path

from lastgood.history.mirror import run_git

# The same revert gets the same SHA on every machine.
_REVERT_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "lastgood"), ("EMAIL", "lastgood@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}


class CheckoutError(Exception):
    pass


def git_in(tree: Path, *arguments: str) -> str:
    # Without the ceiling, a tree that has lost its .git would be taken for part of a repository above it.
    environment = {"GIT_CEILING_DIRECTORIES": str(tree.parent), **_REVERT_IDENTITY}
    return run_git(tree, "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", *arguments, environment=environment)


def remove_locks(tree: Path) -> None:
    """The slot is ours alone, so any lock was left by a killed process."""
    for lock in (tree / ".git").rglob("*.lock"):
        lock.unlink(missing_ok=True)
