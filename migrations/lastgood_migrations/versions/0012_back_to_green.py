"""What follows a verdict: the head that is tried."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("bisections", sa.Column("head", sa.JSON(none_as_null=True), nullable=True))
