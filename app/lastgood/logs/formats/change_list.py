"""A list of changes in percent, as TorchBench's alerts and people write it: `- NAME: +11.2%`."""

from __future__ import annotations

import re

from lastgood.logs.columns import slower_sign
from lastgood.logs.lines import Line
from lastgood.logs.notes import Episode
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.subjects import MODEL, filled, subject_in
from lastgood.logs.tables import SLOWER_RATIO
from lastgood.logs.torchbench import measurement_in

ITEM = re.compile(
    r"\s*(?:[-*]|\d+[.)]) +(?P<name>.{1,300}?):? +\(?(?P<percent>[-+−]\d{1,6}(?:\.\d+)?) ?%(?P<rest>.{0,60})$"
)
NAME = re.compile(rf"[`*]*({MODEL})[`*]*(.*)")
REGRESSED = re.compile(r"regress|slower|slowdown", re.IGNORECASE)


class ChangeList(Reader):
    turn = Turn.TABLES
    reads_prose = True
    _heading = ""

    def read(self, line: Line) -> None:
        if not ("%" in line.text and (item := ITEM.match(line.text))):
            self._heading = line.text[:200].lower() or self._heading
            return
        percent, rest = float(item["percent"].replace("−", "-")), item["rest"].lower()
        if measurement := measurement_in(item["name"].strip("`")):
            subject, sign = measurement[0], slower_sign(measurement[1])
        elif (name := NAME.match(item["name"])) and not slower_sign(name[1].lower()):
            subject = filled(Subject(model=name[1]), subject_in(name[2]), subject_in(self._heading))
            own = f"{name[2].lower()} {rest}"
            sign = 0 if "mem" in own else slower_sign(own) or self._sign_of_heading(percent)
        else:
            return
        line.claimed = sign != 0
        if percent > -100 and (ratio := round((1 + percent / 100) ** -sign, 6)) < SLOWER_RATIO:
            subject = filled(subject, self.notes.setting)
            slower = Episode(subject=subject, line=line.number, passed=False, kind=FailureKind.PERFORMANCE)
            slower.details["ratio"] = ratio
            self.notes.record(slower)

    def _sign_of_heading(self, percent: float) -> int:
        """Under "Regressions", a change is for the worse whichever way it goes."""
        is_worse = REGRESSED.search(self._heading) and not re.search("mem|accuracy", self._heading)
        return slower_sign(self._heading) or ((1 if percent > 0 else -1) if is_worse else 0)
