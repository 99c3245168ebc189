"""A clue is one message that may be the cause of a failure."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

from lastgood.logs.paths import without_folders
from lastgood.logs.records import FailureKind

LONGEST_CAUSE = 600


class Weight(IntEnum):
    """How well a clue explains a failure."""

    # The program said that it carried on.
    SURVIVED = 0
    # Says that something failed, but not what: an exit status, a count of failed tests.
    ECHO = 1
    # Logged as an error, as healthy programs do too.
    LOGGED = 2
    # A program's own word that a check of its results failed. Any error tells more.
    VERDICT = 3
    # Passes on an error that is told better elsewhere, if the log is whole.
    WRAPPER = 4
    ERROR = 5
    # The operator has said that this is a failure.
    RULED = 6

    @property
    def proves_failure(self) -> bool:
        return self not in (Weight.SURVIVED, Weight.LOGGED)


@dataclass(slots=True, kw_only=True)
class Clue:
    """Open to change, because the lines below a message can complete it."""

    message: str
    line: int
    weight: Weight = Weight.ERROR
    # None where the message's words decide.
    stated_kind: FailureKind | None = None
    # Each has "file", "function" and "line". The innermost is last.
    frames: list[dict[str, object]] = field(default_factory=list)
    details: dict[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.message = self.message[:LONGEST_CAUSE]

    @property
    def kind(self) -> FailureKind:
        return self.stated_kind or _kind_of(self.message)


KIND_WORDS = {
    FailureKind.OUT_OF_MEMORY: (
        r"out of (?:device |host )?memory|outofmemory|out_of_(?:device_|host_)?memory|\boom\b|\bmemoryerror"
        r"|resource_?exhausted|bad_alloc|alloc_failed|(?:can't|cannot) allocate memory|memory (?:is not|isn't) enough"
        r"|(?:failed|unable) to allocate (?:memory|\d)|(?:not enough|insufficient) (?:\w+ )?memory|[显内]存不足"
        r"|memory_allocation_failure|cudaerrormemoryallocation"
    ),
    FailureKind.TIMEOUT: (
        r"timed[ -]out|ran time out|timeout(?:error|expired|exception)"
        r"|(?:operation|watchdog|socket|wait|execution) timeout"
        r"|\btimeout (?:[>(]|after|waiting|of )|deadline_?exceeded|exceeded the maximum execution time|超时"
    ),
    FailureKind.ASSERTION: (
        r"(?:likes|scalars|tensors|arrays) are not (?:close|equal|almost)|not equal to tolerance|mismatched elements"
    ),
    FailureKind.DIVERGENCE: (
        r"loss\b.{0,30}\b(?:nan|inf|non-?finite|diverged)\b|\b(?:nan|non-?finite)\b.{0,30}\b(?:loss|grad)"
        r"|returned nan values|loss scale already at minimum|loss is exploding"
    ),
    # All that `setup.py` says of a build that failed.
    FailureKind.BUILD: r"calledprocesserror: command '\['(?:cmake'|make'|bazel|ninja', 'install')",
}
KINDS = {kind: re.compile(words) for kind, words in KIND_WORDS.items()}


def best_of(clues: Iterable[Clue]) -> Clue | None:
    """The first of the heaviest, since the rest follow from it. Of harmless-looking ones, the last before the end."""
    return max(
        clues, key=lambda clue: (clue.weight, -clue.line if clue.weight.proves_failure else clue.line), default=None
    )


@lru_cache(maxsize=1024)
def _kind_of(message: str) -> FailureKind:
    lowered = without_folders(message).lower()
    return next((kind for kind, words in KINDS.items() if words.search(lowered)), FailureKind.CRASH)
