"""A slot's own working trees, with their submodules. Untracked files stay in them, so builds are incremental."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from git import GitCommandError, GitCommandNotFound
from pathspec import GitIgnoreSpec

from lastgood.fleet.commands.running import Command, Transcript
from lastgood.fleet.jobs.edits import Edit
from lastgood.history.mirror import Mirror, complaint_of, run_git
from lastgood.history.mirrors import Mirrors
from lastgood.logs import decode, mask
from lastgood.search.records import Patch, split_patches
from lastgood_workers.patching import ConflictError, apply_edit, apply_patch
from lastgood_workers.trees import (
    git_in,
    make_like_a_clone,
    note_just_cloned,
    remove_locks,
    restore_git_state,
    save_git_state,
)

_PASSWORD = re.compile(r"^(https?://)[^/]*@")
# Python takes bytecode for current if its source has the same size and was written in the same second.
_BYTECODE_BLIND_SECONDS = 2.0
_SPARSE = ".git/info/sparse-checkout"
# How `ls-files -ts` lists a submodule that is not outside a sparse checkout.
_GITLINK = "H 160000 "
_UPDATE_SECONDS = 3 * 3600.0
_CLONES = 8
# A submodule that could not be cloned is not tried again for this long.
_LEFT_OUT_SECONDS = 600
_left_out: dict[Path, tuple[float, str]] = {}


class CheckoutError(Exception):
    pass


class Checkouts:
    def __init__(self, mirrors: Mirrors, folder: Path, stop: threading.Event, edits: Sequence[Edit] = ()) -> None:
        self._mirrors = mirrors
        self._edits = edits
        self._stop = stop
        self.folder = folder
        # The files that the pair's reverts have left as they are, and what else its log should say.
        self.unreverted: list[str] = []
        self.notes: list[str] = []
        # Only a command that compiles gets every submodule.
        self.compiles = False
        self._heads: dict[Path, tuple[Mirror, str]] = {}

    def put_at(self, pair: Mapping[str, str], fresh: bool = False) -> dict[str, str]:
        """Returns the variables that tell a command where the checkouts are. `fresh` ones hold nothing else."""
        variables = {}
        self.unreverted.clear()
        self._heads.clear()
        for name, revision in pair.items():
            mirror, tree = self._mirrors[name], self.folder / name
            variables[f"LASTGOOD_SRC_{mirror.repo.variable}"] = str(tree)
            variables[f"LASTGOOD_COMMIT_{mirror.repo.variable}"] = self._put(mirror, tree, revision, pair, fresh)
        return variables

    def moved(self) -> str | None:
        """What to say if a command has left the pair, as with `git submodule update`. It may commit on top of it."""
        for tree, (mirror, sha) in self._heads.items():
            with suppress(OSError):
                if (tree / ".git/HEAD").read_text().strip() == sha:
                    continue
            with suppress(GitCommandError, GitCommandNotFound):
                head = git_in(tree, "rev-parse", "HEAD")
                if head != sha and (mirror.has(head) or git_in(tree, "rev-list", "-1", sha, f"^{head}")):
                    return f"The command moved {mirror.name} from {sha[:10]} to {head[:10]}. It must keep the commit."
        return None

    def _put(self, mirror: Mirror, tree: Path, revision: str, pair: Mapping[str, str], fresh: bool) -> str:
        edits = [edit for edit in self._edits if edit.repo == mirror.name]
        sha = _check_out(mirror, tree, revision, edits, fresh, self.unreverted)
        self._heads[tree] = mirror, sha
        held = (it for packages in (False, True) for it in self._mirrors.holders_first(packages))
        configured = {pin.file: it for it in held if (pin := it.repo.pinned_by) and pin.repo == mirror.name}
        wanted = submodules_of(tree, mirror.repo.submodules)
        if not (self.compiles or mirror.repo.test_submodules is True):
            wanted = dict(wanted.items() & submodules_of(tree, mirror.repo.test_submodules).items())
        for path, pinned in wanted.items():
            # A configured repository comes from its own URL, and at the pair's commit.
            if inner := configured.get(path):
                self._put(inner, tree / path, pair.get(inner.name, pinned), pair, fresh)
        others = [path for path in wanted if path not in configured]
        notes = update_submodules(mirror, tree, others, fresh, self._stop)
        self.notes += [note for note in notes if note not in self.notes]
        if fresh:
            save_git_state(tree)
        return sha


def _check_out(
    mirror: Mirror, tree: Path, revision: str, edits: Sequence[Edit], fresh: bool, unreverted: list[str]
) -> str:
    sha, patches = split_patches(revision)
    _forget_fresh_bytecode(tree, None if patches or edits else sha)
    try:
        if fresh:
            restore_git_state(tree)
        try:
            _reset(mirror, tree, sha)
        except (GitCommandError, OSError):
            _repair(mirror, tree, sha)
        if fresh:
            make_like_a_clone(tree)
        changes: list[Patch | Edit] = [*(it for it in patches if all(it != edit.patch for edit in edits)), *edits]
        for change in changes:
            if needed := change.sha if isinstance(change, Patch) else change.commit:
                _obtain(mirror, needed)
            try:
                if isinstance(change, Patch):
                    unreverted += apply_patch(mirror, tree, change)
                else:
                    apply_edit(tree, change)
            except GitCommandError as error:
                # The commit itself is checked out, so trying again would not help.
                raise ConflictError(f"Cannot patch {mirror.name} {sha[:10]}: {complaint_of(error)}") from None
            sha = git_in(tree, "rev-parse", "HEAD")
            if fresh:
                make_like_a_clone(tree)
    except GitCommandError as error:
        raise CheckoutError(f"Cannot check out {mirror.name} {sha[:10]}: {complaint_of(error)}") from None
    return sha


def _forget_fresh_bytecode(tree: Path, sha: str | None) -> None:
    head = tree / ".git" / "HEAD"
    is_fresh = head.is_file() and time.time() - head.stat().st_mtime < _BYTECODE_BLIND_SECONDS
    if is_fresh and head.read_text().strip() != sha:
        for folder in list(tree.rglob("__pycache__")):
            shutil.rmtree(folder, ignore_errors=True)


def _reset(mirror: Mirror, tree: Path, sha: str) -> None:
    sparse = (tree / _SPARSE).read_text().splitlines() if (tree / _SPARSE).exists() else []
    if not (tree / ".git").is_dir() or sparse != mirror.repo.sparse:
        raise FileNotFoundError(tree)
    if (shallow := tree / ".git/shallow").exists():
        # Git shares no objects with a shallow mirror by itself, and the mirror may have been deepened since.
        (tree / ".git/objects/info/alternates").write_text(f"{mirror.path / 'objects'}\n")
        shallow.write_text(boundary) if (boundary := mirror.boundary) else shallow.unlink()
    git_in(tree, "checkout", "--quiet", "--force", "--detach", sha)


def _obtain(mirror: Mirror, sha: str) -> None:
    if not mirror.has(sha):
        mirror.refresh()
        if not mirror.obtain(sha):
            raise CheckoutError(f"{mirror.name} no longer has {sha[:10]}; its branch may have been force-pushed.")


def _repair(mirror: Mirror, tree: Path, sha: str) -> None:
    """Try the cheapest repair first: fetch the commit, then remove stale locks, then clone again."""
    _obtain(mirror, sha)
    remove_locks(tree)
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
    settings = (
        f"--config=include.path={mirror.lazy_fetching}",
        f"--config=core.sparseCheckout={bool(mirror.repo.sparse)}",
    )
    options = "--quiet", "--shared", "--no-checkout", "--template=", *settings
    run_git(tree.parent, "clone", *options, str(mirror.path), str(fresh))
    note_just_cloned(fresh)
    if mirror.repo.sparse:
        (fresh / _SPARSE).parent.mkdir()
        (fresh / _SPARSE).write_text("".join(f"{glob}\n" for glob in mirror.repo.sparse))
    # Relative submodule URLs start from here. Commands can read it, so it holds no password.
    run_git(fresh, "remote", "set-url", "origin", _PASSWORD.sub(r"\1", mirror.url))
    fresh.rename(tree)


def submodules_of(tree: Path, chosen: bool | list[str] = True) -> dict[str, str]:
    """By path, the commits that they are pinned to."""
    if not chosen or not (tree / ".gitmodules").exists():
        return {}
    listed = git_in(tree, "ls-files", "-tsz").split("\0")
    entries = (entry.split(maxsplit=4) for entry in listed if entry.startswith(_GITLINK))
    globs = GitIgnoreSpec.from_lines(["*"] if chosen is True else chosen)

    def is_chosen(path: str) -> bool:
        """A glob may name it as a file or as a folder, and `*` does not outweigh a later `!path`."""
        as_file = globs.check_file(path).include
        return globs.match_file(f"{path}/") if as_file is None else as_file

    return {path: sha for _, _, sha, _, path in entries if is_chosen(path)}


def update_submodules(
    mirror: Mirror, tree: Path, paths: Sequence[str], fresh: bool, stop: threading.Event
) -> list[str]:
    """Recursively. One that cannot be cloned is left out, since the build may not need it. Returns a note on each."""
    due = [path for path in paths if _left_out.get(tree / path, (0, ""))[0] < time.monotonic()]
    for path in due if fresh else ():
        restore_git_state(tree / path)
    if due and _update(mirror, tree, due, stop):
        remove_locks(tree)
        for path in due:
            if complaint := _update(mirror, tree, [path], stop):
                if (tree / path / ".git").exists():
                    raise CheckoutError(f"Cannot update the submodules of {mirror.name}: {complaint}")
                _left_out[tree / path] = time.monotonic() + _LEFT_OUT_SECONDS, complaint
    notes = []
    for path in paths:
        inner = tree / path
        if not (inner / ".git").exists():
            notes.append(f"went on without the submodule {path}: {_left_out.get(inner, (0, 'it is empty'))[1]}")
            continue
        if fresh:
            make_like_a_clone(inner)
        notes += update_submodules(mirror, inner, list(submodules_of(inner)), fresh, stop)
        if fresh:
            save_git_state(inner)
    return notes


def _update(mirror: Mirror, tree: Path, paths: Sequence[str], stop: threading.Event) -> str | None:
    """Returns git's error, if any. This can take an hour, so it runs as a `Command`, which can be cancelled."""
    # Git refuses local submodule URLs by default, which protects only against a remote repository's.
    local = "-c protocol.file.allow=always" if mirror.url.startswith(("/", "file://")) else ""
    git, named = f"git {local} -c core.hooksPath=/dev/null -c gc.auto=0 submodule --quiet", shlex.join(paths)
    update = Command(
        line=f"{git} sync -- {named} && {git} update --init --force --checkout --jobs={_CLONES} -- {named}",
        folder=tree,
        environment={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
        timeout=_UPDATE_SECONDS,
        stop=stop,
    )
    if not update.run(output := Transcript()).status:
        return None
    return mask(decode(output.whole())).strip().rpartition("\n")[2] or "git failed."
