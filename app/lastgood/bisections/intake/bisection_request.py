"""A bisection that somebody asks for, and the test of the config that it belongs to."""

from __future__ import annotations

import fnmatch
from dataclasses import dataclass, field, replace

from lastgood.config.schema import Config, TestRule
from lastgood.errors import InputError
from lastgood.fleet.jobs.edits import Edit, keys_of_edits
from lastgood.history.mirrors import Commits
from lastgood.logs import FailureKind, Finding, Subject, finding_of
from lastgood.logs.variants import is_eager
from lastgood.search.records import Goal
from lastgood.store.cases import Case
from lastgood.store.tables.base import digest


@dataclass(frozen=True, kw_only=True)
class BisectionRequest:
    case: Case
    # None when nothing describes the failure: the bad pair will show it.
    finding: Finding | None
    script: str | None = None
    edits: tuple[Edit, ...] = ()
    good: Commits = field(default_factory=dict)
    bad: Commits = field(default_factory=dict)
    goal: Goal = Goal.BREAK
    rate: float | None = None
    priority: int = 0
    source_url: str | None = None
    automatic: bool = False
    start_first: bool = False
    assumed: tuple[str, ...] = ()

    @property
    def measures(self) -> bool:
        return self.finding is not None and self.finding.kind is FailureKind.PERFORMANCE

    @property
    def identity(self) -> str:
        # A slowdown is one failure however a log words it.
        signature = FailureKind.PERFORMANCE if self.measures else self.finding and self.finding.signature
        return digest(self.case.key, signature, self.goal, *filter(None, [self.script]), *keys_of_edits(self.edits))


def choose_test(config: Config, named: str | None, subject: Subject, kind: FailureKind | None) -> str:
    """The test that is named, or the first that fits best. `kind` is what was checked; speed needs a metric."""
    slow = kind is FailureKind.PERFORMANCE
    if named and named not in config.tests:
        raise InputError(f"The config has no test {named!r}. Use one of: {', '.join(config.tests)}.")
    fitting = [named] if named else [name for name, rule in config.tests.items() if fits(rule, subject, kind)]
    if not fitting:
        case = Case.of(subject, "this failure").title
        raise InputError(
            f"No test of the config matches {case}. Name one of {', '.join(config.tests)}, or widen a `match`."
        )

    def misfit(name: str) -> tuple[bool, ...]:
        rule = config.tests[name]
        return (
            bool(rule.metric) != slow,
            kind is None and "kind" in rule.match,
            # A profile has one test for compiled latency and one for eager, which match alike.
            slow and ("eager" in name.lower()) != is_eager(subject),
        )

    chosen = min(fitting, key=misfit)
    if slow and not config.tests[chosen].metric:
        raise InputError(
            f"This is a slowdown, and tests.{chosen} has no metric to measure it by. Add one to the config."
        )
    return chosen


def fits(rule: TestRule, subject: Subject, kind: FailureKind | None) -> bool:
    """What the report leaves open does not count against a test, except that a unit test needs its id."""
    for name, allowed in rule.match.items():
        value = kind if name == "kind" else getattr(subject, name)
        patterns = [allowed] if isinstance(allowed, str) else allowed
        if value is None and name not in ("test_id", "model"):
            continue
        if value is None or not any(fnmatch.fnmatchcase(value.lower(), pattern.lower()) for pattern in patterns):
            return False
    return True


def slowdown(subject: Subject, value: float) -> Finding:
    finding = finding_of(FailureKind.PERFORMANCE, f"measured {value:g}", subject)
    return replace(finding, details={"value": value})
