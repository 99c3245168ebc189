"""Who is calling."""

from __future__ import annotations

import hmac
from dataclasses import dataclass

from lastgood.service import Service
from lastgood.store.tokens import Scope, find_token, hashed


@dataclass(frozen=True)
class Caller:
    name: str
    scope: Scope


ANONYMOUS = Caller("(anonymous)", Scope.READ)
# The holder of LASTGOOD_TOKEN, or somebody at the service's own command line.
OPERATOR = Caller("(operator)", Scope.ADMIN)


def identify(service: Service, secret: str | None) -> Caller | None:
    """A wrong token is nobody's, even where anonymous reading is allowed."""
    if not secret:
        return ANONYMOUS if service.config.access.anonymous_read else None
    if service.settings.token and hmac.compare_digest(hashed(secret), hashed(service.settings.token)):
        return OPERATOR
    with service.database.read() as session:
        token = find_token(session, secret)
    return Caller(token.name, Scope(token.scope)) if token else None
