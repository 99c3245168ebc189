"""The sheets of an .xlsx workbook, as the CSV files that they would be saved as."""

from __future__ import annotations

import csv
import datetime
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import openpyxl

from lastgood.errors import InputError, TooLargeError
from lastgood.logs.columns import MOST_COLUMNS
from lastgood.logs.tables import LONGEST_CELL

# Excel's own limit for one sheet. Empty rows count, since a row of a few bytes can claim any number.
MOST_ROWS = 2**20

# Of styles and extensions that it drops, which say nothing of results.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


def sheets_as_csv(file: IO[bytes]) -> Iterator[tuple[str, Iterable[bytes]]]:
    rows_left = iter(range(MOST_ROWS))
    with _reading():
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    with closing(workbook):
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                yield f"{sheet.title}.csv", _lines(sheet, rows_left)


def _lines(sheet: Any, rows_left: Iterator[int]) -> Iterator[bytes]:
    # Writers state a wrong size.
    sheet.reset_dimensions()
    with _reading():
        for row in sheet.iter_rows():
            if next(rows_left, None) is None:
                raise TooLargeError(f"The workbook has more than {MOST_ROWS:,} rows. Send it in parts.")
            line = io.StringIO()
            csv.writer(line, lineterminator="\n").writerow(map(_text, row[:MOST_COLUMNS]))
            yield line.getvalue().encode(errors="replace")


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and "%" in cell.number_format:
        return f"{100 * value:.10g}%"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)[:LONGEST_CELL]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # openpyxl has no error of its own for a part that is missing or malformed.
    except Exception as error:
        raise InputError(f"The workbook is damaged ({error}). Save it again, or as CSV.") from None
