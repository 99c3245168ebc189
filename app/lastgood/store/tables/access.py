"""Who may call the API, and who is signed in to the dashboard."""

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


class SignIn(Table):
    """A browser's cookie, or the code of a link that can be traded for one."""

    __tablename__ = "sign_ins"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    is_link: Mapped[bool]
    name: Mapped[str]
    scope: Mapped[str]
    # Derived from the token that signed in, so that the sign-in ends when that token is revoked or replaced.
    seal: Mapped[str]
    expires_at: Mapped[float]
