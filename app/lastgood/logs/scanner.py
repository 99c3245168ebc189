"""Shows each line of a text, masked, to the readers that it concerns, and to no others."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from lastgood.logs.formats import reader_types
from lastgood.logs.lines import COLOUR, LONGEST_LINE, Line
from lastgood.logs.masking import SECRET_CUES, mask
from lastgood.logs.notes import Notes
from lastgood.logs.reader import PROSE_CHARACTERS, Reader
from lastgood.logs.sieve import cued_lines

# A set of readers is an integer, with one bit for each. This bit is for masking, which shares their pass.
SECRET = 1 << 62
# Pages put these in place of indentation, and pasting keeps them.
NO_BREAK_SPACE = "\xa0"


class Scanner:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._readers = [reader_type(notes) for reader_type in reader_types()]
        self._noise = [re.compile(pattern) for pattern in notes.rules.noise]
        self._prose_readers = self._those(lambda reader: reader.reads_prose)
        self._error_readers = self._those(lambda reader: reader.only_adds_errors)
        # An operator's noise is looked for in parsed lines.
        self._skimmers = 0 if self._noise else self._those(lambda reader: type(reader).skim is not Reader.skim)
        self._prose_left = PROSE_CHARACTERS
        # All are shown the first line, so that one can ask for every line.
        self._following = (1 << len(self._readers)) - 1

    def _those(self, test: Callable[[Reader], bool]) -> int:
        return sum(test(reader) << bit for bit, reader in enumerate(self._readers))

    def scan(self, chunks: Iterable[str]) -> None:
        number, last_line, above = 1, 0, ""
        for chunk in chunks:
            text = (COLOUR.sub("", chunk) if "\x1b" in chunk else chunk).removesuffix("\n")
            text = text.replace(NO_BREAK_SPACE, " ")
            cues = _flagged(tuple(reader.cues for reader in self._readers))
            cued = cued_lines(text, cues)
            masked = text
            if max(cued.values(), default=0) >= SECRET:
                masked, cued = mask(text), _for_readers(cued)
            if cued or self._following:
                lines = masked.split("\n")
                numbers: Sequence[int] = range(number, number + len(lines))
                if max(map(len, lines)) > LONGEST_LINE:
                    lines, numbers = _pieces(lines, number)
                    cued = _for_readers(cued_lines("\n".join(lines), cues))
                self._walk(lines, numbers, cued, above)
            number += chunk.count("\n")
            if said := len(chunk.rstrip("` \n")):
                last_line = number - chunk.count("\n", said)
            above = masked[-LONGEST_LINE:].rpartition("\n")[2]
        for reader in self._readers:
            reader.finish()
        self._notes.close(last_line)

    def _walk(self, lines: list[str], numbers: Sequence[int], cued: dict[int, int], above: str) -> None:
        """From one cued line to the next, skipping those between unless a reader follows."""

        def show(index: int, flags: int) -> int:
            """Returns the readers whose cues can be passed over until another line is shown."""
            self._show(Line.parse(numbers[index], lines[index], lines[index - 1] if index else above), flags)
            return self._error_readers if not self._following and self._notes.is_full else 0

        index, idle = 0, 0
        for stop, flags in (*cued.items(), (len(lines), 0)):
            while self._following and index < stop:
                idle = show(index, 0)
                index += 1
            index = stop + 1
            if flags & ~idle and not (flags & self._skimmers and self._skims(lines[stop], numbers[stop], flags)):
                idle = show(stop, flags)

    def _skims(self, raw: str, number: int, flags: int) -> bool:
        for bit in _bits(flags & self._skimmers):
            # As for a line that is claimed, only followers whose turn comes later can do without it.
            if not self._following & ((2 << bit) - 1) and self._readers[bit].skim(raw, number):
                return True
        return False

    def _show(self, line: Line, cued: int) -> None:
        if self._noise and any(noise.search(line.text) or noise.search(line.whole) for noise in self._noise):
            return
        self._prose_left -= len(line.whole) + 1
        wanting = self._prose_readers if self._prose_left > 0 else 0
        for bit in _bits(self._following | cued):
            if line.claimed:
                wanting |= self._following & 1 << bit
            elif self._readers[bit].read(line):
                wanting |= 1 << bit
        self._following = wanting


def _for_readers(cued: dict[int, int]) -> dict[int, int]:
    return {index: flags & ~SECRET for index, flags in cued.items() if flags != SECRET}


@lru_cache(maxsize=32)
def _flagged(cues_by_reader: tuple[tuple[str, ...], ...]) -> dict[str, int]:
    flags = dict.fromkeys(SECRET_CUES, SECRET)
    for bit, cues in enumerate(cues_by_reader):
        for cue in cues:
            flags[cue] = flags.get(cue, 0) | 1 << bit
    return flags


@lru_cache(maxsize=4096)
def _bits(flags: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(flags.bit_length()) if flags >> bit & 1)


def _pieces(lines: list[str], first_number: int) -> tuple[list[str], list[int]]:
    """The lines with overlong ones cut up, and the line number of each piece."""
    numbered = [(number, piece) for number, line in enumerate(lines, first_number) for piece in _cut(line)]
    return [piece for _, piece in numbered], [number for number, _ in numbered]


def _cut(line: str) -> Iterator[str]:
    start = 0
    while len(line) - start > LONGEST_LINE:
        # The last piece is never a stub, so that an error at the line's end stays whole.
        stop = min(start + LONGEST_LINE, len(line) - LONGEST_LINE // 4)
        end = line.rfind(" ", start + LONGEST_LINE // 2, stop) + 1 or stop
        yield line[start:end]
        start = end
    yield line[start:]
