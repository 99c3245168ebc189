"""Keeps a verdict's word on reverts and relands up to date, whenever its failure is reported again."""

from __future__ import annotations

from lastgood.history.changes import fate, read_changes
from lastgood.search.records import Kind
from lastgood.service import Service
from lastgood.store.tables import Bisection
from lastgood.views.summary import summarize
from lastgood.views.verdict import VerdictView


def with_latest_fate(service: Service, row: Bisection) -> VerdictView | None:
    """The verdict with what has become of its commits, or None if nothing has."""
    if row.verdict_kind not in (Kind.CULPRIT, Kind.INTERACTION):
        return None
    known = VerdictView.model_validate(row.verdict)
    verdict = known.model_copy(deep=True)
    for commit in verdict.commits:
        mirror = service.mirrors[commit.repo]
        if mirror.has(commit.sha):
            (change,) = read_changes(mirror, "-1", commit.sha, paths=False)
            commit.reverted_by, commit.relanded_by = (later.sha if later else None for later in fate(mirror, change))
    if verdict == known:
        return None
    summarize(verdict, row)
    return verdict
