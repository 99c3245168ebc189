"""What has changed an outcome and is no commit."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Cause(StrEnum):
    """What, besides a commit, can change an outcome."""

    BUILDER = "builder"
    INCREMENTAL = "incremental"
    OVERLAY = "overlay"
    READY_BUILD = "ready_build"
    # Two clean builds of one pair by one builder.
    REBUILD = "rebuild"
    CACHE = "cache"
    TESTER = "tester"
    ENVIRONMENT = "environment"
    # Since some run everything fails, or nothing does; or a metric changes from run to run.
    TIME = "time"
    RECOVERY = "recovery"
    SPEED = "speed"
    IGNORED = "ignored"
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class Mishap:
    """Something that is no commit has changed an outcome. From now on it is one of the search's terms."""

    cause: Cause
    # The runs and builds that no longer count.
    runs: tuple[int, ...] = ()
    builds: tuple[str, ...] = ()
    # The slot that fails, and one that passes.
    failing: str = ""
    passing: str = ""
    # The environment's lines before and after.
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    # The ignored commits that are searched after all.
    commits: tuple[str, ...] = ()
