"""The scripts in the config's folder that a command runs, as far as its text and theirs name them."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_ENDINGS = (".sh", ".bash", ".py", ".pl", ".rb", ".js", ".mk", "Makefile")
_WORD = re.compile(r"[\w-]+")
_PATH = re.compile(r"[\w.-]+(?:/[\w.-]+)+")
_LONGEST_SCRIPT = 2**20
# Every heartbeat asks, and a script may be edited while its worker runs.
_FRESH_SECONDS = 5


def scripts_of(command: str, folder: Path) -> dict[str, bytes]:
    """Their contents, by their paths in `folder`."""
    return _scripts_of(command, folder, int(time.monotonic() // _FRESH_SECONDS))


@lru_cache(64)
def _scripts_of(command: str, folder: Path, period: int) -> dict[str, bytes]:
    found: dict[Path, bytes] = {}
    texts = [(folder, command)]
    for beside, text in texts:
        for path in _named(text, {folder, beside}) - found.keys():
            if path.is_relative_to(folder) and (content := _script_at(path)):
                found[path] = content
                texts.append((path.parent, content.decode(errors="replace")))
    return {path.relative_to(folder).as_posix(): found[path] for path in sorted(found)}


def _named(text: str, folders: set[Path]) -> set[Path]:
    """By a path, by a file's name, or as Python imports a module."""
    words = set(_WORD.findall(text))
    named = {Path(os.path.normpath(folder / path)) for path in set(_PATH.findall(text)) for folder in folders}
    for folder in folders:
        with suppress(OSError):
            named |= {it for it in folder.iterdir() if it.stem in words and (it.suffix == ".py" or it.name in text)}
    return named


def _script_at(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LONGEST_SCRIPT:
            content = path.read_bytes()
            # The programs of a virtual environment start with its own path, which differs between machines.
            if path.name.endswith(_ENDINGS) or (content.startswith(b"#!") and path.parent.name != "bin"):
                return content
    return None
