"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "bisections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column(
            "state",
            sa.Enum("queued", "running", "done", "cancelled", "error", name="state", native_enum=False, length=32),
            nullable=False,
        ),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("goal", sa.Enum("break", "fix", name="goal", native_enum=False, length=32), nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("suite", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("device", sa.Text(), nullable=True),
        sa.Column("mode", sa.Text(), nullable=True),
        sa.Column("dtype", sa.Text(), nullable=True),
        sa.Column("test_id", sa.Text(), nullable=True),
        sa.Column("finding", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("rate", sa.Double(), nullable=True),
        sa.Column("source_url", sa.Text(), nullable=True),
        sa.Column("asked_good", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("asked_bad", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("start_pair", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("end_pair", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("open_ended", sa.Boolean(), nullable=False),
        sa.Column("range_key", sa.Text(), nullable=False),
        sa.Column("span", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("blamed_span", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("assumed", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("joined_id", sa.Integer(), nullable=True),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("start_first", sa.Boolean(), nullable=False),
        sa.Column("corrections", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=True),
        sa.Column("measures", sa.Boolean(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("waiting", sa.Text(), nullable=True),
        sa.Column("stalled", sa.Boolean(), nullable=False),
        sa.Column("progress", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("suspects", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("found", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("verdict", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "verdict_kind",
            sa.Enum(
                "culprit",
                "range",
                "interaction",
                "environment",
                "not_reproduced",
                "flaky",
                "inconclusive",
                name="kind",
                native_enum=False,
                length=32,
            ),
            nullable=True,
        ),
        sa.Column("culprit", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["joined_id"], ["bisections.id"], name=op.f("fk_bisections_joined_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_bisections")),
    )
    op.create_index(op.f("ix_bisections_culprit"), "bisections", ["culprit"], unique=False)
    op.create_index(op.f("ix_bisections_due_at"), "bisections", ["due_at"], unique=False)
    op.create_index(op.f("ix_bisections_identity"), "bisections", ["identity"], unique=False)
    op.create_index(op.f("ix_bisections_range_key"), "bisections", ["range_key"], unique=False)
    op.create_index(op.f("ix_bisections_state"), "bisections", ["state"], unique=False)
    op.create_index(
        "uq_bisections_search",
        "bisections",
        ["identity", "range_key"],
        unique=True,
        sqlite_where=sa.text("state NOT IN ('cancelled', 'error')"),
        postgresql_where=sa.text("state NOT IN ('cancelled', 'error')"),
    )
    op.create_table(
        "ledger_pairs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("commits", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("depths", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("on_branch", sa.Boolean(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ledger_pairs")),
        sa.UniqueConstraint("key", name=op.f("uq_ledger_pairs_key")),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("notifier", sa.Text(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("about", sa.Text(), nullable=False),
        sa.Column("body", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("after_id", sa.Integer(), nullable=True),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("receipt", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("first_tried_at", sa.Double(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("tried_at", sa.Double(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["after_id"], ["outbox.id"], name=op.f("fk_outbox_after_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outbox")),
    )
    op.create_index(op.f("ix_outbox_due_at"), "outbox", ["due_at"], unique=False)
    op.create_index(op.f("ix_outbox_notifier_topic"), "outbox", ["notifier", "topic"], unique=False)
    op.create_index(op.f("ix_outbox_tried_at"), "outbox", ["tried_at"], unique=False)
    op.create_table(
        "outbox_lanes",
        sa.Column("notifier", sa.Text(), nullable=False),
        sa.Column("free_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("notifier", name=op.f("pk_outbox_lanes")),
    )
    op.create_table(
        "pending_uploads",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("commits", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("results", sa.Integer(), nullable=False),
        sa.Column("source_url", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_pending_uploads")),
    )
    op.create_table(
        "reports",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("log", sa.Text(), nullable=True),
        sa.Column("parsed", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("source_url", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reports")),
        sa.UniqueConstraint("digest", name=op.f("uq_reports_digest")),
    )
    op.create_table(
        "sign_ins",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("seal", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_sign_ins")),
    )
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_tokens")),
        sa.UniqueConstraint("sha256", name=op.f("uq_tokens_sha256")),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("queues", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("device", sa.Text(), nullable=True),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("trouble", sa.Text(), nullable=True),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_workers")),
    )
    op.create_table(
        "ledger_cases",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("suite", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("device", sa.Text(), nullable=True),
        sa.Column("mode", sa.Text(), nullable=True),
        sa.Column("dtype", sa.Text(), nullable=True),
        sa.Column("test_id", sa.Text(), nullable=True),
        sa.Column("higher_is_better", sa.Boolean(), nullable=False),
        sa.Column("tolerance", sa.Double(), nullable=True),
        sa.Column("uploaded_at", sa.Double(), nullable=True),
        sa.Column(
            "status",
            sa.Enum("passing", "recovered", "failing", "flaky", name="status", native_enum=False, length=32),
            nullable=True,
        ),
        sa.Column("good_id", sa.Integer(), nullable=True),
        sa.Column("bad_id", sa.Integer(), nullable=True),
        sa.Column("newest_id", sa.Integer(), nullable=True),
        sa.Column("level", sa.Double(), nullable=True),
        sa.Column("rate", sa.Double(), nullable=True),
        sa.Column("streak", sa.Integer(), nullable=False),
        sa.Column("bisection_id", sa.Integer(), nullable=True),
        sa.Column("trial_id", sa.Integer(), nullable=True),
        sa.Column("owed", sa.Boolean(), nullable=False),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["bad_id"], ["ledger_pairs.id"], name=op.f("fk_ledger_cases_bad_id")),
        sa.ForeignKeyConstraint(["bisection_id"], ["bisections.id"], name=op.f("fk_ledger_cases_bisection_id")),
        sa.ForeignKeyConstraint(["good_id"], ["ledger_pairs.id"], name=op.f("fk_ledger_cases_good_id")),
        sa.ForeignKeyConstraint(["newest_id"], ["ledger_pairs.id"], name=op.f("fk_ledger_cases_newest_id")),
        sa.ForeignKeyConstraint(["trial_id"], ["bisections.id"], name=op.f("fk_ledger_cases_trial_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ledger_cases")),
        sa.UniqueConstraint("key", name=op.f("uq_ledger_cases_key")),
    )
    op.create_index(op.f("ix_ledger_cases_bisection_id"), "ledger_cases", ["bisection_id"], unique=False)
    op.create_index(op.f("ix_ledger_cases_model"), "ledger_cases", ["model"], unique=False)
    op.create_index(op.f("ix_ledger_cases_owed"), "ledger_cases", ["owed"], unique=False)
    op.create_index(op.f("ix_ledger_cases_trial_id"), "ledger_cases", ["trial_id"], unique=False)
    op.create_table(
        "outbox_links",
        sa.Column("message_id", sa.Integer(), nullable=False),
        sa.Column("bisection_id", sa.Integer(), nullable=False),
        sa.Column("claim", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["bisection_id"], ["bisections.id"], name=op.f("fk_outbox_links_bisection_id")),
        sa.ForeignKeyConstraint(["message_id"], ["outbox.id"], name=op.f("fk_outbox_links_message_id")),
        sa.PrimaryKeyConstraint("message_id", "bisection_id", name=op.f("pk_outbox_links")),
    )
    op.create_index(op.f("ix_outbox_links_bisection_id"), "outbox_links", ["bisection_id"], unique=False)
    op.create_table(
        "report_links",
        sa.Column("report_id", sa.Integer(), nullable=False),
        sa.Column("bisection_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["bisection_id"], ["bisections.id"], name=op.f("fk_report_links_bisection_id")),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_report_links_report_id")),
        sa.PrimaryKeyConstraint("report_id", "bisection_id", name=op.f("pk_report_links")),
    )
    op.create_index(op.f("ix_report_links_bisection_id"), "report_links", ["bisection_id"], unique=False)
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("bisection_id", sa.Integer(), nullable=False),
        sa.Column(
            "purpose",
            sa.Enum("reproduce", "search", "follow_up", "layers", name="purpose", native_enum=False, length=32),
            nullable=False,
        ),
        sa.Column("pair", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("source", sa.Enum("built", "fetched", name="source", native_enum=False, length=32), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("build", sa.Text(), nullable=True),
        sa.Column("trying", sa.JSON(none_as_null=True), nullable=False),
        sa.Column(
            "state",
            sa.Enum("queued", "running", "waiting", "done", "cancelled", name="runstate", native_enum=False, length=32),
            nullable=False,
        ),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("lease", sa.Text(), nullable=True),
        sa.Column("lease_until", sa.Double(), nullable=True),
        sa.Column("troubles", sa.Integer(), nullable=False),
        sa.Column("tail", sa.Text(), nullable=True),
        sa.Column(
            "outcome",
            sa.Enum("pass", "fail", "other", "unbuildable", "skip", name="outcome", native_enum=False, length=32),
            nullable=True,
        ),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.Column("finding", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("environment", sa.Text(), nullable=True),
        sa.Column("retracted", sa.Boolean(), nullable=False),
        sa.Column("build_log", sa.Text(), nullable=True),
        sa.Column("test_log", sa.Text(), nullable=True),
        sa.Column("files", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("expired", sa.Boolean(), nullable=False),
        sa.Column("proves", sa.Boolean(), nullable=False),
        sa.Column("builds", sa.Integer(), nullable=False),
        sa.Column("fetches", sa.Integer(), nullable=False),
        sa.Column("build_seconds", sa.Double(), nullable=False),
        sa.Column("test_seconds", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["bisection_id"], ["bisections.id"], name=op.f("fk_runs_bisection_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index(op.f("ix_runs_bisection_id"), "runs", ["bisection_id"], unique=False)
    op.create_index(op.f("ix_runs_build"), "runs", ["build"], unique=False)
    op.create_index(op.f("ix_runs_finished_at"), "runs", ["finished_at"], unique=False)
    op.create_index(op.f("ix_runs_state"), "runs", ["state"], unique=False)
    op.create_table(
        "builds",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("pair", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("source", sa.Enum("built", "fetched", name="source", native_enum=False, length=32), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column(
            "state",
            sa.Enum("making", "ready", "failed", name="buildstate", native_enum=False, length=32),
            nullable=False,
        ),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("base", sa.Text(), nullable=True),
        sa.Column("file", sa.Text(), nullable=True),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("log", sa.Text(), nullable=True),
        sa.Column("findings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_builds_run_id")),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_builds")),
    )
    op.create_index(op.f("ix_builds_recipe"), "builds", ["recipe"], unique=False)
    op.create_index(op.f("ix_builds_run_id"), "builds", ["run_id"], unique=False)
    op.create_table(
        "ledger_entries",
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("pair_id", sa.Integer(), nullable=False),
        sa.Column("source", sa.Integer(), nullable=False),
        sa.Column("passed", sa.Boolean(), nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("rate", sa.Double(), nullable=True),
        sa.Column("finding", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("source_url", sa.Text(), nullable=True),
        sa.Column(
            "mark",
            sa.Enum(
                "good", "failed", "slow", "lucky", "new_level", "off_branch", name="mark", native_enum=False, length=32
            ),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["case_id"], ["ledger_cases.id"], name=op.f("fk_ledger_entries_case_id")),
        sa.ForeignKeyConstraint(["pair_id"], ["ledger_pairs.id"], name=op.f("fk_ledger_entries_pair_id")),
        sa.PrimaryKeyConstraint("case_id", "pair_id", "source", name=op.f("pk_ledger_entries")),
    )
    op.create_index(
        op.f("ix_ledger_entries_pair_id_mark_case_id"), "ledger_entries", ["pair_id", "mark", "case_id"], unique=False
    )
    op.create_index(op.f("ix_ledger_entries_source"), "ledger_entries", ["source"], unique=False)
