"""Runs record whether their test read anything of the pair."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("runs", sa.Column("read_nothing", sa.Boolean()))
