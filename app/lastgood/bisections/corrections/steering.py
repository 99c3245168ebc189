"""The commits that people name to steer a search: read as they write them, and shown back to them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from lastgood.bisections.snapshots.candidates import Candidates
from lastgood.errors import InputError
from lastgood.history.changes import Change
from lastgood.store.statuses import Corrections
from lastgood.views.bisection import SteerView

_SHORTEST_SHA = 4
_LONGEST_SUBJECT = 80
_SEPARATOR = re.compile(r"[\s,;]+|\.{2,3}")
_IN_ADDRESS = re.compile(r"https?://.*/commits?/([0-9a-f]+)")
_PULL_REQUEST = re.compile(r"(?:https?://.*/pull/|[\w./-]*#)(\d{1,9})(?:[/?#].*)?")


def named_commits(candidates: Candidates, written: Sequence[str]) -> list[Change]:
    """Each is a SHA, perhaps after its repository's name, or the address or number of a commit or pull request."""
    repos = {name.lower(): name for name in (*candidates.names, *candidates.packages)}
    changes, repo = [], None
    for word in filter(None, _SEPARATOR.split(" ".join(written).lower())):
        name, *rest = re.split(r"[:@=]|(?=#)", word.strip("`'\"()<>"), maxsplit=1)
        if name in repos:
            repo, word = repos[name], "".join(rest)
        if word:
            changes.append(_change(candidates, word.strip("`'\"()<>"), repo))
            repo = None
    if not changes:
        raise InputError("No commit was named. Give the SHA or the address of one in this bisection's range.")
    return changes


def can_name(candidates: Candidates, written: Sequence[str]) -> bool:
    try:
        return bool(named_commits(candidates, written))
    except InputError:
        return False


def _change(candidates: Candidates, word: str, repo: str | None) -> Change:
    changes = [change for change in candidates.all_changes.values() if repo in (None, change.repo)]
    address, request = _IN_ADDRESS.match(word), _PULL_REQUEST.fullmatch(word)
    if request and not address:
        found = [change for change in changes if change.pull_request == int(request[1])]
        # Repositories count their pull requests apart.
        found = [change for change in found if f"/{change.repo.lower()}/" in word] or found
    else:
        prefix = address[1] if address else word
        found = [change for change in changes if len(prefix) >= _SHORTEST_SHA and change.sha.startswith(prefix)]
    if len(found) != 1:
        problem = "is ambiguous in" if found else "is no commit of"
        raise InputError(
            f"{word[:100]!r} {problem} this bisection's range{f' in {repo}' if repo else ''}. "
            "Give the full SHA of a commit between its ends."
        )
    return found[0]


def stretch_of(candidates: Candidates, written: Sequence[str]) -> set[str]:
    """The SHAs from one commit to another of the same repository, or of one commit alone."""
    first, *others = named_commits(candidates, written)
    if len(others) > 1:
        raise InputError(f"{len(others) + 1} commits were named. Give one, or the first and the last of a stretch.")
    if not others or (last := others[0]) is first:
        return {first.sha}
    if first.repo != last.repo:
        raise InputError(f"One is of {first.repo} and one of {last.repo}. Give two commits of one repository.")
    line = _line(candidates, first.repo)
    low, high = sorted(
        line.index(change if change in line else candidates.timeline.landed_by(change)) for change in (first, last)
    )
    return {change.sha for change in (first, last, *line[low : high + 1])}


def steering_of(candidates: Candidates, corrections: Corrections) -> list[SteerView]:
    suspects = (candidates.all_changes[sha] for sha in corrections.suspects if sha in candidates.all_changes)
    return [
        *(SteerView(kind="suspect", first=it.sha, last=it.sha, words=_words([it])) for it in suspects),
        *(
            SteerView(kind="skip", first=stretch[0].sha, last=stretch[-1].sha, words=_words(stretch))
            for stretch in _stretches(candidates, set(corrections.skipped))
        ),
    ]


def _line(candidates: Candidates, repo: str) -> list[Change]:
    changes = candidates.all_changes.values() if repo in candidates.packages else candidates.timeline.line
    return [change for change in changes if change.repo == repo]


def _stretches(candidates: Candidates, shas: set[str]) -> Iterator[list[Change]]:
    for repo in (*candidates.names, *candidates.packages):
        groups = groupby(_line(candidates, repo), lambda change: change.sha in shas)
        yield from (list(stretch) for is_skipped, stretch in groups if is_skipped)
    yield from ([change] for change in candidates.timeline.merged if change.sha in shas)


def _words(stretch: Sequence[Change]) -> str:
    first, last = stretch[0], stretch[-1]
    if first is last:
        return f'{first.repo} {first.sha[:10]} "{first.subject[:_LONGEST_SUBJECT]}"'
    return f"{len(stretch):,} commits of {first.repo}, from {first.sha[:10]} to {last.sha[:10]}"
