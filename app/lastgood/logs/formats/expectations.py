"""PyTorch's check_accuracy.py and check_graph_breaks.py, which hold a benchmark's CSV against the expected one."""

from __future__ import annotations

import re

from lastgood.logs import statuses
from lastgood.logs.clues import Clue
from lastgood.logs.lines import Line
from lastgood.logs.notes import MAX_RESULTS, Episode, Notes
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.subjects import MODEL, filled, subject_in
from lastgood.logs.variants import place_in_label

ROW = re.compile(
    rf"(?P<model>{MODEL})(?P<gap>\s+)(?P<word>(?:PASS|XFAIL|FAIL|IMPROVED|MISSING)(?:_[A-Z_]+)?)"
    r"(?::\s*(?P<measure>accuracy|graph_breaks)=(?P<actual>[\w.]{1,40}), expected=(?P<expected>[\w.]{1,40}))?"
)
# The scripts pad a name to this width and add two spaces, which tells their `PASS` from any other program's.
WORD_COLUMN = 36
COMMAND = re.compile(r"check_(accuracy|graph_breaks)\.py")
ACTUAL = re.compile(r"--actual[ =]+(\S+)")
# All that a rerun prints, which cannot know what was expected.
COUNT = re.compile(r"graph_breaks=(\d{1,9})(?:\.0*)?")


class Expectations(Reader):
    turn = Turn.TABLES
    cues = ("  pass", " xfail", ", expected=", "graph_breaks=", "check_accuracy.py", "check_graph_breaks.py")

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        self._setting = Subject()
        self._script: FailureKind | None = None
        # The rows of one script's output, by model. A bare `PASS` does not say which script that is, but others do.
        self._rows: dict[str, tuple[re.Match[str], int]] = {}

    def read(self, line: Line) -> None:
        text, expected = line.text.strip(), self.notes.rules.expected_graph_breaks
        if (row := ROW.fullmatch(text)) and (
            row["measure"] or (row.start("word") >= WORD_COLUMN and row["word"] != "FAIL")
        ):
            if row["model"] in self._rows or len(self._rows) >= MAX_RESULTS:
                self.finish()
            self._rows[row["model"]], line.claimed = (row, line.number), True
        elif command := COMMAND.search(text):
            self.finish()
            self._script, actual = FailureKind(command[1]), " ".join(ACTUAL.findall(text))
            self._setting = filled(subject_in(actual.rpartition("/")[2]), place_in_label(actual, self.notes.rules))
        elif (count := COUNT.fullmatch(text)) and expected is not None and int(count[1]) > expected:
            self._too_many(Episode(subject=self.notes.setting, line=line.number), int(count[1]), expected)

    def finish(self) -> None:
        rows, self._rows = self._rows.values(), {}
        told = {row["measure"] or ("accuracy" if row["word"] == "XFAIL" else None) for row, _ in rows} - {None}
        script = FailureKind(str(told.pop())) if len(told) == 1 else self._script or self.notes.check
        for row, line in rows:
            subject = filled(Subject(model=row["model"]), self._setting, self.notes.setting)
            check = FailureKind(row["measure"]) if row["measure"] else script
            self._read_row(row, Episode(subject=subject, line=line, check=check, is_check_open=check is None))
        if rows:
            self._script = None

    def _read_row(self, row: re.Match[str], episode: Episode) -> None:
        word, actual = row["word"], (row["actual"] or "").lower()
        if word.startswith(("PASS", "IMPROVED")):
            episode.passed = True
            self.notes.record(episode)
        elif word != "FAIL":
            # Expected, known to be flaky, or with nothing to hold it against.
            self.notes.unproven = word
        elif row["measure"] == "graph_breaks" and (counts := _counts(actual, row["expected"])):
            self._too_many(episode, *counts)
        elif actual in statuses.ALL:
            self.notes.settle(episode, actual)
        else:
            episode.passed = False
            self.notes.record(episode)

    def _too_many(self, episode: Episode, actual: int, expected: int) -> None:
        message = f"graph_breaks={actual}, expected={expected}"
        episode.clues = [Clue(message=message, line=episode.line, stated_kind=FailureKind.GRAPH_BREAKS)]
        episode.passed, episode.kind = False, FailureKind.GRAPH_BREAKS
        episode.details = {"graph_breaks": actual, "expected_graph_breaks": expected}
        self.notes.record(episode)


def _counts(actual: str, expected: str) -> tuple[int, int] | None:
    """pandas prints a column with a gap in it as floats."""
    one, other = (COUNT.fullmatch(f"graph_breaks={text}") for text in (actual, expected))
    return (int(one[1]), int(other[1])) if one and other else None
