"""Whether a culprit that changes both the test and the code turns the outcome by its test alone."""

from __future__ import annotations

from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.fleet.jobs.edits import Edit
from lastgood.history.changes import Change
from lastgood.search.records import Kind, Outcome, Probe, Purpose, Verdict, split_patches
from lastgood.search.suspects import is_inert, is_test

_MOST_FILES = 200


def only_changes_tests(change: Change) -> bool:
    return any(map(is_test, change.paths)) and all(is_test(path) or is_inert(path) for path in change.paths)


def follows_the_tests(snapshot: Snapshot, verdict: Verdict) -> bool | tuple[tuple[Probe, ...], Edit]:
    """True once each side, with the other's tests, has had the other's outcome. Until then, the next run."""
    if verdict.kind is not Kind.CULPRIT or verdict.crossed_by or verdict.bumps or snapshot.row.measures:
        return False
    [commit], before, after = verdict.commits, verdict.before, verdict.after
    change = snapshot.candidates.changes.get(commit.sha)
    if not (change and commit.changes_test and before and after) or only_changes_tests(change):
        return False
    if not 0 < len(tests := list(filter(is_test, change.paths))) <= _MOST_FILES:
        return False
    good, bad = snapshot.row.goal.good_first(before, after)
    runs = {snapshot.probe_of(run).pair: run for run in snapshot.runs_for(Purpose.SWAP)}
    for side, other, outcome in ((good, bad, Outcome.FAIL), (bad, good, Outcome.PASS)):
        edit = Edit(kind="use", repo=change.repo, commit=split_patches(other[commit.repo])[0], paths=tests)
        if side not in runs:
            probes = snapshot.again_on(verdict, side) if snapshot.settings.minutes_left > 0 else ()
            return bool(probes) and (probes, edit)
        if runs[side].outcome is not outcome:
            return runs[side].outcome is None and ((), edit)
    return True
