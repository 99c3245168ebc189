"""The pins that a commit moves, such as Triton's or a submodule's."""

from __future__ import annotations

from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from lastgood.history.changes import Change
from lastgood.history.mirror import Mirror
from lastgood.history.mirrors import Mirrors

_SUBMODULE_MODE = "160000"
_MOST_PINS = 10
_LONGEST_VERSION = 200


@dataclass(frozen=True)
class PinMove:
    file: str
    old: str
    new: str


def pins_moved(mirrors: Mirrors, change: Change) -> list[PinMove]:
    if not change.parents:
        return []
    mirror = mirrors[change.repo]
    pin_files = GitIgnoreSpec.from_lines(mirror.repo.pin_files)
    searched = {pin.file for other in mirrors if (pin := other.repo.pinned_by) and pin.repo == change.repo}
    fields = mirror.git("diff-tree", "-r", "-z", "--diff-filter=M", change.parents[0], change.sha).split("\0")
    moves = []
    for entry, file in zip(fields[::2], fields[1::2], strict=False):
        _, mode, old, new, _ = entry.split()
        if mode == _SUBMODULE_MODE:
            moves.append(PinMove(file, old, new))
        elif file in searched or pin_files.match_file(file):
            moves.append(PinMove(file, _only_in(mirror, old, new), _only_in(mirror, new, old)))
    return moves[:_MOST_PINS]


def _only_in(mirror: Mirror, blob: str, other: str) -> str:
    ours, theirs = (mirror.git("cat-file", "blob", name).replace("\0", "").splitlines() for name in (blob, other))
    shared = set(theirs)
    return ", ".join(line.strip() for line in ours if line not in shared)[:_LONGEST_VERSION] or "nothing"
