"""What holds back the bisection of a red case: a night on which most turned red at once, or an issue that lists it."""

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


class KnownFailure(Table):
    """A case that an open issue lists. It is a copy of what GitHub says."""

    __tablename__ = "known_failures"

    key: Mapped[str] = mapped_column(primary_key=True)
    # Its model, or the name of its test alone; and all that the issue says of it.
    name: Mapped[str]
    fields: Mapped[dict[str, str]]
    url: Mapped[str]
