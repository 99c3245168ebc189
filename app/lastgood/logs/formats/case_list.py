"""Failing tests listed by name: `category,class,test` lines, or any names under a heading that says they fail."""

from __future__ import annotations

import re

from lastgood.logs.lines import Line
from lastgood.logs.notes import MAX_RESULTS, Episode
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.subjects import subject_of_test
from lastgood.logs.unit_tests import NODE_ID, pytest_id

TRIPLE = r"\w{1,40}[,;](?P<place>[\w./-]{0,400})[,;](?P<name>test\w{1,300}(?:\[.{0,400}\])?)"
NAME = rf"(?P<id>{NODE_ID}|(?:[\w-]{{1,100}}(?:\.|::)){{0,9}}test_\w{{1,300}}(?:\[.{{0,400}}\])?)"
ANYWHERE = re.compile(rf"[\s~`*#-]*+{TRIPLE}[\s~`]*$", re.IGNORECASE)
LISTED = re.compile(rf"[\s~`*-]*+(?:\d+\. |\[ \] )?[~`]*+{NAME}[\s~`,]*$", re.IGNORECASE)
HEADING = re.compile(
    r"\W*(?:cases|(?:new(?:ly)? )?(?:failed|failing|affected) (?:unit )?(?:tests?|(?:test ?)?cases?|uts?))\W*$",
    re.IGNORECASE,
)


class CaseList(Reader):
    turn = Turn.TABLES
    cues = (",test", ";test", "cases:", "cases\n", "failed test", "failing test", "affected test", "failed ut")
    _in_list = False

    def read(self, line: Line) -> bool:
        # Struck-out entries are gone from the text, so they are matched on the whole line.
        entry = line.text if line.text.strip(" -*") else line.whole
        if triple := ANYWHERE.match(entry):
            self._list(pytest_id(triple["place"], triple["name"]), line, is_struck=entry is not line.text)
        elif self._in_list and (listed := LISTED.match(entry)):
            self._list(listed["id"], line, is_struck=entry is not line.text)
        elif entry and not entry.startswith("```"):
            self._in_list = bool(HEADING.match(entry))
        return self._in_list

    def _list(self, test_id: str, line: Line, is_struck: bool) -> None:
        line.claimed = True
        if not is_struck and "~" not in line.text:
            self.notes.record(Episode(subject=subject_of_test(test_id), line=line.number, passed=False))
        elif len(self.notes.withdrawn) < MAX_RESULTS:
            self.notes.withdrawn.add(test_id)
