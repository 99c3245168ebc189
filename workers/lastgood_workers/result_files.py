"""A test may print a results file in the config's folder that still holds what an earlier run wrote there."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lastgood.logs import decode, mask

# Of so many files, the newest few are read before each test.
_MOST_SEEN, _MOST_READ, _LONGEST = 1000, 10, 2**18


@dataclass(frozen=True)
class Leftover:
    name: str
    # What it held before the run, and what the run has appended.
    earlier: str
    appended: str


class ResultFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # By path, the time of the last write that happened during a test.
        self._written: dict[Path, int] = {}

    @contextmanager
    def watching(self) -> Iterator[list[Leftover]]:
        """Put a test in the block. Afterwards the list has the files that it appended to, or an earlier one left."""
        leftovers: list[Leftover] = []
        before = self._times()
        earlier = {path: _text(path) for path in sorted(before, key=before.__getitem__)[-_MOST_READ:]}
        yield leftovers
        written = {path: time for path, time in self._times().items() if time != before.get(path)}
        for path, old in earlier.items():
            new = _text(path) if path in written else old
            is_appended = new != old and new.startswith(old)
            if old.strip() and (is_appended or (path not in written and self._written.get(path) == before[path])):
                leftovers.append(Leftover(str(path.relative_to(self._folder)), old, new[len(old) :]))
        self._written |= written

    def _times(self) -> dict[Path, int]:
        times = {}
        for entry in islice(_entries(self._folder, depth=2), _MOST_SEEN):
            with suppress(OSError):
                if entry.is_file() and (found := entry.stat()).st_size <= _LONGEST:
                    times[Path(entry.path)] = found.st_mtime_ns
        return times


def _entries(folder: Path, depth: int) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
        # Closing any file of an open SQLite database would drop this process's locks on it.
        databases = tuple(it.name.removesuffix("-shm") for it in entries if it.name.endswith("-shm"))
        yield from (entry for entry in entries if not entry.name.startswith(databases))
        for entry in entries if depth > 1 else ():
            if entry.is_dir():
                yield from _entries(Path(entry.path), depth - 1)


def _text(path: Path) -> str:
    """As it would stand in a log."""
    with suppress(OSError):
        return "" if b"\0" in (data := path.read_bytes()) else mask(decode(data))
    return ""
