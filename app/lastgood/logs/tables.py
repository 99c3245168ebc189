"""What a table says, whatever its syntax: statuses and speeds of models, outcomes of tests, or versions."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

from lastgood.logs import statuses
from lastgood.logs.clues import Clue
from lastgood.logs.columns import MARKUP, REVISION, SHA, Columns
from lastgood.logs.exceptions import EXCEPTION, clue_of_error
from lastgood.logs.notes import Episode, Notes
from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.subjects import MEANINGS, MODEL, NOBODY, filled, subject_in, subject_of_test
from lastgood.logs.unit_tests import pytest_id
from lastgood.logs.variants import EAGER, joined, place_in_label
from lastgood.logs.version_words import version_of_column, versions_in
from lastgood.logs.versions import End

# Old time over new time. Between this and 1, a difference is within the noise of one measurement.
SLOWER_RATIO = 0.95
LONGEST_CELL = 1000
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
    def __init__(self, header: list[str], notes: Notes, caption: str = "", above: Sequence[str] = ()) -> None:
        """`above` is a row over the header, which may name the revision of each column."""
        self.header = header
        tops = [top if REVISION.search(top.lower()) or SHA.search(top) else "" for top in above]
        self.columns = Columns([f"{name} {top}" for name, top in zip(header, chain(tops, repeat("")), strict=False)])
        self._notes = notes
        self._heading = subject_in(caption)
        self._end = End.GOOD if REFERENCE.match(caption) else None

    def read_row(self, row: list[str], line: int) -> None:
        # Spreadsheets in East Asia give letters and digits their full-width forms.
        cells = [unicodedata.normalize("NFKC", cell[:LONGEST_CELL]).strip(MARKUP) for cell in row]
        cells += [""] * (len(self.columns.names) - len(cells))
        if (heading := _heading(cells)) != NOBODY:
            self._heading = heading
        elif self.columns.test is not None:
            self._read_test(cells, cells[self.columns.test], line)
        elif self.columns.has_results and (model := self._model(cells, line)):
            labels = [cells[index] for index in self.columns.labels] + cells[len(self.columns.names) :]
            label = " ".join(labels)
            place = place_in_label(label, self._notes.rules)
            subject = filled(subject_in(label), place, self._heading, self._notes.setting)
            self._read_model(cells, replace(subject, model=model), line)
        self._read_versions(cells, line)

    def _model(self, cells: list[str], line: int) -> str | None:
        name = cells[self.columns.model or 0]
        if model := MODEL_CELL.match(name):
            return None if TOTAL.match(name) else model[1]
        if any(self._statuses(cells)) or (self.columns.speedup is not None and cells[self.columns.speedup]):
            self._notes.skip_row(line, f"{name[:60]!r} is not a model's name" if name else "it names no model")
        return None

    def _read_model(self, cells: list[str], subject: Subject, line: int) -> None:
        stated = list(self._statuses(cells))
        for label, status in stated:
            episode = Episode(subject=filled(label, subject), line=line, clues=self._clues(cells, line))
            episode.check = FailureKind.ACCURACY if "accuracy" in self.columns.names else None
            self._settle(episode, status)
            if episode.passed is False:
                self._read_sides(cells, line)
        if not stated and (clues := self._clues(cells, line)) and EXCEPTION.match(clues[0].message):
            self._notes.record(Episode(subject=subject, line=line, passed=False, clues=clues))
        ratios = [(ratio, self.columns.names[index]) for index, ratio in self._ratios(cells) if ratio < SLOWER_RATIO]
        if ratios:
            compiled = [ratio for ratio, column in ratios if EAGER not in column]
            ratio = min(compiled or [ratio for ratio, _ in ratios])
            subject = subject if compiled else replace(subject, variant=joined(subject.variant, EAGER))
            slower = Episode(subject=subject, line=line, passed=False, kind=FailureKind.PERFORMANCE)
            slower.details["ratio"] = ratio
            self._notes.record(slower)
            self._read_sides(cells, line)
        elif self.columns.speedup is not None and (not stated or _number(cells[self.columns.speedup]) is not None):
            self._read_speedup(cells, cells[self.columns.speedup], subject, line)

    def _read_speedup(self, cells: list[str], cell: str, subject: Subject, line: int) -> None:
        episode = Episode(subject=subject, line=line, check=FailureKind.PERFORMANCE)
        if (speedup := _number(cell)) is not None:
            # A run that failed leaves a row of zeros.
            episode.passed = speedup > 0
            if episode.passed:
                episode.value, episode.latency = speedup, self._latency(cells, line, has_points="." in cell)
            self._notes.record(episode)
        elif (status := _status(cell)) and status != statuses.PASS:
            self._settle(episode, status)
        else:
            self._notes.skip_row(line, f"its speed-up {cell[:60]!r} is not a number")

    def _latency(self, cells: list[str], line: int, has_points: bool) -> float | None:
        """The speed-up beside it shows whether the comma of `1,230` is a decimal one."""
        if self.columns.latency is None:
            return None
        cell = cells[self.columns.latency]
        latency = _number(cell.replace(",", "") if has_points and GROUPED.fullmatch(cell) else cell)
        if latency is None or latency <= 0:
            self._notes.skip_row(line, f"its latency {cell[:60]!r} is not a positive number")
            return None
        return latency

    def _read_sides(self, cells: list[str], line: int) -> None:
        """Of two revisions side by side, the newer is bad and the older good, unless that one fails too."""
        for old, new in self.columns.sides[:1]:
            if _status(cells[old]) in (None, statuses.PASS):
                for end, index in ((End.GOOD, old), (End.BAD, new)):
                    self._notes.add_versions(
                        version_of_column(self.columns.names[index], end, line, self._notes.rules.repos)
                    )

    def _statuses(self, cells: list[str]) -> Iterator[tuple[Subject, str]]:
        """One for each column that is named after a dtype, mode or device, or else one for the row."""
        if by_label := [(label, status) for index, label in self.columns.by_label if (status := _status(cells[index]))]:
            yield from by_label
        elif found := [(index, status) for index in self.columns.statuses if (status := _status(cells[index]))]:
            index, status = min(found, key=lambda pair: (pair[1] not in statuses.FAILURES, pair[1] != "fail"))
            is_accuracy = status == "fail" and self.columns.names[index].startswith("acc")
            is_accuracy &= not any("Error" in cells[message] for message in self.columns.messages)
            yield NOBODY, "fail_accuracy" if is_accuracy else status

    def _settle(self, episode: Episode, status: str) -> None:
        if status == "fail":
            episode.passed = False
            self._notes.record(episode)
        else:
            self._notes.settle(episode, status)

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

    def _read_test(self, cells: list[str], name: str, line: int) -> None:
        stated = [status for _, status in self._statuses(cells) if status not in statuses.UNPROVEN]
        clues = self._clues(cells, line)
        is_failing = not self.columns.statuses and clues
        if name and (stated or is_failing) and " " not in name.partition("[")[0]:
            place = cells[self.columns.test_class] if self.columns.test_class is not None else ""
            subject = subject_of_test(pytest_id(place, name) if "::" not in name else name)
            self._notes.record(Episode(subject=subject, line=line, passed=stated == [statuses.PASS], clues=clues))

    def _clues(self, cells: list[str], line: int) -> list[Clue]:
        messages = (cells[index] for index in self.columns.messages)
        messages = (text[quoted.start() :] if (quoted := EXCEPTION.search(text)) else text for text in messages)
        return [clue_of_error(text, line) for text in messages if " " in text and not TELLING_STATUS.search(text)][:1]

    def _read_versions(self, cells: list[str], line: int) -> None:
        for index in self.columns.versions:
            # A row of versions is about what its first cell names; a row of results, about its case.
            beside = [cells[other] for other in ([0] if index else self.columns.statuses)]
            label = "" if self.columns.has_results else " ".join(beside)
            sentence = f"{self.columns.names[index]} {label}: {cells[index]}"
            self._notes.add_versions(versions_in(sentence, line, self._notes.rules.repos, self._end))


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
    return "fail" if FAILED.match(cell) else statuses.PASS if PASSED.match(cell) else None


def _number(cell: str) -> float | None:
    number = NUMBER.match(THOUSANDS.sub(lambda grouped: grouped[0].replace(grouped[1], ""), cell))
    return float(number[1].replace(",", ".")) if number else None
