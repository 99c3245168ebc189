"""JUnit XML. It is a whole document and no row of lines, so it bypasses the readers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from xml.parsers import expat

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.exceptions import EXCEPTION, clue_of_error
from lastgood.logs.formats.python_traceback import PythonTraceback
from lastgood.logs.lines import LONGEST_LINE, Line
from lastgood.logs.masking import mask
from lastgood.logs.notes import Episode, Notes
from lastgood.logs.subjects import subject_of_test
from lastgood.logs.unit_tests import pytest_id

# The root may follow a title, a declaration or a comment, but a log that merely quotes XML is still a log.
ROOT = re.compile(
    r"(?:[^\n<]{0,200}\n){0,3}\s*(?:(?:<!--.{0,5000}?-->|<[?!][^>]{0,500}>)\s*){0,5}(?=<testsuites?[\s>/])",
    re.IGNORECASE | re.DOTALL,
)
OTHER_ROOT = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*(?:<[!?][^>]*>\s*)*+<([\w:.-]+)|(?:<!doctype |<)(html)\b)", re.IGNORECASE | re.DOTALL
)
# Tests print control characters, which XML forbids, and joined files repeat the declaration.
UNPARSABLE = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|<\?xml[^<>]{0,200}>", re.IGNORECASE)
LONGEST_NAME = 500
LONGEST_TEXT = 2**16
# pytest wraps the errors of fixtures.
IN_FIXTURE = re.compile(r'failed on \w+ with "(.*)', re.DOTALL)


def junit_start(head: str) -> int | None:
    """Where the root element starts. What is before it is skipped, so no entity can be declared."""
    root = ROOT.match(head)
    return root.end() if root else None


def other_xml(head: str) -> str | None:
    """What a document with another root is."""
    root = OTHER_ROOT.match(head, 0, LONGEST_TEXT)
    return root and (f"XML with the root <{root[1][:40]}>, not JUnit's <testsuite>" if root[1] else "a web page")


def read_junit(chunks: Iterable[str], notes: Notes) -> None:
    document = _Document(notes)
    try:
        for chunk in chunks:
            document.parser.Parse(UNPARSABLE.sub("", chunk))
        document.parser.Parse("</files>", True)
    except expat.ExpatError as error:
        notes.left_out = f"Its XML breaks off at line {error.lineno}: {expat.ErrorString(error.code)}."


class _Document:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._test: Episode | None = None
        self._failure: dict[str, str] | None = None
        self._text = ""
        self._is_skipped = False
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._add_text
        self.parser.Parse("<files>")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, attributes = tag.lower(), {name.lower(): value for name, value in attributes.items()}
        if tag == "testcase":
            is_run = attributes.get("status") not in ("notrun", "skipped", "disabled")
            test_id = _test_id(attributes)
            line = self.parser.CurrentLineNumber
            self._test = (
                Episode(subject=subject_of_test(test_id), line=line, passed=True) if test_id and is_run else None
            )
        elif tag == "skipped" and self._test and self._test.passed:
            self._is_skipped = True
        elif tag in ("failure", "error") and self._test and self._test.passed:
            self._test.passed, self._failure, self._text = False, attributes, ""

    def _add_text(self, text: str) -> None:
        if self._failure is not None and len(self._text) < LONGEST_TEXT:
            self._text += text

    def _end(self, tag: str) -> None:
        if self._test and self._failure is not None:
            self._test.clues = self._clues(self._failure, self._test.line)
        elif self._test and tag.lower() == "testcase":
            # A test can be skipped and still fail, in its teardown or on another try.
            if not (self._is_skipped and self._test.passed):
                self._notes.record(self._test)
            self._test, self._is_skipped = None, False
        self._failure = None

    def _clues(self, failure: dict[str, str], line: int) -> list[Clue]:
        notes = Notes(self._notes.rules)
        reader, above = PythonTraceback(notes), ""
        for text in mask(self._text).splitlines():
            reader.read(Line.parse(line, text[:LONGEST_LINE], above))
            above = text[:LONGEST_LINE]
        message = mask(failure.get("message", "")[:LONGEST_LINE]).strip()
        if fixture := IN_FIXTURE.match(message):
            message = fixture[1].removesuffix('"')
        if message := message.partition("\n")[0]:
            name = failure.get("type", "")
            is_named = EXCEPTION.match(message) or not EXCEPTION.match(name)
            notes.loose.append(clue_of_error(message if is_named else f"{name}: {message}", line))
            notes.loose[-1].weight = Weight.WRAPPER
        return notes.loose


def _test_id(attributes: dict[str, str]) -> str:
    place, name, file = (attributes.get(key, "")[:LONGEST_NAME] for key in ("classname", "name", "file"))
    if name and not place and "." in name.partition("[")[0]:
        # A module that could not be collected.
        return mask(name.removesuffix(".py").replace(".", "/") + ".py")
    return mask(pytest_id(place, name, file or None)) if name else ""
