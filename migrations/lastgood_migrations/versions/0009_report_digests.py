"""A report's digest covers only the fields that its sender gave, where it used to cover their defaults too."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_OLD_DEFAULTS: dict[str, object] = {
    **dict.fromkeys(("model", "device", "dtype", "mode", "suite", "test", "test_id", "rate", "source_url")),
    "goal": "break",
    "good": {},
    "bad": {},
}


def upgrade() -> None:
    reports = sa.table(
        "reports",
        *map(sa.column, ("id", "digest", "log", "source_url")),
        sa.column("fields", sa.JSON(none_as_null=True)),
    )
    connection = op.get_bind()
    for report in connection.execute(sa.select(reports).where(reports.c.log.is_not(None))).all():
        checksum = report.log.removeprefix("reports/").removesuffix(".log")
        given = dict(report.fields or ({"source_url": report.source_url} if report.source_url else {}))
        name = given.pop("name", "")
        given.pop("priority", None)
        # The row may not hold all that its digest covers, such as a script. It then keeps that digest. Sending the
        # report again adds a row, which joins the same bisections.
        if report.digest == _digest(checksum, name, _OLD_DEFAULTS | given):
            new = _digest(checksum, name, given)
            connection.execute(reports.update().where(reports.c.id == report.id).values(digest=new))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
