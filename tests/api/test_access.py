import re

from sqlalchemy import select

from lastgood.store.tables import Token
from lastgood.store.tokens import Scope, create_token, revoke_token


def statuses(api):
    """Of a route that needs each scope. Past the scope, these get 404 or 422."""
    return [
        api.get("/api/v1/runs/1").status_code,
        api.post("/api/v1/reports", json={}).status_code,
        api.post("/api/v1/runs/1/retract").status_code,
    ]


def test_every_route_of_the_api_needs_a_token(plain_project):
    stranger, guesser = plain_project.client(None), plain_project.client("guess")
    assert stranger.get("/healthz").status_code == stranger.get("/docs").status_code == 200
    paths = stranger.get("/openapi.json").json()["paths"]
    routes = [
        (method, re.sub("{.*?}", "1", path)) for path in paths if path.startswith("/api/") for method in paths[path]
    ]
    assert ("post", "/api/v1/results") in routes
    assert {api.request(*route).status_code for route in routes for api in (stranger, guesser)} == {401}


def test_token_is_scoped_hashed_and_revocable(project):
    with project.service.database.write() as session:
        secrets = {scope: create_token(session, scope, scope) for scope in Scope}
    assert [statuses(project.client(secret)) for secret in secrets.values()] == [
        [404, 403, 403],
        [404, 422, 403],
        [404, 422, 404],
        [403, 403, 403],
    ]
    with project.service.database.write() as session:
        assert not {token.sha256 for token in session.scalars(select(Token))} & set(secrets.values())
        revoke_token(session, Scope.ADMIN)
    assert statuses(project.client(secrets[Scope.ADMIN])) == [401] * 3


def test_anonymous_reading_allows_nothing_else(plain_project):
    plain_project.configure(more="[access]\nanonymous_read = true")
    assert statuses(plain_project.client(None)) == [404, 401, 401]
    assert statuses(plain_project.client("guess")) == [401] * 3


def test_requests_past_the_rate_are_told_when_to_return(plain_project):
    api = plain_project.configure(more="[limits]\nrequests_per_minute = 1").client()
    allowed, refused = api.get("/api/v1/workers"), api.get("/api/v1/workers")
    assert (allowed.status_code, refused.status_code) == (200, 429)
    assert 0 < int(refused.headers["Retry-After"]) <= 60
