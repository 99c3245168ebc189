"""A slot belongs to a token, and a test that blames its machine pauses the slot."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    for name in ("token", "test_trouble"):
        op.add_column("workers", sa.Column(name, sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("blocks", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("blocked_at", sa.Double(), nullable=True))
