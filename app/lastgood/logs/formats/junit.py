"""JUnit XML, and the XML of GoogleTest and CTest, which is like it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.parsers import expat

from lastgood.logs import statuses
from lastgood.logs.cases import Cases
from lastgood.logs.errors import EXCEPTION, Error, Weight, error_of
from lastgood.logs.events import Event, LeftOut, Outcome
from lastgood.logs.formats.native_tests import GOOGLETEST_FAILURE, googletest_error
from lastgood.logs.formats.tracebacks import Tracebacks
from lastgood.logs.lines import LONGEST_LINE
from lastgood.logs.masking import mask
from lastgood.logs.records import NotRun, Rules, Unrun
from lastgood.logs.scanner import Scanner
from lastgood.logs.signatures import is_generic
from lastgood.logs.subjects import NOBODY, subject_of_test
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
SKIPPED = "skipped"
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


def events_in_junit(chunks: Iterable[str], rules: Rules) -> Iterator[Event]:
    document = _Document(rules)
    try:
        for chunk in chunks:
            document.parser.Parse(UNPARSABLE.sub("", chunk))
            yield from document.events
            document.events.clear()
        document.parser.Parse("</files>", True)
    except expat.ExpatError as error:
        why = f"the XML breaks off at line {error.lineno} ({expat.ErrorString(error.code)})"
        document.events.append(LeftOut(error.lineno, why))
    yield from document.events


class _Document:
    def __init__(self, rules: Rules) -> None:
        self.events: list[Event] = []
        self._rules = rules
        self._test: Outcome | None = None
        self._failure: dict[str, str] | None = None
        self._text = ""
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._add_text
        self.parser.Parse("<files>")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, attributes = tag.lower(), {name.lower(): value for name, value in attributes.items()}
        if tag == "testcase" and (test_id := _test_id(attributes)):
            is_run = attributes.get("status") not in ("notrun", "skipped", "disabled")
            status = statuses.PASS if is_run and attributes.get("result") != "skipped" else SKIPPED
            self._test = Outcome(subject=subject_of_test(test_id), line=self.parser.CurrentLineNumber, status=status)
        # A test can be skipped and still fail, in its teardown or on another try.
        elif tag in ("skipped", "failure", "error") and self._test and self._test.status != statuses.FAIL:
            self._test = replace(self._test, status=SKIPPED if tag == "skipped" else statuses.FAIL)
            self._failure, self._text = None if tag == "skipped" else attributes, ""

    def _add_text(self, text: str) -> None:
        if self._failure is not None and len(self._text) < LONGEST_TEXT:
            self._text += text

    def _end(self, tag: str) -> None:
        if self._test and self._failure is not None:
            self._test = replace(self._test, errors=tuple(self._errors(self._failure, self._test.line)))
        elif self._test and tag.lower() == "testcase":
            skipped = Unrun(NotRun.SKIPPED, SKIPPED, self._test.subject.test_id)
            self.events.append(skipped if self._test.status == SKIPPED else self._test)
            self._test = None
        self._failure = None

    def _errors(self, failure: dict[str, str], line: int) -> Iterator[Error]:
        message = mask(failure.get("message", "")[:LONGEST_LINE]).strip()
        if googletest := GOOGLETEST_FAILURE.match(message):
            yield googletest_error(googletest[1], line)
            return
        said = Scanner([Tracebacks(self._rules)], self._rules).scan([self._text])
        yield from (replace(error, line=line) for error in Cases(said, NOBODY, None).stray)
        if fixture := IN_FIXTURE.match(message):
            message = fixture[1].removesuffix('"')
        if not is_generic(message := message.partition("\n")[0]):
            name = failure.get("type", "")
            is_named = EXCEPTION.match(message) or not EXCEPTION.match(name)
            yield error_of(message if is_named else f"{name}: {message}", line, Weight.WRAPPER)


def _test_id(attributes: dict[str, str]) -> str:
    place, name, file = (attributes.get(key, "")[:LONGEST_NAME] for key in ("classname", "name", "file"))
    # GoogleTest and CTest give a status, and their tests keep the names that their output has.
    if name and attributes.get("status") in ("run", "notrun", "fail", "disabled"):
        return mask(name if place in ("", name) else f"{place}.{name}")
    if name and not place and "." in name.partition("[")[0]:
        # A module that could not be collected.
        return mask(name.removesuffix(".py").replace(".", "/") + ".py")
    return mask(pytest_id(place, name, file or None)) if name else ""
