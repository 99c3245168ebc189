"""The submodules that the config has chosen and does not list as repositories of its own."""

from __future__ import annotations

import os
import shlex
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from lastgood.fleet.commands.running import Command
from lastgood.fleet.commands.transcript import Transcript
from lastgood.history.mirror import Mirror
from lastgood.logs import decode, mask
from lastgood_workers.trees import CheckoutError, git_in, remove_locks

_GITLINK = "160000 "
_UPDATE_SECONDS = 3 * 3600.0
# One that could not be cloned is not asked for again for this long.
_LEFT_OUT_SECONDS = 600
_left_out: dict[Path, tuple[float, str]] = {}


def submodules_of(tree: Path, chosen: bool | list[str] = True) -> dict[str, str]:
    """By path, the commits that they are pinned to."""
    if not chosen or not (tree / ".gitmodules").exists():
        return {}
    entries = (
        entry.split(maxsplit=3) for entry in git_in(tree, "ls-files", "-sz").split("\0") if entry.startswith(_GITLINK)
    )
    globs = GitIgnoreSpec.from_lines(["*"] if chosen is True else chosen)
    return {path: sha for _, sha, _, path in entries if globs.match_file(path) or globs.match_file(f"{path}/")}


def update_submodules(
    mirror: Mirror, tree: Path, paths: Sequence[str], fresh: bool, stop: threading.Event
) -> list[str]:
    """With theirs in turn. Returns a note on each that was never had and cannot be: a build that needs it will say."""
    due = [path for path in paths if _left_out.get(tree / path, (0, ""))[0] < time.monotonic()]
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
            git_in(inner, "clean", "-ffdxq")
        notes += update_submodules(mirror, inner, list(submodules_of(inner)), fresh, stop)
    return notes


def _update(mirror: Mirror, tree: Path, paths: Sequence[str], stop: threading.Event) -> str | None:
    """Git's complaint, if any. It can take an hour, so it runs as commands do: it can be cancelled."""
    # Git refuses local submodule URLs by default, which protects only against a remote repository's.
    local = "-c protocol.file.allow=always" if mirror.url.startswith(("/", "file://")) else ""
    git, named = f"git {local} -c core.hooksPath=/dev/null -c gc.auto=0 submodule --quiet", shlex.join(paths)
    update = Command(
        line=f"{git} sync -- {named} && {git} update --init --force --checkout -- {named}",
        folder=tree,
        environment={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
        timeout=_UPDATE_SECONDS,
        stop=stop,
    )
    if not update.run(output := Transcript()).status:
        return None
    return mask(decode(output.whole())).strip().rpartition("\n")[2] or "git failed."
