"""What builds and tests take: as stated, else as measured, else as guessed."""

from __future__ import annotations

from collections.abc import Iterable
from statistics import fmean

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.bisections.snapshots.candidates import rule_of
from lastgood.config.schema import Config
from lastgood.search.records import Costs, Source
from lastgood.store.tables import Bisection, Build, BuildState, Run, RunState

# Until something is measured: a framework's build, a model's test, a wheel's download.
GUESSED = Costs(build=45.0, test=5.0, fetch=2.0)
# A step is never free, however quick its command.
_LEAST_MINUTES = 0.001
_RECENT_TIMINGS = 20
# About what a job takes besides its command.
_OWN_SECONDS = 0.15


def costs_of(session: Session, config: Config, row: Bisection, builds: list[Build]) -> Costs:
    def cost(stated: float | None, seconds: Iterable[float], guess: float) -> float:
        measured = list(seconds)[:_RECENT_TIMINGS] if stated is None else []
        return max(
            _LEAST_MINUTES, (fmean(measured) + _OWN_SECONDS) / 60 if measured else guess if stated is None else stated
        )

    def made(source: Source, overlaid: bool = False) -> list[float]:
        ready = (build for build in builds if build.state is BuildState.READY and build.source is source)
        return [build.seconds for build in ready if bool(build.base) == overlaid and not build.package]

    def tested() -> Iterable[float]:
        alike = (
            Bisection.test == row.test,
            Bisection.model == row.model,
            Run.state == RunState.DONE,
            Run.test_seconds > 0,
        )
        yield from session.scalars(
            select(Run.test_seconds).join(Bisection).where(*alike).order_by(Run.id.desc()).limit(_RECENT_TIMINGS)
        )

    return Costs(
        build=cost(config.build.minutes, made(Source.BUILT), GUESSED.build) if config.build else 0.0,
        test=cost(rule_of(config, row.test).minutes, tested(), GUESSED.test),
        fetch=cost(
            next((it.minutes for it in config.prebuilt if it.minutes is not None), None),
            made(Source.FETCHED),
            GUESSED.fetch,
        ),
        overlay=cost(
            config.build.overlay_minutes if config.build else None, made(Source.BUILT, overlaid=True), GUESSED.overlay
        ),
    )


def minutes_of(run: Run, costs: Costs) -> float:
    """What a run takes from the budget: as measured, but no less than planned."""
    planned = run.builds * costs.build + run.fetches * costs.fetch + bool(run.test_log) * costs.test
    return max(planned, (run.build_seconds + run.test_seconds) / 60)
