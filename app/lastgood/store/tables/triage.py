"""Red nights: uploads in which most cases turned red at once."""

from __future__ import annotations

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from lastgood.store.tables.base import Table


class RedNight(Table):
    __tablename__ = "red_nights"

    # The bisection of the one case that is tried first, on its good pair.
    canary_id: Mapped[int] = mapped_column(ForeignKey("bisections.id"), primary_key=True, autoincrement=False)
    created_at: Mapped[float]


class Follower(Table):
    """A case that waits for its red night's canary, or that the canary's verdict answers for."""

    __tablename__ = "red_night_followers"

    case_id: Mapped[int] = mapped_column(ForeignKey("ledger_cases.id"), primary_key=True, autoincrement=False)
    canary_id: Mapped[int] = mapped_column(ForeignKey("red_nights.canary_id"), index=True)
