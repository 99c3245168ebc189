"""The part of a log that is worth showing."""

from __future__ import annotations

from dataclasses import dataclass

from lastgood.logs.lines import COLOUR

_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Excerpt:
    # Counted from 1.
    first: int
    lines: list[str]
    total: int

    @property
    def last(self) -> int:
        return self.first + len(self.lines) - 1


def excerpt_of(log: str, around: int | None, size: int) -> Excerpt:
    """Up to `size` lines with line `around` in their middle, or else the last ones."""
    lines = log.removesuffix("\n").split("\n") if log else []
    start = max(0, min((around or len(lines)) - 1 - size // 2, len(lines) - size))
    return Excerpt(start + 1, [_as_on_a_terminal(line) for line in lines[start : start + size]], len(lines))


def _as_on_a_terminal(line: str) -> str:
    """Of a progress bar, only its last state is left."""
    shown = line.rstrip("\r").rpartition("\r")[2]
    return COLOUR.sub("", shown[:_LONGEST_LINE]) + ("…" if len(shown) > _LONGEST_LINE else "")
