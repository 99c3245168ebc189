"""Follows a test that has moved within the range: each commit's own version is put where the bad pair has it."""

from __future__ import annotations

from collections.abc import Iterator

from lastgood.bisections.snapshots.candidates import Candidates, finding_in, rule_of
from lastgood.bisections.snapshots.weighing import files_of_test
from lastgood.fleet.jobs.edits import Edit
from lastgood.history.mirrors import Commits
from lastgood.search.records import split_patches
from lastgood.search.suspects import is_test
from lastgood.service import Service
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection


def moved_tests(service: Service, row: Bisection, candidates: Candidates, pair: Commits) -> Iterator[Edit]:
    is_the_test = files_of_test(Case.of(row, row.test), rule_of(service.config, row.test), finding_in(row))
    touched = {candidates.names[it.repo] for it in candidates.commit_range.timeline if it.changes_test}
    used = tuple(f"{path}/" for edit in row.edits or () if edit.kind == "use" for path in edit.paths)
    for name, bad in (row.bad or {}).items():
        if name not in touched:
            continue
        renames = "diff-tree", "-r", "-z", "--name-status", "--find-renames", "--diff-filter=R"
        fields = (service.mirrors[name].ask(*renames, split_patches(pair[name])[0], bad) or "").split("\0")
        moves = {
            new: old for old, new in zip(fields[1::3], fields[2::3], strict=True) if not f"{new}/".startswith(used)
        }
        # Its conftest.py and its data have likely moved with it.
        if paths := sorted(filter(is_the_test, moves)):
            paths += [path for path in moves if is_test(path) and path not in paths]
            yield Edit(kind="move", repo=name, paths=paths, old_paths=[moves[path] for path in paths])
