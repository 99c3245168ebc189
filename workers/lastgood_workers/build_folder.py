"""$LASTGOOD_BUILD: packed into an archive after a build, and laid out from one before a test."""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lastgood.fleet.jobs.values import Summing
from lastgood.store.files import BLOCK_BYTES

_LOOK_SECONDS, _LONGEST_TICK_SECONDS = 0.002, 2.5
# By path, the parts of `stat` that any change to the entry would alter.
_Marks = dict[str, tuple[int, ...]]


class LostBuildError(Exception):
    """A cached build is missing or corrupt."""


class TarError(Exception):
    """tar failed on this machine."""


def empty(folder: Path) -> Path:
    _remove(folder)
    folder.mkdir(parents=True)
    return folder


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # Some tools leave read-only folders.
        for inner in (path, *path.rglob("*/")):
            if not inner.is_symlink():
                inner.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


class BuildFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        # The checksum of the archive last unpacked here, and the folder's marks just afterwards.
        self._held: tuple[str, _Marks] | None = None

    def clear(self) -> None:
        self._held = None
        empty(self.path)

    def copy_what_it_links_to(self, checkouts: Path) -> None:
        """When this build is tested, the checkouts may hold another pair, or what another build has left."""
        for name, (mode, *_) in _marks(self.path.resolve()).items():
            link = Path(name)
            if stat.S_ISLNK(mode) and link.exists() and (target := link.resolve()).is_relative_to(checkouts.resolve()):
                link.unlink()
                if target.is_dir():
                    shutil.copytree(target, link, symlinks=True, ignore=shutil.ignore_patterns(".git"))
                else:
                    shutil.copy2(target, link)

    def packed(self) -> Iterator[bytes]:
        with _tar("-c", "-C", self.path.resolve(), ".", stdout=subprocess.PIPE) as tar:
            assert tar.stdout
            while block := tar.stdout.read(BLOCK_BYTES):
                yield block

    def holds(self, sha256: str) -> bool:
        """Whether the folder still equals that archive. Files added since, such as bytecode, are removed.

        A test that alters its build thus affects no other run. The check uses ctime, which no program can set.
        """
        if not self._held or self._held[0] != sha256:
            return False
        laid_out = self._held[1]
        try:
            found = _marks(self.path)
            if any(found.get(path) != mark for path, mark in laid_out.items()):
                return False
            for added in sorted(found.keys() - laid_out.keys()):
                _remove(Path(added))
        except OSError:
            return False
        return True

    def lay_out(self, blocks: Iterable[bytes], sha256: str) -> None:
        self.clear()
        summing = Summing(blocks)
        try:
            # tar writes nothing outside the folder, and keeps the absolute links that a virtual environment needs.
            with _tar("-x", "--no-same-owner", "--no-same-permissions", "-C", self.path, stdin=subprocess.PIPE) as tar:
                assert tar.stdin
                # Read it all even if tar fails: the checksum tells a corrupt archive from a fault of this machine.
                for block in summing:
                    with suppress(BrokenPipeError):
                        tar.stdin.write(block)
                with suppress(BrokenPipeError):
                    tar.stdin.close()
                if summing.checksum.sha256 != sha256:
                    raise LostBuildError("The cached build does not match its checksum.")
        except (FileNotFoundError, NotADirectoryError) as error:
            raise LostBuildError(f"The cached build cannot be read ({error}).") from error
        self.hold(sha256)

    def hold(self, sha256: str) -> None:
        """The folder equals that archive now."""
        marks = _marks(self.path)
        self._held = (sha256, marks) if _await_next_tick(self.path.parent) else None


@contextmanager
def _tar(mode: str, *arguments: str | Path, **pipes: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Runs the tar program, since Python's tarfile takes several times as long."""
    if not (program := shutil.which("tar")):
        raise TarError("There is no tar on this machine's PATH. Install it.")
    with tempfile.TemporaryFile() as errors:
        # With no variables, so that $TAR_OPTIONS changes nothing.
        tar = subprocess.Popen([program, mode, "-f", "-", *arguments], stderr=errors, env={}, **pipes)
        with suppress(BrokenPipeError), tar:
            yield tar
        if tar.returncode:
            errors.seek(0)
            raise TarError(errors.readline().decode(errors="replace").strip() or f"tar exited with {tar.returncode}.")


def _marks(root: Path) -> _Marks:
    # Folders are marked by mode alone, since adding an entry changes their times.
    marks: _Marks = {"": (root.lstat().st_mode,)}
    folders = [os.fspath(root)]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                found = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(found.st_mode):
                    folders.append(entry.path)
                    marks[entry.path] = (found.st_mode,)
                else:
                    marks[entry.path] = found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return marks


def _await_next_tick(folder: Path) -> bool:
    """Wait for the file system's clock to tick, so that any later write gets a new ctime. False if it does not."""
    clock = folder / "clock"
    clock.touch()
    first, deadline = clock.stat().st_ctime_ns, time.monotonic() + _LONGEST_TICK_SECONDS
    while time.monotonic() < deadline:
        clock.touch()
        if clock.stat().st_ctime_ns != first:
            return True
        time.sleep(_LOOK_SECONDS)
    return False
