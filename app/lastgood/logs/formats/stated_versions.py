"""Good and bad versions as people write them: in a sentence, or in a block under a heading."""

from __future__ import annotations

import re

from lastgood.logs import statuses
from lastgood.logs.end_words import end_in
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.software_names import names_only_others
from lastgood.logs.version_words import LONGEST_SENTENCE, versions_in
from lastgood.logs.versions import End, Version

# Lines without a version that may stand between a heading and the versions under it.
BLOCK_LINES = 4
LONGEST_HEADING_WORDS = 6
HEADING_WORD = re.compile(
    r"good|bad|baseline|reference|working|broken|version|commit|last|first|latest|current", re.IGNORECASE
)
OTHER_VERSION = re.compile(r"\W*+[\w -]{1,30}\W{1,3}(?:v?\d+\.\d\S*|[0-9a-f]{7,40}|https\S+)\W*$")
ONE_WORD = re.compile(r"`?v?(?:\d+\.\d\S*|[0-9a-f]{7,40})`?$")
NEW_SECTION = re.compile(r"#|\W*(?:versions?|environment|collecting environment.*)\W*$", re.IGNORECASE)
PROGRAM_OUTPUT = re.compile(
    r'\s*(?:File "|Traceback|\[conda\]|Requirement already|Collecting \S+[=<>]'
    r"|Uninstalling|Found existing)|\S*(?:Error|Warning): "
)


class StatedVersions(Reader):
    turn = Turn.LEFTOVERS
    reads_prose = True
    cues = (
        *("known good", "last good", "latest good", "good commit", "bad commit", "first bad", "\ngood:", "\nbad:"),
        *("commit_id", "torch version", "torch commit", "# versions", "\nversions"),
    )
    _heading: End | None = None
    _lines_left = 0
    _is_below_versions = False
    # Under a heading that names other software, a nameless version is that software's.
    _is_about_other = False

    def read(self, line: Line) -> bool:
        if line.level or len(line.text) > LONGEST_SENTENCE or PROGRAM_OUTPUT.match(line.text):
            self._wait()
        else:
            self._read_prose(line)
        return self._lines_left > 0

    def _read_prose(self, line: Line) -> None:
        text = line.text.strip()
        if self._is_below_versions and text.strip("`"):
            self._is_below_versions = False
            # The template asks for `collect_env`, and people answer with one word.
            text = f"{self.notes.rules.repos[0]} {text}" if ONE_WORD.match(text) and self.notes.rules.repos else text
        if NEW_SECTION.match(text):
            self._is_below_versions = text.lstrip("# ") == "Versions"
            self._heading, self._lines_left = None, BLOCK_LINES
        is_heading = _is_heading(text)
        found = versions_in(text, line.number, self.notes.rules.repos, self._heading) or self._recalled(line)
        if (text.startswith("#") and not line.is_title) or (is_heading and not end_in(text)):
            self._is_about_other = names_only_others(text, self.notes.rules.repos)
        found = [version for version in found if version.is_named or not self._is_about_other]
        self.notes.add_versions(found)
        if versions := [version for version in found if version.repo]:
            ends = {version.end for version in versions if version.is_labelled}
            if len(ends) > 1:
                self._heading = None
            elif ends and ends != {self._heading}:
                # It heads the lines right below it, and no more.
                self._heading, self._lines_left = ends.pop(), 1
        elif is_heading and (end := end_in(text)):
            self._heading, self._lines_left = end, BLOCK_LINES
        elif not (self._heading and OTHER_VERSION.match(text)):
            self._wait()

    def _wait(self) -> None:
        self._lines_left = max(0, self._lines_left - 1)
        if not self._lines_left:
            self._heading = None

    def _recalled(self, line: Line) -> list[Version]:
        """A revision that was called good or bad before, now alone on a line to head its details."""
        word = line.text.strip(" -*`:#")
        return [version for version in self.notes.versions if version.repo and version.revision == word][:1]


def _is_heading(text: str) -> bool:
    if text.lower() in statuses.ALL:
        return False
    words = text.split()
    is_short = len(words) <= LONGEST_HEADING_WORDS and not text.endswith(".")
    is_link = text.startswith("[") and "](" in text
    return text.rstrip("*").endswith((":", "：")) or is_link or (is_short and bool(HEADING_WORD.search(text)))
