"""Takes in an upload of results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, select

from lastgood.errors import InputError
from lastgood.history.ends import complete
from lastgood.history.mirror import RemoteError
from lastgood.history.mirrors import Commits
from lastgood.intake.git_timeout import within
from lastgood.ledger.places import Place, find_pair, place_of
from lastgood.ledger.recording import record
from lastgood.service import Service
from lastgood.store.bulk import one_of
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection
from lastgood.store.tables.ledger import LedgerCase, Status
from lastgood.triage.regressions import bisect_regressions
from lastgood.uploads.pending import keep_pending
from lastgood.uploads.receipt import Linked, Receipt
from lastgood.uploads.requests import Upload
from lastgood.views.bisection import url_of
from lastgood.views.words import count_words

# How long a sender waits for git. CI can wait longer than a person, and wants to hear what was started.
GIT_TIMEOUT_SECONDS = 20.0

Located = tuple[Place, list[str]]


def accept_results(service: Service, upload: Upload, base_url: str, git_timeout: float | None) -> Receipt:
    """Enter the results and bisect what has turned red, or keep them until git can say where their pair lies."""
    if not upload.commits:
        repo = service.config.repo_names[0]
        raise InputError(f"Say which commits were tested: in `commits`, or for a file as ?commit={repo}=REV.")
    upload.commits = {service.mirrors[name].name: version for name, version in upload.commits.items()}
    try:
        place, assumed = within(git_timeout, lambda: locate(service, upload.commits))
    except (TimeoutError, RemoteError) as error:
        keep_pending(service, upload)
        note = f"{str(error) or 'The repositories are still being fetched.'} The results are kept, and entered later."
        return _receipt(upload, upload.commits, [note], pending=True)
    return enter(service, upload, place, assumed, base_url)


def locate(service: Service, versions: Commits) -> Located:
    """The pair's place, and what was assumed to complete it."""
    service.mirrors.refresh_for(versions)
    commits, assumed = complete(service.mirrors, versions, "tested")
    place = place_of(service.mirrors, commits)
    if not place.on_branch:
        # The branch may have taken the commit since the last fetch.
        service.mirrors.refresh_for()
        place = place_of(service.mirrors, commits)
    return place, assumed


def enter(service: Service, upload: Upload, place: Place, assumed: list[str], base_url: str = "") -> Receipt:
    tracks = record(service.database, service.config, place, upload.results, upload.source_url)
    receipt = _receipt(upload, place.commits, assumed)
    if not place.on_branch:
        receipt.notes.append("This pair is off the branch, so its results are kept as history and move nothing.")
        return receipt
    receipt.notes += bisect_regressions(service, dict(zip(upload.results, tracks, strict=True)))
    with service.database.read() as session:
        pair = find_pair(session, place.commits)
        entered = zip((track.standing for track in tracks), upload.results.values(), strict=True)
        here = [(standing, said) for standing, said in entered if pair and standing.newest_id == pair.id]
        red = one_of(session, LedgerCase.id, (track.id for track in tracks if track.standing.bad_id))
        fates = select(LedgerCase.good_id, LedgerCase.bisection_id, LedgerCase.owed, LedgerCase.refusal)
        failing = session.execute(fates.where(red)).all()
        linked = select(Bisection).where(Bisection.id.in_({case.bisection_id for case in failing}))
        receipt.bisections = [
            Linked(id=row.id, url=url_of(base_url, row.id), title=title_of(row), state=row.state)
            for row in session.scalars(linked.order_by(Bisection.id))
        ]
    receipt.recovered = sum(standing.status is Status.RECOVERED for standing, _ in here)
    receipt.slowed = sum(said.passed and standing.status is Status.FAILING for standing, said in here)
    receipt.notes += _without_bisection(failing)
    return receipt


def _receipt(upload: Upload, commits: Commits, notes: list[str], pending: bool = False) -> Receipt:
    passed = sum(said.passed for said in upload.results.values())
    failed = len(upload.results) - passed
    return Receipt(commits=dict(commits), pending=pending, passed=passed, failed=failed, notes=[*notes, *upload.notes])


def _without_bisection(failing: Sequence[Row[*tuple[Any, ...]]]) -> list[str]:
    notes = [f"No bisection could start. {why}" for why in sorted({case.refusal for case in failing if case.refusal})]
    if never := sum(not case.good_id for case in failing):
        notes.append(
            f"No pass is known for {count_words(never, 'failing case')}, so nothing starts by itself. "
            "Submit the log as a report to search further back."
        )
    if owed := sum(case.owed for case in failing):
        notes.append(f"Waiting in the ledger for a turn to be bisected: {count_words(owed, 'failing case')}.")
    return notes
