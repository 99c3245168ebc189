"""Statuses become records in place of sentences, and rows from before controls get what later rows always have."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_JSON = sa.JSON(none_as_null=True)
_MISMATCH = "The bad pair fails steadily, but not as reported."
_STUCK = re.compile(r"At both ends of the range the (build|test) .*? Run (\d+), on .*?, printed:\n(.*)", re.DOTALL)
_NO_CONTROL = "This verdict had no control: nothing checked that the commit was the only difference between its runs."
_NO_CONTROL_OF_MACHINE = "This verdict had no control: the good pair was not tried on a clean build."
_BAD_BUILDER = re.compile(r"Builds of worker (.*) fail where those of worker (.*) pass")


def _table(name: str, plain: str, documents: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, plain.split()), *(sa.column(it, _JSON) for it in documents.split()))


_BISECTIONS = _table(
    "bisections",
    "id state error due_at",
    "assumed corrections mishaps mismatch found verdict stop progress suspects asked_ranges",
)
_RUNS = _table(
    "runs",
    "id bisection_id purpose source recipe build builds queue how set_aside set_aside_by retracted state",
    "pair plan provenance set_aside_for",
)
_BUILDS = _table("builds", "key source recipe base", "pair provenance")


def upgrade() -> None:
    for name in ("wait", "stop", "opened_pins"):
        op.add_column("bisections", sa.Column(name, _JSON))
    op.add_column("runs", sa.Column("set_aside_for", _JSON))
    op.add_column("runs", sa.Column("set_aside_by", sa.Integer()))
    op.create_index("ix_runs_set_aside_by", "runs", ["set_aside_by"])
    connection = op.get_bind()
    bisections = connection.execute(sa.select(_BISECTIONS)).all()
    builder_mishaps = {it["failing"]: row.id for row in bisections for it in _mishaps(row) if it["cause"] == "builder"}
    for row in bisections:
        runs = connection.execute(sa.select(_RUNS).where(_RUNS.c.bisection_id == row.id)).all()
        connection.execute(_BISECTIONS.update().where(_BISECTIONS.c.id == row.id).values(_bisection(row, runs)))
        for run in runs:
            connection.execute(_RUNS.update().where(_RUNS.c.id == run.id).values(_run(run, row, builder_mishaps)))
    for build in connection.execute(sa.select(_BUILDS).where(_BUILDS.c.provenance.is_(None))).all():
        made = {"key": build.key, "pair": build.pair, "source": build.source, "recipe": build.recipe}
        # Of an overlay it is only known that its binary is another's.
        made["base"] = made | {"key": build.base, "pair": {}} if build.base else None
        connection.execute(_BUILDS.update().where(_BUILDS.c.key == build.key).values(provenance=made))
    # A bisection says again what it waits for at its next step.
    op.drop_column("bisections", "waiting")
    op.drop_column("runs", "set_aside")


def _mishaps(row: sa.Row[Any]) -> list[dict[str, Any]]:
    return list(row.corrections.get("mishaps", ()))


def _bisection(row: sa.Row[Any], runs: Any) -> dict[str, Any]:
    corrections = {name: value for name, value in row.corrections.items() if name != "mishaps"}
    values = {
        "corrections": corrections | {"doubted": list(corrections.get("doubted", ()))},
        "mishaps": _mishaps(row) or None,
        "assumed": [note for note in row.assumed if not note.startswith(_MISMATCH)],
        "verdict": row.verdict and _verdict(row.verdict),
        "progress": row.progress and row.progress | {"likely": list(map(_commit, row.progress.get("likely", ())))},
        "suspects": [it | {"commit": _commit(it["commit"])} for it in row.suspects],
        "asked_ranges": [{name.replace("_owed", "_pending"): it[name] for name in it} for it in row.asked_ranges or ()]
        or None,
        "due_at": 0.0 if row.state in ("queued", "running") else row.due_at,
    }
    pairs = {run.id: run.pair for run in runs}
    if row.mismatch and (row.error or "").startswith(_MISMATCH):
        number = row.mismatch["run"]
        values |= {"error": None, "stop": {"kind": "mismatch", "run": number, "pair": pairs[number]}}
    elif stuck := _STUCK.fullmatch(row.error or ""):
        kind, number = "build_fails" if stuck[1] == "build" else "test_inconclusive", int(stuck[2])
        values |= {"error": None, "stop": {"kind": kind, "run": number, "pair": pairs[number], "output": stuck[3]}}
    return values


def _verdict(verdict: dict[str, Any]) -> dict[str, Any]:
    summary = verdict["summary"]
    # A full stop in a commit's subject ends no sentence.
    quoted = [f'"{commit["subject"]}"' for commit in verdict["commits"]]
    end = summary.find(". ", max((summary.index(it) + len(it) for it in quoted if it in summary), default=0))
    lead, rest = (summary, "") if end < 0 else (summary[: end + 1], summary[end + 2 :])
    if not verdict.get("control") and (verdict["commits"] or verdict["kind"] == "environment"):
        rest = f"{rest} {_NO_CONTROL if verdict['commits'] else _NO_CONTROL_OF_MACHINE}".strip()
    return verdict | {
        "lead": lead,
        "rest": rest,
        "commits": list(map(_commit, verdict["commits"])),
        "left": list(map(_commit, verdict.get("left", ()))),
        "second_causes": list(map(_verdict, verdict.get("second_causes", ()))),
        "stopped_by": "untestable" if verdict.get("stopped_by") == "ignore" else verdict.get("stopped_by"),
    }


def _commit(commit: dict[str, Any]) -> dict[str, Any]:
    return commit | {"path_count": commit.get("path_count") or len(commit.get("paths", ()))}


def _run(run: sa.Row[Any], row: sa.Row[Any], builder_mishaps: dict[str, int]) -> dict[str, Any]:
    plan, mishaps = dict(run.plan or {}), _mishaps(row)
    role = plan.pop("role", "search")
    purpose = {"diagnosis": "isolate", "control": "control", "ends": "control"}.get(role, run.purpose)
    # Each mishap was found after the last run that it set aside, so the search looks for it from there on.
    plan["mishaps"] = sum(run.id > max(mishap["runs"], default=0) for mishap in mishaps)
    values = {"plan": plan, "purpose": "search" if role == "reference" else purpose, "how": run.how or _how(run)}
    if run.build and not run.provenance:
        values["provenance"] = {"key": run.build, "pair": run.pair, "source": run.source, "recipe": run.recipe}
    if own := next((mishap for mishap in mishaps if run.id in mishap["runs"]), None):
        values |= {"set_aside_for": own | {"runs": [], "builds": []}, "set_aside_by": row.id}
    elif slots := _BAD_BUILDER.match(run.set_aside or ""):
        mishap = {"cause": "builder", "failing": slots[1], "passing": slots[2]}
        values |= {"set_aside_for": mishap, "set_aside_by": builder_mishaps.get(slots[1], 0)}
    # After "This is wrong", no earlier run counts any more.
    if (
        row.state != "done"
        and run.state == "done"
        and run.id <= max(row.corrections.get("doubted", {}).values(), default=0)
    ):
        values["retracted"] = True
    return values


def _how(run: sa.Row[Any]) -> str:
    if run.source == "fetched":
        return "ready"
    if run.builds or run.queue == "build":
        return "build"
    return "cached" if run.recipe else "none"
