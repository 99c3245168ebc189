"""Every result of the ledger belongs to an upload, also those from before uploads were listed."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

# Version 0.1 filed some results under another test, and merged variants. These cases have a copy of theirs.
_REFILED = """
    SELECT heir.id FROM ledger_cases heir JOIN ledger_cases former ON former.id = heir.predecessor_id
    WHERE former.test != heir.test OR coalesce(former.hardware, '') = coalesce(heir.hardware, '') AND EXISTS (
        SELECT 1 FROM ledger_entries JOIN ledger_pairs ON ledger_pairs.id = pair_id
        WHERE case_id = former.id AND source < 0 AND depth = heir.first_depth
    )
"""


def upgrade() -> None:
    _keep_refiled_results()
    _list_unlisted_uploads()
    op.drop_column("ledger_cases", "unlisted_at")


def _keep_refiled_results() -> None:
    """The copies become the cases' own results, and a case of the wrong test that they replaced is retired."""
    op.execute(
        "UPDATE ledger_cases SET retired_at = coalesce(retired_at, uploaded_at) WHERE id IN ("
        "SELECT former.id FROM ledger_cases heir JOIN ledger_cases former ON former.id = heir.predecessor_id "
        "WHERE former.test != heir.test AND former.last_depth <= heir.first_depth)"
    )
    op.execute(f"UPDATE ledger_entries SET inherited = NULL WHERE inherited AND case_id IN ({_REFILED})")
    op.execute(
        "UPDATE ledger_cases SET first_depth = coalesce(inherited_from, first_depth), "
        f"predecessor_id = NULL, inherited_from = NULL, inherited_to = NULL WHERE id IN ({_REFILED})"
    )


def _list_unlisted_uploads() -> None:
    """One upload for each pair. It was sent by the time that the first of its cases had its last such upload."""
    op.execute(
        "INSERT INTO uploads (key, state, commits, pair_id, results, left_out, source_url, created_at, sent_at) "
        "SELECT 'unlisted', 'entered', commits, id, results, 0, source_url, sent_at, sent_at FROM ledger_pairs JOIN ("
        "SELECT pair_id, count(*) AS results, min(source_url) AS source_url, coalesce(min(unlisted_at), 0) AS sent_at "
        "FROM ledger_entries JOIN ledger_cases ON ledger_cases.id = case_id WHERE source = 0 GROUP BY pair_id"
        ") AS nights ON pair_id = id ORDER BY depth"
    )
    connection = op.get_bind()
    for number, pair_id in connection.execute(sa.text("SELECT id, pair_id FROM uploads WHERE key = 'unlisted'")).all():
        moved = sa.text("UPDATE ledger_entries SET source = :source WHERE pair_id = :pair_id AND source = 0")
        connection.execute(moved, {"source": -number, "pair_id": pair_id})
