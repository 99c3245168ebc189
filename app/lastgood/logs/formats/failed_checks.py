"""A program's own verdict on its results: `FAIL`, `FAILED: ...`, `... FAIL`, or a mismatch."""

from __future__ import annotations

import re

from lastgood.logs.clues import LONGEST_CAUSE, Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind

# In capitals and at an edge of the line, since any log uses the word.
FAIL = re.compile(
    r"^[-=*>❌✗\[( ]*FAIL(?:ED|URE)?(?:$|[\]):! ])"
    r"|[\s:.\[]FAIL(?:ED)?\]?[!.]?(?: \([^()]*\))?$|\w FAIL(?:ED)?: |^not ok\b"
)
# One that shows a value, or ends the line.
MISMATCH = re.compile(
    r"\bmismatch(?:es|ed)?\b(?:\W*$|.{0,200}(?:\d|expected|!=))|\bdo(?:es)? not match (?:the )?(?:ref|exp)",
    re.IGNORECASE,
)
# Of things that are no results, and that programs go on from.
SETUP = re.compile(
    r"version|mismatch\w*[ _](?:sizes|keys)"
    r"|\b(?:size|shape|d?type|name|key|config|abi|tag|cache|hash|guard|stride)s?\W+mismatch",
    re.IGNORECASE,
)
CHECK_FAILED = re.compile(
    r"[\w -]{0,40}\b(?:test|check|comparison|verification|validation)s? failed(?:$|[:!.])", re.IGNORECASE
)
EXCUSE = re.compile(
    # A count of none.
    r"(?:fail\w*|mismatch\w*(?: \w+)?)\W{1,9}0(?![\w.])"
    r"|(?<![\w.])(?:0|no|zero|without|any|max|for) (?:\w+ )?(?:fail|mismatch)"
    # One that was foreseen, or is put up with.
    r"|expected (?:to )?fail|as expected|\(expected\)|\bknown\b|flaky|retry|ignor|skipp|fall\w* ?back"
    r"|within tol|\ballowed mismatch|\b(?:ok|pass(?:ed)?)\W*$"
    # A legend, source code, a traced command or a build's step.
    r"|pass\w*\W+(?:or )?fail|\b(?:grep|echo|print\w*|assert\w*|raise|if)\b[ (]|[;{]$|^[+$#|]|^\[\d+/\d+\] \w+ing",
    re.IGNORECASE,
)


class FailedChecks(Reader):
    turn = Turn.LEFTOVERS
    cues = (
        *(f"{before}fail" for before in ("\n", "z ", "  ", "[", "* ", "= ", "❌ ", "✗ ")),
        *(f"fail{ed}{after}" for ed in ("", "ed") for after in ("\n", " \n", ":", "]", "!", ".\n", " (")),
        *("mismatch", "not match ", "\nnot ok", "z not ok"),
    )

    def read(self, line: Line) -> None:
        text, case = line.text.strip(), self.notes.current
        if len(text) > LONGEST_CAUSE:
            return
        is_verdict = FAIL.search(text) or (
            MISMATCH.search(text) and not SETUP.search(text) and not self._is_prose(line)
        )
        if not (is_verdict or CHECK_FAILED.match(text)) or line.is_remark or EXCUSE.search(text):
            return
        if self.notes.has_clue_on(line.number) or (case and case.subject.model and case.passed is False):
            return
        weight = Weight.VERDICT if is_verdict else Weight.LOGGED
        clue = Clue(message=text, line=line.number, weight=weight, stated_kind=FailureKind.ASSERTION)
        if is_verdict:
            self.notes.add(clue)
        elif not self._is_prose(line):
            self.notes.add(clue)
            self.notes.last_words = clue

    def _is_prose(self, line: Line) -> bool:
        """A person's words are not what a run will print."""
        return self.notes.is_report and not self.notes.in_block and (line.is_title or line.text.endswith((".", ":")))
