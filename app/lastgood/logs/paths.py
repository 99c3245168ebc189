"""Paths in a message. Where a file lies depends on the machine, and is no part of a failure."""

from __future__ import annotations

import re

PART = r"[\w.~+@%=-]++"
PATH = re.compile(
    # Between quotes or brackets, a path may hold spaces.
    r"""(?<=['"(‘`])(?:[A-Z]:)?[/\\](?:[^'"()’`:,/\\]*+[/\\])++[^'"()’`:,/\\ ]*+(?=['")’`])"""
    rf"|(?<![\w.~+@/\\-])(?:[A-Z]:|~|\.\.?)?(?:[/\\]++{PART})++[/\\]?"
    rf"|(?<![\w.~+@/\\-])[\w.~+@-]++[/\\](?:{PART}[/\\])*+[\w+-]++\.[A-Za-z][\w.-]*+"
)
TEMPORARY = re.compile(r"(?<![\w.~+-])(?:/tmp|/var/tmp|/dev/shm)/([^\s'\":,)]*)")
SOURCE_FILE = re.compile(r"\.(?:pyi?|c|cc|cpp|cu|cuh|h|hpp|so)\b")
# As Python's tempfile and Inductor name their files.
GENERATED = re.compile(r"tmp\w{6,}|c[a-z2-7]{40,}")


def file_names(message: str) -> list[str | None]:
    """For each path, the name of its file up to the first dot. None for a folder, or a name that is made up anew."""
    return [_lasting_name(path) for path in PATH.findall(message)]


def without_paths(message: str) -> str:
    return PATH.sub("<path>", message)


def without_folders(message: str) -> str:
    return PATH.sub(lambda path: _last_part(path[0]), message)


def out_of_temp(message: str) -> str:
    """Gives a checkout that lies in a temporary folder an ordinary path, and a temporary file none."""
    return TEMPORARY.sub(lambda path: "<temp>" if _is_made_up(path[0]) else f"/home/{path[1]}", message)


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("./\\"))[-1]


def _lasting_name(path: str) -> str | None:
    stem, dot, _ = _last_part(path).partition(".")
    return stem if dot and not _is_made_up(path) else None


def _is_made_up(path: str) -> bool:
    name = _last_part(path)
    if GENERATED.match(name):
        return True
    if not (temporary := TEMPORARY.match(path)):
        return False
    return "/" not in temporary[1] or (not SOURCE_FILE.search(name) and any(map(str.isdigit, name)))
