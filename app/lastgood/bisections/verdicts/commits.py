"""Commits as a verdict names them, with their links."""

from __future__ import annotations

import re
from dataclasses import asdict, replace
from datetime import UTC, datetime

from lastgood.bisections.snapshots.candidates import Candidates
from lastgood.config.schema import Repo
from lastgood.history.changes import Change, fate
from lastgood.history.pins import pins_moved
from lastgood.search.records import Commit
from lastgood.service import Service
from lastgood.views.bisection import SuspectView
from lastgood.views.verdict import CommitView, PinView

_HOSTED = re.compile(r"(?:(?:https?|ssh)://(?:[^@/]+@)?|git@)([\w.-]+)[:/]([\w.-]+/[\w./-]+?)(?:\.git)?/?")
_MOST_PATHS = 50
_MOST_SUSPECTS = 10
_LONGEST_SUBJECT = 300
_LAST_MOMENT = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp())


def web_url(repo: Repo) -> str | None:
    hosted = _HOSTED.fullmatch(repo.url)
    return (repo.web_url or "").rstrip("/") or (hosted and f"https://{hosted[1]}/{hosted[2]}")


def commit_view(service: Service, change: Change) -> CommitView:
    site = web_url(service.mirrors[change.repo].repo)
    return CommitView(
        repo=change.repo,
        sha=change.sha,
        subject=change.subject[:_LONGEST_SUBJECT],
        author=change.author,
        time=datetime.fromtimestamp(min(max(change.time, 0), _LAST_MOMENT), UTC),
        url=site and f"{site}/commit/{change.sha}",
        pull_request=change.pull_request,
        pull_request_url=f"{site}/pull/{change.pull_request}" if site and change.pull_request else None,
        paths=list(change.paths[:_MOST_PATHS]),
        path_count=len(change.paths),
        is_merge=len(change.parents) > 1,
    )


def candidate_change(service: Service, candidates: Candidates, commit: Commit) -> Change:
    return candidates.change_of(service.mirrors, commit.repo, commit.drops or commit.sha)


def candidate_view(service: Service, candidates: Candidates, commit: Commit) -> CommitView:
    return commit_view(service, candidate_change(service, candidates, commit))


def note_fate(service: Service, view: CommitView, change: Change) -> None:
    view.reverted_by, view.relanded_by = (it.sha if it else None for it in fate(service.mirrors[change.repo], change))


def blamed_view(service: Service, candidates: Candidates, change: Change) -> CommitView:
    """With all that git can add: its merge, its author's address, the pins that it moves, and what became of it."""
    merge = candidates.timeline.landed_by(change) if change.sha in candidates.changes else change
    view = commit_view(service, replace(change, paths=candidates.usage.used_first(change.repo, change.paths)))
    if merge is not change:
        merged = commit_view(service, merge)
        view.merged_by = merge.sha
        view.pull_request = view.pull_request or merged.pull_request
        view.pull_request_url = view.pull_request_url or merged.pull_request_url
    view.author_email = service.mirrors[change.repo].git("log", "-1", "--format=%ae", change.sha, "--").strip() or None
    pinned = {pin.file: it.name for it in service.config.repos if (pin := it.pinned_by) and pin.repo == change.repo}
    view.pins = [PinView(**asdict(move), repo=pinned.get(move.file)) for move in pins_moved(service.mirrors, change)]
    note_fate(service, view, change)
    return view


def suspect_views(service: Service, candidates: Candidates) -> list[SuspectView]:
    named = [(sha, suspect) for sha, suspect in candidates.suspects.items() if suspect.reason]
    return [
        SuspectView(commit=commit_view(service, candidates.changes[sha]), weight=suspect.weight, reason=suspect.reason)
        for sha, suspect in sorted(named, key=lambda item: -item[1].weight)[:_MOST_SUSPECTS]
    ]
