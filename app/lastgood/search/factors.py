"""The factors: what, besides its commits, can change a run's outcome. To add one, add a `Cause` and a row here."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lastgood.search.records import (
    Build,
    Cause,
    Mishap,
    Outcome,
    Point,
    Probe,
    Purpose,
    Run,
    RunRequest,
    SearchSettings,
    Source,
)


@dataclass(frozen=True)
class Factor:
    cause: Cause
    # Its value at a point. None where it does not apply, as a builder does not to a ready build.
    read: Callable[[Point], object]
    # What to change in a point's request to flip it, given the other point. Flipping a factor of the build takes one.
    flip: Callable[[Point], Mapping[str, Any]] | None = None
    of_build: bool = True
    # A shortcut is taken where its value is true. After its mishap the search has these settings and requests.
    is_shortcut: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    request: Mapping[str, Any] = field(default_factory=dict)

    def differs(self, one: Point, other: Point) -> bool:
        values = self.read(one), self.read(other)
        return None not in values and values[0] != values[1]


def _binary_key(wanted: Callable[[Build], bool]) -> Callable[[Point], str]:
    """Two incremental builds differ in that factor too, since each had other leftovers. So the value is the key."""
    return lambda point: point.build.binary.key if point.build and wanted(point.build) else ""


def _builder(point: Point) -> str | None:
    return point.build.binary.builder if point.build and point.build.binary.source is Source.BUILT else None


TESTER = Factor(Cause.TESTER, lambda point: point.tester, lambda other: {"tester": other.tester}, of_build=False)
BUILDER = Factor(Cause.BUILDER, _builder, lambda other: {"builder": _builder(other)}, settings={"hermetic": False})
# Pairs that are compared differ only in ignored commits, if at all.
IGNORED = Factor(Cause.IGNORED, lambda point: point.pair)
# What is left when nothing else differs: the builder's tools have changed between two clean builds.
REBUILD = Factor(Cause.REBUILD, lambda point: point.build and point.build.key, settings={"hermetic": False})
CACHE = Factor(
    Cause.CACHE,
    lambda point: not point.clean_test,
    lambda _: {"clean_test": True},
    of_build=False,
    is_shortcut=True,
    request={"clean_test": True},
)
OVERLAY = Factor(
    Cause.OVERLAY,
    _binary_key(lambda build: build.base is not None),
    lambda _: {},
    is_shortcut=True,
    settings={"overlay": False, "mix": False},
)
INCREMENTAL = Factor(
    Cause.INCREMENTAL,
    _binary_key(lambda build: build.binary.source is Source.BUILT and not build.binary.clean),
    lambda _: {"clean_build": True},
    is_shortcut=True,
    settings={"hermetic": False},
    request={"clean_build": True},
)
READY_BUILD = Factor(
    Cause.READY_BUILD,
    _binary_key(lambda build: build.binary.source is Source.FETCHED),
    lambda _: {"clean_build": True},
    is_shortcut=True,
    settings={"ready": frozenset()},
)
# Cheapest to flip first.
FACTORS = (TESTER, CACHE, OVERLAY, INCREMENTAL, READY_BUILD, BUILDER, IGNORED)


def differences(one: Point, other: Point) -> list[Factor]:
    factors = [it for it in FACTORS if it.differs(one, other)]
    if OVERLAY in factors and INCREMENTAL.read(one) and INCREMENTAL.read(other):
        # Flipping an overlay cannot but make another incremental build.
        factors = [it for it in factors if it is not INCREMENTAL]
    if OVERLAY in factors and any(point.source is Source.FETCHED and OVERLAY.read(point) for point in (one, other)):
        # An overlay that CI has made is flipped with its ready build.
        factors = [it for it in factors if it is not OVERLAY]
    return factors or ([REBUILD] if REBUILD.differs(one, other) else [])


def is_clean(point: Point) -> bool:
    """Whether it takes no shortcut."""
    return not any(factor.is_shortcut and factor.read(point) for factor in FACTORS)


def again(point: Point, settings: SearchSettings, purpose: Purpose = Purpose.ISOLATE) -> Probe | None:
    """The probe that runs a point again. None if its tester or its build has gone."""
    key = point.build.key if point.build else ""
    if not settings.can_test(point.tester) or (key and all(build.key != key for build in settings.builds)):
        return None
    request = RunRequest(purpose, key, clean_test=point.clean_test, tester=point.tester)
    return Probe(point.pair, point.source, request=request)


def flipped(point: Point, factor: Factor, other: Point) -> Probe:
    """The probe that is like `point`, but has this factor as `other` has it."""
    assert factor.flip
    request = RunRequest(Purpose.ISOLATE, clean_test=point.clean_test, tester=point.tester)
    source = point.source
    if point.build and factor.of_build:
        request = replace(request, whole=True, clean_build=point.build.binary.clean, builder=_builder(point) or "")
        source = Source.BUILT if point.build.source is Source.FETCHED else source
    elif point.build:
        request = replace(request, build=point.build.key)
    return Probe(point.pair, source, request=replace(request, **factor.flip(other)))


class Precautions:
    """Holds the factor of each mishap at its trusted value. One of unknown cause holds every shortcut."""

    def __init__(self, mishaps: Sequence[Mishap]) -> None:
        self._mishaps = mishaps
        causes = {mishap.cause for mishap in mishaps}
        self._held = [
            it for it in (*FACTORS, REBUILD) if it.cause in causes or (it.is_shortcut and Cause.UNKNOWN in causes)
        ]
        self._shortcuts = [factor for factor in self._held if factor.is_shortcut]
        self._runs = {run for mishap in mishaps for run in mishap.runs}
        self._builds = {key for mishap in mishaps for key in mishap.builds}
        self._faulty_testers = [mishap for mishap in mishaps if mishap.cause is Cause.TESTER]
        self.unignored = frozenset(sha for mishap in mishaps for sha in mishap.commits)

    def trusts(self, run: Run) -> bool:
        # A run whose build failed never met a cache.
        point = run.point._replace(clean_test=True) if run.outcome is Outcome.UNBUILDABLE else run.point
        return run.id not in self._runs and self._trusts(point)

    def settings(self, settings: SearchSettings) -> SearchSettings:
        if not self._mishaps:
            return settings
        builds = tuple(it for it in settings.builds if self._trusts(Point(it.pair, it.source, it, "", True)))
        testers = {slot: worker for slot, worker in settings.testers.items() if not self._is_faulty(slot)}
        distrusted = {it.pair for it in {*settings.builds} - {*builds} if it.source is Source.FETCHED}
        changes: dict[str, Any] = {"ready": settings.ready - distrusted}
        changes |= {name: value for factor in self._held for name, value in factor.settings.items()}
        return replace(settings, builds=builds, testers=testers, **changes)

    def probe(self, probe: Probe, settings: SearchSettings) -> Probe:
        """`settings` are the trusted ones."""
        request = replace(probe.request, mishaps=len(self._mishaps))
        makes_build = not request.build and probe.source is Source.BUILT and settings.costs.build > 0
        for factor in self._held:
            if makes_build or not factor.of_build:
                request = replace(request, **factor.request)
        if self._faulty_testers and not request.tester:
            # With no sound tester alive, the run waits for the one that was believed.
            request = replace(request, tester=min(settings.testers, default=self._faulty_testers[-1].believed_slot))
        return replace(probe, request=request)

    def _is_faulty(self, tester: str) -> bool:
        return any(tester == mishap.faulty_slot for mishap in self._faulty_testers)

    def _trusts(self, point: Point) -> bool:
        is_dropped = self._is_faulty(point.tester) or (point.build and not self._builds.isdisjoint(point.build.keys))
        return not is_dropped and not any(factor.read(point) for factor in self._shortcuts)
