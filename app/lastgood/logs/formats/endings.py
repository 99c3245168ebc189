"""How a run ends, in the words of shells, launchers and CI systems."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind
from lastgood.logs.signals import signal_in

EXIT = re.compile(
    r"(?:(?:completed|finished|exited|exits|failed|ended|terminated) with (?:exit |return |error )?(?:code|status)"
    r"|failed \(exitcode|^\W*(?:done\W+)?exit ?(?:code|status))[ :=]{1,4}(-?\d{1,10})\b",
    re.IGNORECASE,
)
GOOD_ENDING = re.compile(
    r"(?:^|[\]:-] )\W{0,20}(?:training (?:is )?(?:complete|completed|finished|done)|finished training|all tests passed"
    r"|build (?:completed successfully|succeeded))(?: successfully)?(?:[.!, ]*$|[.!] | in \d)"
    r"|`Trainer.fit` stopped: `max_|\{'train_runtime'|Application startup complete",
    re.IGNORECASE,
)
WISH = re.compile(r"\b(?:expect|should|if )", re.IGNORECASE)
FENCE = "```"
# What coreutils' `timeout` exits with.
TIMED_OUT = 124


class Endings(Reader):
    turn = Turn.LEFTOVERS
    cues = (
        *("exit code", "exit status", "exitcode", "return code", "error code", "with code", "with status"),
        *("training complete", "training is ", "training finished", "training done", "finished training"),
        *("all tests passed", "build completed", "build succeeded", "fit` stopped", "train_runtime"),
        *("startup complete", f"\n{FENCE}", f"{FENCE}\n"),
    )

    def read(self, line: Line) -> None:
        if FENCE in line.text:
            # In a report, each block is a run of its own.
            self.notes.end_run()
        elif WISH.search(line.text) or WISH.search(line.above):
            return
        elif ending := EXIT.search(line.text):
            self._exit(int(ending[1]), line)
        elif GOOD_ENDING.search(line.text):
            self.notes.forgive()

    def _exit(self, status: int, line: Line) -> None:
        if status == 0:
            self.notes.forgive()
        elif not line.is_remark:
            # A launcher quotes the whole command first.
            message = line.text.rpartition("'] ")[2].strip()
            weight = Weight.WRAPPER if signal_in(message) or status == TIMED_OUT else Weight.ECHO
            kind = FailureKind.TIMEOUT if status == TIMED_OUT else FailureKind.CRASH
            self.notes.add(Clue(message=message, line=line.number, weight=weight, stated_kind=kind))
            if "##[error]" in line.whole:
                self.notes.end_run()
