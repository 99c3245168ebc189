"""Tryouts: the verification of a fix, and the rounds of a watch."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "tryouts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("culprit", sa.Text(), nullable=True),
        sa.Column("watch", sa.Text(), nullable=True),
        sa.Column("commits", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("edits", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.Column("upload_id", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tryouts")),
    )
    op.add_column("bisections", sa.Column("tryout_id", sa.Integer(), nullable=True))
    op.add_column("bisections", sa.Column("verifies_id", sa.Integer(), nullable=True))
    op.add_column("bisections", sa.Column("answer", sa.String(32), nullable=True))
    for table, column in (("tryouts", "culprit"), ("tryouts", "watch"), ("bisections", "tryout_id")):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
