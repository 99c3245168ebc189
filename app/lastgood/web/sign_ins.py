"""Trades a token, or the link printed at start, for a cookie. Neither a token nor a cookie is ever stored."""

from __future__ import annotations

import hmac
import secrets

from sqlalchemy import delete
from sqlalchemy.orm import Session

from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Token
from lastgood.store.tables.access import SignIn
from lastgood.store.tokens import Scope, hashed

COOKIE_SECONDS = 14 * 24 * 3600
# The link lands in logs and in the browser's history, so it works once, and not for long.
LINK_SECONDS = 3600


def sign_in_link(service: Service, base_url: str) -> str:
    """A link that signs one person in as admin."""
    with service.database.write() as session:
        code = _add(session, "admin", Scope.ADMIN, _service_token_hash(service), is_link=True)
    return f"{base_url.rstrip('/')}/sign-in?code={code}"


def redeem_link(service: Service, code: str) -> str | None:
    """The cookie, unless the link is used or expired."""
    with service.database.write() as session:
        if not (link := _find(service, session, code, is_link=True)):
            return None
        session.delete(link)
        return _add(session, link.name, Scope(link.scope), _service_token_hash(service))


def begin_sign_in(service: Service, name: str, scope: Scope, token: str) -> str:
    """The cookie for the holder of a valid token."""
    with service.database.write() as session:
        return _add(session, name, scope, hashed(token))


def find_sign_in(service: Service, cookie: str) -> SignIn | None:
    with service.database.read() as session:
        return _find(service, session, cookie, is_link=False)


def end_sign_in(service: Service, cookie: str) -> None:
    with service.database.write() as session:
        session.execute(delete(SignIn).where(SignIn.sha256 == hashed(cookie)))


def sealed(secret: str, text: str) -> str:
    """A value that only the holder of `secret` can work out."""
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


def _add(session: Session, name: str, scope: Scope, token_hash: str, is_link: bool = False) -> str:
    session.execute(delete(SignIn).where(SignIn.expires_at <= now(session)))
    secret = secrets.token_urlsafe(24)
    session.add(
        SignIn(
            sha256=hashed(secret),
            is_link=is_link,
            name=name,
            scope=scope,
            seal=sealed(secret, token_hash),
            expires_at=now(session) + (LINK_SECONDS if is_link else COOKIE_SECONDS),
        )
    )
    return secret


def _find(service: Service, session: Session, secret: str, is_link: bool) -> SignIn | None:
    row = session.get(SignIn, hashed(secret))
    if not row or row.is_link != is_link or row.expires_at <= now(session):
        return None
    named = session.get(Token, row.name)
    standing = [_service_token_hash(service), *([named.sha256] if named else [])]
    return row if any(row.seal == sealed(secret, token_hash) for token_hash in standing) else None


def _service_token_hash(service: Service) -> str:
    return hashed(service.settings.token or "")
