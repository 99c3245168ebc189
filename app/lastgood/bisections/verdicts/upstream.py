"""Keeps a verdict's word on reverts, relands and fixes up to date, whenever there is news of its case."""

from __future__ import annotations

from lastgood.bisections.verdicts.commits import note_fate
from lastgood.bisections.verdicts.fixed import fixed_in_the_ledger
from lastgood.history.changes import read_changes
from lastgood.search.records import Kind
from lastgood.service import Service
from lastgood.store.tables import Bisection
from lastgood.views.summary import summarize
from lastgood.views.verdict import VerdictView


def with_latest_fate(service: Service, row: Bisection) -> VerdictView | None:
    """The verdict with what has become of its commits, or None if nothing has."""
    if not row.culprit:
        return None
    known = VerdictView.model_validate(row.verdict)
    verdict = known.model_copy(deep=True)
    if not (verdict.fixed and verdict.fixed.seen_by == "head"):
        verdict.fixed = fixed_in_the_ledger(service, row, verdict)
    for commit in () if verdict.kind is Kind.RANGE else verdict.commits:
        mirror = service.mirrors[commit.repo]
        if mirror.has(commit.sha):
            (change,) = read_changes(mirror, "-1", commit.sha, paths=False)
            note_fate(service, commit, change)
    if verdict == known:
        return None
    summarize(verdict, row)
    return verdict
