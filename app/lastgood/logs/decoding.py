"""Turns bytes into chunks of text with plain newlines."""

from __future__ import annotations

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from lastgood.errors import TooLargeError

MAX_LOG_BYTES = 256 * 2**20
# A failure, and the last match of a metric, stand this near the end of a long log.
TELLING_END_BYTES = 8 * 2**20
CHUNK_SIZE = 2**18
TAIL = 4096
VALUES_OF_AN_OBJECT = 15
GAPS = (", ", ". ", *(f"{digit} " for digit in range(10)), " ")
SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes) -> str:
    """The text of a small file."""
    return "".join(_tidied(_decoded(io.BytesIO(data))))


def text_chunks(source: str | IO[bytes]) -> Iterator[str]:
    """The text in chunks that end with a line or, where a line outgrows a chunk, with a word."""
    rest = ""
    for piece in _tidied(_slices(source) if isinstance(source, str) else _decoded(source)):
        text = rest + piece
        end = text.rfind("\n") + 1
        if len(text) - end > CHUNK_SIZE:
            end = _word_end(text)
        # A short text stays whole, since its start tells its format.
        if len(text) < CHUNK_SIZE // 8:
            end = 0
        if end:
            yield text[:end]
        rest = text[end:]
    if rest:
        yield rest


def tail_of(stored: IO[bytes]) -> str:
    """The end of a log that is kept in UTF-8."""
    stored.seek(max(0, stored.seek(0, io.SEEK_END) - TELLING_END_BYTES))
    return stored.read().decode(errors="replace")


def storable(text: str) -> str:
    """Without the characters that JSON or PostgreSQL refuse."""
    text = text.replace("\0", "")
    try:
        text.encode()
    except UnicodeEncodeError:
        return SURROGATE.sub("\ufffd", text)
    return text


def check_size(size: int) -> None:
    if size > MAX_LOG_BYTES:
        limit = MAX_LOG_BYTES // 2**20
        raise TooLargeError(f"The log is larger than {limit} MiB, counted unpacked. Send the part around the failure.")


def holds_more(document: bytes, objects: int) -> bool:
    """Whether JSON has more than so many objects, or more values than those could hold. It is not parsed for that."""
    string = rb'"(?:[^"\\]++|\\.)*+"'
    return any(
        re.match(rb'(?:(?:[^"%b]++|%b)*+[%b]){%d}+' % (marks, string, marks, most + 1), document)
        for marks, most in ((b"{", objects), (rb",\[", VALUES_OF_AN_OBJECT * objects))
    )


def _word_end(text: str) -> int:
    """A late space, if possible one after a number or a sentence, which cannot part a secret from its name."""
    # The very end stays whole, since that is where a log has its error.
    start, stop = len(text) - 2 * TAIL, len(text) - TAIL
    return next((end + len(gap) for gap in GAPS if (end := text.rfind(gap, start, stop)) >= 0), stop)


def _slices(text: str) -> Iterator[str]:
    starts = range(0, len(text), CHUNK_SIZE)
    check_size(len(text))
    if not text.isascii():
        check_size(sum(len(text[start : start + CHUNK_SIZE].encode(errors="replace")) for start in starts))
    return (text[start : start + CHUNK_SIZE] for start in starts)


def _decoded(file: IO[bytes]) -> Iterator[str]:
    head = file.read(CHUNK_SIZE)
    blocks = chain([head], iter(partial(file.read, CHUNK_SIZE), b""))
    # It tells UTF-8, UTF-16 and UTF-32 apart, in any text that starts with a byte order mark or with ASCII.
    return codecs.iterdecode(blocks, json.detect_encoding(head), errors="replace")


def _tidied(pieces: Iterable[str]) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for piece in pieces:
        yield newlines.decode(storable(piece).replace("\ufeff", ""))
    yield newlines.decode("", final=True)
