"""A bisection's mishaps and steering, its verdict made searchable, and a notifier's hourly allowance."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_JSON = sa.JSON(none_as_null=True)
_ADDED: dict[str, Any] = {"steering": _JSON, "second_culprits": _JSON, "blamed_text": sa.Text(), "mishaps": _JSON}


def upgrade() -> None:
    op.add_column("outbox_lanes", sa.Column("rested_at", sa.Double(), nullable=True))
    for name, kind in _ADDED.items():
        op.add_column("bisections", sa.Column(name, kind, nullable=True))

    read = sa.column("id", sa.Integer()), sa.column("verdict", _JSON), sa.column("corrections", _JSON)
    bisections = sa.table("bisections", *read, *(sa.column(name, kind) for name, kind in _ADDED.items()))
    connection = op.get_bind()
    for number in connection.scalars(sa.select(bisections.c.id)).all():
        row = connection.execute(sa.select(*read).where(bisections.c.id == number)).one()
        values = {"steering": _steering(row.corrections) or None} | (_indexed(row.verdict) if row.verdict else {})
        connection.execute(sa.update(bisections).where(bisections.c.id == number).values(values))


def _steering(corrections: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "first": sha, "last": sha, "words": sha[:10]}
        for kind, key in (("suspect", "suspects"), ("skip", "skipped"))
        for sha in corrections.get(key, ())
    ]


def _indexed(verdict: dict[str, Any]) -> dict[str, Any]:
    causes = [cause["commits"] for cause in (verdict, *verdict["second_causes"])]
    lines = (
        f"{it['repo']} {it['sha']} {it['subject']} {it['author']}"
        + (f" #{it['pull_request']}" if it["pull_request"] else "")
        for commits in causes
        for it in commits
    )
    return {
        "second_culprits": [" ".join(it["sha"] for it in commits) for commits in causes[1:] if commits] or None,
        "blamed_text": "\n".join(lines) or None,
    }
