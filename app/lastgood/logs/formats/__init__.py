"""The formats that are read: whole documents by their library's parser, and any other text line by line."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from lastgood.logs.events import Event, Unknown
from lastgood.logs.formats.benchmarks import AccuracyCheck, BenchmarkLog, BenchmarkSummary, Expectations
from lastgood.logs.formats.csv_file import events_in_csv, layout_of, other_csv
from lastgood.logs.formats.descriptions import Environment, SubjectWords, VersionLabels
from lastgood.logs.formats.inline_tables import DelimitedTable, HtmlTable, JsonBlock
from lastgood.logs.formats.json_results import JSON_START, events_in_json
from lastgood.logs.formats.junit import events_in_junit, junit_start, other_xml
from lastgood.logs.formats.messages import ANY_PROGRAMS, OF_ONE_TOOL, CMake, Endings, Messages, OperatorRules
from lastgood.logs.formats.native_tests import Benchdnn, CTest, GoogleTest
from lastgood.logs.formats.python_tests import CaseList, Pytest, TestCommands, Unittest
from lastgood.logs.formats.tracebacks import Faulthandler, Tracebacks
from lastgood.logs.formats.training import Loss, Progress
from lastgood.logs.records import Rules
from lastgood.logs.scanner import Reader, Scanner


def readers(rules: Rules) -> list[Reader]:
    """In the order in which they see a line, until one has understood all of it."""
    tables = (BenchmarkSummary, CaseList, DelimitedTable, Expectations, HtmlTable, JsonBlock)
    cases = (OperatorRules, BenchmarkLog, CTest, GoogleTest, Benchdnn, Pytest, Unittest, TestCommands)
    errors = (AccuracyCheck, CMake, Faulthandler, Loss, Tracebacks, Endings)
    descriptions = (Progress, Environment, VersionLabels, SubjectWords)
    return [
        *(reader(rules) for reader in (*tables, *cases)),
        *(Messages(rules, group) for group in OF_ONE_TOOL),
        *(reader(rules) for reader in errors),
        *(Messages(rules, group) for group in ANY_PROGRAMS),
        *(reader(rules) for reader in descriptions),
    ]


def events_in(chunks: Iterator[str], rules: Rules, path: str) -> Iterator[Event]:
    """The start of a text tells whether it is a document."""
    scan = Scanner(readers(rules), rules).scan
    head = next(chunks, "")
    if (start := junit_start(head)) is not None:
        return events_in_junit(chain(["\n" * head.count("\n", 0, start) + head[start:]], chunks), rules)
    if JSON_START.match(head):
        return events_in_json(head, chunks, rules, scan)
    if layout := layout_of(head, path):
        return events_in_csv(chain([head], chunks), layout, rules, scan)
    other = other_xml(head) or other_csv(head, path)
    return chain([Unknown(other)] if other else [], scan(chain([head], chunks)))
