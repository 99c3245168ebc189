"""What steers a search besides its commits and its runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from lastgood.search.records.commits import Pair
from lastgood.search.records.mishaps import Mishap
from lastgood.search.records.runs import Build, Probe, Source


class Goal(StrEnum):
    BREAK = "break"
    FIX = "fix"


@dataclass(frozen=True, slots=True)
class Costs:
    """Minutes. `build` is 0 for a project that needs none."""

    build: float
    test: float
    fetch: float = 2.0
    overlay: float = 0.5


@dataclass(frozen=True, slots=True)
class Metric:
    higher_is_better: bool
    tolerance: float
    # The value in the report, measured elsewhere.
    reported: float | None = None


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """All that steers a search besides its space and its runs."""

    costs: Costs
    confidence: float = 0.99
    goal: Goal = Goal.BREAK
    metric: Metric | None = None
    # How often the reporter saw it fail.
    rate: float | None = None
    # Running a pair again only reads the same result, as with a build that fails.
    is_steady: bool = False
    parallel: int = 1
    minutes_left: float = float("inf")
    recipe: str = ""
    # A build depends on its pair alone; Python may be laid over another commit's binary; or over any at all.
    hermetic: bool = False
    mix: bool = False
    overlay: bool = True
    # Builds in the cache, oldest first; builds that can be fetched; and builds that failed for any bisection.
    builds: tuple[Build, ...] = ()
    ready: frozenset[Pair] = frozenset()
    unbuildable: frozenset[Probe] = frozenset()
    # Commits outside the space, in ready or cached pairs, that are ancestors of `start`.
    older: frozenset[str] = frozenset()
    # Runs under way.
    running: tuple[Probe, ...] = ()
    # Culprits of other bisections, and commits that people suspect.
    suspects: frozenset[str] = frozenset()
    # Commits that people said not to try.
    skipped: frozenset[str] = frozenset()
    # Commits that people said were blamed wrongly, and the newest run at that time: only later runs prove them again.
    doubted: Mapping[str, int] = field(default_factory=dict)
    # Try `start` before anything else, as when a whole night turns red.
    start_first: bool = False
    # The pair that was given as good, where it lies off the branch and `start` is only its merge base.
    given_start: Pair | None = None
    mishaps: tuple[Mishap, ...] = ()
    # The live slots that can build, each with its worker's name if it can be asked to; and those that can test.
    builders: Mapping[str, str] = field(default_factory=dict)
    testers: frozenset[str] = frozenset()
    # False where only a culprit is of interest, so that finding none needs no proof.
    proves_no_culprit: bool = True

    @cached_property
    def cached(self) -> frozenset[Probe]:
        return frozenset(build.probe for build in self.usable_builds)

    @cached_property
    def usable_builds(self) -> tuple[Build, ...]:
        return tuple(build for build in self.builds if build.source is Source.FETCHED or build.recipe == self.recipe)

    def can_build(self, slot: str) -> bool:
        """While no slot at all is alive, the one in question may come back."""
        return not slot or not self.builders or slot in self.builders

    def can_test(self, slot: str) -> bool:
        return not slot or not self.testers or slot in self.testers
