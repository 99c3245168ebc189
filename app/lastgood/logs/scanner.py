"""Shows each line of a text, masked, to the readers that it concerns, and passes on what they say."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from lastgood.logs.errors import Error, Weight
from lastgood.logs.events import Began, Event, Mark, Outcome, Passed, Status, TextEnded, Withdrawn, Within
from lastgood.logs.lines import COLOUR, LONGEST_LINE, Line
from lastgood.logs.masking import SECRET_CUES, mask
from lastgood.logs.records import Rules
from lastgood.logs.sieve import cued_lines

# What people write has no fixed cues, but it is short: this is GitHub's limit for one text.
OPENING_CHARACTERS = 2**16
# One failure leaves a few errors of each weight. The rest are repeats, as from other ranks.
MOST_ERRORS_OF_A_WEIGHT = 8
# A set of readers is an integer, with one bit for each. This bit is for masking, which shares their pass.
SECRET = 1 << 62
# Pages put these in place of indentation, and pasting keeps them.
NO_BREAK_SPACE = "\xa0"
# A line that gives one of these has said all that it has to say.
WHOLE_LINE = (Outcome, Passed, Status, Withdrawn)
NEW_CASE = (*WHOLE_LINE, Began, Within, Mark)

Scan = Callable[[Iterable[str]], Iterator[Event]]


class Reader:
    """Turns the lines of one format into events. It knows nothing of the other readers."""

    # Short strings that its lines hold: in any letter case, with any digit for every digit, and "\n" for the edge of
    # the line. They are looked up anew for every chunk, so a reader that has seen enough can drop some.
    cues: tuple[str, ...] = ()
    # While this is true, it is shown the next line whatever that holds.
    follows = False
    # Whether it is shown all lines at the start of the text.
    reads_opening = False
    # Whether it can be passed over once a case has all the errors that are kept.
    only_finds_errors = False

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def read(self, line: Line) -> Iterable[Event]:
        raise NotImplementedError

    def skim(self, raw: str, number: int) -> Event | None:
        """A fast way for lines that come in floods. No other reader is shown a line that gives an event here."""
        return None

    def finish(self) -> Iterable[Event]:
        return ()


class Scanner:
    def __init__(self, readers: Sequence[Reader], rules: Rules) -> None:
        self._readers = readers
        self._noise = [re.compile(pattern) for pattern in rules.noise]
        self._opening_readers = _flags(reader.reads_opening for reader in readers)
        self._error_readers = _flags(reader.only_finds_errors for reader in readers)
        # An operator's noise is looked for in parsed lines.
        self._skimmers = _flags(type(reader).skim is not Reader.skim and not self._noise for reader in readers)
        self._following = _flags(reader.follows for reader in readers) | self._opening_readers
        self._opening_left = OPENING_CHARACTERS
        # Of the running case.
        self._errors = 0

    def scan(self, chunks: Iterable[str]) -> Iterator[Event]:
        number, last_line, above = 1, 0, ""
        for chunk in chunks:
            text = (COLOUR.sub("", chunk) if "\x1b" in chunk else chunk).removesuffix("\n")
            text = text.replace(NO_BREAK_SPACE, " ")
            cues = _flagged(tuple(reader.cues for reader in self._readers))
            cued = cued_lines(text, cues)
            if max(cued.values(), default=0) >= SECRET:
                text, cued = mask(text), _for_readers(cued)
            if cued or self._following:
                lines = text.split("\n")
                numbers: Sequence[int] = range(number, number + len(lines))
                if max(map(len, lines)) > LONGEST_LINE:
                    lines, numbers = _pieces(lines, number)
                    cued = _for_readers(cued_lines("\n".join(lines), cues))
                yield from self._walk(lines, numbers, cued, above)
            number += chunk.count("\n")
            if said := len(chunk.rstrip("` \n")):
                last_line = number - chunk.count("\n", said)
            above = text[-LONGEST_LINE:].rpartition("\n")[2]
        for reader in self._readers:
            yield from reader.finish()
        yield TextEnded(last_line)

    def _walk(self, lines: list[str], numbers: Sequence[int], cued: dict[int, int], above: str) -> list[Event]:
        """From one cued line to the next, skipping those between unless a reader follows."""
        events: list[Event] = []

        def show(index: int, flags: int) -> None:
            self._show(Line.parse(numbers[index], lines[index], lines[index - 1] if index else above), flags, events)

        index = 0
        for stop, flags in (*cued.items(), (len(lines), 0)):
            while self._following and index < stop:
                show(index, 0)
                index += 1
            index = stop + 1
            idle = self._error_readers if self._errors >= MOST_ERRORS_OF_A_WEIGHT and not self._following else 0
            if not flags & ~idle:
                continue
            if flags & self._skimmers and (event := self._skim(lines[stop], numbers[stop], flags)):
                events.append(event)
                self._errors = 0
            else:
                show(stop, flags)
        return events

    def _skim(self, raw: str, number: int, flags: int) -> Event | None:
        for bit in _bits(flags & self._skimmers):
            # Only followers whose turn comes later can do without the line.
            if not self._following & ((2 << bit) - 1) and (event := self._readers[bit].skim(raw, number)):
                return event
        return None

    def _show(self, line: Line, cued: int, events: list[Event]) -> None:
        if self._noise and any(noise.search(line.text) or noise.search(line.whole) for noise in self._noise):
            return
        self._opening_left -= len(line.whole) + 1
        following = self._opening_readers if self._opening_left > 0 else 0
        is_understood = False
        for bit in _bits(self._following | cued):
            reader = self._readers[bit]
            for event in () if is_understood else reader.read(line):
                events.append(event)
                is_understood |= event is Mark.UNDERSTOOD or isinstance(event, WHOLE_LINE)
                if isinstance(event, NEW_CASE):
                    self._errors = 0
                elif isinstance(event, Error) and event.weight is Weight.ERROR:
                    self._errors += 1
            if reader.follows:
                following |= 1 << bit
        self._following = following


def _flags(holds: Iterable[bool]) -> int:
    return sum(1 << bit for bit, one in enumerate(holds) if one)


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
