"""A case says where and how it ran."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("bisections", "ledger_cases"):
        for name in ("hardware", "variant"):
            op.add_column(table, sa.Column(name, sa.Text(), nullable=True))
