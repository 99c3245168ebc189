"""Steps of a bisection that settle what it searches for, or where, and are no part of the search proper."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy.orm import Session, object_session

from lastgood.history.mirrors import Commits
from lastgood.store.tables import Bisection

Update = Callable[[Session, Bisection], None]


@dataclass(frozen=True)
class Attempt:
    """Run this pair, with these values for what its case leaves open."""

    pair: Commits
    trying: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Settled:
    # For people: it joins what the bisection has assumed.
    note: str | None
    # Made inside a transaction, so it asks nothing of git.
    change: Update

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
