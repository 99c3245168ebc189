"""The overview's cards: each set of commits blamed, first cause or second, with the cases that it changed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from lastgood.search.records import STEADY_RATE
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection
from lastgood.views.listing import CASE_COLUMNS
from lastgood.views.milestones import Milestone, milestones_of
from lastgood.views.recovery import recovery_of
from lastgood.views.standing import second_label, verdict_label
from lastgood.views.verdict import VerdictView
from lastgood.views.words import count_words, deed_words

_MOST_CASES = 6
_WORST_FIRST = ("broke", "slowed", "fixed")


@dataclass(frozen=True)
class _Blame:
    number: int
    deed: str
    is_second: bool
    updated_at: float
    fixed_at: float | None


@dataclass(frozen=True)
class CaseChip:
    number: int
    title: str
    # What was done to it, where the card's heading does not say.
    effect: str


@dataclass(frozen=True)
class CulpritCard:
    label: str
    mark: str
    harm: str
    cases: list[CaseChip]
    total: int
    # The rest is of the first case alone.
    cause: VerdictView
    finding: dict[str, Any] | None
    moment: float
    milestones: list[Milestone]

    @property
    def flaky_rate(self) -> float | None:
        """How often the bad side fails, if not always."""
        rate = max(self.cause.rate_before or 0, self.cause.rate_after or 0)
        return rate if STEADY_RATE < rate < 1 - STEADY_RATE else None


def culprit_cards(
    session: Session, shown: Sequence[ColumnElement[bool]], overnight: float, most: int
) -> tuple[list[CulpritCard], int]:
    """The first cards, and their number. The most harmful since `overnight` are first, and the fixed last."""
    columns = Bisection.id, Bisection.culprit, Bisection.second_culprits, Bisection.goal, Bisection.measures
    # The oldest leads its range, so its proof is the one that the others started from.
    rows = (
        select(*columns, Bisection.updated_at, Bisection.fixed_at)
        .where(*shown, Bisection.culprit.is_not(None))
        .order_by(Bisection.id)
    )
    groups: dict[str, list[_Blame]] = defaultdict(list)
    for number, culprit, seconds, goal, measures, updated_at, fixed_at in session.execute(rows):
        for shas in dict.fromkeys((culprit or "", *(seconds or ()))):
            groups[shas].append(_Blame(number, deed_words(goal, measures), shas != culprit, updated_at, fixed_at))

    def weight(shas: str) -> tuple[bool, int, float]:
        latest = max(blame.updated_at for blame in groups[shas])
        harm = sum(blame.deed != "fixed" and blame.fixed_at is None for blame in groups[shas])
        return harm > 0, harm if latest > overnight else 0, latest

    return [_card(session, shas, groups[shas]) for shas in sorted(groups, key=weight, reverse=True)[:most]], len(groups)


def _card(session: Session, shas: str, blames: list[_Blame]) -> CulpritCard:
    blames = sorted(blames, key=lambda blame: (_WORST_FIRST.index(blame.deed), blame.is_second))
    deeds = Counter(blame.deed for blame in blames)
    row = session.get_one(Bisection, blames[0].number)
    verdict = _verdict_of(row)
    cause = _cause(verdict, shas)
    label, mark = verdict_label(cause, row.goal)
    if all(blame.fixed_at is not None for blame in blames):
        label, mark = f"{label}, fixed", "pass"
    harm = ", ".join(f"{deed} {count_words(count, 'case')}" for deed, count in deeds.items())
    if len(blames) == 1 and cause.step is not None:
        harm += f" ({cause.step:+.1%})"
    return CulpritCard(
        label=second_label(verdict) if blames[0].is_second else label,
        mark=mark,
        harm=harm,
        cases=_chips(session, shas, blames),
        total=len(blames),
        cause=cause,
        finding=None if row.measures else row.finding,
        moment=row.finished_at or row.created_at,
        milestones=[] if blames[0].is_second else milestones_of(session, row, recovery_of(session, row, "", 0)),
    )


def _verdict_of(row: Bisection) -> VerdictView:
    """Without its layers, which no card shows, and which take longer to read than the rest of the page."""
    return VerdictView.model_validate((row.verdict or {}) | {"layers": None})


def _cause(verdict: VerdictView, shas: str) -> VerdictView:
    return next((cause for cause in verdict.causes if [it.sha for it in cause.commits] == shas.split()), verdict)


def _chips(session: Session, shas: str, blames: list[_Blame]) -> list[CaseChip]:
    """At least one for each deed."""
    firsts = {blame.deed: blame for blame in reversed(blames)}.values()
    chosen = sorted(list(dict.fromkeys([*firsts, *blames]))[:_MOST_CASES], key=blames.index)
    named = select(Bisection.id, *CASE_COLUMNS).where(Bisection.id.in_(it.number for it in chosen))
    titles = {row.id: title_of(row) for row in session.execute(named)}

    def effect(blame: _Blame) -> str:
        if blame.deed == "slowed" and len(blames) > 1:
            step = _cause(_verdict_of(session.get_one(Bisection, blame.number)), shas).step
            return "slowed" if step is None else f"{step:+.1%}"
        return blame.deed if len(firsts) > 1 else ""

    return [CaseChip(blame.number, titles[blame.number], effect(blame)) for blame in chosen]
