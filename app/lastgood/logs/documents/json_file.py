"""A whole file of JSON, or of one JSON record a line."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from lastgood.logs.documents.benchmark_json import is_database_record, read_database_records, read_document
from lastgood.logs.masking import mask
from lastgood.logs.notes import Notes

JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\]])')
# Parsed, it takes several times as much memory.
MOST_CHARACTERS = 64 * 2**20


def read_json(head: str, chunks: Iterator[str], notes: Notes) -> Iterable[str]:
    """Returns the text, if it holds no results that are known: it may still quote an error."""
    first, _, rest = head.lstrip().partition("\n")
    record = parsed(first)
    if is_database_record(record):
        read_database_records(_records(chain([head], chunks)), notes)
        return ()
    if record is not None and rest.strip():
        # A log in JSON lines.
        return chain([head], chunks)
    held, size = [head], len(head)
    for chunk in chunks:
        held.append(chunk)
        if (size := size + len(chunk)) > MOST_CHARACTERS:
            notes.unknown_format = f"JSON of over {MOST_CHARACTERS >> 20} MiB"
            return chain(held, chunks)
    try:
        document = json.loads("".join(map(mask, held)))
    except (ValueError, RecursionError) as error:
        # A log may well start with a setting in JSON.
        if not str(error).startswith("Extra data"):
            notes.unknown_format = f"JSON that breaks off ({error})"
        return held
    if read_document(document, notes):
        return ()
    keys = f" (its keys are {', '.join(list(document)[:5])[:200]})" if isinstance(document, dict) and document else ""
    notes.unknown_format = f"JSON of an unknown layout{keys}"
    return held


def _records(chunks: Iterable[str]) -> Iterator[tuple[int, object]]:
    lines = (line for chunk in chunks for line in io.StringIO(mask(chunk)))
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, parsed(line)


def parsed(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
