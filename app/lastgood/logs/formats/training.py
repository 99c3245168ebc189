"""Training logs: a loss that stops being a number, and steps that show a run going on."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lastgood.logs.errors import LONGEST_CAUSE, Error
from lastgood.logs.events import Event, Mark, Survived
from lastgood.logs.lines import Line
from lastgood.logs.records import FailureKind
from lastgood.logs.scanner import Reader

LOSS = re.compile(
    r"(?P<name>(?<![\w/])[\w/]{0,30}?(?:loss|损失)(?:_\w{1,20}|/\w{1,20})?)['\"]?"
    r"(?: is| value:?| became| becomes|为|变成|变为)?[ :=：]{0,8}(?:tensor\()?['\"\[(]{0,2}"
    r"(?:(?P<broken>[-+]?(?:nan(?:xxx)?|inf(?:inity)?))(?![a-z_])|-?\d)",
    re.IGNORECASE,
)
# A best value starts at infinity, and the scale is no loss.
NO_LOSS = re.compile(r"best|min|lowest|scale|^test_\w+_", re.IGNORECASE)
BEST = re.compile(r"(?:best|min|lowest|if|when|whether|no)\W+(?:\w+\W+)?$|(?:not|n't) (?:\w+ ){0,3}$", re.IGNORECASE)
ANNOUNCED = re.compile(
    r"(?:NaN|Inf) loss during training|Invalid loss, terminating|Model diverged with loss"
    # Hugging Face's trainer logs a NaN loss as zero.
    r"|'loss': '?0\.0'?, 'grad_norm': '?nan"
)
# Mixed precision can lose a step or two and recover.
MOST_LOST_STEPS = 2
RECOVERY_LINES = 50
STEP = re.compile(
    r"(?:\b(?:step|epoch|iter|iteration)\W{0,3}\d|\b\d{1,9}/\d).{0,100}loss(?: is)?['\": =]{1,4}\d", re.IGNORECASE
)
COUNTER = re.compile(r"\b(?:step|epoch|iter\w*|batch)\W{0,3}\d|\d/\d", re.IGNORECASE)
# By then the verdict stands, and the rest of such a log need not be read line by line.
ENOUGH_LINES = 5000
# How far below an error the next step is looked for.
LINES_TO_WAIT = 50


class Loss(Reader):
    cues: tuple[str, ...] = (
        *(f"{before}nan" for before in " =:([-'\"：为成"),
        *(f"{before}inf{after}" for before in " =:([-" for after in " ,\n])"),
        "\nnan loss",
        "invalid loss",
    )
    # The line and the name of the first loss that is not finite.
    _first: tuple[int, str] | None = None
    _lost_steps = 0
    _lines_left = 0
    _lines = 0

    def read(self, line: Line) -> Iterator[Event]:
        self._lines += 1
        if self._lines > ENOUGH_LINES and self._first:
            self.cues = ()
        if announced := ANNOUNCED.search(line.text):
            yield Error(line.text[announced.start() :][:LONGEST_CAUSE], line.number, stated_kind=FailureKind.DIVERGENCE)
        losses = [loss for loss in LOSS.finditer(line.text) if _is_loss(loss)]
        if broken := next((loss for loss in losses if loss["broken"]), None):
            if not (self._first and self._lines_left > 0):
                self._first, self._lost_steps = (line.number, broken["name"]), 0
                # People write "the loss is NaN" too, where a log has a colon, or its step on the line.
                is_logged = bool(COUNTER.search(line.text)) or not {":", "="}.isdisjoint(broken[0])
                yield Error(broken[0], line.number, stated_kind=FailureKind.DIVERGENCE, is_certain=is_logged)
            self._lost_steps += 1
            self._lines_left = RECOVERY_LINES
        elif self.follows and self._first and any(loss["name"] == self._first[1] for loss in losses):
            yield Survived(self._first[0])
            self._first = None
        # A gap ends the run, and a finite loss after it is another run's.
        self._lines_left = self._lines_left - 1 if line.text.strip("`") else 0
        self.follows = self._first is not None and self._lines_left > 0 and self._lost_steps <= MOST_LOST_STEPS


def _is_loss(loss: re.Match[str]) -> bool:
    return not NO_LOSS.search(loss["name"]) and not BEST.search(loss.string[max(0, loss.start() - 30) : loss.start()])


class Progress(Reader):
    """Training that goes on below an error shows that a library only printed it."""

    only_finds_errors = True
    cues = ("error:", "[error]")
    _lines_left = 0

    def read(self, line: Line) -> Iterator[Event]:
        if self._lines_left and STEP.search(line.text):
            yield Mark.STEP
            self._lines_left = 0
        # Below indented lines it ends a traceback, which no run goes on from.
        elif "error" in line.whole.lower() and not (line.is_remark or line.previous.text.startswith(" ")):
            self._lines_left = LINES_TO_WAIT
        # Another rank's steps, or those of a run that is quoted after a gap, show nothing.
        self._lines_left = self._lines_left - 1 if self._lines_left and line.text and not line.origin else 0
        self.follows = self._lines_left > 0
