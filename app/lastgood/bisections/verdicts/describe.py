"""Turns the search's verdict into the one that people read."""

from __future__ import annotations

from functools import partial
from typing import Any

from sqlalchemy import Row, select

from lastgood import search
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.bisections.verdicts.commits import blamed_view, candidate_change, candidate_view, commit_view
from lastgood.bisections.verdicts.controls import control_view
from lastgood.bisections.verdicts.swapped_tests import follows_the_tests, only_changes_tests
from lastgood.search.clock import split_lines
from lastgood.search.records import Kind, Obstacle, Outcome, Purpose, Verdict
from lastgood.service import Service
from lastgood.store.tables import Bisection, Run
from lastgood.views.grounds import revert_comment
from lastgood.views.statuses import mishap_view
from lastgood.views.summary import summarize
from lastgood.views.verdict import ProofRun, VerdictView

_MOST_LEFT = 10
# A commit is named as the likeliest when it is this many times as likely as any other.
_STANDS_OUT = 2
_MOST_CHANGED_LINES = 60
_EARLIER_PASSES = 200


def describe_verdict(service: Service, snapshot: Snapshot, verdict: Verdict, **findings: Any) -> VerdictView:
    """`findings` are the fields that the last follow-ups fill."""
    candidates = snapshot.candidates
    change_of, view_of = partial(candidate_change, service, candidates), partial(candidate_view, service, candidates)
    changes = [change_of(commit) for commit in verdict.commits]
    rewrites = [commit for commit in verdict.edges if commit.changes_test or only_changes_tests(change_of(commit))]
    only_tests = bool(changes) and all(map(only_changes_tests, changes))
    reverts = (run for run in snapshot.runs[::-1] if run.unreverted and run.purpose is Purpose.FOLLOW_UP)
    reworded = (run for run in snapshot.runs if run.outcome is not Outcome.FAIL)
    before, after = verdict.level_before, verdict.level_after
    view = VerdictView(
        kind=verdict.kind,
        commits=[
            commit_view(service, change) if verdict.kind is Kind.RANGE else blamed_view(service, candidates, change)
            for change in changes
        ],
        confidence=verdict.confidence,
        summary="",
        proof=[
            ProofRun(
                run=run.id,
                pair=run.pair,
                outcome=run.outcome,
                source=run.source,
                value=run.value,
                edits=[it.shown for it in run.edits or ()],
            )
            for run in snapshot.runs
            if run.id in verdict.proof and run.outcome
        ],
        before=candidates.commits(verdict.before) if verdict.before else None,
        after=candidates.commits(verdict.after) if verdict.after else None,
        rate_before=verdict.rate_before,
        rate_after=verdict.rate_after,
        level_before=before,
        level_after=after,
        step=(after - before) / abs(before) if before and after is not None else None,
        rate_ruled_out=verdict.rate_ruled_out,
        left=[view_of(commit) for commit in (rewrites or verdict.left)[:_MOST_LEFT]],
        revert=verdict.revert,
        second_causes=[describe_verdict(service, snapshot, second) for second in verdict.second_causes],
        environment_changes=_environment_changes(service, snapshot) if verdict.kind is Kind.ENVIRONMENT else [],
        drift=verdict.drift,
        control=control_view(service.config, snapshot, verdict),
        mishaps=list(map(mishap_view, snapshot.review.mishaps)),
        changed_test=bool(rewrites) or only_tests or follows_the_tests(snapshot, verdict) is True,
        stopped_by=Obstacle.TEST_CHANGED if rewrites else verdict.stopped_by,
        has_skipped=verdict.kind is Kind.RANGE and any(it.sha in snapshot.settings.skipped for it in verdict.commits),
        blocked_by=_blocked_by(snapshot, verdict) if verdict.kind is Kind.RANGE else None,
        first_error=next((run.cause for run in reworded if run.id == verdict.first_error), None),
        reworded_by=verdict.reworded_by and view_of(verdict.reworded_by),
        margins=verdict.margins,
        crossed_by=verdict.crossed_by and view_of(verdict.crossed_by),
        unreverted=next((run.unreverted or [] for run in reverts), []) if verdict.revert else [],
        dropped=verdict.dropped and view_of(verdict.dropped),
        **findings,
    )
    for commit in view.commits:
        commit.brought_in_by = [blamed_view(service, candidates, change_of(bump)) for bump in verdict.bumps]
    for second in view.second_causes:
        second.mishaps = []
    view.revert_comment = revert_comment(service.config, view, snapshot.row)
    if snapshot.row.measures:
        view.metric, view.unit = service.config.metric_of(snapshot.row.test)
    summarize(view, snapshot.row, len(verdict.left), _has_leader(snapshot, verdict))
    return view


def _blocked_by(snapshot: Snapshot, verdict: Verdict) -> str | None:
    inside = {commit.sha for commit in verdict.commits}
    blocked = {run.id for run in snapshot.evidence if not run.is_conclusive and inside.intersection(run.pair)}
    return next((run.cause for run in snapshot.runs if run.id in blocked), None)


def _has_leader(snapshot: Snapshot, verdict: Verdict) -> bool:
    """To name one of many equals would point at a commit for no reason."""
    if not verdict.left:
        return False
    chances = search.outlook(snapshot.review.evidence).chances
    first, *others = (chances.get(commit.sha, 0) for commit in verdict.left)
    return first > _STANDS_OUT * max(others, default=0)


def _environment_changes(service: Service, snapshot: Snapshot) -> list[str]:
    """How the machine differs from when the good pair last passed on this device, or else any pair."""
    row, mishaps = snapshot.row, snapshot.review.mishaps
    if seen := [f"{sign} {line}" for it in mishaps for sign, lines in (("-", it.old), ("+", it.new)) for line in lines]:
        return seen[:_MOST_CHANGED_LINES]
    recorded = (
        select(Run.environment, Run.pair, Run.bisection_id, Run.worker)
        .where(Run.environment.is_not(None), ~Run.retracted)
        .order_by(Run.id.desc())
    )
    passed = Run.outcome == Outcome.PASS, Run.bisection_id != row.id, Bisection.device == row.device
    with service.database.read() as session:
        own = session.execute(recorded.where(Run.bisection_id == row.id)).all()
        earlier = session.execute(recorded.join(Bisection).where(*passed).limit(_EARLIER_PASSES)).all()
    if not (own and earlier):
        return []
    past, present = next((run for run in earlier if run.pair == row.good), earlier[0]), own[0]

    def lacking(one: Row[*tuple[Any, ...]], other: Row[*tuple[Any, ...]]) -> list[str]:
        """A line that varies within one worker's runs of one search is a clock or a gauge, and no change."""
        alike = (it for it in (*own, *earlier) if (it.bisection_id, it.worker) == (one.bisection_id, one.worker))
        steady, _ = split_lines([it.environment for it in (*alike, one)])
        return [line for line in dict.fromkeys(steady) if line not in other.environment.splitlines()]

    changes = [f"- {line}" for line in lacking(past, present)] + [f"+ {line}" for line in lacking(present, past)]
    return changes[:_MOST_CHANGED_LINES]
