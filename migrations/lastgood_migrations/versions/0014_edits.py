"""Bisections and runs may edit their checkouts, and a run has its margin."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    for table in ("bisections", "runs"):
        op.add_column(table, sa.Column("edits", sa.JSON(none_as_null=True)))
    op.add_column("runs", sa.Column("has_patch_file", sa.Boolean()))
    op.add_column("runs", sa.Column("margin", sa.Double()))
