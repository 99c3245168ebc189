"""What came after a pair: the heads of its branches, and the commits that speak of a culprit."""

from __future__ import annotations

from lastgood.history.changes import Change, read_changes
from lastgood.history.ends import further_branch
from lastgood.history.mirrors import Commits, Mirrors

_SHORTEST_SHA = 7


def heads_after(mirrors: Mirrors, pair: Commits) -> dict[str, str]:
    """A commit that is on no branch stays as it is."""
    heads = {}
    for mirror in mirrors:
        sha = pair[mirror.name]
        head = mirror.commit(f"refs/heads/{further_branch(mirror, sha) or mirror.repo.branch}")
        heads[mirror.name] = head if head and mirror.line_leaves_at(sha, head) == sha else sha
    return heads


def citing(mirrors: Mirrors, culprit: Change, start: Commits, end: Commits) -> list[Change]:
    """The commits between two pairs whose messages name the culprit's SHA or, in its repository, its pull request."""
    found = []
    for mirror in mirrors:
        names = [f"(^|[^0-9a-f]){culprit.sha[:_SHORTEST_SHA]}"]
        if culprit.pull_request and mirror.name == culprit.repo:
            names.append(f"(#|/pull/){culprit.pull_request}([^0-9]|$)")
        grep = "--extended-regexp", f"--grep={'|'.join(names)}"
        found += read_changes(mirror, *grep, end[mirror.name], f"^{start[mirror.name]}")
    return found
