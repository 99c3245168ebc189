"""MindSpore and CANN on Ascend: `[ERROR] MODULE(pid,process):time [file:line] message`, and coded errors."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.notes import Certainty
from lastgood.logs.reader import Reader
from lastgood.logs.records import Subject

LOGGED = re.compile(
    r"(?P<module>[A-Z_]{2,20})\(\d+[,:][^)]{0,80}\):[\d:.-]{10,40} \[(?P<file>[^\]:]{1,200}):(?P<line>\d{1,9})\]"
    r"(?:\[\w+\]|\d+)? ?(?:(?P<function>\w{1,80})(?:\]|:\d*) )?(?P<message>.+)"
)
CODED = re.compile(r"\bE[A-Z\d]\d{4}:? +(?:\[PID: \d+\] )?\d{4}-[\d:.-]+ +(.+)|\b(E[A-Z\d]9999: Inner Error.*)")
# Logged for every source file that MindSpore cannot find, as in any notebook.
HARMLESS = re.compile(r"Get realpath failed")
KERNEL = re.compile(r"Launch kernel failed.*")
# MindSpore's own modules also log on other devices; these are CANN's.
CANN_MODULES = frozenset({"GE", "OP", "FE", "TBE", "TEFUSION", "RUNTIME", "ASCENDCL", "HCCL", "AICPU", "DRV", "TDT"})


class Ascend(Reader):
    cues = ("):0000-00-00-00:", "0000: inner error", "0: 0000-00-00-", "0] 0000-00-00-", "launch kernel failed")

    def read(self, line: Line) -> None:
        if line.level in ("E", "C") and (logged := LOGGED.match(line.text)):
            frame = {"file": logged["file"], "function": logged["function"], "line": int(logged["line"])}
            weight = Weight.LOGGED if HARMLESS.match(logged["message"]) else Weight.ERROR
            self.notes.add(Clue(message=logged["message"], line=line.number, weight=weight, frames=[frame]))
            if logged["module"] in CANN_MODULES:
                self.notes.hint(Subject(device="npu"), Certainty.IMPLIED)
        elif line.is_remark:
            return
        elif kernel := KERNEL.search(line.text):
            self.notes.add(Clue(message=kernel[0], line=line.number))
        elif coded := CODED.search(line.text):
            weight = Weight.ERROR if coded[1] else Weight.WRAPPER
            self.notes.add(Clue(message=coded[1] or coded[2], line=line.number, weight=weight))
            self.notes.hint(Subject(device="npu"), Certainty.IMPLIED)
