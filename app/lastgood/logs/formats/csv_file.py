"""A whole file of comma-, semicolon- or tab-separated results."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from lastgood.logs.columns import Columns
from lastgood.logs.events import Event, LeftOut
from lastgood.logs.lines import COLOUR
from lastgood.logs.masking import mask
from lastgood.logs.records import Rules
from lastgood.logs.scanner import Scan
from lastgood.logs.tables import Table

ENDINGS = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
DELIMITERS = "\t;,"
# Titles, comments and empty rows.
MOST_LINES_ABOVE = 50
KEY_WORD = re.compile(r"\b(?:name|models?|benchmark|network|tests?|cases?|ut)\b|_name", re.IGNORECASE)
LONGEST_HEADER = 2**14


@dataclass(frozen=True)
class Layout:
    delimiter: str
    # How many lines stand above the header.
    above: int


def layout_of(head: str, name: str) -> Layout | None:
    """None unless the text is a table of results and nothing else. A report that quotes one is no CSV file."""
    is_named = name.lower().endswith(ENDINGS)
    start = 0
    for above, line in enumerate(head.split("\n", MOST_LINES_ABOVE)[:MOST_LINES_ABOVE]):
        text = head[start : start + LONGEST_HEADER]
        for delimiter in DELIMITERS if is_named or KEY_WORD.search(line) else "":
            if delimiter in line and (header := next(_rows(text, delimiter), [])) and Columns(header).has_results:
                rest = _rows(head[start:], delimiter)
                is_table = is_named or all(_is_row(row, header) or _is_filler(row) for row in rest)
                return Layout(delimiter, above) if is_table else None
        # Only its name makes a file with more than a title above its table a CSV file.
        if above > 3 and not is_named:
            break
        start += len(line) + 1
    return None


def other_csv(head: str, name: str) -> str | None:
    """What a file is that is named like a table, but has no columns of results."""
    header = mask(head.lstrip().partition("\n")[0][:120])
    is_table = name.lower().endswith(ENDINGS) and header
    return f"a table without both a name column and a status or speedup column ({header})" if is_table else None


def events_in_csv(chunks: Iterable[str], layout: Layout, rules: Rules, scan: Scan) -> Iterator[Event]:
    lines = _lines(chunks, rules)
    yield from scan(["".join(islice(lines, layout.above))])
    rows = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True)
    table, header, number = None, [""], layout.above + 1
    try:
        for row in rows:
            if any(cell.count("\n") > 1 and cell.count(layout.delimiter) >= len(header) - 1 > 0 for cell in row):
                yield LeftOut(number, "a quoted cell does not end, and takes in the rows below")
            elif not table or (row[:1] == header[:1] and Columns(row).has_results):
                # Joined files repeat their header, and need not have the same columns.
                table, header = Table(row, rules), row
            elif len(row) > 1 and not _is_filler(row):
                yield from table.read_row(row, number)
            elif not _is_filler(row):
                yield LeftOut(number, "it has a single cell")
            number = layout.above + rows.line_num + 1
    except csv.Error as error:
        yield LeftOut(number, f"{error}. So were all below it")


def _lines(chunks: Iterable[str], rules: Rules) -> Iterator[str]:
    noise = [re.compile(pattern) for pattern in rules.noise]
    for chunk in chunks:
        for line in io.StringIO(mask(COLOUR.sub("", chunk))):
            # A quote mark in a comment must not open a cell.
            is_comment = line.startswith("#") and line.count('"') % 2
            yield "\n" if is_comment or any(pattern.search(line.rstrip()) for pattern in noise) else line


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    except csv.Error:
        return


def _is_row(row: list[str], header: list[str]) -> bool:
    """Failed runs leave short rows, but a sentence with a comma is none."""
    return (len(row) >= min(4, len(header)) and ": " not in row[0]) or "\n" in "".join(row)


def _is_filler(row: list[str]) -> bool:
    return not any(cell.strip() for cell in row) or row[0].lstrip().startswith(("#", "```"))
