"""Runs, the builds that they use, and the workers that make both."""

from __future__ import annotations

from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from lastgood.fleet.jobs.edits import Edit
from lastgood.fleet.jobs.slots import ANY_DEVICE as ANY_DEVICE
from lastgood.fleet.jobs.slots import BUILD_QUEUE as BUILD_QUEUE
from lastgood.search import records
from lastgood.search.records import Mishap, Outcome, Purpose, RunRequest, Source
from lastgood.store.tables.base import Record, Table

# Who made a build, and how.
Provenance = records.Build[dict[str, str]]


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    # Another run is making its build.
    WAITING = "waiting"
    DONE = "done"
    CANCELLED = "cancelled"


UNFINISHED = (RunState.QUEUED, RunState.RUNNING, RunState.WAITING)


class BuildState(StrEnum):
    MAKING = "making"
    READY = "ready"
    FAILED = "failed"
    # It is not to be trusted, and only waits for its file to be removed.
    DROPPED = "dropped"


class Build(Table):
    __tablename__ = "builds"

    # A digest of the pair, the source and the recipe, and of whatever else sets it apart.
    key: Mapped[str] = mapped_column(primary_key=True)
    pair: Mapped[dict[str, str]]
    source: Mapped[Source]
    recipe: Mapped[str] = mapped_column(index=True)
    state: Mapped[BuildState]
    # The run that makes or made it.
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    # The build that it is laid over, where it needed no compiling.
    base: Mapped[str | None]
    # The package whose own build it is.
    package: Mapped[str | None]
    provenance: Mapped[Provenance] = mapped_column(Record(Provenance), nullable=True)
    file: Mapped[str | None]
    sha256: Mapped[str | None]
    size: Mapped[int] = mapped_column(BigInteger, default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    log: Mapped[str | None]
    # What was read from the log of a failed one.
    findings: Mapped[list[Any]] = mapped_column(default=list)
    used_at: Mapped[float]


class Run(Table):
    """A unit of work until it is done, and evidence after."""

    __tablename__ = "runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    bisection_id: Mapped[int] = mapped_column(ForeignKey("bisections.id"), index=True)
    purpose: Mapped[Purpose]
    pair: Mapped[dict[str, str]]
    source: Mapped[Source]
    recipe: Mapped[str] = mapped_column(default="")
    build: Mapped[str | None] = mapped_column(index=True)
    # How the search wants it made. It is about the package's own build where the pair varies one.
    request: Mapped[RunRequest] = mapped_column("plan", Record(RunRequest), nullable=True, default=RunRequest())
    # The commits of the packages that follow their pins, and the keys of the packages' own builds.
    pins: Mapped[dict[str, str] | None]
    packages: Mapped[dict[str, str] | None]
    # The build that it makes or waits for.
    awaits: Mapped[str | None] = mapped_column(index=True)
    # That of the build which the request is about. It outlives the build.
    provenance: Mapped[Provenance | None] = mapped_column(Record(Provenance))
    how: Mapped[str] = mapped_column(nullable=True, default="none")
    # For a mix, the pair whose binary it takes.
    binary: Mapped[dict[str, str] | None]
    # What its checkouts get besides the bisection's edits; and whether there is a patch file among them all.
    edits: Mapped[list[Edit] | None] = mapped_column(Record(list[Edit]))
    has_patch_file: Mapped[bool | None]
    # Values tried for what the case leaves open.
    trying: Mapped[dict[str, str]] = mapped_column(default=dict)

    state: Mapped[RunState] = mapped_column(index=True)
    # It passes through the build queue, unless its build is at hand, and then through its device's.
    queue: Mapped[str]
    not_before: Mapped[float] = mapped_column(default=0.0)
    worker: Mapped[str | None]
    lease: Mapped[str | None]
    lease_until: Mapped[float | None]
    # The name of the token that claimed it. A worker on the database has none.
    token: Mapped[str | None]
    # When the sweep first found its lease run out.
    overdue_since: Mapped[float | None]
    troubles: Mapped[int] = mapped_column(default=0)
    # How often its test has blamed the machine, and when it last did.
    blocks: Mapped[int] = mapped_column(default=0, server_default="0")
    blocked_at: Mapped[float | None]
    # The end of the running command's output.
    tail: Mapped[str | None] = mapped_column(deferred=True)

    outcome: Mapped[Outcome | None]
    value: Mapped[float | None]
    # The share of an accuracy tolerance that it used up.
    margin: Mapped[float | None]
    cause: Mapped[str | None]
    finding: Mapped[dict[str, Any] | None]
    environment: Mapped[str | None] = mapped_column(deferred=True)
    retracted: Mapped[bool] = mapped_column(default=False)
    # The mishap because of which it no longer counts, and the bisection whose runs show that mishap.
    set_aside: Mapped[Mishap | None] = mapped_column("set_aside_for", Record(Mishap))
    set_aside_by: Mapped[int | None] = mapped_column(index=True)
    # Its clean test could not run with an empty cache.
    lasting_cache: Mapped[bool | None]
    read_nothing: Mapped[bool | None]
    # The files that its revert left as they are, since they conflict.
    unreverted: Mapped[list[str] | None]
    # Keys in the file store. `files` is by the name in $LASTGOOD_OUT.
    build_log: Mapped[str | None]
    test_log: Mapped[str | None]
    files: Mapped[dict[str, str]] = mapped_column(default=dict)
    # Expiry has dealt with it: its logs are gone, unless it proves a verdict.
    expired: Mapped[bool] = mapped_column(default=False)
    proves: Mapped[bool] = mapped_column(default=False)

    builds: Mapped[int] = mapped_column(default=0)
    fetches: Mapped[int] = mapped_column(default=0)
    build_seconds: Mapped[float] = mapped_column(default=0.0)
    test_seconds: Mapped[float] = mapped_column(default=0.0)
    created_at: Mapped[float]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None] = mapped_column(index=True)


class Worker(Table):
    """One slot of a worker process."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    # Its worker's id, new at every start.
    process: Mapped[str | None]
    queues: Mapped[list[str]]
    device: Mapped[str | None]
    machine: Mapped[str]
    hardware: Mapped[str | None]
    scripts: Mapped[bool | None]
    # The id of the broker on which it waits for jobs. None while it asks for them.
    broker: Mapped[str | None]
    # The parts of its config that are not the service's.
    differs: Mapped[list[str] | None]
    # Why it is paused: by its own account, and by that of its last test.
    trouble: Mapped[str | None]
    test_trouble: Mapped[str | None]
    # The name of its worker's token. A worker on the database has none.
    token: Mapped[str | None]
    seen_at: Mapped[float]


class PausedBuilder(Table):
    """A slot whose clean build fails where another's passes. It builds nothing until its worker is started again."""

    __tablename__ = "paused_builders"

    slot: Mapped[str] = mapped_column(primary_key=True)
    why: Mapped[str]


class ConfigPart(Table):
    """The config of the service that started last, for workers on the database to compare theirs with."""

    __tablename__ = "config_parts"

    name: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]


class Launch(Table):
    """One run of a [[launch]] command."""

    __tablename__ = "launches"

    id: Mapped[int] = mapped_column(primary_key=True)
    # As the config spells them.
    queue: Mapped[str]
    hardware: Mapped[str | None]
    started_at: Mapped[float]
    # The worker that came.
    process: Mapped[str | None]
    failed_at: Mapped[float | None]
    error: Mapped[str | None]
