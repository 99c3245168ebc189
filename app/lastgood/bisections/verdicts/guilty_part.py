"""Which part of the commit? Cuts it up for `search/parts.py`, and shows the answer."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.bisections.snapshots.weighing import needs_building
from lastgood.history.hunks import Hunk, as_patch, chosen, hunks_of
from lastgood.logs import mask
from lastgood.search.graph import moved
from lastgood.search.parts import Part, guilty_hunks
from lastgood.search.records import Probes, Verdict
from lastgood.search.suspects import is_code
from lastgood.service import Service
from lastgood.store.tables import Bisection
from lastgood.views.recovery import broken_by
from lastgood.views.verdict import GuiltyPart

_MOST_FILES = 500
_CHANGED = re.compile(rb"^[-+]", re.MULTILINE)
_DEFINITION = re.compile(rb"^([-+])(?:def|class|struct|enum|#define) (\w+)", re.MULTILINE)
_LONGEST_DIFF = 6000


def guilty_part(service: Service, snapshot: Snapshot, verdict: Verdict) -> Probes | GuiltyPart | None:
    """None if nothing less than the whole commit is known to be at fault."""
    culprit, after, candidates = verdict.commits[0], verdict.after or (), snapshot.candidates
    if verdict.bumps or culprit.bumps or culprit.pins or verdict.crossed_by or verdict.drift:
        return None
    # The first of a culprit's bisections does it for all.
    with service.database.read() as session:
        if session.scalar(broken_by(culprit.sha).with_only_columns(Bisection.id).limit(1)) != snapshot.row.id:
            return None
    change = candidates.change_of(service.mirrors, culprit.repo, culprit.sha)
    is_plain = after[culprit.repo] == culprit.sha and verdict.before == moved(after, culprit.repo, culprit.parents[0])
    if not is_plain or len(change.paths) > _MOST_FILES:
        return None
    hunks = hunks_of(service.mirrors[change.repo], culprit.sha)

    files: dict[str, list[Part]] = defaultdict(list)
    for place, hunk in enumerate(hunks):
        # Tests and documents are seldom at fault, and count as one file.
        files[hunk.path if is_code(hunk.path) else ""].append(Part(1 << place, len(_CHANGED.findall(hunk.lines))))
    is_compiled = {path: needs_building(service.config, {change.repo: [path]}) for path in {it.path for it in hunks}}
    compiled = sum(1 << place for place, it in enumerate(hunks) if is_compiled[it.path] or snapshot.row.fails_to_build)
    in_order = sorted(files, key=lambda path: _lateness(path, hunks))
    found = guilty_hunks(snapshot.review, verdict, [files[path] for path in in_order], compiled)
    if isinstance(found, Probes):
        return found
    return _described(chosen(hunks, found), hunks) if found.bit_count() < len(hunks) else None


def _lateness(path: str, hunks: Sequence[Hunk]) -> tuple[bool, bool, bool]:
    """The first few files should work without the rest, so those that define a name, or only add, go early."""
    lines = b"".join(hunk.lines for hunk in hunks if hunk.path == path)
    added, removed = ({name for sign, name in _DEFINITION.findall(lines) if sign == it} for it in (b"+", b"-"))
    return bool(path), added <= removed, b"\n-" in lines


def _described(guilty: Sequence[Hunk], hunks: Sequence[Hunk]) -> GuiltyPart:
    diff = mask(as_patch(guilty).decode(errors="replace").replace("\0", "")).rstrip("\n")
    return GuiltyPart(
        files=list(dict.fromkeys(hunk.path for hunk in guilty)),
        hunks=len(guilty),
        of_hunks=len(hunks),
        diff=diff if len(diff) <= _LONGEST_DIFF else diff[:_LONGEST_DIFF].rpartition("\n")[0] + "\n…",
    )
