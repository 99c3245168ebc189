"""Notices from the search's runs that the bad pair fails steadily, but not as reported."""

from __future__ import annotations

from lastgood.bisections.snapshots.candidates import finding_in
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.logs import finding_from_json, same_failure
from lastgood.logs.signatures import gist
from lastgood.search.graph import graph_of
from lastgood.search.records import Outcome
from lastgood.store.statuses import Mismatch
from lastgood.store.tables import Run
from lastgood.views.words import failure_words


def mismatch_in(snapshot: Snapshot) -> Mismatch | None:
    """It takes two runs that fail alike, one of them on the bad pair, and none that shows the reported failure."""
    row, graph, reported = snapshot.row, graph_of(snapshot.candidates.commit_range), finding_in(snapshot.row)
    counting = [run for run in snapshot.review.evidence.runs if run.outcome in (Outcome.PASS, Outcome.OTHER)]
    if not reported or any(run.fails for run in snapshot.review.evidence.runs):
        return None
    stored = {run.id: run for run in snapshot.runs}
    on_bad = [run for run in counting if graph.holds(run.pair) == row.goal.good_first(*graph.ends)[1]]
    if not on_bad or any(run.outcome is Outcome.PASS for run in on_bad):
        return None
    seen, others = stored[on_bad[-1].id], [stored[run.id] for run in counting if run.outcome is Outcome.OTHER]
    is_steady = any(_fail_alike(seen, run) for run in others if run is not seen)
    # A command that is not found, or only lacks the line of a pass, shows a failure only if it works elsewhere.
    if not is_steady or not (seen.finding or len(others) < len(counting)):
        return None
    seen_words = seen.cause or (failure_words(finding_from_json(seen.finding)) if seen.finding else "a failure")
    return row.mismatch or Mismatch(reported=failure_words(reported), seen=seen_words, run=seen.id)


def stops_at_mismatch(snapshot: Snapshot, has_ended: bool) -> bool:
    """Where nobody named the bad pair, the reported failure may lie before the other, so the search looks first."""
    row, runs = snapshot.row, snapshot.review.evidence.runs
    if not row.mismatch or row.measures or row.corrections.budget_from >= row.mismatch.run:
        return False
    is_certain = bool(row.asked_bad) or any(run.is_reworded for run in runs if run.id == row.mismatch.run)
    return has_ended or (is_certain and any(run.outcome is Outcome.PASS for run in runs))


def _fail_alike(one: Run, other: Run) -> bool:
    if one.finding and other.finding:
        return same_failure(finding_from_json(one.finding), finding_from_json(other.finding))
    return gist(one.cause or "") == gist(other.cause or "")
