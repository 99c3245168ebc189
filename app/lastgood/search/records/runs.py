"""A run: as it is asked for, and as it turned out."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from lastgood.search.records.commits import Pair


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    OTHER = "other"
    UNBUILDABLE = "unbuildable"
    SKIP = "skip"


class Source(StrEnum):
    """How a build was made. A proof never sets one against the other."""

    BUILT = "built"
    FETCHED = "fetched"


@dataclass(frozen=True, slots=True)
class Build:
    """What a test runs on. While a package with a build of its own is varied, that is the package's."""

    pair: Pair
    source: Source = Source.BUILT
    key: str = ""
    recipe: str = ""
    builder: str = ""
    # Made in fresh checkouts, with empty caches.
    clean: bool = False
    # The key of the clean build that its builder made just before, for the same control.
    beside: str = ""
    # The build that its files are laid over, and whether that has another commit's binary.
    base: Build | None = None
    mixed: bool = False

    @property
    def builders(self) -> set[str]:
        return {self.builder, (self.base or self).builder}

    @property
    def probe(self) -> Probe:
        return Probe(self.pair, self.source, self.base.probe if self.base and self.mixed else None)


class Role(StrEnum):
    SEARCH = "search"
    CONTROL = "control"
    # A control between the two ends of a metric's range.
    ENDS = "ends"
    # Finds out why two runs disagree.
    DIAGNOSIS = "diagnosis"
    # Measures a known pair again, to follow a machine whose speed changes.
    REFERENCE = "reference"


@dataclass(frozen=True, slots=True)
class RunRequest:
    """How a run is to be made. What is empty is left to the service."""

    role: Role = Role.SEARCH
    # The key of the build to use. Without one a build is made: over `base` if that is given.
    build: str = ""
    base: str = ""
    # Compile it, although it could be laid over another.
    whole: bool = False
    clean_build: bool = False
    beside: str = ""
    builder: str = ""
    clean_test: bool = False
    # Even a clean test gets the lasting cache, as one on the other side could not do without.
    lasting_cache: bool = False
    tester: str = ""

    @property
    def makes(self) -> bool:
        """Whether it asks for a new build, whatever is at hand."""
        return bool(self.base or self.whole or self.clean_build)


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    pair: Pair
    outcome: Outcome
    source: Source = Source.BUILT
    # Stands for the build command and its fingerprint.
    recipe: str = ""
    value: float | None = None
    minutes: float = 0.0
    request: RunRequest = RunRequest()
    # What it met. `lasting_cache` is set where a clean command could not do without.
    build: Build | None = None
    tester: str = ""
    lasting_cache: bool = False
    environment: str | None = None
    # Its revert conflicted in files that may matter, and those were left as they are.
    is_partly_reverted: bool = False

    @property
    def probe(self) -> Probe:
        return Probe(self.pair, self.source, self.build.probe.binary if self.build else None)

    @property
    def is_conclusive(self) -> bool:
        return self.outcome in (Outcome.PASS, Outcome.FAIL)


@dataclass(frozen=True, slots=True)
class Probe:
    """One run to make."""

    pair: Pair
    source: Source = Source.BUILT
    # For a mix: the build whose binary it takes.
    binary: Probe | None = None
    request: RunRequest = field(default=RunRequest(), compare=False)
