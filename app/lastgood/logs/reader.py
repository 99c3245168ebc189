"""What a reader of one format is."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.notes import Notes
from lastgood.logs.records import FailureKind

# What people write has no fixed cues, but it is short: this is GitHub's limit for one text.
PROSE_CHARACTERS = 2**16


class Turn(IntEnum):
    """The order in which readers see a line. One that sets `line.claimed` is the last."""

    TABLES = 0
    CASES = 1
    MESSAGES = 2
    LEFTOVERS = 3


class Reader(ABC):
    """Is shown the first line and those that hold one of its cues, and writes what they say into the notes."""

    # In any letter case, with any digit for every digit, and "\n" for the edge of the line.
    # They are looked up anew for every chunk, so a reader that has seen enough can drop some.
    cues: tuple[str, ...] = ()
    turn = Turn.MESSAGES
    # Whether to be shown all lines at the start of the text, whatever they hold.
    reads_prose = False
    # Whether it has nothing to add while the notes are full of errors, and so need not be shown its cues then.
    only_adds_errors = False

    def __init__(self, notes: Notes) -> None:
        self.notes = notes

    @abstractmethod
    def read(self, line: Line) -> bool | None:
        """Return True to be shown the next line too, whatever it holds."""

    def skim(self, raw: str, number: int) -> bool:
        """A fast way for lines that come in floods. Return True if this one is dealt with, for all readers."""
        return False

    def finish(self) -> None:  # noqa: B027
        """The text has ended."""


@dataclass(frozen=True)
class Message:
    """The cause is the pattern's first group, or else the line from where the pattern matches."""

    pattern: re.Pattern[str]
    weight: Weight = Weight.ERROR
    kind: FailureKind | None = None


class MessageReader(Reader):
    """For a format that tells each failure in one line."""

    @property
    @abstractmethod
    def messages(self) -> tuple[Message, ...]: ...

    def read(self, line: Line) -> None:
        for message in self.messages:
            if match := message.pattern.search(line.text):
                cause = (match[1] if match.lastindex else line.text[match.start() :]).strip("` ")
                weight = Weight.SURVIVED if line.is_remark else message.weight
                self.notes.add(Clue(message=cause, line=line.number, weight=weight, stated_kind=message.kind))
                return
