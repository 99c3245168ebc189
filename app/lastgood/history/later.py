"""What came after a pair: the heads of its branches, and the commits that speak of a culprit."""

from __future__ import annotations

from lastgood.history.changes import Change, read_changes
from lastgood.history.ends import further_branch
from lastgood.history.mirrors import Commits, Mirrors
from lastgood.history.versions import SHORT_SHA


def heads_after(mirrors: Mirrors, pair: Commits) -> dict[str, str]:
    """A commit that is on no branch stays as it is."""
    heads = {}
    for mirror in mirrors:
        sha = pair[mirror.name]
        head = mirror.commit(f"refs/heads/{further_branch(mirror, sha) or mirror.repo.branch}")
        heads[mirror.name] = head if head and mirror.is_ancestor(sha, head) else sha
    return heads


def moved_to(mirrors: Mirrors, pair: Commits, commits: Commits) -> dict[str, str]:
    """The pair with these commits in it. Where one of them moves a pin, the pinned repository follows.

    One that the pair has ahead of its pin follows only forwards: going back might take away the culprit by chance.
    """
    moved = {**pair, **commits}
    for mirror in mirrors.holders_first():
        if not (pin := mirror.repo.pinned_by) or mirror.name in commits or moved[pin.repo] == pair[pin.repo]:
            continue
        fork = mirrors[pin.repo].merge_base(pair[pin.repo], moved[pin.repo]) or pair[pin.repo]
        old, at_fork, new = (mirrors.pinned(mirror, it) for it in (pair, {pin.repo: fork}, moved))
        if new and new != at_fork and (old == pair[mirror.name] or mirror.is_ancestor(pair[mirror.name], new)):
            moved[mirror.name] = new
    return moved


def citing(mirrors: Mirrors, culprit: Change, start: Commits, end: Commits) -> list[Change]:
    """The commits between two pairs whose messages name the culprit's SHA or, in its repository, its pull request."""
    found = []
    for mirror in mirrors:
        names = [f"(^|[^0-9a-f]){culprit.sha[:SHORT_SHA]}"]
        if culprit.pull_request and mirror.name == culprit.repo:
            names.append(f"(#|/pull/){culprit.pull_request}([^0-9]|$)")
        grep = "--extended-regexp", f"--grep={'|'.join(names)}"
        found += read_changes(mirror, *grep, end[mirror.name], f"^{start[mirror.name]}")
    return found
