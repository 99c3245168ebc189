"""A second report of a failure joins the bisection that already searches for it. Nothing here asks git."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lastgood.bisections.lifecycle import resume
from lastgood.bisections.ranges.relations import relation_to
from lastgood.bisections.ranges.widening import AskedRange, asked_ranges, ends_of, move_range, set_asked_ranges
from lastgood.bisections.snapshots.ranges import Range
from lastgood.bisections.verdicts.superseding import supersede, update_superseded
from lastgood.config.schema import Config
from lastgood.search.records import Goal, Kind, Outcome
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Run, State
from lastgood.store.tables.bisections import BLAMELESS
from lastgood.views.words import pair_words

_BLAME_THE_GOOD_PAIR = (Kind.ENVIRONMENT, Kind.FLAKY)


def is_compared(others: Sequence[Bisection], found: Range) -> bool:
    return all(relation_to(found, other) for other in others if other.span)


def twin_among(others: Sequence[Bisection], row: Bisection, found: Range | None) -> Bisection | None:
    """The one of `others` that answers for `row`, which is not stored yet or has only now got its range."""
    others = [other for other in others if other.state is not State.ERROR]
    if found:
        same = [other for other in others if other.range_key == found.key]
        twins = same or [other for other in others if other.span and _answers(other, row, found)]
        if twins:
            return twins[0]
    alike = (other for other in others if (other.asked_good, other.asked_bad) == (row.asked_good, row.asked_bad))
    return next((other for other in alike if not other.span or (not found and _cannot_have_moved(other))), None)


def _cannot_have_moved(other: Bisection) -> bool:
    """Whether the same versions surely mean the same history, where git has had no time to say."""
    newer = other.asked_bad if other.goal is Goal.BREAK else other.asked_good
    return bool(newer) and all((other.end or {}).get(name, "").startswith(sha.lower()) for name, sha in newer.items())


def _answers(other: Bisection, row: Bisection, found: Range) -> bool:
    relation = relation_to(found, other)
    # For a red night, a verdict that blames nobody answers only for the very pairs that it ran.
    if not relation or (row.automatic and other.verdict_kind in BLAMELESS):
        return False
    is_repeat = any(asked.range.key == found.key for asked in asked_ranges(other))
    if other.culprit:
        return relation.culprit_at_end and ((is_repeat and not row.automatic) or not relation.culprit_at_start)
    return is_repeat or (relation.covering is not None and not _corrects(row, relation.covering, other))


def _corrects(row: Bisection, covering: Range, other: Bisection) -> bool:
    """Whether a person has given another pair for the end that the other's verdict, which blames nobody, rests on."""
    if row.automatic:
        return False
    if other.verdict_kind in _BLAME_THE_GOOD_PAIR:
        return bool(row.asked_good) and row.given_good != other.given_good
    if other.verdict_kind is Kind.INCONCLUSIVE:
        return bool(row.asked_good) and row.good != other.good and covering.key != other.range_key
    return other.verdict_kind is Kind.NOT_REPRODUCED and bool(row.asked_bad) and row.given_bad != other.given_bad


def join(session: Session, twin: Bisection, row: Bisection, found: Range | None, reports: Sequence[int]) -> None:
    moment = now(session)
    if found and twin.span:
        _take_range(session, twin, row, found, reports)
    twin.priority = max(twin.priority, row.priority)
    twin.automatic = twin.automatic and row.automatic
    twin.source_url = twin.source_url or row.source_url
    if row.rate and row.rate < (twin.rate or 1):
        twin.rate = row.rate
        # Its runs ruled out only commoner failures.
        if twin.verdict_kind is Kind.NOT_REPRODUCED:
            resume(twin, moment)
        twin.touch(moment)
    # A finished one looks again for reverts and relands upstream.
    twin.due_at = moment


def _take_range(session: Session, twin: Bisection, row: Bisection, found: Range, reports: Sequence[int]) -> None:
    asked, ours = asked_ranges(twin), replace(AskedRange.of(row), reports=tuple(reports))
    relation = relation_to(found, twin)
    if twin.culprit or any(one.ends == ours.ends for one in asked):
        return
    if found.key == twin.range_key and row.given_start:
        # Another commit of a release branch has the same merge base, and may pass where the first did not.
        set_asked_ranges(twin, [*asked, ours])
        twin.given_start = row.given_start
        if twin.verdict_kind in _BLAME_THE_GOOD_PAIR:
            resume(twin, now(session))
        twin.touch(now(session))
    elif not twin.verdict and relation and relation.covering:
        set_asked_ranges(twin, [*asked, ours])
        twin.touch(now(session))
        _move_ends(session, twin, ours, relation.covering)


def _move_ends(session: Session, twin: Bisection, asked: AskedRange, covering: Range) -> None:
    """A person's start replaces the twin's, and one from results only widens it, unless a person has narrowed it.

    The end moves only for a person, and only while no run has shown that it is far enough.
    """
    ends, span = covering.ends, covering.span
    if ends.end.keys() != (twin.end or {}).keys() or not twin.span:
        return
    is_start_named, is_end_named = twin.goal.good_first(asked.good_pending, asked.bad_pending)
    was_narrowed = any(it.starts_before(twin.span) for it in asked_ranges(twin)[:-1])
    if (is_start_named and not asked.ends.open_ended) or was_narrowed:
        source = asked if is_start_named else AskedRange.of(twin)
        ends = replace(source.ends, end=ends.end)
        span = {name: [source.span[name][0], high] for name, (_, high) in span.items()}
    outcome = twin.goal.good_first(Outcome.PASS, Outcome.FAIL)[1]
    shown = Run.bisection_id == twin.id, Run.outcome == outcome, ~Run.retracted
    is_before_start = any(twin.span[name][1] < low for name, (low, _) in span.items())
    if not is_before_start and (not is_end_named or session.scalar(select(exists().where(*shown)))):
        ends = replace(ends, end=twin.end or {})
        span = {name: [low, twin.span[name][1]] for name, (low, _) in span.items()}
    if ends != ends_of(twin) and all(low <= high for low, high in span.values()):
        note = f"Another report has moved the range: from {pair_words(ends.start)} to {pair_words(ends.end)}."
        move_range(session, twin, Range(replace(ends, assumed=(note,)), span))


def take_place(session: Session, config: Config, row: Bisection, found: Range, others: Sequence[Bisection]) -> None:
    """`row` answers for a report over `found`. It replaces errors now, and other verdicts once it has a culprit."""
    replaced = set(row.replaces or ())
    for other in others:
        relation = relation_to(found, other)
        if other is row or other.superseded_by:
            continue
        if other.is_refused or (other.state is State.ERROR and relation and relation.same_history):
            supersede(config, session, other, row)
        elif relation and relation.same_history and not relation.follows and not other.culprit:
            replaced.add(other.id)
    if replaced != set(row.replaces or ()):
        row.replaces = sorted(replaced)
        update_superseded(config, session, row)
