"""Loads and saves standings. A night has thousands, and the table's own objects would take most of its time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from lastgood.ledger.cases.series import Metric, Series
from lastgood.ledger.cases.standing import Standing
from lastgood.store.bulk import insert_rows, one_of, update_rows
from lastgood.store.cases import Case
from lastgood.store.tables.base import digest
from lastgood.store.tables.ledger import LedgerCase, Status

_STANDING = [getattr(LedgerCase, name) for name in Standing._fields]


@dataclass(slots=True)
class Track:
    """A case as the fold needs it: how its values compare, and where it stands."""

    id: int
    metric: Metric | None
    standing: Standing


def key_on(branch: str | None, case_key: str) -> str:
    return digest(case_key, branch) if branch else case_key


def tracks_where(session: Session, condition: ColumnElement[bool]) -> list[Track]:
    return list(_by_key(session, condition).values())


def tracks_by_id(session: Session, ids: Iterable[int]) -> list[Track]:
    return tracks_where(session, one_of(session, LedgerCase.id, ids))


def tracks_of(session: Session, cases: Mapping[str, Case], branch: str | None) -> list[Track]:
    """Of cases by their keys, in the order given. Those that the ledger has not heard of are added."""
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
    status, *rest, series = from_json(checkpoint)
    return Standing._make((status and Status(status), *rest, _series(series)))


def series_of(stored: str | None) -> Series | None:
    return _series(stored and from_json(stored))


def _series(fields: Any) -> Series | None:
    return Series._make(tuple(it) if type(it) is list else it for it in fields) if fields else None


def _row(track: Track) -> dict[str, Any]:
    higher_is_better, tolerance = track.metric or (True, None)
    series = track.standing.series and to_json(track.standing.series).decode()
    own = {"id": track.id, "higher_is_better": higher_is_better, "tolerance": tolerance, "series": series}
    return track.standing._asdict() | own


def _by_key(session: Session, condition: ColumnElement[bool]) -> dict[str, Track]:
    query = select(LedgerCase.key, LedgerCase.id, LedgerCase.higher_is_better, LedgerCase.tolerance, *_STANDING)
    return {
        key: Track(number, tolerance and Metric(higher, tolerance), Standing._make((*rest, series_of(series))))
        for key, number, higher, tolerance, *rest, series in session.connection().execute(query.where(condition)).all()
    }
