"""How each run and build was made, pinned packages, and builders that are paused."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("builds", sa.Column("package", sa.Text()))
    op.add_column("builds", sa.Column("provenance", sa.JSON(none_as_null=True)))
    for name in ("plan", "pins", "packages", "provenance", "binary", "unreverted"):
        op.add_column("runs", sa.Column(name, sa.JSON(none_as_null=True)))
    for name in ("awaits", "how", "set_aside"):
        op.add_column("runs", sa.Column(name, sa.Text()))
    op.add_column("runs", sa.Column("lasting_cache", sa.Boolean()))
    op.create_index("ix_runs_awaits", "runs", ["awaits"])
    op.execute("UPDATE runs SET awaits = build WHERE state = 'waiting'")
    op.create_table(
        "paused_builders",
        sa.Column("slot", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("slot", name="pk_paused_builders"),
    )
