"""Loads and saves standings, and works them out again after a change anywhere but on the newest pair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from lastgood.ledger.cases.series import Metric, Series
from lastgood.ledger.cases.standing import Claim, Regression, Standing, StoredFinding, median_of, most_telling, step
from lastgood.store.bulk import insert_rows, one_of, update_rows
from lastgood.store.cases import Case
from lastgood.store.tables.base import digest
from lastgood.store.tables.ledger import ACCEPTANCE, Entry, LedgerCase, LedgerPair, Mark, Status, UploadRecord

_STANDING = [getattr(LedgerCase, name) for name in Standing._fields]
# A replay looks for a checkpoint in the 2 uploaded pairs before the change, then in 30, then in the whole history.
_REACHES = (2, 30)
# A replay adds checkpoints only to this many of the newest entries, since late uploads are seldom very late.
_FRESH_CHECKPOINTS = 5


@dataclass(slots=True)
class Track:
    """A case's id, metric and standing. A night has thousands, and ORM objects would take most of its time."""

    id: int
    metric: Metric | None
    standing: Standing


def key_on(branch: str | None, case_key: str) -> str:
    return digest(case_key, branch) if branch else case_key


def tracks_by_id(session: Session, ids: Iterable[int]) -> list[Track]:
    return list(_by_key(session, one_of(session, LedgerCase.id, ids)).values())


def tracks_of(session: Session, cases: Mapping[str, Case], branch: str | None) -> list[Track]:
    """The tracks of `cases`, which are given by key, in their order. Unknown cases are added to the ledger."""
    wanted = {key_on(branch, key): case for key, case in cases.items()}
    known = _by_key(session, one_of(session, LedgerCase.key, wanted))
    if new := {key: vars(case) | {"key": key, "branch": branch} for key, case in wanted.items() if key not in known}:
        insert_rows(session, LedgerCase, list(new.values()))
        known |= _by_key(session, one_of(session, LedgerCase.key, new))
    return [known[key] for key in wanted]


def save_tracks(session: Session, tracks: Sequence[Track], **for_all: object) -> None:
    update_rows(session, LedgerCase, list(map(_row, tracks)), **for_all)


def checkpoint_of(standing: Standing) -> str:
    return to_json(standing).decode()


def standing_at(checkpoint: str) -> Standing:
    status, *rest, series, regressions = from_json(checkpoint)
    return Standing._make(
        (status and Status(status), *rest, _series(series), tuple(map(Regression._make, regressions)))
    )


def regressions_of(stored: str | None) -> tuple[Regression, ...]:
    return tuple(map(Regression._make, from_json(stored))) if stored else ()


def series_of(stored: str | None) -> Series | None:
    return _series(stored and from_json(stored))


def _series(fields: Any) -> Series | None:
    return Series._make(tuple(it) if type(it) is list else it for it in fields) if fields else None


def _row(track: Track) -> dict[str, Any]:
    higher_is_better, tolerance = track.metric or (True, None)
    nested = {"series": track.standing.series, "regressions": track.standing.regressions}
    own = {"id": track.id, "higher_is_better": higher_is_better, "tolerance": tolerance}
    return track.standing._asdict() | own | {name: to_json(it).decode() if it else None for name, it in nested.items()}


def _by_key(session: Session, condition: ColumnElement[bool]) -> dict[str, Track]:
    query = select(LedgerCase.key, LedgerCase.id, LedgerCase.higher_is_better, LedgerCase.tolerance, *_STANDING)
    tracks, rows = {}, session.connection().execute(query.where(condition)).all()
    for key, number, higher, tolerance, *rest, series, regressions in rows:
        standing = Standing._make((*rest, series_of(series), regressions_of(regressions)))
        tracks[key] = Track(number, tolerance and Metric(higher, tolerance), standing)
    return tracks


class Stored(NamedTuple):
    """The columns of an entry that a replay reads."""

    case_id: int
    pair_id: int
    source: int
    passed: bool
    failed: bool
    value: float | None
    repeats: list[float] | None
    finding: StoredFinding | None
    noise: float | None
    rate: float | None
    slow_until: int | None
    inherited: bool | None
    mark: Mark
    checkpoint: str | None


# Each claim on a case, oldest first, with the entries that make it.
History = list[tuple[Claim, list[Stored]]]


def replay(session: Session, tracks: Sequence[Track], depth: int = 0) -> None:
    """Works the standings out again from the pairs at `depth` on, and marks the entries. The caller saves them."""
    changed: list[dict[str, object]] = []
    for floor in _floors(session, depth) if tracks else ():
        histories, unfinished = histories_of(session, tracks, floor), []
        for track in tracks:
            history = histories[track.id]
            saved = [at for at, (claim, rows) in enumerate(history) if claim.depth < depth and rows[0].checkpoint]
            if saved and (checkpoint := history[saved[-1]][1][0].checkpoint):
                standing = standing_at(checkpoint)
                if history[saved[-1]][0].inherited:
                    # A copied checkpoint holds the depths of the predecessor's uploads, not of this case's.
                    standing = standing._replace(first_depth=None, last_depth=None)
                changed += _fold(track, standing, history[saved[-1] + 1 :])
            elif floor:
                unfinished.append(track)
            else:
                changed += _fold(track, Standing(), history)
        if not (tracks := unfinished):
            break
    update_rows(session, Entry, changed)


def update_standings(session: Session, ids: Iterable[int], depth: int) -> None:
    """Replays and saves these cases. Those whose regressions change are left for the backlog to triage."""
    session.flush()
    tracks = tracks_by_id(session, ids)
    before = {track.id: track.standing.regressions for track in tracks}
    replay(session, tracks, depth)
    save_tracks(session, tracks)
    changed = (track.id for track in tracks if track.standing.regressions not in ((), before[track.id]))
    flagged = update(LedgerCase).values(needs_triage=True)
    session.connection().execute(flagged.where(one_of(session, LedgerCase.id, changed)))


def histories_of(session: Session, tracks: Sequence[Track], floor: int = 0) -> dict[int, History]:
    """Each case's history, from the depth `floor` on."""
    placed = select(LedgerPair.id, LedgerPair.depth).where(LedgerPair.on_branch, LedgerPair.depth >= floor)
    depths = dict(session.execute(placed.order_by(LedgerPair.depth, LedgerPair.key)).all())
    ranks = {pair_id: rank for rank, pair_id in enumerate(depths)}
    query = select(*(getattr(Entry, name) for name in Stored._fields))
    query = query.where(one_of(session, Entry.case_id, (track.id for track in tracks)))
    if floor:
        query = query.where(one_of(session, Entry.pair_id, ranks))
    rows: dict[int, list[Stored]] = defaultdict(list)
    for row in map(Stored._make, session.connection().execute(query).all()):
        if row.mark is not Mark.OFF_BRANCH:
            rows[row.case_id].append(row)
    for theirs in rows.values():
        # On one pair the uploads come last, since verdicts and acceptances say how to read them.
        theirs.sort(key=lambda row: (ranks[row.pair_id], -row.source))
    return {track.id: list(_claims(rows[track.id], depths, track.metric)) for track in tracks}


def _claims(
    rows: Sequence[Stored], depths: Mapping[int, int], metric: Metric | None
) -> Iterator[tuple[Claim, list[Stored]]]:
    for pair_id, on_pair in groupby(rows, attrgetter("pair_id")):
        rulings, uploads = list[Stored](), list[Stored]()
        for row in on_pair:
            (uploads if row.source < ACCEPTANCE else rulings).append(row)
        values = [it for row in uploads if row.value is not None for it in (row.value, *(row.repeats or ()))]
        for row in rulings:
            ruling = Claim(pair_id, depths[pair_id], row.source, row.passed, row.failed, finding=row.finding)
            yield ruling._replace(rate=row.rate, slow_until=row.slow_until, is_measured=bool(values)), [row]
        if uploads:
            excuses = [row for row in rulings if row.source != ACCEPTANCE and not (row.passed or row.failed)]
            together = Claim(
                pair_id,
                depths[pair_id],
                uploads[0].source,
                passed=any(row.passed for row in uploads),
                failed=any(row.failed for row in uploads),
                value=median_of(values, metric),
                finding=most_telling(row.finding for row in uploads),
                sibling_noise=uploads[0].noise,
                excused=bool(excuses),
                rerun=excuses[0].value if excuses else None,
                accepted=any(row.source == ACCEPTANCE for row in rulings),
                inherited=all(row.inherited for row in uploads),
            )
            yield together, uploads


def _floors(session: Session, depth: int) -> list[int]:
    uploaded = select(LedgerPair.depth).join(UploadRecord).where(LedgerPair.depth < depth, LedgerPair.on_branch)
    depths = session.scalars(uploaded.distinct().order_by(LedgerPair.depth.desc()).limit(_REACHES[-1])).all()
    return [*(depths[reach - 1] for reach in _REACHES if reach <= len(depths)), 0]


def _fold(track: Track, standing: Standing, history: History) -> Iterator[dict[str, object]]:
    """Sets the track's standing, and yields the entries whose mark or checkpoint changes."""
    for left, (claim, rows) in zip(range(len(history), 0, -1), history, strict=True):
        standing, mark = step(standing, claim, track.metric)
        keeps_one = claim.source < ACCEPTANCE and (left <= _FRESH_CHECKPOINTS or rows[0].checkpoint)
        checkpoint = checkpoint_of(standing) if keeps_one else None
        for row in rows:
            if mark is not row.mark or checkpoint != row.checkpoint:
                key = {"case_id": track.id, "pair_id": row.pair_id, "source": row.source}
                yield key | {"mark": mark, "checkpoint": checkpoint}
    track.standing = standing
