"""Training logs in which the loss stops being a number."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader
from lastgood.logs.records import FailureKind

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
# By then the verdict stands, and the rest of such a log need not be read line by line.
ENOUGH_LINES = 5000


class Loss(Reader):
    cues: tuple[str, ...] = (
        *(f"{before}nan" for before in " =:([-'\"：为成"),
        *(f"{before}inf{after}" for before in " =:([-" for after in " ,\n])"),
        "\nnan loss",
        "invalid loss",
    )
    _clue: Clue | None = None
    _name = ""
    _lost_steps = 0
    _lines_left = 0
    _lines = 0

    def read(self, line: Line) -> bool:
        self._lines += 1
        if self._lines > ENOUGH_LINES and self._clue:
            self.cues = ()
        if announced := ANNOUNCED.search(line.text):
            self.notes.add(_clue(line.text[announced.start() :], line))
        losses = [loss for loss in LOSS.finditer(line.text) if _is_loss(loss)]
        if broken := next((loss for loss in losses if loss["broken"]), None):
            self._lose_step(broken, line)
        elif self._clue and self._lines_left > 0 and any(loss["name"] == self._name for loss in losses):
            self._clue.weight, self._clue = Weight.SURVIVED, None
        # A gap ends the run, and a finite loss after it is another run's.
        self._lines_left = self._lines_left - 1 if line.text.strip("`") else 0
        return self._clue is not None and self._lines_left > 0

    def _lose_step(self, loss: re.Match[str], line: Line) -> None:
        if not any(clue is self._clue for clue in self.notes.clues):
            self._clue, self._name, self._lost_steps = _clue(loss[0], line), loss["name"], 0
            self.notes.add(self._clue)
        self._lost_steps += 1
        self._lines_left = RECOVERY_LINES if self._lost_steps <= MOST_LOST_STEPS else 0


def _is_loss(loss: re.Match[str]) -> bool:
    return not NO_LOSS.search(loss["name"]) and not BEST.search(loss.string[max(0, loss.start() - 30) : loss.start()])


def _clue(message: str, line: Line) -> Clue:
    return Clue(message=message, line=line.number, stated_kind=FailureKind.DIVERGENCE)
