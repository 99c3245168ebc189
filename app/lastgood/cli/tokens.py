"""`lastgood token`. These work on the database, so they are run where the service is."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Option, Typer

from lastgood.cli import options
from lastgood.cli.terminal import say, say_json, say_table, tell
from lastgood.errors import InputError

app = Typer(help="Make, list and revoke access tokens.", no_args_is_help=True)

Name = Annotated[str, Argument(help="The token's name.")]


@app.command()
def create(
    name: Name,
    scope: Annotated[str, Option(metavar="read|submit|admin|work", help="What it may do.")] = "submit",
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Make a token, and print it once."""
    from lastgood.service import open_service
    from lastgood.store.tokens import Scope, create_token

    if scope.lower() not in list(Scope):
        raise InputError(f"There is no scope {scope!r}. Use one of: {', '.join(Scope)}.")
    with open_service(config).database.write() as session:
        secret = create_token(session, name, Scope(scope.lower()))
    if as_json:
        say_json({"name": name, "scope": scope.lower(), "token": secret})
    else:
        say(secret)
        tell("Keep it now: only its hash is stored.")


@app.command("list")
def list_tokens(config: options.ConfigPath = None, as_json: options.Json = False) -> None:
    """List the tokens' names and scopes."""
    from sqlalchemy import select

    from lastgood.service import open_service
    from lastgood.store.tables import Token

    with open_service(config).database.read() as session:
        tokens = session.scalars(select(Token).order_by(Token.name)).all()
    header = ("name", "scope", "created")
    rows = [(it.name, it.scope, f"{datetime.fromtimestamp(it.created_at, UTC):%Y-%m-%d}") for it in tokens]
    if as_json:
        say_json({"items": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        say_table(header, rows)


@app.command()
def revoke(name: Name, config: options.ConfigPath = None) -> None:
    """Revoke a token, at once."""
    from lastgood.service import open_service
    from lastgood.store.tokens import revoke_token

    with open_service(config).database.write() as session:
        revoke_token(session, name)
    say(f"The token {name} is revoked.")
