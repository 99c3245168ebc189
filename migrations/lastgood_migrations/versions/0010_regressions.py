"""A red case has a list of regressions, a slowdown can be accepted, and an upload has a summary."""

import json
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("ledger_entries", sa.Column("noise", sa.Double()))
    op.add_column("ledger_cases", sa.Column("regressions", sa.Text()))
    op.add_column("ledger_cases", sa.Column("red_streak", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("ledger_cases", sa.Column("needs_triage", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.drop_index("ix_ledger_cases_owed", "ledger_cases")
    op.execute("ALTER TABLE ledger_cases RENAME COLUMN owed TO needs_bisection")
    for name in ("needs_triage", "needs_bisection"):
        op.create_index(f"ix_ledger_cases_{name}", "ledger_cases", [name])
    op.execute(
        "UPDATE ledger_entries SET finding = (SELECT finding FROM bisections WHERE id = source) "
        "WHERE source > 0 AND failed"
    )
    _keep_moved_baselines()
    op.execute("UPDATE ledger_entries SET mark = 'excused' WHERE mark = 'new_level'")
    # A cache of standings in their old shape. It is filled again as nights come in.
    op.execute("UPDATE ledger_entries SET checkpoint = NULL WHERE checkpoint IS NOT NULL")
    _list_regressions()
    _summarize_uploads()


def _keep_moved_baselines() -> None:
    """A slow night after an excused one used to become the baseline. Each such night becomes an accepted one."""
    connection = op.get_bind()
    moved = connection.exec_driver_sql(
        "SELECT DISTINCT case_id, pair_id, inherited, checkpoint FROM ledger_entries WHERE checkpoint IS NOT NULL "
        "AND case_id IN (SELECT case_id FROM ledger_entries WHERE mark = 'new_level')"
    )
    nights = {(row.case_id, row.pair_id): row.inherited for row in moved if _began_a_baseline(row.checkpoint)}
    accept = sa.text(
        "INSERT INTO ledger_entries (case_id, pair_id, source, passed, failed, mark, inherited) "
        "VALUES (:case_id, :pair_id, 0, false, false, 'accepted', :inherited)"
    )
    for (case_id, pair_id), inherited in nights.items():
        connection.execute(accept, {"case_id": case_id, "pair_id": pair_id, "inherited": inherited})


def _began_a_baseline(checkpoint: str) -> bool:
    _, good_id, _, newest_id, *_, series = json.loads(checkpoint)
    weight, moved = (series[1], series[-1]) if series else (0, False)
    return good_id == newest_id and moved and weight == 1


def _list_regressions() -> None:
    """Each red case gets one: from where its bisection would start to its first bad pair."""
    connection = op.get_bind()
    first_bad = sa.text(
        "SELECT case_id, coalesce(start_id, good_id) AS start_id, bad_id, source, mark, value, finding "
        "FROM ledger_cases JOIN ledger_entries ON case_id = id AND pair_id = bad_id "
        "WHERE mark IN ('failed', 'slow') ORDER BY source"
    ).columns(finding=_JSON)
    stored = sa.text("UPDATE ledger_cases SET regressions = :regressions WHERE id = :id")
    # Where a verdict and uploads speak of that pair, the verdict comes last and counts.
    for row in {row.case_id: row for row in connection.execute(first_bad)}.values():
        finding, value = ({"kind": "performance"}, row.value) if row.mark == "slow" else (row.finding, None)
        regression = [row.start_id, row.bad_id, finding, value, row.source > 0, None]
        connection.execute(stored, {"id": row.case_id, "regressions": json.dumps([regression])})


def _summarize_uploads() -> None:
    op.add_column("uploads", sa.Column("passed", sa.Integer()))
    for name in ("hardware", "notes"):
        op.add_column("uploads", sa.Column(name, _JSON))
    connection, passes = op.get_bind(), defaultdict[int, dict[str | None, int]](dict)
    for source, hardware, passed in connection.exec_driver_sql(
        "SELECT source, hardware, sum(CASE WHEN passed THEN 1 ELSE 0 END) "
        "FROM ledger_entries JOIN ledger_cases ON id = case_id WHERE source < 0 AND inherited IS NULL "
        "GROUP BY source, hardware"
    ):
        passes[-source][hardware] = passed
    uploads = sa.table("uploads", sa.column("id"), sa.column("passed"), sa.column("hardware", _JSON))
    for number, by_hardware in passes.items():
        summary = {"passed": sum(by_hardware.values()), "hardware": sorted(filter(None, by_hardware))}
        connection.execute(uploads.update().where(uploads.c.id == number).values(summary))
