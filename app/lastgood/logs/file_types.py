"""Which files are read, by their names and by their first bytes."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import IO

from lastgood.errors import InputError
from lastgood.logs.decoding import decode

KNOWN_ENDINGS = (".csv", ".tsv", ".xml", ".json", ".jsonl", ".xlsx", ".log", ".txt", ".out", ".zip", ".tar", ".tgz")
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


def may_hold_results(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    # Excel's lock files start with "~$".
    return name.removesuffix(".gz").endswith(KNOWN_ENDINGS) and not name.startswith((".", "~$"))


def not_read(path: str, what: str) -> str:
    return f"{path or 'The file'} is {what}, which lastgood does not read. {ADVICE}"


def check_text(file: IO[bytes], path: str) -> None:
    """Raises an error that names the format, unless it is text. Leaves the file at its start."""
    import filetype

    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    text = decode(head)
    controls, undecodable = len(CONTROL.findall(text)), text.count("\ufffd")
    # Some formats are known by two letters, as a bitmap is by the start of "BMG".
    if (known := filetype.guess(head)) and (controls or undecodable or known.extension in DOCUMENTS):
        raise UnknownFormatError(not_read(path, f"a .{known.extension} file ({known.mime})"))
    # Bytes that are mistaken for UTF-16 lose their newlines.
    if controls > max(2, MOST_CONTROLS * len(text)) or (b"\n" in head and "\n" not in text):
        raise UnknownFormatError(not_read(path, f"binary data that starts with {head[:8]!r}"))
