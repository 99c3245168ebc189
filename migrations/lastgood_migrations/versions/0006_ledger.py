"""Red nights and uploads get tables of their own; a case gains a branch, a series, a predecessor and its bisections."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_JSON = sa.JSON(none_as_null=True)
_OWN_UPLOADS = """
    FROM ledger_entries JOIN ledger_pairs ON ledger_pairs.id = pair_id
    WHERE case_id = ledger_cases.id AND source = 0 AND mark != 'off_branch'
"""


def upgrade() -> None:
    op.add_column("ledger_pairs", sa.Column("branch", sa.Text()))
    op.add_column("ledger_pairs", sa.Column("fork", _JSON))
    op.add_column("ledger_entries", sa.Column("repeats", _JSON))
    op.add_column("ledger_entries", sa.Column("slow_until", sa.Integer()))
    op.add_column("ledger_entries", sa.Column("inherited", sa.Boolean()))
    op.add_column("ledger_entries", sa.Column("checkpoint", sa.Text()))
    _red_nights()
    _cases()
    _case_bisections()
    _uploads()


def _refers(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [target], name=op.f(f"fk_{table}_{column}"))


def _red_nights() -> None:
    op.create_table(
        "red_nights",
        sa.Column("canary_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        _refers("red_nights", "canary_id", "bisections.id"),
        sa.PrimaryKeyConstraint("canary_id", name=op.f("pk_red_nights")),
    )
    op.create_table(
        "red_night_followers",
        sa.Column("case_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("canary_id", sa.Integer(), nullable=False),
        _refers("red_night_followers", "case_id", "ledger_cases.id"),
        _refers("red_night_followers", "canary_id", "red_nights.canary_id"),
        sa.PrimaryKeyConstraint("case_id", name=op.f("pk_red_night_followers")),
    )
    op.create_index(op.f("ix_red_night_followers_canary_id"), "red_night_followers", ["canary_id"])
    op.execute(
        "INSERT INTO red_nights SELECT id, created_at FROM bisections "
        "WHERE start_first OR id IN (SELECT trial_id FROM ledger_cases)"
    )
    op.execute("INSERT INTO red_night_followers SELECT id, trial_id FROM ledger_cases WHERE trial_id IS NOT NULL")


def _cases() -> None:
    connection = op.get_bind()
    kept = ", ".join(
        it["name"] for it in sa.inspect(connection).get_columns("ledger_cases") if it["name"] != "trial_id"
    )
    # SQLite makes the table anew, and its entries would refer to nothing meanwhile.
    if is_sqlite := connection.dialect.name == "sqlite":
        op.execute("PRAGMA defer_foreign_keys = ON")
        op.execute("CREATE TEMPORARY TABLE kept_cases AS SELECT * FROM ledger_cases")
        op.execute("DELETE FROM ledger_cases")
    with op.batch_alter_table("ledger_cases") as cases:
        cases.drop_index("ix_ledger_cases_trial_id")
        cases.drop_constraint("fk_ledger_cases_trial_id", type_="foreignkey")
        cases.drop_column("trial_id")
        for name in ("branch", "series"):
            cases.add_column(sa.Column(name, sa.Text()))
        for name in ("unlisted_at", "retired_at"):
            cases.add_column(sa.Column(name, sa.Double()))
        for name in ("inherited_from", "inherited_to", "first_depth", "last_depth", "slow_until"):
            cases.add_column(sa.Column(name, sa.Integer()))
        for name, target in (("predecessor_id", "ledger_cases"), ("start_id", "ledger_pairs")):
            cases.add_column(sa.Column(name, sa.Integer()))
            cases.create_foreign_key(op.f(f"fk_ledger_cases_{name}"), target, [name], ["id"])
        cases.create_index(op.f("ix_ledger_cases_predecessor_id"), ["predecessor_id"])
    if is_sqlite:
        op.execute(f"INSERT INTO ledger_cases ({kept}) SELECT {kept} FROM kept_cases")
        op.execute("DROP TABLE kept_cases")
    op.execute(
        "UPDATE ledger_cases SET unlisted_at = uploaded_at, start_id = good_id, "
        f"first_depth = (SELECT min(depth) {_OWN_UPLOADS}), last_depth = (SELECT max(depth) {_OWN_UPLOADS})"
    )


def _case_bisections() -> None:
    op.create_table(
        "case_bisections",
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("bisection_id", sa.Integer(), nullable=False),
        sa.Column("good_id", sa.Integer()),
        sa.Column("bad_id", sa.Integer()),
        sa.Column("retracted", sa.Boolean(), nullable=False),
        _refers("case_bisections", "case_id", "ledger_cases.id"),
        _refers("case_bisections", "bisection_id", "bisections.id"),
        _refers("case_bisections", "good_id", "ledger_pairs.id"),
        _refers("case_bisections", "bad_id", "ledger_pairs.id"),
        sa.PrimaryKeyConstraint("case_id", "bisection_id", name=op.f("pk_case_bisections")),
    )
    op.create_index(op.f("ix_case_bisections_bisection_id"), "case_bisections", ["bisection_id"])
    op.execute(
        "INSERT INTO case_bisections (case_id, bisection_id, retracted) "
        "SELECT id, bisection_id, false FROM ledger_cases WHERE bisection_id IS NOT NULL "
        "UNION SELECT case_id, source, false FROM ledger_entries WHERE source > 0"
    )


def _uploads() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("commits", _JSON, nullable=False),
        sa.Column("pair_id", sa.Integer()),
        sa.Column("results", sa.Integer(), nullable=False),
        sa.Column("left_out", sa.Integer(), nullable=False),
        sa.Column("source_url", sa.Text()),
        sa.Column("file", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("due_at", sa.Double()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("sent_at", sa.Double(), nullable=False),
        sa.Column("retracted_at", sa.Double()),
        _refers("uploads", "pair_id", "ledger_pairs.id"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uploads")),
    )
    for name in ("key", "state", "due_at"):
        op.create_index(op.f(f"ix_uploads_{name}"), "uploads", [name])
    op.execute(
        "INSERT INTO uploads "
        "(key, state, commits, results, left_out, source_url, file, error, due_at, created_at, sent_at) "
        "SELECT key, 'pending', commits, results, 0, source_url, 'uploads/' || key || '.json', error, due_at, "
        "created_at, created_at FROM pending_uploads ORDER BY created_at"
    )
    op.drop_table("pending_uploads")
