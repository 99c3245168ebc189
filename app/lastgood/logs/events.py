"""What the readers say of a text, in the order of its lines. `cases.py` puts it together."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from lastgood.logs import statuses
from lastgood.logs.errors import Error, Frame
from lastgood.logs.records import FailureKind, Subject, Totals, Unrun
from lastgood.logs.versions import Version


@dataclass(frozen=True)
class Began:
    """A case starts, or the account of one that has failed. The errors below are its own."""

    subject: Subject
    line: int
    has_failed: bool = False


@dataclass(frozen=True)
class Within:
    """The lines below are the output of this CTest test, which may run tests of its own. None ends that."""

    test_id: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcome:
    """How a case ended. With an empty subject, it is about the running one."""

    subject: Subject
    line: int
    # `pass`, `fail`, or a benchmark's word for a failure. Any other word proves nothing.
    status: str
    errors: tuple[Error, ...] = ()
    # The kind of failure, where the format tells it and the status does not.
    stated_kind: FailureKind | None = None
    # What the run was checking, and whether that is open between accuracy and graph breaks.
    check: FailureKind | None = None
    is_check_open: bool = False
    value: float | None = None
    is_speedup: bool = True
    latency: float | None = None
    details: Mapping[str, object] = field(default_factory=dict)

    @property
    def kind(self) -> FailureKind | None:
        return self.stated_kind or statuses.FAILURES.get(self.status)


class Passed(NamedTuple):
    """A test's pass, which is cheaper than an `Outcome`: they come by the ten thousand."""

    test_id: str
    line: int


@dataclass(frozen=True)
class Status:
    """A benchmark's closing word or speed-up, for the running model."""

    word: str
    line: int
    speedup: float | None = None


@dataclass(frozen=True)
class Setting:
    """What a command or a heading says of the benchmarks below it."""

    subject: Subject
    check: FailureKind | None
    is_command: bool = False


@dataclass(frozen=True)
class Stack:
    """The frames of the error above."""

    frames: tuple[Frame, ...]


@dataclass(frozen=True)
class Survived:
    """The program went on from the error on this line."""

    line: int


@dataclass(frozen=True)
class Named:
    """A command or a label names a case, and gives no outcome."""

    subject: Subject


@dataclass(frozen=True)
class Withdrawn:
    """A test that is struck out, or that passed when it was tried again."""

    test_id: str


class Certainty(IntEnum):
    """How firmly a text says what it is about."""

    MENTIONED = 1
    IMPLIED = 2
    STATED = 3


@dataclass(frozen=True)
class Hint:
    """Something about the text as a whole, such as its device."""

    subject: Subject
    certainty: Certainty


@dataclass(frozen=True)
class Fact:
    """A line of the environment's description."""

    name: str
    value: str


@dataclass(frozen=True)
class Mention:
    """A version in a sentence. It is offered to the sender, and not used."""

    revision: str


@dataclass(frozen=True)
class LeftOut:
    """Results that could not be read."""

    line: int
    why: str


@dataclass(frozen=True)
class Unknown:
    """The text is a document of this kind, which has no reader."""

    what: str


@dataclass(frozen=True)
class TextEnded:
    # The last that says anything.
    line: int


class Mark(Enum):
    # The reader has understood the whole line, so later readers are not shown it.
    UNDERSTOOD = auto()
    CASE_ENDED = auto()
    ENDED_WELL = auto()
    ENDED_BADLY = auto()
    # The program that called the build may still go on without it.
    BUILD_STOPPED = auto()
    # In a report, each code block is a run of its own.
    FENCE = auto()
    # Training takes a step, so an error just above was only printed.
    STEP = auto()
    # The running benchmark is lastgood's own training check.
    CHECKS_LOSS = auto()


Event = (
    Began | Within | Outcome | Passed | Status | Setting | Totals | Unrun | Named | Withdrawn
    | Error | Stack | Survived
    | Hint | Fact | Version | Mention | LeftOut | Unknown | TextEnded | Mark
)  # fmt: skip
