"""Turns the search's verdict into the one that people read."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Row, select

from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.bisections.verdicts.commits import blamed_view, commit_view
from lastgood.bisections.verdicts.controls import control_view
from lastgood.bisections.verdicts.summary import inconclusive_summary, summarize
from lastgood.history.changes import Change
from lastgood.search.environment import split_lines
from lastgood.search.records import Commit, Kind, Outcome, Verdict
from lastgood.search.suspects import is_inert, is_test
from lastgood.service import Service
from lastgood.store.tables import Bisection, Purpose, Run
from lastgood.views.layers import LayerReport
from lastgood.views.verdict import Diagnosis, ProofRun, VerdictView

_MOST_LEFT = 10
_MOST_CHANGED_LINES = 60
_EARLIER_PASSES = 200


def describe_verdict(
    service: Service,
    snapshot: Snapshot,
    verdict: Verdict,
    layers: LayerReport | None = None,
    diagnosis: Diagnosis | None = None,
) -> VerdictView:
    candidates = snapshot.candidates

    def change_of(commit: Commit) -> Change:
        return candidates.change_of(service.mirrors, commit.repo, commit.drops or commit.sha)

    changes = [change_of(commit) for commit in verdict.commits]
    # Where the test stops telling anything, a change to any test is likely to be of this one.
    rewrites = [it for it in verdict.edges if it.changes_test or any(map(is_test, change_of(it).paths))]
    reverts = (run for run in snapshot.runs[::-1] if run.unreverted and run.purpose is Purpose.FOLLOW_UP)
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
            ProofRun(run=run.id, pair=run.pair, outcome=run.outcome, source=run.source, value=run.value)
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
        left=[commit_view(service, change_of(commit)) for commit in (rewrites or verdict.left)[:_MOST_LEFT]],
        revert=verdict.revert,
        second_causes=[describe_verdict(service, snapshot, second) for second in verdict.second_causes],
        environment_changes=_environment_changes(service, snapshot) if verdict.kind is Kind.ENVIRONMENT else [],
        layers=layers,
        diagnosis=diagnosis,
        drift=verdict.drift,
        control=control_view(snapshot, verdict),
        mishaps=snapshot.row.mishaps or [],
        changed_test=bool(rewrites) or any(_changes_test(*it) for it in zip(verdict.commits, changes, strict=True)),
        unreverted=next((run.unreverted or [] for run in reverts), []) if verdict.revert else [],
        dropped=verdict.dropped and commit_view(service, change_of(verdict.dropped)),
    )
    for commit in view.commits:
        commit.brought_in_by = [blamed_view(service, candidates, change_of(bump)) for bump in verdict.bumps]
    for second in view.second_causes:
        second.mishaps = []
    if snapshot.row.measures:
        view.metric, view.unit = service.config.metric_of(snapshot.row.test)
    unproven = verdict.kind is Kind.INCONCLUSIVE
    view.summary = (
        inconclusive_summary(view, snapshot, len(verdict.left)) if unproven else summarize(view, snapshot.row)
    )
    return view


def _changes_test(commit: Commit, change: Change) -> bool:
    return commit.changes_test or (
        any(map(is_test, change.paths)) and all(is_test(it) or is_inert(it) for it in change.paths)
    )


def _environment_changes(service: Service, snapshot: Snapshot) -> list[str]:
    """How the machine differs from when the good pair last passed on this device, or else any pair."""
    row, mishaps = snapshot.row, snapshot.settings.mishaps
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
