"""What each commit of a range says and touches."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lastgood.history.mirror import Mirror

# With -z, git ends each field and path with NUL, which neither can hold. An empty field opens each commit.
_FORMAT = "--format=%x00%H%x00%P%x00%ct%x00%an%x00%s%x00%b"
_COMMIT = re.compile(r"\0([0-9a-f]{40,64})\0([0-9a-f ]*)\0(-?\d*)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0\n?((?:[^\0]+\0)*)")
_BLOB_DIGITS = 8
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")
_NO_PART_OF_TITLE = re.compile(r"\(#\d+\)|\[?\bre-?(?:land|apply)\b\]?:?|[\"']")
_PULL_REQUEST = re.compile(r"\(#(\d+)\)$|^Merge pull request #(\d+)")


@dataclass(frozen=True, slots=True)
class Change:
    repo: str
    sha: str
    parents: tuple[str, ...]
    time: int
    author: str
    subject: str
    # Against the first parent.
    paths: tuple[str, ...]
    # The SHA, perhaps shortened, that its message says it reverts.
    reverts: str | None
    # Those of its paths that it adds or removes.
    comes_or_goes: tuple[str, ...] = ()
    # For each of its paths, how the ids of the old and the new content start.
    blobs: tuple[tuple[str, str], ...] = ()

    @property
    def pull_request(self) -> int | None:
        found = _PULL_REQUEST.search(self.subject)
        return int(found[1] or found[2]) if found else None

    @property
    def title(self) -> str:
        """The subject without pull request numbers or words about relanding, by which a reland is known."""
        return " ".join(_NO_PART_OF_TITLE.sub(" ", self.subject.lower()).split())

    def undoes(self, other: Change) -> bool:
        if self.reverts:
            return other.sha.startswith(self.reverts)
        return self.title == f"revert {other.title}"


def read_changes(mirror: Mirror, *revisions: str, paths: bool = True) -> list[Change]:
    """The commits that `git log` gives for these arguments, parents first."""
    listing = ("--raw", "--no-abbrev", "--no-renames", "--diff-merges=first-parent") if paths else ()
    text = mirror.git("log", "-z", "--topo-order", "--reverse", _FORMAT, *listing, *revisions, "--")
    changes = []
    for sha, parents, moment, author, subject, body, touched in _COMMIT.findall(text):
        reverts = _REVERTS.search(body)
        fields = touched.split("\0")[:-1]
        # Each path's two modes, two blobs and status.
        entries = {path: entry.split() for entry, path in zip(fields[::2], fields[1::2], strict=True)}
        changes.append(
            Change(
                mirror.name,
                sha,
                tuple(parents.split()),
                int(moment or 0),
                author,
                subject,
                tuple(entries),
                reverts and reverts[1],
                tuple(path for path, entry in entries.items() if entry[-1] != "M"),
                tuple((old[:_BLOB_DIGITS], new[:_BLOB_DIGITS]) for _, _, old, new, _ in entries.values()),
            )
        )
    return changes


def fate(mirror: Mirror, change: Change) -> tuple[Change | None, Change | None]:
    """The commit of the branch that last reverted `change`, and the one that landed it again after that."""
    landed, reverted, relanded = change, None, None
    # A package follows its pin, so its config need not name a branch that it has.
    if mirror.repo.only_pinned and not mirror.commit(f"refs/heads/{mirror.repo.branch}"):
        return None, None
    for later in read_changes(mirror, mirror.head(), f"^{change.sha}", paths=False):
        if later.undoes(landed):
            reverted, relanded = later, None
        elif reverted and not relanded and (later.undoes(reverted) or later.title == change.title):
            landed = relanded = later
    return reverted, relanded
