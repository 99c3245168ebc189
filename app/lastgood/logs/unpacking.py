"""The text files in whatever was sent: a log, a gzip file, a tar or zip archive, a workbook, or one within another.

A report's files are kept as one text, each below a line with its path, as `tail -n +1` prints them.
"""

from __future__ import annotations

import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from tempfile import SpooledTemporaryFile
from typing import IO, Self

from lastgood.errors import InputError, TooLargeError
from lastgood.logs import decoding
from lastgood.logs.file_types import ADVICE, UnknownFormatError, check_text, is_hidden, is_read

MOST_FILES = 100_000
# A folder's tar, an artifact's zip in it, a tar in that, and a gzipped log in that.
DEEPEST = 4
# A workbook's strings are held in memory.
MOST_WORKBOOK_BYTES = 32 * 2**20
LONGEST_TAR_HEADER = 2**20
GZIP_START, ZIP_STARTS, ZIP_ENTRY = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06"), b"PK\x01\x02"
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError)

# Its path within the archive, which is empty for a file that was sent by itself, and its bytes.
File = tuple[str, IO[bytes]]

HEADING = re.compile(r"^==> (.{1,1000}) <==\n", re.MULTILINE)


class Unpacking:
    """Nothing is written under its own name, so a member's path is only ever a label."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._bytes = self._files = 0
        # The files of an archive that were passed over, with the reason where their names promised results.
        self.skipped: dict[str, str | None] = {}

    def files(self, sent: IO[bytes]) -> Iterator[File]:
        """Each is open, and can be rewound, until the next is asked for."""
        try:
            if sent.seekable():
                yield from self._files_in("", sent, 0)
            else:
                with self._copy(_blocks(sent)) as copy:
                    self._bytes = 0
                    yield from self._files_in("", copy, 0)
        except DAMAGE as error:
            raise InputError(f"The archive is damaged or cut short ({error}). Pack it again.") from None

    def _files_in(self, path: str, file: IO[bytes], depth: int) -> Iterator[File]:
        if depth > DEEPEST:
            raise TooLargeError(f"{path or 'The file'} is packed more than {DEEPEST} times over. Unpack it first.")
        file.seek(0)
        start = file.read(4)
        if tar := _as_tar(file):
            with tar:
                yield from self._members(path, self._tar_members(tar), depth)
        elif start in ZIP_STARTS:
            yield from self._members(path, self._zip_members(path, file), depth)
        elif start.startswith(GZIP_START):
            with gzip.GzipFile(fileobj=file, mode="rb") as packed, self._copy(_blocks(packed), is_log=True) as copy:
                yield from self._files_in(path, copy, depth + 1)
        else:
            decoding.check_size(file.seek(0, io.SEEK_END))
            check_text(file, path)
            yield path, file

    def _members(self, path: str, members: Iterable[tuple[str, Iterable[bytes]]], depth: int) -> Iterator[File]:
        is_empty = True
        for name, blocks in members:
            member, rest = f"{path}/{name}".removeprefix("/"), iter(blocks)
            if not is_read(name, head := next(rest, b"")):
                self.skipped[member] = None
                continue
            with self._copy(chain([head], rest)) as copy:
                try:
                    yield from self._files_in(member, copy, depth + 1)
                    is_empty = False
                except UnknownFormatError as refusal:
                    self.skipped[member] = str(refusal)
        if is_empty:
            why = ADVICE if path else next(filter(None, self.skipped.values()), ADVICE)
            raise UnknownFormatError(f"{path or 'The archive'} holds no log and no results. {why}")

    def _tar_members(self, tar: tarfile.TarFile) -> Iterator[tuple[str, Iterable[bytes]]]:
        size = 0
        for count, member in enumerate(tar, 1):
            size += member.size
            self._check_room(size, count)
        self._files += len(tar.getmembers())
        for member in tar.getmembers():
            if member.isfile() and not is_hidden(member.name) and (body := tar.extractfile(member)):
                yield member.name, _blocks(body)

    def _zip_members(self, path: str, file: IO[bytes]) -> Iterator[tuple[str, Iterable[bytes]]]:
        # Opening it loads its whole directory.
        self._check_room(0, sum(block.count(ZIP_ENTRY) for block in _blocks(file)))
        try:
            with zipfile.ZipFile(file) as archive:
                members, names = archive.infolist(), archive.namelist()
                size = sum(member.file_size for member in members)
                self._check_room(size, len(members))
                self._files += len(members)
                _check_packing(path, members)
                if "xl/workbook.xml" in names:
                    yield from _sheets(path, file, size)
                elif "[Content_Types].xml" in names or "mimetype" in names:
                    check_text(file, path)
                else:
                    for member in members:
                        if not member.is_dir() and not is_hidden(member.filename):
                            yield member.filename, _zipped_blocks(archive, member)
        except (ValueError, NotImplementedError) as error:
            raise zipfile.BadZipFile(error) from None

    @contextmanager
    def _copy(self, blocks: Iterable[bytes], is_log: bool = False) -> Iterator[IO[bytes]]:
        with SpooledTemporaryFile(decoding.CHUNK_SIZE) as copy:
            for block in blocks:
                self._bytes += copy.write(block)
                if is_log:
                    decoding.check_size(copy.tell())
                self._check_room(0, 0)
            yield copy

    def _check_room(self, size: int, files: int) -> None:
        if self._bytes + size > self._most_bytes:
            raise TooLargeError(f"It is larger than {self._most_bytes >> 20:,} MiB, unpacked. Send it in parts.")
        if self._files + files > MOST_FILES:
            raise TooLargeError(f"The archive holds more than {MOST_FILES:,} files. Send it in parts.")


class _TarHeader(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        header = super().frombuf(buf, encoding, errors)
        # A long name is read into memory whole.
        if not header.isfile() and header.size > LONGEST_TAR_HEADER:
            raise TooLargeError("The archive has a header of over 1 MiB. Pack it again.")
        return header


def _as_tar(file: IO[bytes]) -> tarfile.TarFile | None:
    file.seek(0)
    try:
        tar = tarfile.open(fileobj=file, tarinfo=_TarHeader)  # noqa: SIM115
    except tarfile.ReadError:
        tar = None
    # To tarfile, any run of zeros is an archive without members.
    if tar and tar.next():
        return tar
    file.seek(0)
    return None


def _check_packing(path: str, members: list[zipfile.ZipInfo]) -> None:
    """The other methods cannot be unpacked a block at a time."""
    if any(one.flag_bits & 1 or one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in members):
        raise InputError(f"{path or 'The zip'} has a password or an unusual method. Pack it again with plain `zip`.")


def _sheets(path: str, file: IO[bytes], size: int) -> Iterator[tuple[str, Iterable[bytes]]]:
    from lastgood.logs.workbooks import sheets_as_csv

    if size > MOST_WORKBOOK_BYTES:
        limit = MOST_WORKBOOK_BYTES >> 20
        raise TooLargeError(f"{path or 'The workbook'} unpacks to over {limit} MiB. Save its results as CSV.")
    return sheets_as_csv(file)


def _zipped_blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with archive.open(member) as body:
            yield from _blocks(body)
    except (ValueError, NotImplementedError, OSError) as error:
        raise zipfile.BadZipFile(error) from None


def _blocks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(file.read, decoding.CHUNK_SIZE), b"")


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
