"""Named access tokens, kept only as hashes."""

from __future__ import annotations

import hashlib
import re
import secrets
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.errors import ConflictError, InputError, NotFoundError
from lastgood.store.database import now
from lastgood.store.tables import Token


class Scope(StrEnum):
    READ = "read"
    SUBMIT = "submit"
    ADMIN = "admin"
    WORK = "work"

    def allows(self, needed: Scope) -> bool:
        return needed in _ALLOWED[self]


# `work` is separate from the others: commits can read a worker's token, and its holder can put code into a build.
_ALLOWED = {
    Scope.READ: {Scope.READ},
    Scope.SUBMIT: {Scope.READ, Scope.SUBMIT},
    Scope.ADMIN: {Scope.READ, Scope.SUBMIT, Scope.ADMIN},
    Scope.WORK: {Scope.WORK},
}


def hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(session: Session, name: str, scope: Scope) -> str:
    """Returns the secret, which cannot be had again."""
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise InputError("A token's name has up to 64 letters, digits, '_', '.', '@' and '-'. Choose another.")
    if session.get(Token, name):
        raise ConflictError(f'There is a token named "{name}" already. Revoke it first, or choose another name.')
    secret = f"lg_{secrets.token_urlsafe(32)}"
    session.add(Token(name=name, sha256=hashed(secret), scope=scope, created_at=now(session)))
    return secret


def revoke_token(session: Session, name: str) -> None:
    if not (token := session.get(Token, name)):
        raise NotFoundError(f'There is no token named "{name}". See `lastgood token list`.')
    session.delete(token)


def find_token(session: Session, secret: str) -> Token | None:
    return session.scalar(select(Token).where(Token.sha256 == hashed(secret)))
