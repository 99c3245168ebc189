"""Enters uploaded results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.errors import ConflictError
from lastgood.ledger.cases.branches import admit
from lastgood.ledger.cases.places import Place, pair_at, pairs_by_id
from lastgood.ledger.cases.replay import Track, checkpoint_of, replay, save_tracks, series_of, tracks_of
from lastgood.ledger.cases.series import Metric, noise_of_siblings
from lastgood.ledger.cases.standing import Claim, Standing, median_of, step
from lastgood.ledger.cases.succession import settle_successors
from lastgood.store.bulk import batches, insert_rows, one_of
from lastgood.store.cases import Case
from lastgood.store.database import Database, now
from lastgood.store.tables.base import digest
from lastgood.store.tables.ledger import ACCEPTANCE, Entry, LedgerCase, LedgerPair, Mark, UploadRecord, UploadState

# Enough siblings to estimate their noise within a tenth.
_MOST_SIBLINGS = 200


@dataclass(frozen=True, slots=True)
class CaseResult:
    """What an upload says of one case."""

    passed: bool
    failed: bool
    value: float | None = None
    finding: dict[str, Any] | None = None
    # Further values, if it has several.
    repeats: tuple[float, ...] = ()

    @property
    def values(self) -> tuple[float, ...]:
        return () if self.value is None else (self.value, *self.repeats)


@dataclass
class Recorded:
    upload: UploadRecord
    pair: LedgerPair
    # By case, in the order of the results.
    ids: list[int] = field(default_factory=list)
    # The cases for which this pair is newer than any that was known.
    advanced: set[int] = field(default_factory=set)


def content_key(results: Mapping[str, CaseResult], source_url: str | None) -> str:
    """A digest by which a repeated upload is recognised. `results` are by their cases' keys."""
    return digest(sorted((key, it.passed, it.failed, it.values, it.finding) for key, it in results.items()), source_url)


def record(
    database: Database,
    config: Config,
    place: Place,
    results: Mapping[Case, CaseResult],
    source_url: str | None = None,
    *,
    left_out: int = 0,
    notes: Sequence[str] = (),
    pending_id: int | None = None,
) -> Recorded:
    """Enters the results. Sending the same ones again keeps the upload's id, and completes it if it was cut short."""
    listed = [(case.key, case, said) for case, said in results.items()]
    key = content_key({key: said for key, _, said in listed}, source_url)
    with database.write() as session:
        pair = pair_at(session, place)
        upload = _upload(session, key, pair, pending_id)
        upload.source_url, upload.left_out = source_url, left_out or upload.left_out
        summarize(upload, results, notes)
    recorded = Recorded(upload, pair)
    admitted = admit(database, pair)
    for batch in batches(listed):
        with database.write() as session:
            _record(session, config, recorded, batch)
    if pair.on_branch:
        settle_successors(database, pair.depth, {*recorded.ids, *admitted})
    return recorded


def summarize(upload: UploadRecord, results: Mapping[Case, CaseResult], notes: Sequence[str]) -> None:
    """Stores what tells this upload from the others of its night."""
    upload.results, upload.passed = len(results), sum(result.passed for result in results.values())
    upload.hardware = sorted({case.hardware for case in results if case.hardware})
    upload.notes = list(notes) or upload.notes


def _upload(session: Session, key: str, pair: LedgerPair, pending_id: int | None) -> UploadRecord:
    same = UploadRecord.key == key, UploadRecord.pair_id == pair.id, UploadRecord.state == UploadState.ENTERED
    if pending_id:
        upload = _unretracted(session, pending_id)
    else:
        upload = session.scalar(select(UploadRecord).where(*same).order_by(UploadRecord.id).limit(1)) or UploadRecord(
            created_at=now(session), left_out=0, results=0
        )
    upload.key, upload.state, upload.sent_at = key, UploadState.ENTERED, now(session)
    upload.pair_id, upload.commits, upload.error = pair.id, pair.commits, None
    session.add(upload)
    return upload


def _unretracted(session: Session, number: int) -> UploadRecord:
    upload = session.get_one(UploadRecord, number)
    if upload.retracted_at:
        raise ConflictError(f"Upload {number} was retracted while it was being entered. Send it again to keep it.")
    return upload


def _record(session: Session, config: Config, recorded: Recorded, results: list[tuple[str, Case, CaseResult]]) -> None:
    upload, pair = _unretracted(session, recorded.upload.id), recorded.pair
    tracks = tracks_of(session, {key: case for key, case, _ in results}, pair.branch)
    newest = pairs_by_id(session, (track.standing.newest_id for track in tracks))
    earlier = {None, *(number for number, other in newest.items() if other.order < pair.order)}
    theirs = select(Entry.case_id).where(one_of(session, Entry.case_id, (track.id for track in tracks)))
    entered = set(session.scalars(theirs.where(Entry.pair_id == pair.id, Entry.source == upload.source)))
    from_here = Entry.pair_id.in_(select(LedgerPair.id).where(LedgerPair.depth >= pair.depth))
    judged = set(session.scalars(theirs.where(from_here, Entry.source >= ACCEPTANCE)))
    metrics = {
        name: Metric(test.metric.better == "higher", test.metric.tolerance) if test.metric else None
        for name, test in config.tests.items()
    }
    shared = {"pair_id": pair.id, "source": upload.source, "source_url": upload.source_url}
    for track, (_, case, _) in zip(tracks, results, strict=True):
        track.metric = metrics[case.test]
    noises = _sibling_noises(session, tracks, results)
    added, disturbed = [], []
    for track, (_, _, said) in zip(tracks, results, strict=True):
        if track.id in entered:
            continue
        noise = noises.get(track.id)
        is_newest = track.standing.newest_id in earlier
        if not pair.on_branch:
            mark, checkpoint = Mark.OFF_BRANCH, None
        elif is_newest and track.id not in judged and _can_go_on(track.standing, track.metric):
            mark, checkpoint = _append(track, pair, upload, said, noise), checkpoint_of(track.standing)
        else:
            # The replay gives it its real mark.
            mark, checkpoint = Mark.GOOD, None
            disturbed.append(track)
        if is_newest:
            recorded.advanced.add(track.id)
        own = {"case_id": track.id, "mark": mark, "checkpoint": checkpoint, "finding": said.finding, "noise": noise}
        told = {"passed": said.passed, "failed": said.failed, "value": said.value, "repeats": said.repeats or None}
        added.append(shared | own | told)
    insert_rows(session, Entry, added)
    replay(session, disturbed, pair.depth)
    save_tracks(session, tracks, uploaded_at=upload.sent_at)
    recorded.ids += (track.id for track in tracks)


def _can_go_on(standing: Standing, metric: Metric | None) -> bool:
    """False if its test had no metric when its values came. They must first be replayed as a series."""
    return not metric or standing.series is not None or standing.level is None


def _append(track: Track, pair: LedgerPair, upload: UploadRecord, said: CaseResult, noise: float | None) -> Mark:
    value = median_of(said.values, track.metric)
    claim = Claim(pair.id, pair.depth, upload.source, said.passed, said.failed, value, said.finding, noise)
    track.standing, mark = step(track.standing, claim, track.metric)
    return mark


def _sibling_noises(
    session: Session, tracks: Sequence[Track], results: Sequence[tuple[str, Case, CaseResult]]
) -> dict[int, float | None]:
    """For each new case, the noise of the cases of its test, suite, device and hardware, stored or in this batch."""
    changes, new = defaultdict(list), defaultdict(list)
    for track, (_, case, said) in zip(tracks, results, strict=True):
        if track.metric and (series := track.standing.series) and said.passed and said.value is not None:
            family = case.test, case.suite, case.device, case.hardware, track.metric
            changes[family].append(track.metric.loss(said.value, series.recent[-1]))
            if series.is_new:
                new[family].append(track.id)
    noises: dict[int, float | None] = {}
    for family, ids in new.items():
        test, suite, device, hardware, metric = family
        of_family = select(LedgerCase.series).filter_by(test=test, suite=suite, device=device, hardware=hardware)
        others = of_family.where(LedgerCase.id.not_in([it.id for it in tracks]))
        stored = map(series_of, session.scalars(others.limit(_MOST_SIBLINGS)))
        changes[family] += (metric.loss(it.recent[-1], it.recent[-2]) for it in stored if it and len(it.recent) > 1)
        noises |= dict.fromkeys(ids, noise_of_siblings(changes[family]))
    return noises
