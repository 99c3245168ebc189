"""A step of a bisection that changes what it searches for, or where, and runs nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy.orm import Session, object_session

from lastgood.store.tables import Bisection

Change = Callable[[Session, Bisection], None]


@dataclass(frozen=True)
class Settled:
    # For people: it joins what the bisection has assumed.
    note: str | None
    # Made inside a transaction, so it asks nothing of git.
    change: Change

    def apply(self, row: Bisection) -> None:
        session = object_session(row)
        assert session
        self.change(session, row)
        if self.note:
            row.assumed = [*row.assumed, self.note]


def setting(note: str | None, **columns: object) -> Settled:
    def change(_: Session, row: Bisection) -> None:
        for name, value in columns.items():
            setattr(row, name, value)

    return Settled(note, change)
