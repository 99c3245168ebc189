"""A case's values night by night, and where their level changed."""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.ledger.cases.listing import change_of, moment_of
from lastgood.ledger.cases.places import pairs_by_id
from lastgood.ledger.cases.replay import histories_of
from lastgood.ledger.cases.series import Metric, Series
from lastgood.ledger.cases.standing import Standing, step
from lastgood.ledger.cases.tracks import tracks_by_id
from lastgood.store.tables.ledger import CaseBisection, LedgerCase, Mark


class Turn(StrEnum):
    SLOWER = "slower"
    RECOVERED = "recovered"
    FASTER = "faster"
    # The baseline has moved to a slower value, for which no commit is at fault.
    NEW_LEVEL = "new_level"


class Point(BaseModel):
    commits: dict[str, str]
    time: datetime
    value: float = Field(description="The median, where the pair has several.")
    baseline: float
    slow: bool
    turn: Turn | None = Field(None, description="Set on a change point.")
    change: float | None = Field(None, description="A change point's size, from the level before it.")
    bisection: int | None = Field(None, description="The one that looks into a slowdown.")


class SeriesView(BaseModel):
    name: str
    unit: str | None
    higher_is_better: bool
    tolerance: float
    points: list[Point] = Field(description="The oldest first.")


def series_view(session: Session, config: Config, case: LedgerCase) -> tuple[SeriesView | None, dict[int, float]]:
    """Also gives the baseline that each pair's values were held against."""
    [track] = tracks_by_id(session, [case.id])
    if not track.metric:
        return None, {}
    history = histories_of(session, [track])[case.id]
    pairs = pairs_by_id(session, (claim.pair_id for claim, _ in history))
    links = select(CaseBisection).where(CaseBisection.case_id == case.id, ~CaseBisection.retracted)
    started = {link.bad_id: link.bisection_id for link in session.scalars(links.order_by(CaseBisection.bisection_id))}
    standing, verdict, baselines = Standing(), None, {}
    points: list[Point] = []
    for claim, _ in history:
        before = standing.series
        standing, mark = step(standing, claim, track.metric)
        if claim.is_verdict:
            verdict = claim.source if claim.failed or mark is Mark.NEW_LEVEL else None
        elif claim.passed and claim.value is not None and (series := standing.series):
            if before:
                baselines[claim.pair_id] = before.baseline
            pair = pairs[claim.pair_id]
            point = Point(
                commits=pair.commits,
                time=moment_of(pair.time),
                value=claim.value,
                baseline=series.baseline,
                slow=mark is Mark.SLOW,
            )
            if before and points and (turn := _turn(points[-1], point, before, series, track.metric)):
                point.turn, point.change = turn
                if point.turn in (Turn.SLOWER, Turn.NEW_LEVEL):
                    point.bisection = verdict or started.get(pair.id)
            if not point.slow and not series.excused:
                verdict = None
            points.append(point)
            if point.turn is Turn.FASTER:
                _move_back(points[-len(series.recent) :])
    name, unit = config.metric_of(case.test)
    view = SeriesView(name=name, unit=unit or None, **track.metric._asdict(), points=points)
    return view if points else None, baselines


def _move_back(nights: list[Point]) -> None:
    """A gain is believed after a few nights, but began with the first of them."""
    first, last = nights[0], nights[-1]
    first.turn, first.change, last.turn, last.change = last.turn, last.change, None, None
    for night in nights:
        night.baseline = last.baseline


def _turn(
    previous: Point, point: Point, before: Series, after: Series, metric: Metric
) -> tuple[Turn, float | None] | None:
    """How the level changed on this night, if it did, and by how much."""
    if after.moved:
        turn = Turn.FASTER if metric.loss(after.baseline, before.baseline) < 0 else Turn.NEW_LEVEL
        return turn, change_of(after.baseline, before.baseline)
    if point.slow == previous.slow:
        return None
    if point.slow:
        return Turn.SLOWER, change_of(point.value, before.baseline)
    return Turn.RECOVERED, change_of(point.value, previous.value)
