"""Which files are read, by their names and by their first bytes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import IO

from lastgood.errors import InputError
from lastgood.logs.decoding import decode

# A file with one of these that is no text is worth a word on what it is.
KNOWN_ENDINGS = (".csv", ".tsv", ".xml", ".json", ".jsonl", ".xlsx", ".log", ".txt", ".zip", ".tar", ".tgz", ".gz")
SOURCE_ENDINGS = (".py", ".pyi", ".sh", ".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".js", ".cmake", ".patch", ".diff")
MOST_LISTED = 50
ADVICE = "Send a log, a CSV, an .xlsx, JUnit XML or a benchmark's JSON, or a zip or tar of them."
HEAD_BYTES = 8192
# Those that no terminal program prints.
CONTROL = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")
# Packed data has one in ten, and a log may have a few.
MOST_CONTROLS = 0.03
# These may start with nothing but printable characters.
DOCUMENTS = ("pdf", "rtf", "ps")


class UnknownFormatError(InputError):
    """Nothing in it can be read, so it must not pass for a log without a failure."""


def is_hidden(path: str) -> bool:
    # Excel's lock files start with "~$".
    name, folders = PurePosixPath(path).name, PurePosixPath(path).parts[:-1]
    return name.startswith((".", "~$")) or not {".git", "__MACOSX", "__pycache__", ".pytest_cache"}.isdisjoint(folders)


def is_read(path: str, head: bytes) -> bool:
    """Any text is, but for source code, whose error messages never happened. `head` is the file's start."""
    name = PurePosixPath(path).name.lower()
    if is_hidden(name) or name.removesuffix(".gz").endswith(SOURCE_ENDINGS):
        return False
    # A wheel or a checkpoint is a zip too, so only a file that is named like an archive is unpacked.
    return name.endswith(KNOWN_ENDINGS) or _other_format(head) is None


def listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - MOST_LISTED:,} more" if len(paths) > MOST_LISTED else ""
    return ", ".join(paths[:MOST_LISTED]) + more


def not_read(path: str, what: str) -> str:
    return f"{path or 'The file'} is {what}, which lastgood does not read. {ADVICE}"


def check_text(file: IO[bytes], path: str) -> None:
    """Raises an error that names the format, unless it is text. Leaves the file at its start."""
    file.seek(0)
    other = _other_format(file.read(HEAD_BYTES))
    file.seek(0)
    if other:
        raise UnknownFormatError(not_read(path, other))


def _other_format(head: bytes) -> str | None:
    import filetype

    text = decode(head := head[:HEAD_BYTES])
    controls, undecodable = len(CONTROL.findall(text)), text.count("\ufffd")
    # Some formats are known by two letters, as a bitmap is by the start of "BMG".
    if head and (known := filetype.guess(head)) and (controls or undecodable or known.extension in DOCUMENTS):
        return f"a .{known.extension} file ({known.mime})"
    # Bytes that are mistaken for UTF-16 lose their newlines.
    if controls > max(2, MOST_CONTROLS * len(text)) or (b"\n" in head and "\n" not in text):
        return f"binary data that starts with {head[:8]!r}"
    return None
