"""Takes in an upload of results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from lastgood.bisections.intake.git_timeout import within
from lastgood.errors import InputError
from lastgood.history.ends import complete
from lastgood.history.mirror import RemoteError
from lastgood.history.mirrors import Commits
from lastgood.ledger.cases.branches import move_pairs, moved_pairs
from lastgood.ledger.cases.known import known_issues
from lastgood.ledger.cases.listing import cases_where
from lastgood.ledger.cases.places import Place, place_of
from lastgood.ledger.cases.recording import Recorded, record
from lastgood.ledger.cases.recoveries import look_for_recoveries
from lastgood.ledger.triage.regressions import bisect_regressions
from lastgood.ledger.uploads.pending import keep_pending, settle_pending, waiting_as
from lastgood.ledger.uploads.receipt import Linked, Receipt
from lastgood.ledger.uploads.requests import Upload
from lastgood.service import Service
from lastgood.store.bulk import one_of
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection
from lastgood.store.tables.ledger import LedgerCase, Status
from lastgood.views.bisection import url_of
from lastgood.views.words import count_words, list_words

# How long a sender waits for git. CI can wait longer than a person, and wants to hear what was started.
GIT_TIMEOUT_SECONDS = 20.0
_MOST_ISSUES = 3


class Located(NamedTuple):
    """What git says about an upload."""

    place: Place
    # What was assumed to complete its pair.
    assumed: list[str]
    # The new places of the ledger's pairs that have left their branch, or come onto one.
    moved: list[Place]


def accept_results(service: Service, upload: Upload, base_url: str, git_timeout: float | None) -> Receipt:
    """Enter the results and bisect what has turned red, or keep them until git can say where their pair lies."""
    if not upload.commits:
        repo = service.config.repo_names[0]
        raise InputError(f"Say which commits were tested: in `commits`, or for a file as ?commit={repo}=REV.")
    upload.commits = {service.mirrors[name].name: version for name, version in upload.commits.items()}
    try:
        located = within(git_timeout, lambda: locate(service, upload.commits))
    except (TimeoutError, RemoteError) as error:
        note = f"{str(error) or 'The repositories are still being fetched.'} The results are kept, and entered later."
        return _receipt(upload, keep_pending(service, upload), upload.commits, [note], pending=True)
    return enter(service, upload, located, base_url, waiting_as(service, upload))


def locate(service: Service, versions: Commits) -> Located:
    service.mirrors.refresh_for(versions)
    commits, assumed = complete(service.mirrors, versions, "tested")
    place = place_of(service.mirrors, commits)
    if not place.on_branch:
        # The branch may have taken the commit since the last fetch.
        service.mirrors.refresh_for()
        place = place_of(service.mirrors, commits)
    return Located(place, assumed, moved_pairs(service.database, service.mirrors, place))


def enter(
    service: Service, upload: Upload, located: Located, base_url: str = "", pending_id: int | None = None
) -> Receipt:
    database, config, left_out = service.database, service.config, upload.left_out.total()
    place, assumed, moved = located
    move_pairs(database, moved)
    if dropped := sum(not it.on_branch for it in moved):
        assumed.append(f"After a force-push the branch no longer holds {count_words(dropped, 'pair')} of the ledger.")
    recorded = record(
        database,
        config,
        place,
        upload.results,
        upload.source_url,
        left_out=left_out,
        notes=upload.all_notes,
        pending_id=pending_id,
    )
    receipt = _receipt(upload, recorded.upload.id, place.commits, assumed)
    if recorded.pair.on_branch:
        receipt.branch = recorded.pair.branch
        receipt.notes += bisect_regressions(service, recorded.ids, recorded.advanced)
        with database.read() as session:
            _add_outcome(session, receipt, upload, recorded, base_url)
        if receipt.recovered:
            with database.write() as session:
                look_for_recoveries(session, recorded.ids)
    else:
        receipt.notes.append(
            "This pair is off the branch, so its results are kept as history and move nothing. "
            "To follow its branch too, name it in `branches` of the config's [[repos]]."
        )
    if pending_id:
        settle_pending(service, pending_id)
    return receipt


def _receipt(upload: Upload, number: int, commits: Commits, notes: list[str], pending: bool = False) -> Receipt:
    passed = sum(said.passed for said in upload.results.values())
    return Receipt(
        id=number,
        commits=dict(commits),
        pending=pending,
        passed=passed,
        failed=len(upload.results) - passed,
        notes=[*notes, *upload.notes],
        left_out=upload.left_out.total(),
        warning=upload.warning,
    )


def _add_outcome(session: Session, receipt: Receipt, upload: Upload, recorded: Recorded, base_url: str) -> None:
    """What has become of the upload's cases."""
    theirs = one_of(session, LedgerCase.id, recorded.ids)
    cases = session.execute(cases_where(theirs, LedgerCase.status != Status.PASSING)).all()
    passed = {number for number, said in zip(recorded.ids, upload.results.values(), strict=True) if said.passed}
    here = [case for case in cases if case.newest_id == recorded.pair.id]
    receipt.recovered = sum(case.status is Status.RECOVERED for case in here)
    receipt.slowed = sum(case.id in passed and case.status is Status.FAILING for case in here)
    failing = [case for case in cases if case.bad_id and not case.retired_at]
    linked = select(Bisection).where(one_of(session, Bisection.id, {case.bisection_id or 0 for case in failing}))
    receipt.bisections = [
        Linked(id=row.id, url=url_of(base_url, row.id), title=title_of(row), state=row.state)
        for row in session.scalars(linked.order_by(Bisection.id))
    ]
    receipt.notes += _without_bisection(failing)
    if known := known_issues(session, (case for case in failing if not case.bisection_id)):
        issues = list_words(sorted(set(known.values())), _MOST_ISSUES)
        receipt.notes.append(f"Known, and so not bisected: {count_words(len(known), 'failing case')}. See {issues}")
    if retired := sum(bool(case.bad_id and case.retired_at) for case in cases):
        receipt.notes.append(f"Retired, and so not bisected: {count_words(retired, 'failing case')}.")


def _without_bisection(failing: Sequence[Row[*tuple[Any, ...]]]) -> list[str]:
    notes = [f"No bisection could start. {why}" for why in sorted({case.refusal for case in failing if case.refusal})]
    if never := sum(not (case.good_id or case.bisection_id or case.needs_bisection) for case in failing):
        notes.append(
            f"No pass is known for {count_words(never, 'failing case')}, so nothing starts by itself. "
            "Submit the log as a report to search further back."
        )
    if waiting := sum(case.needs_bisection for case in failing):
        notes.append(f"Waiting in the ledger for a turn to be bisected: {count_words(waiting, 'failing case')}.")
    return notes
