"""What a bisection waits for, why it has stopped, and what people have told it. `views/statuses.py` words these."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Awaited(StrEnum):
    FETCH = "fetch"
    # Another bisection over the same range, whose builds it will share; or the first of a night that turned red.
    LEADER = "leader"
    CANARY = "canary"
    DAILY_BUDGET = "daily_budget"
    # The end of some trouble on the service's own machine.
    SERVICE = "service"
    # A worker: any that builds, any that can run the test, the one of its control, or one that is paused or launched.
    BUILDER = "builder"
    TESTER = "tester"
    CONTROL_WORKER = "control_worker"
    PAUSED_WORKER = "paused_worker"
    LAUNCH = "launch"


@dataclass(frozen=True)
class Wait:
    what: Awaited
    bisection: int | None = None
    # The worker, or the queue of the launch.
    name: str | None = None
    # What went wrong, in the words of whatever reported it.
    trouble: str | None = None
    # What a tester must have.
    device: str | None = None
    hardware: str | None = None
    machine: str | None = None
    scripts: bool = False
    # Seconds of the daily budget.
    spent: float = 0.0
    budget: float = 0.0


class StopKind(StrEnum):
    # The bad pair fails, but not as reported. The bisection's `mismatch` says how.
    MISMATCH = "mismatch"
    # At both ends of the range.
    CANNOT_START = "cannot_start"
    BUILD_FAILS = "build_fails"
    TEST_INCONCLUSIVE = "test_inconclusive"
    # The test reads nothing of the pair, and its outcome does not follow it.
    IGNORES_THE_PAIR = "ignores_the_pair"


@dataclass(frozen=True)
class Stop:
    """An error that the search itself has found."""

    kind: StopKind
    # The run that shows it, its pair, and the end of its output.
    run: int
    pair: dict[str, str]
    output: str = ""


@dataclass(frozen=True)
class Mismatch:
    """The failure in the report, and the one that the bad pair shows in this run."""

    reported: str
    seen: str
    run: int


@dataclass(frozen=True)
class Corrections:
    # All by SHA. A `doubted` commit was blamed wrongly, so other bisections that blame it make it no suspect.
    suspects: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    doubted: tuple[str, ...] = ()
    # Reopening grants a new budget, for the runs after this one.
    budget_from: int = 0
