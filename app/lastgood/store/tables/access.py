"""Who may call."""

from __future__ import annotations

from sqlalchemy.orm import Mapped, mapped_column

from lastgood.store.tables.base import Table


class Token(Table):
    __tablename__ = "tokens"

    name: Mapped[str] = mapped_column(primary_key=True)
    # Tokens are long and random, so a fast hash is enough.
    sha256: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[str]
    created_at: Mapped[float]
