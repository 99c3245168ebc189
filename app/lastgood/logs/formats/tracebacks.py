"""Python's tracebacks: chained, interleaved by rank, in pytest's styles, or cut down to their last line."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lastgood.logs.errors import (
    ERROR_NAME,
    EXCEPTION,
    LONGEST_CAUSE,
    MODULES,
    Error,
    Frame,
    Weight,
    error_of,
    with_assertions,
)
from lastgood.logs.events import Event, Stack, Survived
from lastgood.logs.lines import CARRYING_ON, Line
from lastgood.logs.records import FailureKind, Rules
from lastgood.logs.scanner import Reader

MOST_FRAMES = 30
MOST_RANKS = 64
# Lines of other output, for each rank, after which a traceback counts as cut off.
STRAY_LINES = 30
# How far below an exception's name its message may start.
MESSAGE_LINES = 6
# How far from a quoted exception a word may stand and still be about it.
SENTENCE = 200
# How long one exception's entry in a docstring may be.
DOCUMENTED_LINES = 3

START = "Traceback (most recent call last)"
FRAME = re.compile(r'File "([^"]{1,300})", line (\d{1,9})(?:, in (\S{1,100})|$)')
PYTEST_FRAME = re.compile(r"([\w./\\<>+-]{1,300}\.py):(\d{1,9}):(?: in (\S{1,100})| \w+)?$")
PYTEST_MARK = re.compile(r"E {2,}(?=\S)")
PYTEST_ASSERT = re.compile(r"E {2,}(?:AssertionError|assert )")
ASSERTION = re.compile(r"(?:> +)?((?:\w{1,100}\.){0,5}assert\w{0,100}[ (].{0,300})")
CHAIN = re.compile(r"The above exception was the direct cause|During handling of the above exception")
# Right below frames, any class's name is an exception's.
ANY_EXCEPTION = re.compile(
    rf"((?:(?=\w+\.){MODULES}\w++|[A-Z]\w*?[a-z][A-Z]\w*+|Failed)(?<!Warning))(?::(?: +|$)(.*)|$)"
)
QUOTED_EXCEPTION = re.compile(rf"(?<![\w.]){ERROR_NAME}: +\S")
SOURCE_CODE = re.compile(r"\s*(?:except|raise|class|def|with|print|assert|>>>|//)[\s(]|\s+#|>\s{2,}")
DECORATION = re.compile(r"[\s=*_~^-]*$|- [\w ()+]{1,40}:$|E$")
NO_MESSAGE = re.compile(r"```|Set TORCH|You can suppress|To execute this|The above|During handling|Traceback|\S+\.py:")
CARRIED_ON = re.compile(
    r"Exception ignored|Logging error|fall(?:ing|s)? ?back|\bcontinuing|\bignor(?:ed|ing)|non-?fatal"
    r"|\boptional|\bskipping|\bdisabling|will be disabled|as expected|expected (?:error|exception|failure)",
    re.IGNORECASE,
)
RETRY = re.compile(r"retrying|will retry", re.IGNORECASE)
EXCUSE = re.compile(r"\b(?:skip|xfail|caught|handled|expected|fix|(?:to|not) import|E999 $)", re.IGNORECASE)
# Lookups fail by design in code that has a fallback, so an error raised while handling one is the real one.
LOOKUP = re.compile(r"(?:KeyError|AttributeError|StopIteration|IndexError|_?queue\.Empty)\b")
JOB_SCRIPT = re.compile(r"\.github[/\\]|lint")
# TensorFlow's message stands above the node that failed.
NODE = re.compile(r"\s+\[\[(?:\{\{)?node ([\w/.-]{1,200})")
FAULT_FRAME = re.compile(r'\s*File "([^"]{1,300})", line (\d{1,9}) in (\S{1,100})')


@dataclass
class _Trace:
    line: int
    frames: deque[Frame] = field(default_factory=lambda: deque(maxlen=MOST_FRAMES))
    assertions: list[str] = field(default_factory=list)
    survived: bool = False
    # The line above it speaks of carrying on, which may also be chance.
    excused: bool = False
    # A stack that is merely printed has no heading and is no logged error.
    is_thrown: bool = False
    stray_lines: int = 0
    # An exception whose message is still to come.
    raised: Error | None = None


class Tracebacks(Reader):
    only_finds_errors = True
    cues = (
        *("traceback (most recent", '.py", line ', "above exception", "\ne   ", "z e   "),
        *(f".py:{'0' * digits}:{end}" for digits in range(1, 6) for end in (" in ", " \n", "\n")),
        *("error:", "exception:", "failed: ", "expired: ", "notmet: ", "_dynamo.exc."),
        *("[[{{node ", "[[node "),
    )

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        # By the rank or process that prints them.
        self._traces: dict[str, _Trace] = {}
        self._latest: Error | None = None
        self._chained_to_survived = False
        self._documented = -DOCUMENTED_LINES

    def read(self, line: Line) -> list[Event]:
        events: list[Event] = []
        trace, text = self._traces.get(line.origin), line.text.strip().removeprefix("| ").lstrip()
        # A traceback whose every line is logged as a warning is no failure.
        if line.level in CARRYING_ON and (not trace or trace.survived) and text.startswith("File "):
            self._traces.pop(line.origin, None)
        elif not (trace and trace.raised and self._completes(trace, trace.raised, line, text, events)):
            if frame := FRAME.search(text) or PYTEST_FRAME.match(text):
                self._add_frame(frame, line)
            elif START in text:
                self._start(line)
            elif CHAIN.match(text):
                events += self._chain(text)
            elif node := NODE.match(line.text):
                events += self._node(node[1], line.previous)
            elif trace and (statement := ASSERTION.match(text)) and FRAME.search(line.above):
                trace.assertions.append(statement[1])
            if not frame or frame.end() < len(text):
                events += self._exception(line, text)
            if not line.text.startswith(" "):
                self._forget_cut_off()
        self.follows = bool(self._traces)
        return events

    def finish(self) -> Iterator[Event]:
        """People cut their logs short, so a traceback without its exception shows a failure too."""
        for trace in self._traces.values():
            if trace.raised:
                yield trace.raised
            elif trace.is_thrown and not (trace.survived or trace.excused):
                yield Error(START, trace.line, Weight.ECHO)

    def _start(self, line: Line) -> _Trace:
        above = line.previous
        excused = CARRIED_ON.search(above.text) or (above.is_remark and above.text.endswith(":"))
        survived = line.level in CARRYING_ON or self._chained_to_survived
        self._chained_to_survived = False
        is_thrown = line.level == "E" or (START in line.text and "C++" not in line.text)
        # An exception that the operator calls noise is never seen, and is not cut off.
        is_thrown &= not self.rules.noise
        if len(self._traces) >= MOST_RANKS:
            del self._traces[next(iter(self._traces))]
        self._traces[line.origin] = _Trace(line.number, survived=survived, excused=bool(excused), is_thrown=is_thrown)
        return self._traces[line.origin]

    def _add_frame(self, frame: re.Match[str], line: Line) -> None:
        trace = self._traces.get(line.origin) or self._start(line)
        if not trace.frames and frame[3] in ("<module>", "_run_module_as_main") and "-packages" not in frame[1]:
            # It has come all the way up to the program itself.
            trace.excused = False
        trace.frames.append(Frame(frame[1], frame[3], int(frame[2])))
        trace.stray_lines = 0

    def _chain(self, sentence: str) -> Iterator[Event]:
        if self._latest:
            self._chained_to_survived = self._latest.weight is Weight.SURVIVED
            if sentence.startswith("During") and LOOKUP.match(self._latest.message):
                yield Survived(self._latest.line)

    def _node(self, node: str, above: Line) -> Iterator[Event]:
        """Healthy logs hold such nodes too, when a dataset ends, so an exception must have come first."""
        if self._latest and self._latest.weight and above.text.strip() and not above.is_remark:
            details = {"operators": [node.rpartition("/")[2]]}
            yield Error(above.text.strip()[:LONGEST_CAUSE], above.number, details=details)

    def _exception(self, line: Line, text: str) -> list[Error]:
        trace, is_indented = self._traces.get(line.origin), line.text.startswith(" ")
        if not trace and is_indented and self._is_documented(line):
            return []
        if mark := PYTEST_MARK.match(text):
            text = text[mark.end() :]
            is_exception = text.startswith("assert ") or ANY_EXCEPTION.match(text) or EXCEPTION.match(text)
        elif trace and trace.frames and not is_indented and line.previous.text.startswith(" "):
            is_exception = EXCEPTION.match(text) or ANY_EXCEPTION.match(text)
        else:
            is_exception = EXCEPTION.match(text) if ":" in text or (trace and not is_indented) else None
        if is_exception:
            return self._raise(trace or self._start(line), text, line)
        if SOURCE_CODE.match(line.text) or not (quoted := QUOTED_EXCEPTION.search(text)):
            return []
        if trace:
            trace.is_thrown = False
        return [_quoted(text[: quoted.start()], text[quoted.start() :], line)]

    def _is_documented(self, line: Line) -> bool:
        """Whether the line is in a docstring's list of exceptions."""
        if line.above.strip() == "Raises:" or line.number - self._documented <= DOCUMENTED_LINES:
            self._documented = line.number
        return self._documented == line.number

    def _raise(self, trace: _Trace, text: str, line: Line) -> list[Error]:
        name = text.removesuffix(":")
        is_bare = " " not in name
        function = trace.frames[-1].function if trace.frames else None
        at_most = Weight.SURVIVED if trace.survived or trace.excused else Weight.ERROR
        message = f"{name} in {function}" if is_bare and function else text
        error = error_of(message, line.number, at_most, tuple(trace.frames))
        if error.message.startswith("AssertionError"):
            # pytest marks the statement just above its error.
            marked = line.previous.text.startswith(">") and ASSERTION.match(line.previous.text)
            error = with_assertions(error, [marked[1]] if marked else trace.assertions[-MOST_FRAMES:])
        if not trace.frames and error.kind is FailureKind.CRASH and PYTEST_ASSERT.match(line.text):
            error = replace(error, stated_kind=FailureKind.ASSERTION)
        # A workflow's actions, scripts and linters throw exceptions too.
        is_the_jobs = JOB_SCRIPT.search(trace.frames[0].file) if trace.frames else "##[error]" in line.whole
        if is_the_jobs:
            error = replace(error, is_certain=False)
        self._latest = error
        if is_bare and text.endswith(":"):
            trace.raised, trace.stray_lines = error, 0
            return []
        del self._traces[line.origin]
        return [error]

    def _completes(self, trace: _Trace, raised: Error, line: Line, text: str, events: list[Event]) -> bool:
        """Whether the line belongs to an exception whose name stood alone."""
        trace.stray_lines += 1
        text = PYTEST_MARK.sub("", text, count=1)
        if DECORATION.match(text) and trace.stray_lines < MESSAGE_LINES:
            return True
        del self._traces[line.origin]
        is_message = not (DECORATION.match(text) or NO_MESSAGE.match(text))
        whole = f"{raised.message.split()[0].removesuffix(':')}: {text}"
        events.append(error_of(whole, raised.line, raised.weight, raised.frames) if is_message else raised)
        return is_message

    def _forget_cut_off(self) -> None:
        for origin, trace in list(self._traces.items()):
            trace.stray_lines += not trace.raised
            if trace.stray_lines > STRAY_LINES * len(self._traces):
                del self._traces[origin]


def _quoted(before: str, exception: str, line: Line) -> Error:
    """An exception inside a sentence, or inside another program's message."""
    if before.endswith("`"):
        exception = exception.partition("`")[0]
    elif before.endswith(("'", '"', "\\n")):
        # In JSON or a repr, the lines below the message are on this line too.
        exception = exception.partition("\\n")[0]
    before = before[-SENTENCE:]
    near = before + exception[:LONGEST_CAUSE]
    survived = line.is_remark or CARRIED_ON.search(near) or EXCUSE.search(before) or RETRY.search(near)
    error = error_of(exception, line.number, Weight.SURVIVED if survived else Weight.WRAPPER)
    # A title quotes its error cut short or in other words, so any from the body is better.
    is_title = line.number == 1 and line.text.startswith("#")
    # A person quotes errors that are not the failure, too.
    is_in_sentence = before.endswith(" `")
    weight = min(error.weight, Weight.VERDICT) if is_title else error.weight
    return replace(error, weight=weight, is_certain=not (is_title or is_in_sentence))


class Faulthandler(Reader):
    """The stack that Python prints when it dies of a signal, innermost frame first."""

    cues = ("current thread 0x",)
    _frames: tuple[Frame, ...] = ()

    def read(self, line: Line) -> Iterator[Event]:
        if frame := self.follows and FAULT_FRAME.match(line.text):
            self._frames = (Frame(frame[1], frame[3], int(frame[2])), *self._frames)
            yield Stack(self._frames)
        else:
            self._frames = ()
        self.follows = line.text.startswith("Current thread") or 0 < len(self._frames) < MOST_FRAMES
