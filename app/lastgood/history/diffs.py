"""The lines that commits change."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from lastgood.history.mirror import Mirror

_PATCHES = ("--patch", "--unified=0", "--no-renames", "--no-ext-diff", "--no-color", "--no-prefix")
# Larger files count as binary, which keeps data and generated code out.
_TEXT_ONLY = ("-c", "core.bigFileThreshold=512k")
_FILE_HEADER = re.compile(r"^--- (.*?)\t?\n\+\+\+ (.*?)\t?\n", re.MULTILINE)
_LONGEST_PATCH = 300_000
# One git uses one core, so a long list is shared out.
_COMMITS_PER_CALL = 100


def read_diffs(mirror: Mirror, shas: Sequence[str], paths: Sequence[str] = ()) -> dict[str, dict[str, str]]:
    """By SHA and path: the changed lines, with the names of the functions around them. Long patches are cut."""
    # In a partial clone, each commit would cost a request to its remote.
    if mirror.lazy_fetching.exists():
        return {}

    def patches(part: Sequence[str]) -> str:
        return mirror.git(*_TEXT_ONLY, "log", "--no-walk=unsorted", "--format=%x00%H", *_PATCHES, *part, "--", *paths)

    parts = [shas[start : start + _COMMITS_PER_CALL] for start in range(0, len(shas), _COMMITS_PER_CALL)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        text = "\n".join(pool.map(patches, parts))
    diffs: dict[str, dict[str, str]] = {sha: {} for sha in shas}
    for sha, _, patch in (commit.partition("\n") for commit in text.split("\0")):
        for section in patch[:_LONGEST_PATCH].split("\ndiff --git "):
            if sha in diffs and (header := _FILE_HEADER.search(section)):
                diffs[sha][header[1] if header[2] == "/dev/null" else header[2]] = section[header.end() :]
    return diffs
