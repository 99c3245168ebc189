"""One message that may be the cause of a failure: how much it tells, and of what kind it is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from lastgood.logs.records import FailureKind
from lastgood.logs.signatures import without_folders

# The key of an error's details that has the source of the checks that failed. Their messages are often alike.
ASSERTIONS = "assertions"
LONGEST_CAUSE = 600
# Each runner has its own words for these two, and a rerun may be under another runner.
WORKER_CRASHED = "worker crashed while running the test"
UNEXPECTED_SUCCESS = "Unexpected success"
IN_OTHER_WORDS = {
    WORKER_CRASHED: re.compile(r"worker '?gw\d+'? cr"),
    UNEXPECTED_SUCCESS: re.compile(r"\[XPASS\(str|(?:Failed: )?Unexpected succ"),
}
MODULES = r"(?:[A-Za-z_]\w{0,60}+\.){0,10}+"
# By convention an exception's name tells what it is.
ERROR_NAME = (
    rf"(?:torch\._dynamo\.exc\.\w++|{MODULES}(?=[A-Z_])\w{{5,80}}+"
    r"(?:(?<=Error)|(?<=Exception)|(?<=[a-z]Failed)|(?<=[a-z]Expired)|(?<=NotMet))(?<!\bError))"
)
EXCEPTION = re.compile(rf"({ERROR_NAME})(?::(?: +|$)(.*)|$)")
WRAPPERS = re.compile(
    r"Eager run failed|ChildFailedError|ProcessExitedException|ProcessRaisedException|CalledProcessError"
    r"|See (?:root cause|stack trace|the (?:logs?|errors?)) above|is reported as above|EngineDeadError"
    r"|(?:Engine|Worker\w*) (?:core |process )?(?:initialization )?failed|Engine process failed to start"
    r"|Background loop (?:has errored|is stopped)|exited with (?:error|exit) code|exited unexpectedly"
    r"|(?:raised|following (?:error|exception)|execution error|in user code|subprocess):$|: at \d+:\d+:"
    r"|Caused by (?:sample|reference) input|Caught \w+ in (?:DataLoader|replica|pin memory)"
    r"|BrokenPipeError|Connection (?:reset|closed) by (?:remote )?peer|Error (?:building extension|compiling objects)"
    r"|CppCompileError|crashed while running|KeyboardInterrupt|SignalException|^SystemExit| \d+/\d+ failed!|\w\.\.\.$"
)
KINDS = {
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
        r"|^unexpected success$"
    ),
    FailureKind.DIVERGENCE: (
        r"loss\b.{0,30}\b(?:nan|inf|non-?finite|diverged)\b|\b(?:nan|non-?finite)\b.{0,30}\b(?:loss|grad)"
        r"|returned nan values|loss scale already at minimum|loss is exploding"
    ),
    # All that `setup.py` says of a build that failed.
    FailureKind.BUILD: r"calledprocesserror: command '\['(?:cmake'|make'|bazel|ninja', 'install')",
}


class Weight(IntEnum):
    """How well a message explains a failure."""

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


class Frame(NamedTuple):
    file: str
    function: str | None
    line: int


@dataclass(frozen=True, slots=True)
class Error:
    message: str
    line: int
    weight: Weight = Weight.ERROR
    # None where the message's words decide.
    stated_kind: FailureKind | None = None
    # The innermost is last.
    frames: tuple[Frame, ...] = ()
    details: Mapping[str, object] = field(default_factory=dict)
    # False for one that a job's plumbing or a person's sentence gives as readily as a test does.
    is_certain: bool = True
    # It is only logged, but proves a failure if the text ends with it.
    counts_if_last: bool = False

    @property
    def kind(self) -> FailureKind:
        return self.stated_kind or _kind_of(self.message[:LONGEST_CAUSE])


def error_of(text: str, line: int, at_most: Weight = Weight.ERROR, frames: tuple[Frame, ...] = ()) -> Error:
    """From an exception with its message, or from a message alone."""
    text = text.strip()[:LONGEST_CAUSE]
    # `InductorError: KeyError: 'x'` is a KeyError.
    while (outer := EXCEPTION.match(text)) and outer[2] and (inner := EXCEPTION.match(outer[2])) and inner[2]:
        text = outer[2]
    if text.startswith("assert "):
        text = f"AssertionError: {text}"
    text = usual_words(text)
    return Error(text, line, min(at_most, Weight.WRAPPER if WRAPPERS.search(text) else Weight.ERROR), frames=frames)


def with_assertions(error: Error, statements: Sequence[str]) -> Error:
    return replace(error, details={**error.details, ASSERTIONS: list(statements)}) if statements else error


def usual_words(message: str) -> str:
    return next((usual for usual, other in IN_OTHER_WORDS.items() if other.match(message)), message)


def best_of(errors: Iterable[Error]) -> Error | None:
    """The first of the heaviest, since the rest follow from it. Of harmless-looking ones, the last before the end."""
    return max(errors, key=lambda it: (it.weight, -it.line if it.weight.proves_failure else it.line), default=None)


@lru_cache(maxsize=1024)
def _kind_of(message: str) -> FailureKind:
    lowered = without_folders(message).lower()
    return next((kind for kind, words in KINDS.items() if re.search(words, lowered)), FailureKind.CRASH)
