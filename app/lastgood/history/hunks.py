"""A commit's hunks, cut and counted alike by the service and its workers."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from lastgood.history.mirror import Mirror

# Spelled out, so that no machine's settings cut a commit in other places.
_DIFF = "--binary", "--unified=3", "--no-renames", "--diff-algorithm=myers", "--indent-heuristic"
_FILE, _HUNK = re.compile(rb"^(?=diff --git )", re.MULTILINE), re.compile(rb"^(?=@@ )", re.MULTILINE)


@dataclass(frozen=True)
class Hunk:
    path: str
    # The lines that open its file in a patch, and its own. A change of mode or of binary data has only the first.
    header: bytes
    lines: bytes


@lru_cache(16)
def hunks_of(mirror: Mirror, sha: str) -> Sequence[Hunk]:
    with tempfile.TemporaryDirectory() as folder:
        mirror.git("diff-tree", "-r", *_DIFF, f"--output={folder}/patch", f"{sha}^", sha)
        sections = [_HUNK.split(section) for section in _FILE.split(Path(folder, "patch").read_bytes())[1:]]
    return [Hunk(_path(header), header, lines) for header, *hunks in sections for lines in hunks or [b""]]


def chosen(hunks: Sequence[Hunk], bits: int) -> list[Hunk]:
    return [hunk for place, hunk in enumerate(hunks) if bits >> place & 1]


def as_patch(hunks: Sequence[Hunk]) -> bytes:
    files = groupby(hunks, key=lambda hunk: hunk.header)
    return b"".join(header + b"".join(hunk.lines for hunk in own) for header, own in files)


def _path(header: bytes) -> str:
    """From `diff --git a/PATH b/PATH`, where the path may hold spaces."""
    both = header.partition(b"\n")[0].removeprefix(b"diff --git ").decode(errors="replace")
    return both[len(both) // 2 + 1 :].strip('"').removeprefix("b/")
