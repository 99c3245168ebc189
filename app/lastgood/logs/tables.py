"""What a table says, whatever its syntax: statuses and speeds of models, outcomes of tests, or versions."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat

from lastgood.logs import statuses
from lastgood.logs.columns import MARKUP, REVISION, SHA, Columns
from lastgood.logs.errors import EXCEPTION, Error, error_of
from lastgood.logs.events import Event, LeftOut, Outcome
from lastgood.logs.labels import Marked
from lastgood.logs.records import FailureKind, Rules, Subject
from lastgood.logs.subjects import MEANINGS, MODEL, NOBODY, filled, subject_in, subject_of_test
from lastgood.logs.unit_tests import pytest_id
from lastgood.logs.variants import EAGER, joined, place_in_label
from lastgood.logs.versions import End

# Old time over new time. Between this and 1, a difference is within the noise of one measurement.
SLOWER_RATIO = 0.95
LONGEST_CELL = 1000
# PyTorch's dashboard calls every measure a status, so only this caption tells speed-ups from memory or compile times.
DASHBOARD_SPEEDUPS = "Performance speedup regressions"
MODEL_CELL = re.compile(rf"\[?({MODEL})(?:$|[`*]* ?[(\]])")
REFERENCE = re.compile(r"reference|baseline", re.IGNORECASE)
TOTAL = re.compile(r"(?:total|geomean|average|mean|overall)$", re.IGNORECASE)
TELLING_STATUS = re.compile("|".join(sorted(statuses.TELLING, key=len, reverse=True)))
FAILED = re.compile(r"\W*(?:(?:new_)?fail(?:ed|ure)?|error|crash(?:ed)?)\W*$|[❌✗x]$")
PASSED = re.compile(r"\W*(?:pass(?:ed)?|ok)\W*$|[✅✓√]$")
# Where a decimal mark follows, there is no doubt which mark groups the digits.
THOUSANDS = re.compile(r"^[-+]?\d{1,3}([,. '])\d{3}(?:\1\d{3})*(?=(?!\1)[.,]\d)")
GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
NUMBER = re.compile(
    r"([-+]?\d{1,12}(?:[.,]\d+)?(?:e[-+]?\d{1,2})?)(?:[–-][\d.,]+)? ?(?:[x×%]|ms|s)?(?: \(.*)?$",
    re.IGNORECASE | re.ASCII,
)


class Table:
    def __init__(self, header: list[str], rules: Rules, caption: str = "", above: Sequence[str] = ()) -> None:
        """`above` is a row over the header, which may name the revision of each column."""
        self.header = header
        tops = [top if REVISION.search(top.lower()) or SHA.search(top) else "" for top in above]
        self.columns = Columns([f"{name} {top}" for name, top in zip(header, chain(tops, repeat("")), strict=False)])
        if caption == DASHBOARD_SPEEDUPS and self.columns.names[-2:] == ["prev status", "cur status"]:
            last = len(self.columns.names) - 1
            self.columns.ratios = [(last, last - 1)]
        self._rules = rules
        self._heading = subject_in(caption)
        self._end = End.GOOD if REFERENCE.match(caption) else None

    def read_row(self, row: list[str], line: int) -> Iterator[Event]:
        # Spreadsheets in East Asia give letters and digits their full-width forms.
        cells = [unicodedata.normalize("NFKC", cell[:LONGEST_CELL]).strip(MARKUP) for cell in row]
        cells += [""] * (len(self.columns.names) - len(cells))
        if (heading := _heading(cells)) != NOBODY:
            self._heading = heading
        elif self.columns.test is not None:
            yield from self._test(cells, cells[self.columns.test], line)
        elif self.columns.has_results:
            yield from self._model(cells, cells[self.columns.model or 0], line)
        for index in self.columns.versions:
            # A row of versions is about what its first cell names; a row of results, about its case.
            beside = [cells[other] for other in ([0] if index else self.columns.statuses)]
            label = f"{self.columns.names[index]} {'' if self.columns.has_results else ' '.join(beside)}"
            yield from Marked(f"{label}: {cells[index]}", line, self._rules.repos).versions(self._end)

    def _model(self, cells: list[str], name: str, line: int) -> Iterator[Event]:
        stated = list(self._statuses(cells))
        speedup = None if self.columns.speedup is None else cells[self.columns.speedup]
        if not (model := MODEL_CELL.match(name)) and (stated or speedup):
            yield LeftOut(line, f"{name[:60]!r} is not a model's name" if name else "it names no model")
        if not model or TOTAL.match(name):
            return
        label = " ".join([cells[index] for index in self.columns.labels] + cells[len(self.columns.names) :])
        subject = filled(Subject(model=model[1]), subject_in(label), place_in_label(label, self._rules), self._heading)
        errors = self._errors(cells, line)
        check = FailureKind.ACCURACY if "accuracy" in self.columns.names else None
        for column, status in stated:
            yield Outcome(subject=filled(column, subject), line=line, status=status, errors=errors, check=check)
        if not stated and errors and EXCEPTION.match(errors[0].message):
            yield Outcome(subject=subject, line=line, status=statuses.FAIL, errors=errors)
        ratios = [(ratio, self.columns.names[index]) for index, ratio in self._ratios(cells) if ratio < SLOWER_RATIO]
        if ratios:
            compiled = [ratio for ratio, column in ratios if EAGER not in column]
            yield Outcome(
                subject=subject if compiled else replace(subject, variant=joined(subject.variant, EAGER)),
                line=line,
                status=statuses.FAIL,
                stated_kind=FailureKind.PERFORMANCE,
                details={"ratio": min(compiled or [ratio for ratio, _ in ratios])},
            )
        elif speedup is not None and (not stated or _number(speedup) is not None):
            yield from self._speedup(cells, speedup, subject, line)
        if ratios or any(status in statuses.FAILED for _, status in stated):
            yield from self._sides(cells, line)

    def _speedup(self, cells: list[str], cell: str, subject: Subject, line: int) -> Iterator[Event]:
        outcome = partial(Outcome, subject=subject, line=line, check=FailureKind.PERFORMANCE)
        speedup, status = _number(cell), _status(cell)
        if speedup is None and status in (None, statuses.PASS):
            yield LeftOut(line, f"its speed-up {cell[:60]!r} is not a number")
        elif speedup is None or speedup <= 0:
            # A run that failed leaves a row of zeros.
            yield outcome(status=status or statuses.FAIL)
        elif self.columns.latency is None:
            yield outcome(status=statuses.PASS, value=speedup)
        else:
            # The speed-up beside it shows whether the comma of `1,230` is a decimal one.
            time = cells[self.columns.latency]
            latency = max(0.0, _number(time.replace(",", "") if "." in cell and GROUPED.fullmatch(time) else time) or 0)
            if not latency:
                yield LeftOut(line, f"its latency {time[:60]!r} is not a positive number")
            yield outcome(status=statuses.PASS, value=speedup, latency=latency or None)

    def _sides(self, cells: list[str], line: int) -> Iterator[Event]:
        """Of two revisions side by side, the newer is bad and the older good, unless that one fails too."""
        for old, new in self.columns.sides[:1]:
            if _status(cells[old]) in (None, statuses.PASS):
                for end, index in ((End.GOOD, old), (End.BAD, new)):
                    yield from Marked(self.columns.names[index], line, self._rules.repos).column_version(end)

    def _statuses(self, cells: list[str]) -> Iterator[tuple[Subject, str]]:
        """One for each column that is named after a dtype, mode or device, or else one for the row."""
        if by_label := [(label, status) for index, label in self.columns.by_label if (status := _status(cells[index]))]:
            yield from by_label
        elif self.columns.names[-1] == "cur status" and _number(cells[len(self.columns.names) - 1]) == 0:
            # The dashboard's word for a run that gave no result.
            yield NOBODY, statuses.FAIL
        elif found := [(index, status) for index in self.columns.statuses if (status := _status(cells[index]))]:
            index, status = min(found, key=lambda pair: (pair[1] not in statuses.FAILURES, pair[1] != statuses.FAIL))
            is_accuracy = status == statuses.FAIL and self.columns.names[index].startswith("acc")
            is_accuracy &= not any("Error" in cells[message] for message in self.columns.messages)
            yield NOBODY, "fail_accuracy" if is_accuracy else status

    def _ratios(self, cells: list[str]) -> Iterator[tuple[int, float]]:
        """Each with the column that it is from."""
        for above, below in self.columns.ratios:
            numerator, denominator = (1.0 if index is None else _number(cells[index]) for index in (above, below))
            if numerator and denominator and numerator > 0 and denominator > 0:
                yield above or below or 0, round(numerator / denominator, 6)
        for index in self.columns.drops:
            if cells[index].endswith("%") and (percent := _number(cells[index])):
                yield index, round(1 - abs(percent) / 100, 6)
        for index, sign in self.columns.changes:
            if "%" in cells[index] and (percent := _number(cells[index])) and percent > -100:
                yield index, round((1 + percent / 100) ** -sign, 6)

    def _test(self, cells: list[str], name: str, line: int) -> Iterator[Event]:
        stated = [status for _, status in self._statuses(cells) if status not in statuses.UNPROVEN]
        errors = self._errors(cells, line)
        is_failing = not self.columns.statuses and errors
        if name and (stated or is_failing) and " " not in name.partition("[")[0]:
            place = cells[self.columns.test_class] if self.columns.test_class is not None else ""
            subject = subject_of_test(pytest_id(place, name) if "::" not in name else name)
            status = statuses.PASS if stated == [statuses.PASS] else statuses.FAIL
            yield Outcome(subject=subject, line=line, status=status, errors=errors)

    def _errors(self, cells: list[str], line: int) -> tuple[Error, ...]:
        messages = (cells[index] for index in self.columns.messages)
        messages = (text[quoted.start() :] if (quoted := EXCEPTION.search(text)) else text for text in messages)
        return tuple(error_of(text, line) for text in messages if " " in text and not TELLING_STATUS.search(text))[:1]


def _heading(cells: list[str]) -> Subject:
    """What a row says of those below, if it is a second header, such as `training | training`."""
    words = {cell.lower() for cell in cells if cell}
    return subject_in(" ".join(words)) if words <= MEANINGS.keys() else NOBODY


def _status(cell: str) -> str | None:
    cell = cell.lower()
    if cell in statuses.ALL:
        return cell
    if telling := TELLING_STATUS.search(cell):
        return telling[0]
    return statuses.FAIL if FAILED.match(cell) else statuses.PASS if PASSED.match(cell) else None


def _number(cell: str) -> float | None:
    number = NUMBER.match(THOUSANDS.sub(lambda grouped: grouped[0].replace(grouped[1], ""), cell))
    return float(number[1].replace(",", ".")) if number else None
