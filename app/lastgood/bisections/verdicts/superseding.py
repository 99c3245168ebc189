"""An error, or a verdict that blames nobody, gives way to the later bisection that answers for its failure."""

from __future__ import annotations

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.notify import announce
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.bisections import ABANDONED


def supersede(config: Config, session: Session, row: Bisection, later: Bisection | None) -> None:
    if row.superseded_by != (number := later.id if later else None):
        row.superseded_by = number
        announce(config, session, row)


def replace_earlier(config: Config, session: Session, earlier: Bisection, row: Bisection) -> None:
    """A sender says that `row` corrects `earlier`, which may be of another case."""
    if earlier.state in ABANDONED:
        supersede(config, session, earlier, row)
    else:
        row.replaces = sorted({*(row.replaces or ()), earlier.id})
        update_superseded(config, session, row)


def update_superseded(config: Config, session: Session, row: Bisection) -> None:
    """Call it when a verdict is given or taken back. Of two that run at once, either may end first."""
    blaming = Bisection.identity == row.identity, Bisection.culprit.is_not(None), Bisection.replaces.is_not(None)
    later = session.scalars(select(Bisection).where(*blaming)) if _blames_nobody(row) else ()
    supersede(config, session, row, next((other for other in later if row.id in (other.replaces or ())), None))
    if not row.replaces:
        return
    named = Bisection.id.in_(row.replaces), Bisection.state != State.ERROR
    free = or_(Bisection.superseded_by.is_(None), Bisection.superseded_by == row.id)
    for earlier in session.scalars(select(Bisection).where(*named, free)).all():
        supersede(config, session, earlier, row if row.culprit and _blames_nobody(earlier) else None)


def _blames_nobody(row: Bisection) -> bool:
    return bool(row.verdict) and not row.culprit
