"""How a job ended. The service derives the files' keys, so a worker cannot point an outcome at another job's files."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from lastgood.fleet.jobs.records import MOST_FILES
from lastgood.fleet.jobs.values import Checksum, FindingJson, Label, LeaseId, Record, Revision, RunId, Text
from lastgood.search.records import Outcome


class Spent(Record):
    """What a job took and left, however it ended."""

    # The time that its commands ran.
    seconds: Annotated[float, Field(ge=0, lt=1e9)] = 0.0
    has_log: bool = False
    # The names in $LASTGOOD_OUT, in the order of `out_file`.
    files: Annotated[list[Label], Field(max_length=MOST_FILES)] = []


class Built(Record):
    kind: Literal["built"] = "built"
    archive: Checksum
    overlaid: bool = False
    # A clean build that failed with an empty cache, and was made with the machine's own.
    lasting_cache: bool = False
    # What a ready build records: its toolchain, and the commits of an older binary that it is laid over.
    toolchain: Text = ""
    binary: dict[Label, Revision] = {}


class BuildFailed(Record):
    kind: Literal["build_failed"] = "build_failed"
    findings: Annotated[list[FindingJson], Field(min_length=1)]


class Judged(Record):
    kind: Literal["judged"] = "judged"
    outcome: Outcome
    cause: Text | None = None
    finding: FindingJson | None = None
    value: float | None = None
    # The share of an accuracy tolerance that it used up.
    margin: float | None = None
    environment: Text | None = None
    lasting_cache: bool = False
    # A clean test was seen to read no file of the pair or of its builds.
    read_nothing: bool = False
    # The files that a revert left as they are, since they conflict.
    unreverted: Annotated[list[Text], Field(max_length=MOST_FILES)] = []


class Skipped(Record):
    """The pair cannot be tried, as when a revert conflicts."""

    kind: Literal["skipped"] = "skipped"
    cause: Text


class Troubled(Record):
    """The machine failed, which is no evidence about a commit."""

    kind: Literal["troubled"] = "troubled"
    cause: Text
    # Whether it counts towards the run's limit of retries. The commit itself may be what fills disks or hangs cards.
    counts: bool = True
    # The slot takes no more jobs until its disk and its device are sound again.
    pauses: bool = False
    # The test itself says so, as with "No XPU devices are available".
    by_test: bool = False


class BuildLost(Record):
    """A build that the job names is missing or corrupt."""

    kind: Literal["build_lost"] = "build_lost"
    file: Text


class Stopped(Record):
    """The run is cancelled, or its lease is gone, or the worker is ending."""

    kind: Literal["stopped"] = "stopped"


Ending = Built | BuildFailed | Judged | Skipped | Troubled | BuildLost | Stopped


class JobOutcome(Record):
    run: RunId
    lease: LeaseId
    ending: Annotated[Ending, Field(discriminator="kind")]
    spent: Spent = Spent()


class Receipt(Record):
    """The service's answer to an outcome, or to a claim that needs no job."""

    kind: Literal["receipt"] = "receipt"
    bisection: int | None = None
    # False when the run is not the worker's.
    accepted: bool = False
    # These two are set once the run has ended.
    outcome: Outcome | None = None
    cause: str | None = None
