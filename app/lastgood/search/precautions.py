"""What a search does without, once a mishap has shown that it cannot be trusted."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from lastgood.search.records import (
    Build,
    Cause,
    Mishap,
    Outcome,
    Probe,
    Probes,
    Role,
    Run,
    RunRequest,
    SearchSettings,
    Source,
)


def mishap_of(cause: Cause, runs: Iterable[Run]) -> Mishap:
    """With the runs that took the shortcut."""
    precautions = Precautions([Mishap(cause=cause)])
    return Mishap(cause=cause, runs=tuple(run.id for run in runs if not precautions.trusts(run)))


class Precautions:
    def __init__(self, mishaps: Sequence[Mishap]) -> None:
        causes = {mishap.cause for mishap in mishaps}
        self._unknown = Cause.UNKNOWN in causes
        self._levels = self._unknown or Cause.SPEED in causes
        self._clean_builds = self._unknown or Cause.INCREMENTAL in causes
        self._clean_tests = self._unknown or Cause.CACHE in causes
        self._no_overlays = self._unknown or Cause.OVERLAY in causes
        self._no_ready = self._unknown or Cause.READY_BUILD in causes
        self._is_hermetic = not (self._clean_builds or causes & {Cause.BUILDER, Cause.REBUILD})
        self._runs = {run for mishap in mishaps for run in mishap.runs}
        self._builds = {key for mishap in mishaps for key in mishap.builds}
        self._tester = next((it.passing for it in reversed(mishaps) if it.cause is Cause.TESTER), "")
        self.unignored = frozenset(sha for mishap in mishaps for sha in mishap.commits)

    def trusts(self, run: Run) -> bool:
        is_dirty = self._clean_tests and not run.request.clean_test and run.outcome is not Outcome.UNBUILDABLE
        return run.id not in self._runs and not is_dirty and (not run.build or self._trusts_build(run.build))

    def runs(self, runs: Sequence[Run], settings: SearchSettings) -> list[Run]:
        trusted = self._trusted(runs)
        return _levelled(trusted) if settings.metric and self._levels else trusted

    def settings(self, settings: SearchSettings) -> SearchSettings:
        if not settings.mishaps:
            return settings
        return replace(
            settings,
            hermetic=settings.hermetic and self._is_hermetic,
            mix=settings.mix and not self._no_overlays,
            overlay=settings.overlay and not self._no_overlays,
            builds=tuple(build for build in settings.builds if self._trusts_build(build)),
            ready=frozenset() if self._no_ready else settings.ready,
        )

    def probes(self, step: Probes, runs: Sequence[Run], settings: SearchSettings) -> Probes:
        """The step, with its orders made as strict as the mishaps ask."""
        measured = [run for run in self._trusted(runs) if run.value]
        first = _first_measurement(measured)
        if settings.metric and self._levels and first and step.probes and step.probes[0].request.role is Role.SEARCH:
            if measured[-1].request.role is not Role.REFERENCE:
                request = RunRequest(Role.REFERENCE, first.build.key if first.build else "")
                step = replace(step, probes=(replace(first.probe, request=request),))
            step = replace(step, probes=() if settings.running else step.probes[:1])
        return replace(step, probes=tuple(self._stricter(probe, settings) for probe in step.probes))

    def _trusted(self, runs: Sequence[Run]) -> list[Run]:
        """References repeat the first measurement, and go when a mishap sets that aside."""
        trusted = [run for run in runs if self.trusts(run)]
        first = _first_measurement(trusted)
        return [run for run in trusted if run.request.role is not Role.REFERENCE or (first and run.pair == first.pair)]

    def _stricter(self, probe: Probe, settings: SearchSettings) -> Probe:
        request = probe.request
        makes = not request.build and probe.source is Source.BUILT and settings.costs.build > 0
        request = replace(
            request,
            clean_build=request.clean_build or (self._clean_builds and makes),
            clean_test=request.clean_test or self._clean_tests,
            tester=request.tester or (self._tester if settings.can_test(self._tester) else ""),
        )
        return replace(probe, request=request)

    def _trusts_build(self, build: Build) -> bool:
        if build.key in self._builds or (build.base and (self._no_overlays or not self._trusts_build(build.base))):
            return False
        return not self._no_ready if build.source is Source.FETCHED else build.clean or not self._clean_builds


def _first_measurement(runs: Sequence[Run]) -> Run | None:
    return next((run for run in runs if run.value and run.request.role is not Role.REFERENCE), None)


def _levelled(runs: Sequence[Run]) -> list[Run]:
    """The measurements as they would be on a steady machine, by those of the reference pair around them."""
    references = [run for run in runs if run.request.role is Role.REFERENCE and run.value]
    if not references:
        return list(runs)
    times, values = [run.id for run in references], [run.value or 0 for run in references]

    def level(run: Run) -> Run:
        speed = float(np.interp(run.id, times, values))
        return replace(run, value=run.value and run.value * fmean(values) / speed)

    return [level(run) for run in runs if run.request.role is not Role.REFERENCE]
