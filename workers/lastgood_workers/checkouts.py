"""A slot's own working trees. They stay in place, untracked files and all, so that builds are incremental."""

from __future__ import annotations

import os
import re
import shutil
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from git import GitCommandError

from lastgood.commands.running import Command
from lastgood.commands.transcript import Transcript
from lastgood.history.mirror import Mirror, complaint_of, run_git
from lastgood.history.mirrors import Mirrors
from lastgood.logs import decode, mask
from lastgood.search.records import split_reverts

# The same revert gets the same SHA on every machine.
_REVERT_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "lastgood"), ("EMAIL", "lastgood@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}
_PASSWORD = re.compile(r"^(https?://)[^/]*@")
_SUBMODULE_SECONDS = 3 * 3600.0
# Python takes bytecode for current if its source has the same size and was written in the same second.
_BYTECODE_BLIND_SECONDS = 2.0


class RevertConflictError(Exception):
    pass


class CheckoutError(Exception):
    pass


class Checkouts:
    def __init__(self, mirrors: Mirrors, folder: Path, stop: threading.Event) -> None:
        self._mirrors = mirrors
        self._stop = stop
        self._folder = folder

    def put_at(self, pair: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables that tell a command where the checkouts are."""
        variables = {}
        for mirror in self._mirrors:
            tree = self._folder / mirror.name
            variables[f"LASTGOOD_SRC_{mirror.repo.variable}"] = str(tree)
            variables[f"LASTGOOD_COMMIT_{mirror.repo.variable}"] = _check_out(mirror, tree, pair[mirror.name])
            if (tree / ".gitmodules").exists():
                _update_submodules(mirror, tree, self._stop)
        return variables


def _check_out(mirror: Mirror, tree: Path, revision: str) -> str:
    sha, reverted = split_reverts(revision)
    _forget_fresh_bytecode(tree, revision)
    try:
        try:
            _reset(mirror, tree, sha)
        except (GitCommandError, OSError):
            _repair(mirror, tree, sha)
        for undone in reverted:
            sha = _revert(mirror, tree, undone)
    except GitCommandError as error:
        raise CheckoutError(f"Cannot check out {mirror.name} {sha[:10]}: {complaint_of(error)}") from None
    return sha


def _forget_fresh_bytecode(tree: Path, revision: str) -> None:
    head = tree / ".git" / "HEAD"
    is_fresh = head.is_file() and time.time() - head.stat().st_mtime < _BYTECODE_BLIND_SECONDS
    if is_fresh and head.read_bytes().strip() != revision.encode():
        for folder in list(tree.rglob("__pycache__")):
            shutil.rmtree(folder, ignore_errors=True)


def _git(tree: Path, *arguments: str) -> str:
    # Without the ceiling, a tree that has lost its .git would be taken for part of a repository above it.
    environment = {"GIT_CEILING_DIRECTORIES": str(tree.parent), **_REVERT_IDENTITY}
    return run_git(tree, "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", *arguments, environment=environment)


def _reset(mirror: Mirror, tree: Path, sha: str) -> None:
    if not (tree / ".git").is_dir():
        raise FileNotFoundError(tree)
    if (shallow := tree / ".git/shallow").exists():
        # Git shares no objects with a shallow mirror by itself, and the mirror may have been deepened since.
        (tree / ".git/objects/info/alternates").write_text(f"{mirror.path / 'objects'}\n")
        shallow.write_text(boundary) if (boundary := mirror.boundary) else shallow.unlink()
    _git(tree, "checkout", "--quiet", "--force", "--detach", sha)


def _repair(mirror: Mirror, tree: Path, sha: str) -> None:
    """From the cheapest cure to the dearest: fetch the commit, remove stale locks, clone anew."""
    if not mirror.has(sha):
        mirror.refresh()
        if not mirror.obtain(sha):
            raise CheckoutError(f"{mirror.name} no longer has {sha[:10]}; its branch may have been force-pushed.")
    _remove_locks(tree)
    try:
        _reset(mirror, tree, sha)
    except (GitCommandError, OSError):
        _clone(mirror, tree)
        _reset(mirror, tree, sha)


def _clone(mirror: Mirror, tree: Path) -> None:
    fresh = tree.with_name(f".{tree.name}.new")
    for stale in (tree, fresh):
        shutil.rmtree(stale, ignore_errors=True)
    tree.parent.mkdir(parents=True, exist_ok=True)
    run_git(tree.parent, "clone", "--quiet", "--shared", "--no-checkout", "--template=", str(mirror.path), str(fresh))
    # Relative submodule URLs start from here. Commands can read it, so it holds no password.
    run_git(fresh, "remote", "set-url", "origin", _PASSWORD.sub(r"\1", mirror.url))
    fresh.rename(tree)


def _remove_locks(tree: Path) -> None:
    """The slot is ours alone, so any lock was left by a killed process."""
    for lock in (tree / ".git").rglob("*.lock"):
        lock.unlink(missing_ok=True)


def _revert(mirror: Mirror, tree: Path, sha: str) -> str:
    try:
        _git(tree, "revert", "--no-commit", "--mainline=1", sha)
    except GitCommandError as error:
        conflicts = _git(tree, "diff", "--name-only", "--diff-filter=U").splitlines()
        _git(tree, "reset", "--quiet", "--hard")
        if not conflicts:
            raise
        raise RevertConflictError(f"Reverting {mirror.name} {sha[:10]} conflicts in {conflicts[0]}.") from error
    _git(tree, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", f"--message=Revert {sha}")
    return _git(tree, "rev-parse", "HEAD")


def _update_submodules(mirror: Mirror, tree: Path, stop: threading.Event) -> None:
    """This can take an hour, so it runs as commands do: it can be cancelled, and it dies with its worker."""
    # Git refuses local submodule URLs by default, which protects only against a remote repository's.
    local = "-c protocol.file.allow=always" if mirror.url.startswith(("/", "file://")) else ""
    git = f"git {local} -c core.hooksPath=/dev/null -c gc.auto=0 submodule --quiet"
    update = Command(
        line=f"{git} sync --recursive && {git} update --init --recursive --force --checkout",
        folder=tree,
        environment={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
        timeout=_SUBMODULE_SECONDS,
        stop=stop,
    )
    if update.run(Transcript()).status:
        _remove_locks(tree)
        if update.run(output := Transcript()).status:
            complaint = mask(decode(output.whole())).strip().rpartition("\n")[2]
            raise CheckoutError(f"Cannot update the submodules of {mirror.name}: {complaint}")
