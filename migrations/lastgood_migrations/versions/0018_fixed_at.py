"""When a verdict's case was seen to pass again. No verdict of a release says that."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("bisections", sa.Column("fixed_at", sa.Double(), nullable=True))
