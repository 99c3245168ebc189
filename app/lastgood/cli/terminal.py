"""Printing, and exit codes."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum

_KEPT_END = 50
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Exit(IntEnum):
    OK = 0
    # A bisection ended in error or was cancelled, a check failed, or the service cannot be reached.
    FAILED = 1
    BAD_INPUT = 2
    NO_CULPRIT = NOT_FIXED = 3
    INCONCLUSIVE = 4
    INTERRUPTED = 130


class UnreachableError(Exception):
    """The service did not answer."""


def plain(text: str) -> str:
    """Strip control characters, so that logs and commit subjects cannot send escape sequences to the terminal."""
    return _CONTROL.sub("", text).encode(errors="replace").decode()


def shortened(cause: str) -> str:
    """Cut out the middle, since a message often starts with a long path and ends with what matters."""
    return cause if len(cause) <= 2 * _KEPT_END else f"{cause[:_KEPT_END]}…{cause[-_KEPT_END:]}"


def say(text: str = "") -> None:
    """A result, on standard output."""
    # Standard error does this by itself, where the locale lacks a character.
    encoding = sys.stdout.encoding or "utf-8"
    print(plain(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def tell(text: str) -> None:
    """Progress and remarks, on standard error."""
    print(plain(text), file=sys.stderr, flush=True)


def confirms(*sentences: str) -> bool:
    """Asks whether to bisect after all. With nobody at the terminal, the answer is no."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    tell("\n".join(sentences))
    print("Bisect it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([" ".join(str("" if cell is None else cell).split()) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
