"""All that is known of one case: its results, its values night by night, and its bisections."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.ledger.cases.links import CaseLink, bisections_of
from lastgood.ledger.cases.listing import PAGE, CaseView, case_views, cases_where, change_of, moment_of
from lastgood.ledger.cases.places import pairs_by_id
from lastgood.ledger.cases.replay import histories_of, tracks_by_id
from lastgood.ledger.cases.series import Metric, Series
from lastgood.ledger.cases.standing import Standing, most_telling, step
from lastgood.search.records import Kind
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.ledger import ACCEPTANCE, CaseBisection, Entry, LedgerCase, Mark
from lastgood.views.bisection import find_row
from lastgood.views.verdict import CommitView


class Turn(StrEnum):
    SLOWER = "slower"
    RECOVERED = "recovered"
    FASTER = "faster"
    # The baseline has moved to a slower value: no commit is at fault, or a person has accepted it.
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
    """The series, and by pair the baseline that its values were compared with."""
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
            verdict = claim.source if claim.failed or mark is Mark.EXCUSED else None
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
            again = any(it.end_id == pair.id for it in standing.regressions[1:])
            if before and points and (turn := _turn(points[-1], point, before, series, track.metric, again)):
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
    """A gain becomes the baseline on its third night. This moves its change point back to the first."""
    first, last = nights[0], nights[-1]
    first.turn, first.change, last.turn, last.change = last.turn, last.change, None, None
    for night in nights:
        night.baseline = last.baseline


def _turn(
    previous: Point, point: Point, before: Series, after: Series, metric: Metric, slowed_again: bool
) -> tuple[Turn, float | None] | None:
    """How the level changed on this night, if it did, and by how much."""
    if after.moved:
        turn = Turn.FASTER if metric.loss(after.baseline, before.baseline) < 0 else Turn.NEW_LEVEL
        return turn, change_of(after.baseline, before.baseline)
    if point.slow and previous.slow and slowed_again:
        return Turn.SLOWER, change_of(point.value, previous.value)
    if point.slow == previous.slow:
        return None
    if point.slow:
        return Turn.SLOWER, change_of(point.value, before.baseline)
    return Turn.RECOVERED, change_of(point.value, previous.value)


class EntryView(BaseModel):
    commits: dict[str, str]
    time: datetime = Field(description="When the newest commit of the pair was made.")
    mark: Mark = Field(description="What it counts as.")
    passed: bool
    failed: bool
    value: float | None
    change: float | None = Field(description="From the baseline of that night to the value: 0.1 is 10% more.")
    cause: str | None
    bisection: int | None = Field(description="The bisection whose verdict says so. Null for an upload.")
    uploads: list[int] = Field(description="The uploads that say so.")
    source_url: str | None
    inherited: bool = Field(description="It is from the case that this one succeeds.")


class BisectionLink(BaseModel):
    id: int
    title: str
    state: State
    verdict: Kind | None
    culprits: list[CommitView] = Field(description="With second causes, such as the further steps of a drift.")
    created_at: datetime


class CaseHistory(BaseModel):
    case: CaseView
    items: list[EntryView] = Field(description="The newest pair first.")
    total: int
    series: SeriesView | None = Field(description="Null for a case without values.")
    bisections: list[BisectionLink] = Field(description="All of them, the newest first.")
    predecessor: CaseLink | None = Field(description="The case whose history it has taken over.")
    successors: list[CaseLink]


def find_case(session: Session, number: int) -> LedgerCase:
    return find_row(session, LedgerCase, number, f"The ledger has no case {number}. List them with `lastgood lkg`.")


def case_history(session: Session, config: Config, number: int, limit: int = PAGE, offset: int = 0) -> CaseHistory:
    case = find_case(session, number)
    series, baselines = series_view(session, config, case)
    items, total = _entries(session, case, baselines, slice(offset, offset + limit))
    kin = session.scalars(select(LedgerCase).where(LedgerCase.predecessor_id == number, LedgerCase.inherited_to > 0))
    former = session.get(LedgerCase, case.predecessor_id) if case.inherited_to else None
    return CaseHistory(
        case=case_views(session, config, cases_where(LedgerCase.id == number))[0],
        items=items,
        total=total,
        series=series,
        bisections=list(map(_bisection_link, bisections_of(session, case))),
        predecessor=former and CaseLink.of(former),
        successors=list(map(CaseLink.of, kin)),
    )


def _entries(
    session: Session, case: LedgerCase, baselines: Mapping[int, float], page: slice
) -> tuple[list[EntryView], int]:
    """A page of entries, and their total. Uploads on one pair are shown as one, unless their values differ."""
    entries = session.scalars(select(Entry).where(Entry.case_id == case.id).order_by(Entry.source.desc())).all()
    pairs = pairs_by_id(session, (entry.pair_id for entry in entries))
    alike: dict[tuple[int, int, float | None], list[Entry]] = {}
    for entry in entries:
        for value in (entry.value, *(entry.repeats or ())) if entry.source < ACCEPTANCE else [None]:
            alike.setdefault((entry.pair_id, max(entry.source, -1), value), []).append(entry)
    newest_first = sorted(alike, key=lambda key: (pairs[key[0]].order, -key[1], key[2] or 0), reverse=True)
    views = [
        EntryView(
            commits=pairs[pair_id].commits,
            time=moment_of(pairs[pair_id].time),
            mark=said[0].mark,
            passed=any(entry.passed for entry in said),
            failed=any(entry.failed for entry in said),
            value=value,
            change=change_of(value, baselines[pair_id]) if value is not None and pair_id in baselines else None,
            cause=(most_telling(entry.finding for entry in said if entry.source < ACCEPTANCE) or {}).get("cause"),
            bisection=source if source > ACCEPTANCE else None,
            uploads=sorted({-entry.source for entry in said if entry.source < ACCEPTANCE}),
            source_url=next(filter(None, (entry.source_url for entry in said)), None),
            inherited=bool(said[0].inherited),
        )
        for pair_id, source, value in newest_first[page]
        if (said := alike[pair_id, source, value])
    ]
    return views, len(alike)


def _bisection_link(row: Bisection) -> BisectionLink:
    verdicts = [row.verdict, *row.verdict.get("second_causes", ())] if row.verdict else []
    return BisectionLink(
        id=row.id,
        title=title_of(row),
        state=row.state,
        verdict=row.verdict_kind,
        culprits=[commit for verdict in verdicts for commit in verdict["commits"]],
        created_at=moment_of(row.created_at),
    )
