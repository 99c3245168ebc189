"""Python's tracebacks: chained, interleaved by rank, in pytest's styles, or cut down to their last line."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass, field

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.exceptions import ERROR_NAME, EXCEPTION, MODULES, clue_of_error
from lastgood.logs.lines import CARRYING_ON, Line
from lastgood.logs.notes import Notes
from lastgood.logs.reader import Reader
from lastgood.logs.records import FailureKind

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
NOTEBOOK_START = re.compile(r"`*\w+Error +Traceback")
FRAME = re.compile(r'File "([^"]{1,300})", line (\d{1,9})(?:, in (\S{1,100})|$)')
PYTEST_FRAME = re.compile(r"([\w./\\<>+-]{1,300}\.py):(\d{1,9}):(?: in (\S{1,100})| \w+)?$")
PYTEST_MARK = re.compile(r"E {2,}(?=\S)")
PYTEST_ASSERT = re.compile(r"E {2,}(?:AssertionError|assert )")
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


@dataclass
class _Trace:
    frames: deque[dict[str, object]] = field(default_factory=lambda: deque(maxlen=MOST_FRAMES))
    survived: bool = False
    # The line above it speaks of carrying on, which may also be chance.
    excused: bool = False
    stray_lines: int = 0
    # An exception whose message is still to come.
    raised: Clue | None = None
    # A stack that is merely printed has no heading and is no logged error.
    is_thrown: bool = False
    # Stands for the exception until that comes, since people cut their logs short.
    stand_in: Clue | None = None


class PythonTraceback(Reader):
    only_adds_errors = True
    cues = (
        *("traceback (most recent", '.py", line ', "above exception", "\ne   ", "z e   "),
        *(f".py:{'0' * digits}:{end}" for digits in range(1, 6) for end in (" in ", " \n", "\n")),
        *("error:", "exception:", "failed: ", "expired: ", "notmet: ", "_dynamo.exc."),
    )

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        self._traces: dict[str, _Trace] = {}
        self._latest: Clue | None = None
        self._chained_to_survived = False
        self._documented = -DOCUMENTED_LINES

    def read(self, line: Line) -> bool:
        trace, text = self._traces.get(line.origin), line.text.strip().removeprefix("| ").lstrip()
        if trace and trace.raised and self._completes(trace, trace.raised, line, text):
            return bool(self._traces)
        if frame := FRAME.search(text) or PYTEST_FRAME.match(text):
            self._add_frame(frame, line)
        elif START in text:
            trace = self._start(line)
            if NOTEBOOK_START.match(text):
                # Its frames have another form.
                self._stand_in(trace, line)
        elif CHAIN.match(text):
            self._chain(text)
        if not frame or frame.end() < len(text):
            self._read_exception(line, text)
        if not line.text.startswith(" "):
            self._forget_cut_off()
        return bool(self._traces)

    def _start(self, line: Line) -> _Trace:
        above = line.previous
        excused = CARRIED_ON.search(above.text) or (above.is_remark and above.text.endswith(":"))
        survived = line.level in CARRYING_ON or self._chained_to_survived
        self._chained_to_survived = False
        is_thrown = line.level == "E" or (START in line.text and "C++" not in line.text)
        # An exception that the operator calls noise is never seen, and is not cut off.
        is_thrown &= not self.notes.rules.noise
        trace = _Trace(survived=survived, excused=bool(excused), is_thrown=is_thrown)
        self._drop_stand_in(self._traces.get(line.origin))
        if len(self._traces) >= MOST_RANKS:
            del self._traces[next(iter(self._traces))]
        self._traces[line.origin] = trace
        return trace

    def _add_frame(self, frame: re.Match[str], line: Line) -> None:
        trace = self._traces.get(line.origin) or self._start(line)
        if not trace.frames and frame[3] in ("<module>", "_run_module_as_main") and "-packages" not in frame[1]:
            # It has come all the way up to the program itself.
            trace.excused = False
        self._stand_in(trace, line)
        trace.frames.append({"file": frame[1], "function": frame[3], "line": int(frame[2])})
        trace.stray_lines = 0

    def _stand_in(self, trace: _Trace, line: Line) -> None:
        if trace.is_thrown and not (trace.stand_in or trace.survived or trace.excused):
            trace.stand_in = Clue(message=START, line=line.number, weight=Weight.ECHO)
            self.notes.add(trace.stand_in)

    def _drop_stand_in(self, trace: _Trace | None) -> None:
        if trace and trace.stand_in:
            self.notes.clues[:] = [clue for clue in self.notes.clues if clue is not trace.stand_in]

    def _chain(self, sentence: str) -> None:
        if self._latest:
            self._chained_to_survived = self._latest.weight is Weight.SURVIVED
            if sentence.startswith("During") and LOOKUP.match(self._latest.message):
                self._latest.weight = min(self._latest.weight, Weight.LOGGED)

    def _read_exception(self, line: Line, text: str) -> None:
        trace = self._traces.get(line.origin)
        if not trace and line.text.startswith(" ") and self._is_documented(line):
            return
        if mark := PYTEST_MARK.match(text):
            text = text[mark.end() :]
            is_exception = text.startswith("assert ") or ANY_EXCEPTION.match(text) or EXCEPTION.match(text)
        elif trace and trace.frames and not line.text.startswith(" ") and line.previous.text.startswith(" "):
            is_exception = EXCEPTION.match(text) or ANY_EXCEPTION.match(text)
        else:
            is_exception = EXCEPTION.match(text) if ":" in text or (trace and not line.text.startswith(" ")) else None
        if is_exception:
            self._raise(trace or self._start(line), text, line)
        elif not SOURCE_CODE.match(line.text) and (quoted := QUOTED_EXCEPTION.search(text)):
            self._quote(text[: quoted.start()], text[quoted.start() :], line)

    def _is_documented(self, line: Line) -> bool:
        """Whether the line is in a docstring's list of exceptions."""
        if line.above.strip() == "Raises:" or line.number - self._documented <= DOCUMENTED_LINES:
            self._documented = line.number
        return self._documented == line.number

    def _raise(self, trace: _Trace, text: str, line: Line) -> None:
        self._drop_stand_in(trace)
        name = text.removesuffix(":")
        is_bare = " " not in name
        function = trace.frames[-1]["function"] if trace.frames else None
        self._latest = clue = clue_of_error(f"{name} in {function}" if is_bare and function else text, line.number)
        clue.frames = list(trace.frames)
        is_caseless = not trace.frames and not self.notes.current
        if is_caseless and clue.kind is FailureKind.CRASH and PYTEST_ASSERT.match(line.text):
            clue.stated_kind = FailureKind.ASSERTION
        if trace.survived or trace.excused:
            clue.weight = Weight.SURVIVED
        self.notes.add(clue)
        if is_bare and text.endswith(":"):
            trace.raised, trace.stray_lines = clue, 0
        else:
            del self._traces[line.origin]

    def _quote(self, before: str, exception: str, line: Line) -> None:
        """An exception inside a sentence: a title, or another program's message."""
        self._drop_stand_in(self._traces.get(line.origin))
        if before.endswith("`"):
            exception = exception.partition("`")[0]
        elif before.endswith(("'", '"', "\\n")):
            # In JSON or a repr, the lines below the message are on this line too.
            exception = exception.partition("\\n")[0]
        clue = clue_of_error(exception, line.number)
        before = before[-SENTENCE:]
        near = before + clue.message
        survived = line.is_remark or CARRIED_ON.search(near) or EXCUSE.search(before) or RETRY.search(near)
        clue.weight = Weight.SURVIVED if survived else Weight.WRAPPER
        self.notes.add(clue)

    def _completes(self, trace: _Trace, clue: Clue, line: Line, text: str) -> bool:
        """Whether the line belongs to an exception whose name stood alone."""
        trace.stray_lines += 1
        text = PYTEST_MARK.sub("", text, count=1)
        if DECORATION.match(text) and trace.stray_lines < MESSAGE_LINES:
            return True
        del self._traces[line.origin]
        if DECORATION.match(text) or NO_MESSAGE.match(text) or not any(own is clue for own in self.notes.clues):
            return False
        whole = clue_of_error(f"{clue.message.split()[0].removesuffix(':')}: {text}", clue.line)
        clue.message, clue.weight = whole.message, min(clue.weight, whole.weight)
        return True

    def _forget_cut_off(self) -> None:
        for origin, trace in list(self._traces.items()):
            trace.stray_lines += not trace.raised
            if trace.stray_lines > STRAY_LINES * len(self._traces):
                self._drop_stand_in(self._traces.pop(origin))
