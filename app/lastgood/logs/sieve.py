"""Finds many short cues in a text in one pass, at a cost that does not grow with their number.

Letter case does not count, any digit stands for any other, and a tab for a space.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Every run of four bytes is hashed, so no cue may be shorter.
GRAM = 4
HASH_BITS = 16
HASH_FACTOR = 2654435761
# Arrays of this many items come from the heap. Larger ones are mapped anew each time, which triples the cost.
BLOCK = 2**13
FOLD = bytes.maketrans(f"{ascii_uppercase}{digits}\t".encode(), f"{ascii_lowercase}{'0' * 10} ".encode())
# Below this, plain substring search is done before NumPy has started.
SHORT_TEXT = 2**14


def cued_lines(text: str, cues: Mapping[str, int]) -> dict[int, int]:
    """The lines that hold a cue, by rising index, each with the union of its cues' flags.

    A cue may start or end with "\\n", for the edge of its line.
    """
    folded = b"\n" + text.encode().translate(FOLD) + b"\n"
    return _by_search(folded, cues) if len(folded) < SHORT_TEXT else _by_hash(folded, cues)


@cache
def _needle(cue: str) -> bytes:
    return cue.encode().translate(FOLD)


@lru_cache(maxsize=32)
def _by_first_gram(cues: tuple[str, ...]) -> dict[bytes, list[str]]:
    grouped: dict[bytes, list[str]] = {}
    for cue in cues:
        grouped.setdefault(_needle(cue)[:GRAM], []).append(cue)
    return grouped


def _by_search(folded: bytes, cues: Mapping[str, int]) -> dict[int, int]:
    lines: dict[int, int] = {}
    grouped = _by_first_gram(tuple(cues))
    present = {folded[start : start + GRAM] for start in range(len(folded))} & grouped.keys()
    for cue in (cue for gram in present for cue in grouped[gram]):
        needle, start, index = _needle(cue), 0, -1
        while (found := folded.find(needle, start)) >= 0:
            index += folded.count(b"\n", start, found + 1)
            lines[index] = lines.get(index, 0) | cues[cue]
            start = found + 1
    return dict(sorted(lines.items()))


def _by_hash(folded: bytes, cues: Mapping[str, int]) -> dict[int, int]:
    import numpy as np

    breaks = np.flatnonzero(np.frombuffer(folded, np.uint8) == ord("\n"))
    flags = np.zeros(len(breaks), np.int64)
    for cue, places in _places(folded, tuple(cues)):
        flags[breaks.searchsorted(places, "right") - 1] |= cues[cue]
    indexes = np.flatnonzero(flags)
    return dict(zip(indexes.tolist(), flags[indexes].tolist(), strict=True))


def _places(folded: bytes, cues: tuple[str, ...]) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Each cue that may occur, and where it does."""
    import numpy as np

    grams = np.ndarray(len(folded) - GRAM + 1, "<u4", folded, strides=(1,))
    spellings = _spellings(cues)
    # Each cue is looked for by the gram of its own that is rarest in a sample of the text.
    sample = np.sort(grams[:BLOCK])
    known, spelled_as = _distinct_grams(cues)
    rarest = (sample.searchsorted(known, "right") - sample.searchsorted(known))[spelled_as].argmin(axis=1)
    anchors = spellings[np.arange(len(cues)), rarest]
    wanted = np.zeros(2**HASH_BITS, np.bool_)
    wanted[_hashed(anchors)] = True
    starts = range(0, len(grams), BLOCK)
    hits = np.concatenate([start + wanted.take(_hashed(grams[start : start + BLOCK])).nonzero()[0] for start in starts])
    found = grams[hits]
    for number in np.flatnonzero(np.isin(anchors, found, kind="sort")).tolist():
        last = len(_needle(cues[number])) - GRAM
        places = hits[found == anchors[number]] - rarest[number]
        places = places[(places >= 0) & (places < len(grams) - last)]
        for offset in (last, *range(0, last, GRAM)):
            if len(places):
                places = places[grams[places + offset] == spellings[number, offset]]
        yield cues[number], places


def _hashed(grams: NDArray[np.uint32]) -> NDArray[np.uint32]:
    hashes = grams * grams.dtype.type(HASH_FACTOR)
    hashes >>= 32 - HASH_BITS
    return hashes


@lru_cache(maxsize=32)
def _spellings(cues: tuple[str, ...]) -> NDArray[np.uint32]:
    """A row of grams for each cue. Short rows are filled up with their first."""
    import numpy as np

    rows = [
        [int.from_bytes(cue[start : start + GRAM], "little") for start in range(len(cue) - GRAM + 1)]
        for cue in map(_needle, cues)
    ]
    width = max(map(len, rows))
    return np.array([row + row[:1] * (width - len(row)) for row in rows], np.uint32)


@lru_cache(maxsize=32)
def _distinct_grams(cues: tuple[str, ...]) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """Sorted, and with the index among them of each gram of the spellings."""
    import numpy as np

    known = np.unique(_spellings(cues))
    return known, known.searchsorted(_spellings(cues))
