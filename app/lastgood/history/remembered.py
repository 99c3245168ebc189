"""Keeps on disk what is dear to work out from git, so that the next process need not."""

from __future__ import annotations

import contextlib
import hashlib
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")

_MOST_ENTRIES = 200
# Raise it when an answer is worked out in a new way.
_VERSION = 1


def remembered(home: Path, question: object, shape: TypeAdapter[T], work_out: Callable[[], T]) -> T:
    """`question`'s repr must hold all that the answer depends on. An entry that cannot be read is worked out again."""
    folder = home / "remembered"
    path = folder / f"{hashlib.sha256(repr((_VERSION, question)).encode(errors='replace')).hexdigest()[:32]}.json"
    with contextlib.suppress(OSError, ValidationError):
        return shape.validate_json(path.read_bytes())
    answer = work_out()
    with contextlib.suppress(OSError):
        folder.mkdir(exist_ok=True)
        part = path.with_suffix(f".{secrets.token_hex(4)}")
        part.write_bytes(shape.dump_json(answer))
        part.replace(path)
        for old in sorted(folder.iterdir(), key=lambda entry: entry.stat().st_mtime)[:-_MOST_ENTRIES]:
            old.unlink()
    return answer
