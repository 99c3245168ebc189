"""A bisection keeps what its reports asked for, a report keeps its fields, and a worker may run scripts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("given_start", "asked_ranges", "replaces", "mismatch"):
        op.add_column("bisections", sa.Column(name, sa.JSON(none_as_null=True), nullable=True))
    op.add_column("bisections", sa.Column("superseded_by", sa.Integer(), nullable=True))
    op.add_column("bisections", sa.Column("script", sa.Text(), nullable=True))
    op.add_column("workers", sa.Column("scripts", sa.Boolean(), nullable=True))
    op.add_column("reports", sa.Column("fields", sa.JSON(none_as_null=True), nullable=True))
