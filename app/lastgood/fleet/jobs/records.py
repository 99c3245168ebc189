"""A job is one stage of one run. It names commands by their keys; their text comes from the worker's own config."""

from __future__ import annotations

from enum import StrEnum
from typing import Literal

from lastgood.fleet.jobs.edits import Edit
from lastgood.fleet.jobs.values import FindingJson, LeaseId, Record, Revision, RunId, Sha256
from lastgood.logs import Subject
from lastgood.search.records import Source

# The names under which a job stores things, besides those of `out_file`.
ARCHIVE, BUILD_LOG, TEST_LOG = "build.tar", "build.log", "test.log"
# The limits on the files that a command leaves in $LASTGOOD_OUT.
MOST_FILES, MOST_FILE_BYTES = 200, 256 * 2**20
# The file in $LASTGOOD_OUT that $LASTGOOD_USED names.
USED_FILE = "used.txt"
# And those with what the worker has seen, which people are not shown: the files read, and the functions that ran.
SEEN_FILES = READ_BY_BUILD, READ_BY_TEST, EXECUTED_FILE = ".read-by-build", ".read-by-test", ".executed"


class Stage(StrEnum):
    BUILD = "build"
    TEST = "test"


class StoredBuild(Record):
    key: str
    # Its key in the file store.
    file: str
    sha256: Sha256


class Base(Record):
    """A build over which the pair's files are laid."""

    build: StoredBuild
    # The paths that differ, by repository.
    changed: dict[str, list[str]]
    # The binary is of another commit on purpose, so a failed overlay must not fall back to compiling.
    mixed: bool = False


class ReadyBuild(Record):
    # The place of its [[prebuilt]] table in the config.
    source: int
    # Of an artifact. The service has signed in for it, so a worker needs no token for GitHub.
    url: str | None = None
    # The repositories that are at their pins in the pair.
    pinned: list[str] = []


class _Job(Record):
    run: RunId
    bisection: int
    lease: LeaseId
    pair: dict[str, Revision]
    # In fresh checkouts, with empty caches.
    clean: bool = False
    edits: list[Edit] = []


class BuildJob(_Job):
    kind: Literal["build"] = "build"
    source: Source
    base: Base | None = None
    ready: ReadyBuild | None = None
    # The package to build, in place of the framework.
    package: str | None = None


class TestJob(_Job):
    kind: Literal["test"] = "test"
    # The name of the config's [tests.NAME].
    test: str
    # Python that an admin has sent, to run in place of that test. Only this and a patch file are a job's own code.
    script: str | None = None
    case: Subject
    # None while any failure counts.
    reported: FindingJson | None = None
    # None where nothing is built.
    build: StoredBuild | None = None
    # Record the error of each layer.
    layers: bool = False
    # Run the test's `diagnose` command in its place.
    diagnose: bool = False
    # The packages' own builds.
    packages: dict[str, StoredBuild] = {}
    # Use the machine's cache although the job is clean.
    lasting_cache: bool = False
    # See what it reads and runs. False once earlier runs have shown that.
    observe: bool = True


Job = BuildJob | TestJob


def out_file(place: int) -> str:
    return f"file-{place}"


def file_key(run: int, lease: str, name: str) -> str:
    """The key includes the lease, so a worker that has lost the run cannot overwrite its successor's files."""
    if name == ARCHIVE:
        return f"builds/{run}-{lease}.tar"
    # Not under the run's folder, because other runs use the build too.
    if name == BUILD_LOG:
        return f"build-logs/{run}-{lease}.log"
    return f"runs/{run}/{lease}/{name}"
