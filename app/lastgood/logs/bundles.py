"""Several files as one text, each below a line with its path, as `tail -n +1` prints them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import IO

from lastgood.logs import decoding
from lastgood.logs.unpacking import Unpacking

HEADING = re.compile(r"^==> (.{1,1000}) <==\n", re.MULTILINE)


def report_chunks(source: str | IO[bytes]) -> Iterator[str]:
    """The text of a log, or of all the files in an archive."""
    if isinstance(source, str):
        yield from decoding.text_chunks(source)
        return
    for path, file in Unpacking(decoding.MAX_LOG_BYTES).files(source):
        if not path:
            yield from decoding.text_chunks(file)
            continue
        last = f"==> {' '.join(decoding.storable(path).split())[-1000:]} <==\n"
        yield last
        for last in decoding.text_chunks(file):
            yield last
        if not last.endswith("\n"):
            yield "\n"


def split(chunks: Iterable[str]) -> Iterator[tuple[str, int, Iterator[str]]]:
    """Each file's path, the number of lines above it, and its chunks. A text without a heading is one file."""
    chunks = iter(chunks)
    head = next(chunks, "")
    if not HEADING.match(head):
        yield "", 0, chain([head], chunks)
        return
    for (path, above), pieces in groupby(_pieces(chain([head], chunks)), key=lambda piece: piece[0]):
        yield path, above, (text for _, text in pieces)


def _pieces(chunks: Iterable[str]) -> Iterator[tuple[tuple[str, int], str]]:
    file, lines = ("", 0), 0
    for chunk in chunks:
        for index, text in enumerate(HEADING.split(chunk)):
            if index % 2:
                lines += 1
                file = text, lines
            elif text:
                lines += text.count("\n")
                yield file, text
