"""Sees which files commands read, and which functions Python runs.

Reads show in access times: with Linux's usual `relatime`, the first read after a write moves one.
"""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from stat import S_ISDIR

from lastgood_workers.trees import git_in

# Git reads every file again that was written in the same second as its index.
_RACY_SECONDS = 2
_HOOK = (Path(__file__).with_name("in_test") / "sitecustomize.py").resolve()


def files_in(folders: Iterable[Path]) -> Iterator[os.DirEntry[str]]:
    """All that is no folder, outside git's own."""
    waiting = list(map(os.fspath, folders))
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in (entry for entry in entries if entry.name != ".git"):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                else:
                    yield entry


def keep_git_from_reading(trees: Iterable[Path]) -> None:
    """For incremental checkouts. In a clean one, git must notice even an edit that is made within a second."""
    for tree in trees:
        os.utime(tree / ".git/index", (later := time.time() + _RACY_SECONDS, later))


def read_since_written(trees: Mapping[str, Path]) -> Iterator[str]:
    """Tracked files, as REPO/PATH. An incremental build has read all that it needs at some time, so this lacks none."""
    for name, tree in trees.items():
        for path in git_in(tree, "ls-files", "-z").split("\0")[:-1]:
            with suppress(OSError):
                # No Path is made, since that takes longer than the system call.
                if _was_read(found := os.lstat(f"{tree}/{path}")) or S_ISDIR(found.st_mode):
                    yield f"{name}/{path}"


@contextmanager
def noting_functions(roots: Iterable[Path], record: Path, python_path: str | None) -> Iterator[dict[str, str]]:
    """The variables with which Python notes what it executes. For a command that sets a PYTHONPATH of its own, the
    hook also lies, while it runs, where that is likely to point.
    """
    folders = (folder for root in roots for folder in (root, root / "src"))
    links = [it / _HOOK.name for it in folders if any(it.glob("*/__init__.py"))]
    for link in links:
        with suppress(OSError):
            link.symlink_to(_HOOK)
    try:
        path = os.pathsep.join(filter(None, [str(_HOOK.parent), python_path]))
        yield {"LASTGOOD_EXECUTED": str(record), "PYTHONPATH": path}
    finally:
        for link in (link for link in links if link.resolve() == _HOOK):
            link.unlink()


class Watch:
    """Whether any file that these folders now hold is read from now on. Asking git for the commit counts too.

    Git takes a file whose access time was reset for changed, so the next checkout writes it again.
    """

    def __init__(self, trees: list[Path], builds: list[Path]) -> None:
        self._can_see = _reads_show(trees[0].parent)
        self._times = {}
        paths = chain((it.path for it in files_in([*trees, *builds])), (str(it / ".git/HEAD") for it in trees))
        for path in paths if self._can_see else ():
            found = os.lstat(path)
            self._times[path] = 0 if _was_read(found) else found.st_atime_ns
            if _was_read(found):
                os.utime(path, ns=(0, found.st_mtime_ns), follow_symlinks=False)

    @property
    def saw_nothing(self) -> bool:
        try:
            return self._can_see and all(os.lstat(path).st_atime_ns == time for path, time in self._times.items())
        except OSError:
            return False


def _was_read(found: os.stat_result) -> bool:
    return found.st_atime_ns > max(found.st_mtime_ns, found.st_ctime_ns)


def _reads_show(folder: Path) -> bool:
    """They do not on a `noatime` mount."""
    with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file:
        file.write(b".")
        os.utime(file.name, (0, 1))
        Path(file.name).read_bytes()
        return os.fstat(file.fileno()).st_atime > 0
