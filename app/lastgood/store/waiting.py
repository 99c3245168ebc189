"""The runs that wait for a slot, in the order in which they go, and which slot can take which."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, Double, Select, and_, bindparam, case, func, or_, select, true
from sqlalchemy.orm import Session, aliased

from lastgood.config.scripts import is_script
from lastgood.fleet.jobs.configs import bearing_on, difference_words
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.slots import BUILD_QUEUE, EVERY_DEVICE
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Run, RunState, Worker
from lastgood.store.tables.bisections import among
from lastgood.store.tables.work import PausedBuilder

_MOMENT: BindParameter[float] = bindparam("moment", 0.0, Double())
# A blocked run waits this much longer each time, up to ten minutes.
_BLOCKED_SECONDS, _MOST_BLOCKS = 10, 60


class WaitingRun(NamedTuple):
    id: int
    queue: str
    # False during the wait after trouble with a machine.
    is_due: bool
    # The slot on which it last met trouble.
    troubled_on: str | None
    # What its test needs. A build needs none of them.
    test: str
    hardware: str | None
    machine: str | None
    # The one slot that may take it, as in a control.
    slot: str | None
    # Its test has blamed a machine a short while ago, so a slot that is paused for that may not try it yet.
    is_blocked: bool
    has_patch_file: bool | None
    # Why slots may not build, by their names.
    paused: Mapping[str, str]

    @property
    def stage(self) -> Stage:
        return Stage.BUILD if self.queue == BUILD_QUEUE else Stage.TEST


def waiting_runs(
    session: Session, only: frozenset[int] | None = None, *, bisection: int | None = None, run: int | None = None
) -> list[WaitingRun]:
    statement = _narrowed(only, bisection is not None, run is not None)
    rows = session.execute(statement, {"moment": now(session), "bisection": bisection, "run": run}).all()
    paused = paused_builders(session) if rows else {}
    return [WaitingRun._make((*row, paused)) for row in rows]


def paused_builders(session: Session) -> dict[str, str]:
    return {row.slot: row.why for row in session.scalars(select(PausedBuilder))}


def is_made_for(slot: Worker, run: WaitingRun) -> bool:
    if run.slot not in (None, slot.name) or (run.has_patch_file and not slot.scripts):
        return False
    if run.stage is Stage.BUILD:
        return BUILD_QUEUE in slot.queues
    return (
        (run.queue in slot.queues or EVERY_DEVICE in slot.queues)
        and (None in (run.hardware, slot.hardware) or run.hardware == slot.hardware)
        and run.machine in (None, slot.machine)
        and (bool(slot.scripts) or not is_script(run.test))
    )


def hindrance(slot: Worker, run: WaitingRun) -> str | None:
    """Why a slot of the right kind for the run cannot take it now."""
    differing = bearing_on(None if run.stage is Stage.BUILD else run.test, slot.differs or ())
    paused = run.paused.get(slot.name) if run.stage is Stage.BUILD else slot.test_trouble if run.is_blocked else None
    return slot.trouble or paused or (difference_words(differing) if differing else None)


def can_take(slot: Worker, run: WaitingRun) -> bool:
    return is_made_for(slot, run) and not hindrance(slot, run)


@lru_cache
def _narrowed(only: frozenset[int] | None, by_bisection: bool, by_run: bool) -> Select[*tuple[Any, ...]]:
    """Kept, because SQLAlchemy takes longer to recognise a new statement of this size than to run it."""
    return _in_order().where(
        among(only),
        Run.bisection_id == bindparam("bisection") if by_bisection else true(),
        Run.id == bindparam("run") if by_run else true(),
    )


def _in_order() -> Select[*tuple[Any, ...]]:
    """Priority goes first, then the range that would hold the fewest slots, then the oldest run."""
    other, sibling = aliased(Run), aliased(Bisection)
    held = other.state == RunState.RUNNING
    shares = (
        select(sibling.range_key, func.count().label("slots"))
        .join_from(other, sibling, other.bisection_id == sibling.id)
        .where(held)
        .group_by(sibling.range_key)
        .subquery()
    )
    in_range = func.row_number().over(
        partition_by=(Bisection.range_key, Run.queue), order_by=(Bisection.priority.desc(), Run.id)
    )
    # A bisection is tied to a kind of machine only once that has measured something, or is measuring now.
    measured = or_(and_(other.value.is_not(None), ~other.retracted), and_(held, other.queue != BUILD_QUEUE))
    is_bound = select(true()).where(other.bisection_id == Run.bisection_id, measured).exists()
    blocks = case((Run.blocks < _MOST_BLOCKS, Run.blocks), else_=_MOST_BLOCKS)
    return (
        select(
            Run.id,
            Run.queue,
            Run.not_before <= _MOMENT,
            case((Run.cause.is_not(None), Run.worker)),
            Bisection.test,
            func.lower(func.coalesce(Run.trying["hardware"].as_string(), Bisection.hardware)),
            case((and_(Bisection.machine.is_not(None), is_bound), Bisection.machine)),
            case(
                (Run.queue == BUILD_QUEUE, Run.request["builder"].as_string()), else_=Run.request["tester"].as_string()
            ),
            func.coalesce(Run.blocked_at + blocks * _BLOCKED_SECONDS > _MOMENT, False),
            Run.has_patch_file,
        )
        .join(Bisection)
        .outerjoin(shares, shares.c.range_key == Bisection.range_key)
        .where(Run.state == RunState.QUEUED)
        .order_by(Bisection.priority.desc(), func.coalesce(shares.c.slots, 0) + in_range, Run.id)
    )
