"""Workers that hold a token and no database, the config that they must match, and those started on demand."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("runs", sa.Column("token", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("overdue_since", sa.Double(), nullable=True))
    for name in ("process", "hardware", "broker"):
        op.add_column("workers", sa.Column(name, sa.Text(), nullable=True))
    op.add_column("workers", sa.Column("differs", sa.JSON(none_as_null=True), nullable=True))
    op.create_table(
        "config_parts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_config_parts")),
    )
    op.create_table(
        "launches",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("hardware", sa.Text(), nullable=True),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("process", sa.Text(), nullable=True),
        sa.Column("failed_at", sa.Double(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_launches")),
    )
