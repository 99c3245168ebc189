"""Turns bytes of any usual encoding, packed or not, into chunks of text with plain newlines."""

from __future__ import annotations

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from lastgood.errors import InputError, TooLargeError

MAX_LOG_BYTES = 256 * 2**20
CHUNK_SIZE = 2**18
GZIP_MAGIC = b"\x1f\x8b"
GZIP_FORMAT = 16 + zlib.MAX_WBITS
SNIFFED_BYTES = 4096
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Which of every four bytes are zero when ASCII is written in a wide encoding.
ZERO_PATTERNS = {
    (False, True, True, True): "utf-32-le",
    (True, True, True, False): "utf-32-be",
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
}
TAIL = 4096
GAPS = (", ", ". ", *(f"{digit} " for digit in range(10)), " ")
SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes) -> str:
    """The text of a small file."""
    return "".join(_tidied(_decoded([data])))


def text_chunks(source: str | BinaryIO) -> Iterator[str]:
    """The text in chunks that end with a line or, where a line outgrows a chunk, with a word."""
    pieces = _slices(source) if isinstance(source, str) else _decoded(_blocks(source))
    rest = ""
    for piece in _tidied(pieces):
        text = rest + piece
        end = text.rfind("\n") + 1
        if len(text) - end > CHUNK_SIZE:
            end = _word_end(text)
        if end:
            yield text[:end]
        rest = text[end:]
    if rest:
        yield rest


def storable(text: str) -> str:
    """Without the characters that JSON or PostgreSQL refuse."""
    text = text.replace("\0", "")
    try:
        text.encode()
    except UnicodeEncodeError:
        return SURROGATE.sub("\ufffd", text)
    return text


def _word_end(text: str) -> int:
    """A late space, if possible one after a number or a sentence, which cannot part a secret from its name."""
    # The very end stays whole, since that is where a log has its error.
    start, stop = len(text) - 2 * TAIL, len(text) - TAIL
    return next((end + len(gap) for gap in GAPS if (end := text.rfind(gap, start, stop)) >= 0), stop)


def _slices(text: str) -> Iterator[str]:
    starts = range(0, len(text), CHUNK_SIZE)
    _check_size(len(text))
    if not text.isascii():
        _check_size(sum(len(text[start : start + CHUNK_SIZE].encode(errors="replace")) for start in starts))
    return (text[start : start + CHUNK_SIZE] for start in starts)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    if file.seekable():
        # Measuring first costs a fraction of reading, so an oversized log is refused at once.
        start = file.tell()
        for _ in _unpacked(file):
            pass
        file.seek(start)
    return _unpacked(file)


def _unpacked(file: BinaryIO) -> Iterator[bytes]:
    blocks = iter(partial(file.read, CHUNK_SIZE), b"")
    head = _head(blocks)
    blocks = _limited(chain([head], blocks))
    return _limited(_inflated(blocks)) if head.startswith(GZIP_MAGIC) else blocks


def _head(blocks: Iterator[bytes]) -> bytes:
    """Enough of the start to tell the format, even from a stream that gives a few bytes at a time."""
    head = b""
    while len(head) < SNIFFED_BYTES and (block := next(blocks, None)) is not None:
        head += block
    return head


def _limited(blocks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        _check_size(size)
        yield block


def _check_size(size: int) -> None:
    if size > MAX_LOG_BYTES:
        limit = MAX_LOG_BYTES // 2**20
        raise TooLargeError(f"The log is larger than {limit} MiB, counted unpacked. Send the part around the failure.")


def _inflated(blocks: Iterable[bytes]) -> Iterator[bytes]:
    member = zlib.decompressobj(GZIP_FORMAT)
    try:
        for block in blocks:
            while block := block.lstrip(b"\0") if member.eof else block:
                if member.eof:
                    member = zlib.decompressobj(GZIP_FORMAT)
                yield member.decompress(block, CHUNK_SIZE)
                block = member.unused_data if member.eof else member.unconsumed_tail
    except zlib.error as error:
        raise InputError(f"The log's gzip data is damaged ({error}). Pack it again, or send plain text.") from error
    if not member.eof:
        raise InputError("The log's gzip data is cut short. Pack it again, or send plain text.")


def _decoded(blocks: Iterable[bytes]) -> Iterator[str]:
    blocks = iter(blocks)
    head = _head(blocks)
    decoder = codecs.getincrementaldecoder(_encoding(head[:SNIFFED_BYTES]))(errors="replace")
    for block in chain([head], blocks):
        yield decoder.decode(block)
    yield decoder.decode(b"", final=True)


def _encoding(head: bytes) -> str:
    for mark, encoding in MARKS:
        # Wide text has zeros, if only in its newlines. Without them, the mark is two stray bytes.
        if head.startswith(mark) and head.count(b"\0") >= head.count(b"\n"):
            return encoding
    zeros = tuple(head[offset::4].count(0) > len(head) / 16 for offset in range(4))
    return next((encoding for pattern, encoding in ZERO_PATTERNS.items() if pattern == zeros), "utf-8")


def _tidied(pieces: Iterable[str]) -> Iterator[str]:
    after_return = False
    for piece in pieces:
        if not (text := storable(piece).replace("\ufeff", "")):
            continue
        if after_return:
            text = text.removeprefix("\n")
        after_return = text.endswith("\r")
        yield text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
