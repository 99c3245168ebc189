"""Enters uploaded results."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config, MetricRule
from lastgood.ledger.places import Place, pair_at, pairs_by_id
from lastgood.ledger.replay import replay_from
from lastgood.ledger.standing import Claim, Track, step
from lastgood.ledger.tracks import save_tracks, tracks_of
from lastgood.store.bulk import insert_rows, one_of
from lastgood.store.cases import Case
from lastgood.store.database import Database, now
from lastgood.store.tables.ledger import UPLOADED, Entry, LedgerPair, Mark

# Cases to a transaction. A late upload may replay their whole histories, and other writers wait meanwhile.
_BATCH = 500


@dataclass(frozen=True, slots=True)
class Said:
    """What uploads say of one case on one pair."""

    passed: bool
    failed: bool
    value: float | None = None
    finding: dict[str, Any] | None = None

    def merged(self, other: Said, metric: MetricRule | None) -> Said:
        values = [value for value in (self.value, other.value) if value is not None]
        best = (min if metric and metric.better == "lower" else max)(values, default=None)
        # A log gives the cause where a table gives only a status.
        finding = max(filter(None, (self.finding, other.finding)), key=lambda it: bool(it["cause"]), default=None)
        return Said(self.passed or other.passed, self.failed or other.failed, best, finding)


def record(
    database: Database, config: Config, place: Place, results: Mapping[Case, Said], source_url: str | None = None
) -> list[Track]:
    """Returns the cases as they now stand. If it is cut short, calling it again completes it."""
    listed = list(results.items())
    cases = []
    for start in range(0, len(listed), _BATCH):
        with database.write() as session:
            cases += _record(session, config, place, dict(listed[start : start + _BATCH]), source_url)
    return cases


def _record(
    session: Session, config: Config, place: Place, results: Mapping[Case, Said], source_url: str | None
) -> list[Track]:
    pair = pair_at(session, place)
    pair.on_branch, pair.time = pair.on_branch or place.on_branch, place.time
    tracks = tracks_of(session, results)
    newest = pairs_by_id(session, (track.standing.newest_id for track in tracks))
    earlier = {None, *(number for number, other in newest.items() if other.order < pair.order)}
    from_here = select(LedgerPair.id).where(LedgerPair.depth >= pair.depth)
    theirs = one_of(session, Entry.case_id, (track.id for track in tracks))
    on_pair = select(Entry).where(theirs, Entry.pair_id == pair.id, Entry.source == UPLOADED)
    uploaded = {entry.case_id: entry for entry in session.scalars(on_pair)}
    verdicts = select(Entry.case_id).where(theirs, Entry.pair_id.in_(from_here), Entry.source > UPLOADED)
    judged = set(session.scalars(verdicts))
    added, disturbed = [], []
    for track, (case, said) in zip(tracks, results.items(), strict=True):
        metric = config.tests[case.test].metric
        track.higher_is_better = not metric or metric.better == "higher"
        track.tolerance = metric.tolerance if metric else None
        if entry := uploaded.get(track.id):
            if _amend(entry, said, metric) or (pair.on_branch and entry.mark is Mark.OFF_BRANCH):
                disturbed.append(track)
            continue
        claim = Claim(pair.id, UPLOADED, said.passed, said.failed, said.value)
        if not pair.on_branch:
            mark = Mark.OFF_BRANCH
        elif track.standing.newest_id in earlier and track.id not in judged:
            track.standing, mark = step(track.standing, claim, track)
        else:
            # A late one is marked by the replay. Guessing its mark right saves writing it twice.
            mark = Mark.GOOD if said.passed else Mark.FAILED
            disturbed.append(track)
        added.append(
            {"case_id": track.id, "source_url": source_url, "mark": mark, "finding": said.finding, **claim._asdict()}
        )
    insert_rows(session, Entry, added)
    replay_from(session, disturbed, pair)
    save_tracks(session, tracks, uploaded_at=now(session))
    return tracks


def _amend(entry: Entry, said: Said, metric: MetricRule | None) -> bool:
    """Whether it says anything new."""
    before = Said(entry.passed, entry.failed, entry.value, entry.finding)
    after = before.merged(said, metric)
    entry.passed, entry.failed, entry.value, entry.finding = after.passed, after.failed, after.value, after.finding
    return after != before
