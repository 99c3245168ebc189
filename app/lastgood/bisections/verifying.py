"""Does my fix work? It is tried on every case that the culprit broke, beside that case's bad pair."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import undefer

from lastgood.bisections.intake.edits import edits_of
from lastgood.bisections.intake.requests import Patches, Versions, is_patch_file
from lastgood.bisections.lifecycle import finish_all
from lastgood.bisections.tryouts import start_tryout
from lastgood.errors import ConflictError, ForbiddenError, InputError
from lastgood.fleet.jobs.edits import Edit
from lastgood.fleet.queues.broker import Task
from lastgood.history.later import moved_to
from lastgood.history.mirror import Mirror
from lastgood.history.mirrors import Commits
from lastgood.history.versions import pull_request_head, resolve
from lastgood.search.fixes import flaky_rate
from lastgood.search.records import Goal
from lastgood.service import Service
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.store.tables import Bisection, State, Tryout
from lastgood.store.tables.base import digest
from lastgood.views.bisection import find_bisection
from lastgood.views.recovery import broken_by, cases_of_tryout
from lastgood.views.tryouts import find_tryout
from lastgood.views.verdict import VerdictView

# What a verification keeps of a bisection: the case, its failure, its range, and what the search has learned.
_KEPT = (
    *("test", *SUBJECT_FIELDS, "script", "edits", "goal", "finding", "measures"),
    *("start", "end", "span", "opened_pins", "recipe", "found", "mishaps"),
)
_NEEDS_AN_ADMIN = "A patch file, a pull request or an untrusted branch is new code for workers, so it needs an admin."


class Fix(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rev: Versions = Field(
        {}, description="By repository, a revision or a pull request, such as #123, in place of the bad pair's."
    )
    patch: Patches = Field(
        [], description="Revisions or the texts of patch files, applied to the bad pair. Each may start with REPO=."
    )
    priority: int = Field(0, ge=-100, le=100, description="Higher goes first.")


def verify_fix(service: Service, number: int, fix: Fix, may_send_code: bool) -> int:
    """Returns the tryout's id. If this fix is being tried already, it is that one's."""
    if not (fix.rev or fix.patch):
        raise InputError("Name the fix: a revision, a pull request or a patch.")
    if not may_send_code and any(map(is_patch_file, fix.patch)):
        raise ForbiddenError(_NEEDS_AN_ADMIN)
    with service.database.read() as session:
        row = find_bisection(session, number)
        if not (row.culprit and row.found and row.goal is Goal.BREAK):
            raise ConflictError(f"Bisection {row.id} blames no commit for a failure, so there is no fix to verify.")
        broken = session.scalars(broken_by(row.first_culprit).options(undefer(Bisection.script))).all()
    mirrors = service.mirrors
    commits = {mirrors[name].name: _commit_of(mirrors[name], rev, may_send_code) for name, rev in fix.rev.items()}
    unpublished = ((name, sha) for name, sha in commits.items() if not mirrors[name].is_published(sha))
    edits = [Edit(kind="unpublished", repo=name, commit=sha) for name, sha in unpublished]
    edits += edits_of(mirrors, fix.patch, (), row.bad or {})
    # Moving a pair runs git, and hundreds of cases may share one.
    bad_pairs = {digest(one.bad): one.bad or {} for one in broken}
    moved = {key: moved_to(mirrors, pair, commits) for key, pair in bad_pairs.items()}
    cases = [_case(service, one, moved[digest(one.bad)], commits, edits, fix.priority) for one in broken]
    with service.database.write() as session:
        under_way = select(Tryout).where(Tryout.culprit == row.first_culprit, Tryout.finished_at.is_(None))
        same = (it for it in session.scalars(under_way) if (it.commits, it.edits) == (commits, edits))
        if not (tryout := next(same, None)):
            start_tryout(session, tryout := Tryout(culprit=row.first_culprit, commits=commits, edits=edits), cases)
    service.broker.wake(Task.ADVANCE)
    return tryout.id


def cancel_tryout(service: Service, number: int) -> None:
    with service.database.write() as session:
        cases = cases_of_tryout(session, find_tryout(session, number))
        finish_all(service, session, [row for row in cases if row.state.is_active], State.CANCELLED)
    service.broker.wake(Task.NOTIFY)


def _commit_of(mirror: Mirror, written: str, may_send_code: bool) -> str:
    mirror.refresh()
    try:
        sha = pull_request_head(mirror, written) or resolve(mirror, written).sha
    except InputError:
        # A branch that is not trusted is guarded like a pull request.
        if not (untrusted := mirror.commit(written)):
            raise
        sha = untrusted
    if not (may_send_code or mirror.is_published(sha)):
        raise ForbiddenError(_NEEDS_AN_ADMIN)
    if not mirror.obtain(sha):
        raise InputError(f"{mirror.name} does not hand out {sha[:10]}. Push it to a branch, or send it as a patch.")
    return sha


def _case(
    service: Service, row: Bisection, moved: Commits, commits: Commits, edits: Sequence[Edit], priority: int
) -> Bisection:
    assert row.found
    verdict = VerdictView.model_validate(row.verdict)
    # Of a range, the first commit may be innocent, but a fix must hold them all.
    for commit in (it for blamed in verdict.commits for it in (blamed, *blamed.brought_in_by)):
        sha = commits.get(commit.repo)
        if sha and not service.mirrors[commit.repo].is_ancestor(commit.sha, sha):
            raise InputError(
                f"{commit.repo} {sha[:10]} does not hold the culprit, {commit.sha[:10]}, so it would pass whatever it "
                "changes. Rebase it, or send it as a patch."
            )
    pair = dict(moved)
    for edit in edits:
        if edit.patch:
            pair[edit.repo] = edit.patch.on(pair[edit.repo])
    return Bisection(
        **{name: getattr(row, name) for name in _KEPT},
        head=pair,
        verifies_id=row.id,
        rate=flaky_rate(row.found, row.goal) or row.rate,
        priority=priority,
    )
