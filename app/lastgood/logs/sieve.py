"""Finds many short cues in a text in one pass, at a cost that does not grow with their number.

Letter case does not count, any digit stands for any other, and a tab for a space.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits

from ahocorasick_rs import BytesAhoCorasick, Implementation

FOLD = bytes.maketrans(f"{ascii_uppercase}{digits}\t".encode(), f"{ascii_lowercase}{'0' * 10} ".encode())


def cued_lines(text: str, cues: Mapping[str, int]) -> dict[int, int]:
    """The lines that hold a cue, by rising index, each with the union of its cues' flags.

    A cue may start or end with "\\n", for the edge of its line.
    """
    folded = b"\n" + text.encode().translate(FOLD) + b"\n"
    flags = tuple(cues.values())
    lines: dict[int, int] = {}
    index, line_end = -1, 0
    for cue, _, end in _automaton(tuple(cues)).find_matches_as_indexes(folded, overlapping=True):
        if end - 1 > line_end:
            index += folded.count(b"\n", line_end, end - 1)
            line_end = folded.find(b"\n", end - 1)
            lines[index] = flags[cue]
        else:
            lines[index] |= flags[cue]
    return lines


@lru_cache(maxsize=32)
def _automaton(cues: tuple[str, ...]) -> BytesAhoCorasick:
    return BytesAhoCorasick([cue.encode().translate(FOLD) for cue in cues], implementation=Implementation.DFA)
