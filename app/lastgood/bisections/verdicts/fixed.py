"""Is it fixed already? A follow-up tries the branch's head, and later the ledger's first green night says so."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import select

from lastgood.bisections.snapshots.candidates import candidates_between
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.bisections.snapshots.weighing import needs_building, says_fix
from lastgood.bisections.verdicts.commits import commit_view
from lastgood.fleet.jobs.edits import Edit
from lastgood.fleet.scheduling.claims import changed_paths
from lastgood.history.changes import Change, read_changes
from lastgood.history.later import citing, heads_after
from lastgood.history.mirror import RemoteError
from lastgood.history.mirrors import Commits
from lastgood.ledger.cases.recoveries import first_green
from lastgood.search import follow_ups
from lastgood.search.records import Commit, CommitRange, Probes, Verdict
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection
from lastgood.views.verdict import Fixed, VerdictView

# For so long, the bisections of one culprit try the same head, and so share its build.
_SAME_HEAD_SECONDS = 6 * 3600.0


def head_to_try(service: Service, row: Bisection) -> dict[str, str]:
    with service.database.read() as session:
        alike = Bisection.culprit == row.culprit, Bisection.range_key == row.range_key, Bisection.head.is_not(None)
        recent = select(Bisection.head).where(*alike, Bisection.updated_at > now(session) - _SAME_HEAD_SECONDS)
        if head := session.scalar(recent.limit(1)):
            return head
    # If the remote cannot be reached, the heads of the last fetch will do.
    with suppress(RemoteError):
        service.mirrors.refresh_for()
    return heads_after(service.mirrors, row.bad or {})


def fixed_at_the_head(service: Service, snapshot: Snapshot, verdict: Verdict) -> Probes | Fixed | None:
    row, candidates, mirrors = snapshot.row, snapshot.candidates, service.mirrors
    if not (row.head and row.bad) or row.head == row.bad:
        return None
    rebuilds = rebuilds_the_bad_pair(service, row)
    passes = follow_ups.head_passes(snapshot.review, verdict, candidates.pair(row.head), rebuilds)
    if isinstance(passes, Probes) or not passes:
        return passes or None
    blamed = verdict.commits[0]
    cited = citing(mirrors, candidates.change_of(mirrors, blamed.repo, blamed.sha), row.bad, row.head)
    left: list[Change] = []
    if sum(it.depth(row.head[it.name]) - it.depth(row.bad[it.name]) for it in mirrors) <= service.config.limits.range:
        later = candidates_between(service, row, row.bad, row.head)
        descendants = _from_the_start(service, later.commit_range)
        found = follow_ups.fixing_commits(snapshot.review, verdict, descendants, {it.sha for it in cited})
        if isinstance(found, Probes):
            return found
        left = [later.changes[commit.sha] for commit in found]
    by = left[0] if len(left) == 1 else _likeliest([it for it in cited if it in left or not left])
    at = max(run.finished_at or 0 for run in snapshot.runs if run.pair == row.head)
    return Fixed(commits=row.head, by=by and commit_view(service, by), by_runs=len(left) == 1, seen_by="head", at=at)


def _from_the_start(service: Service, whole: CommitRange) -> CommitRange:
    """A branch that forked earlier may pass because it never had the culprit, so its merge stands for it."""
    kept = set(whole.start)
    for mirror, start, end in zip(service.mirrors, whole.start, whole.end, strict=False):
        kept.update(mirror.git("rev-list", "--ancestry-path", end, f"^{start}").split())

    def pruned(commits: Sequence[Commit], fixed: int) -> Iterator[Commit]:
        for it in (it for it in commits if it.sha in kept):
            yield replace(it, parents=(*it.parents[:fixed], *(sha for sha in it.parents[fixed:] if sha in kept)))

    return replace(whole, timeline=tuple(pruned(whole.timeline, 1)), merged=tuple(pruned(whole.merged, 0)))


def known_fix(row: Bisection, verdict: Verdict) -> Fixed | None:
    """What was said before the search was taken up again, if it has come to the same culprit."""
    said = (row.verdict or {}).get("fixed")
    return Fixed(**said) if said and verdict.commits and row.first_culprit == verdict.commits[0].sha else None


def rebuilds_the_bad_pair(service: Service, row: Bisection, edits: Sequence[Edit] = ()) -> bool:
    """False if the pair that it tries can be laid over the bad pair's build. One that varies a package cannot."""
    bad, head = row.bad or {}, row.head or {}
    if row.fails_to_build or head.keys() != bad.keys():
        return True
    return needs_building(service.config, changed_paths(service.mirrors, bad, head, edits))


def fixed_in_the_ledger(service: Service, row: Bisection, verdict: VerdictView) -> Fixed | None:
    with service.database.read() as session:
        green = first_green(session, row)
    if not green:
        return None
    by = _likeliest(_citing(service, verdict, row.bad or {}, green.commits))
    return Fixed(commits=green.commits, by=by and commit_view(service, by), seen_by="ledger", at=green.at)


def _citing(service: Service, verdict: VerdictView, bad: Commits, green: Commits) -> list[Change]:
    culprit, mirrors = verdict.commits[0], service.mirrors
    if not (bad.keys() == green.keys() == set(service.config.repo_names) and mirrors[culprit.repo].has(culprit.sha)):
        return []
    mirrors.refresh_for(green)
    return citing(mirrors, read_changes(mirrors[culprit.repo], "-1", culprit.sha, paths=False)[0], bad, green)


def _likeliest(cited: Sequence[Change]) -> Change | None:
    """A commit may cite the culprit only because it builds on it, so its subject must call it a fix or a revert."""
    return next((change for change in cited if says_fix(change.subject)), None)
