"""Caches on disk what is slow to work out from git, so that the next process need not."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from diskcache import Cache, Disk, Timeout
from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")

_MOST_BYTES = 256 * 2**20
# Raise it when an answer is worked out in a new way.
_VERSION = 3


class _InlineBytes(Disk):  # type: ignore[misc]
    """diskcache unpickles any entry that says it is a pickle, so whoever could write to the folder could run code."""

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> object:
        return value


def remembered(home: Path, question: object, shape: TypeAdapter[T], work_out: Callable[[], T]) -> T:
    """`question`'s repr must hold all that the answer depends on. An entry that cannot be read is worked out again."""
    key = hashlib.sha256(repr((_VERSION, question)).encode(errors="replace")).hexdigest()
    with suppress(OSError, sqlite3.Error, Timeout, ValidationError), _cache(home) as cache:
        return shape.validate_json(cache.get(key) or b"")
    answer = work_out()
    with suppress(OSError, sqlite3.Error, Timeout), _cache(home) as cache:
        cache.set(key, shape.dump_json(answer))
    return answer


def _cache(home: Path) -> Cache:
    return Cache(home / "remembered", disk=_InlineBytes, disk_min_file_size=_MOST_BYTES, size_limit=_MOST_BYTES)
