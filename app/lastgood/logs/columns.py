"""What each column of a table holds, judged by its name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lastgood.logs.subjects import NOBODY, subject_in

MOST_COLUMNS = 100
LONGEST_NAME = 120
MARKUP = ' \t`*"'
MODEL = re.compile(r"(?:models?|benchmark|network)(?: name)?$")
NAME = re.compile(r"name$")
TEST = re.compile(r"(?:tests?|test ?cases?|cases?|ut)(?: name| id)?$")
TEST_CLASS = re.compile(r"(?:test )?class ?(?:name)?$")
LABEL = re.compile(
    r"(?:dev|device|suite|category|dtype|data ?type|precision|mode|scenario|config|phase|hardware|variant)\b"
)
# Joined CSVs get the name of their file as a last field, in the header too.
FILE_NAME = re.compile(r"\.csv$")
STATUS = re.compile(r"acc(?:uracy)?\b|status|result|outcome|reason|error|failure|v?\d+\.\d|(?:pt|release)\W?\d")
MESSAGE = re.compile(r"message|error|reason|exception")
SPEEDUP = re.compile(r"speed ?up$")
# In milliseconds.
LATENCY = re.compile(r"abs latency$")
NEW = re.compile(r"\b(?:new|target|cur|current|after|actual|bad)\b")
OLD = re.compile(r"\b(?:old|baseline|base|ref|refer|reference|before|prev|previous|expected|good)\b")
RATIO = re.compile(r"(?<!compression )\bratio\b|old ?/ ?new|new ?/ ?old|vs\.? baseline|\([\w. ]+\d ?/ ?[\w. ]+\d\)")
NEW_OVER_OLD = re.compile(r"(?:new|target) ?/ ?(?:old|baseline)")
REVISION = re.compile(r"(?<![\w.])(?:(?:py)?torch|pt|v)?(20\d\d-?\d\d-?\d\d|\d+\.\d[\w.+]*)")
SHA = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,40}\b")
DROP = re.compile(r"drop|regression|slowdown")
CHANGE = re.compile(r"change|delta|diff\b|difference|δ")
TIME = re.compile(r"latenc|time|\bms\b|inductor|eager")
SPEED = re.compile(r"speed|throughput|/s\b|fps|qps|tflops")
SETTING = re.compile(r"batch|branch|date|\brun\b")
VERSION = re.compile(r"commit|\bsha\b|hash|version|revision|torch|\bops\b|good|\bbad\b")


class Columns:
    def __init__(self, header: list[str]) -> None:
        self.names = [
            " ".join(cell[:LONGEST_NAME].lower().replace("_", " ").strip(MARKUP).split())
            for cell in header[:MOST_COLUMNS]
        ]
        self.model = next(iter(self._starting(MODEL) + self._starting(NAME)), None)
        self.test = None if self._starting(MODEL) else next(iter(self._starting(TEST)), None)
        self.test_class = next(iter(self._starting(TEST_CLASS)), None)
        self.labels = self._starting(LABEL) + self._holding(FILE_NAME)
        if self.test is None:
            # Beside a model, a "test case" is its suite, mode and dtype.
            self.labels += self._starting(TEST)
        self.messages = self._starting(MESSAGE)
        self.speedup = next(iter(self._starting(SPEEDUP)), None)
        self.latency = next(iter(self._starting(LATENCY)), None)
        self.drops = self._holding(DROP)
        # Signed percentages, each with the sign that means slower.
        self.changes = [(index, sign) for index in self._holding(CHANGE) if (sign := slower_sign(self.names[index]))]
        # Columns that are named after two revisions, the older first.
        self.sides = self._sides()
        if self.sides and self.model is None and self.test is None and not self.names[0]:
            # A spreadsheet's corner is left empty, above the labels and then the model.
            *self.labels, self.model = range(next(index for index, name in enumerate(self.names) if name))
        # Each is the column above the line and the one below it, such that less than 1 is slower. None stands for 1.
        self.ratios = list(self._stated_ratios()) or list(self._ratios_of_pairs())
        self.statuses = self._status_columns()
        unlabelled = {*self._holding(OLD), *self.labels}
        labelled = ((index, subject_in(name)) for index, name in enumerate(self.names) if index not in unlabelled)
        self.by_label = [(index, label) for index, label in labelled if label != NOBODY]
        self.versions = self._version_columns()
        has_values = any([self.statuses, self.by_label, self.ratios, self.drops, self.changes, self.messages])
        has_names = self.model is not None or self.test is not None
        self.has_results = has_names and (has_values or self.speedup is not None)

    def _starting(self, pattern: re.Pattern[str]) -> list[int]:
        return [index for index, name in enumerate(self.names) if pattern.match(name)]

    def _holding(self, pattern: re.Pattern[str]) -> list[int]:
        return [index for index, name in enumerate(self.names) if pattern.search(name)]

    def _status_columns(self) -> list[int]:
        """Beside a reference, only the new run's."""
        taken = {index for pattern in (RATIO, VERSION, TIME, SPEED, SETTING) for index in self._holding(pattern)}
        new = [index for index in self._holding(NEW) if index not in taken]
        new = new or [newer for _, newer in self.sides if not slower_sign(self.names[newer])]
        return new or [
            index
            for index in self._starting(STATUS)
            if not OLD.search(self.names[index]) or self.names[index].startswith("reason")
        ]

    def _sides(self) -> list[tuple[int, int]]:
        """A label tells which is the older, or else the revisions' own order does."""
        named = [index for index in self._holding(REVISION) + self._holding(SHA) if not RATIO.search(self.names[index])]
        olds, news = ([index for index in named if word.search(self.names[index])] for word in (OLD, NEW))
        if not (olds and news):
            orders = {index: _order(found[1]) for index in named if (found := REVISION.search(self.names[index]))}
            if len(ends := sorted(set(orders.values()))) != 2:
                return []
            olds, news = ([index for index in orders if orders[index] == end] for end in ends)
        return list(zip(dict.fromkeys(olds), dict.fromkeys(news), strict=False))

    def _version_columns(self) -> list[int]:
        taken = {*self.labels, *(index for pair in self.sides for index in pair)}
        found = [index for index in self._holding(VERSION) if index not in taken]
        if self.names[:1] in (["component"], ["repo"], ["repository"], ["package"], ["sw"], [""]):
            found = sorted({*found, *self._holding(NEW), *self._holding(OLD)})
        # A nightly's own commit is not on the branch.
        has_main = any("main" in self.names[index] or "master" in self.names[index] for index in found)
        return [index for index in found if not (has_main and "nightly" in self.names[index])]

    def _stated_ratios(self) -> Iterator[tuple[int | None, int | None]]:
        for index in self._holding(RATIO):
            name = self.names[index]
            # Compiling more slowly is not running more slowly.
            if "compil" not in name and "mem" not in name:
                yield (None, index) if NEW_OVER_OLD.search(name) and not SPEED.search(name) else (index, None)

    def _ratios_of_pairs(self) -> Iterator[tuple[int, int]]:
        for old, new in self.sides:
            if sign := slower_sign(self.names[new]):
                yield (old, new) if sign > 0 else (new, old)
        olds = {OLD.sub("", self.names[index]).strip(): index for index in self._holding(OLD)}
        for new in self._holding(NEW):
            measure = NEW.sub("", self.names[new]).strip()
            if measure in olds and "compil" not in measure and " vs" not in measure:
                if SPEED.search(measure):
                    yield new, olds[measure]
                elif TIME.search(measure):
                    yield olds[measure], new


def _order(revision: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,18}", revision.partition("+")[0].replace("-", ""))))


def slower_sign(name: str) -> int:
    """Which way the column's measure goes when a model slows down, or 0 if it is no measure of speed."""
    if "compil" in name or "mem" in name:
        return 0
    return -1 if SPEED.search(name) else 1 if TIME.search(name) else 0
