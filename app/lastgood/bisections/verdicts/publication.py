"""Gives a verdict out, and takes it back. Each happens inside its caller's transaction."""

from __future__ import annotations

from sqlalchemy.orm import Session

from lastgood.bisections.verdicts.superseding import update_superseded
from lastgood.fleet.scheduling.range_leader import call_next
from lastgood.ledger.cases.verdicts import drop_verdict
from lastgood.notify import announce
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection
from lastgood.views.verdict import VerdictView


def publish(service: Service, session: Session, row: Bisection, verdict: VerdictView) -> None:
    """Give the bisection its verdict, or a fuller one after the follow-ups."""
    row.verdict, row.verdict_kind = verdict.model_dump(mode="json"), verdict.kind
    row.culprit = " ".join(commit.sha for commit in verdict.commits) or None
    row.updated_at = now(session)
    update_superseded(service.config, session, row)
    announce(service.config, session, row)
    call_next(session, row)


def withdraw(service: Service, session: Session, row: Bisection) -> None:
    """Take the verdict back."""
    row.found = row.verdict = row.verdict_kind = row.culprit = row.blamed_span = row.head = None
    drop_verdict(session, row)
    update_superseded(service.config, session, row)
    announce(service.config, session, row)
