"""The commits that a search is over, and the pairs that they make."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

# One revision for each repository. A pinned package has none, except while the search varies it.
Pair = tuple[str, ...]

_WITHOUT = "-"


def without(revision: str, sha: str) -> str:
    """The revision that is `revision` with our own revert of `sha` on top."""
    return f"{revision}{_WITHOUT}{sha}"


def split_reverts(revision: str) -> tuple[str, list[str]]:
    """A revision's real commit, and the commits reverted on top of it."""
    base, *reverted = revision.split(_WITHOUT)
    return base, reverted


@dataclass(frozen=True, slots=True)
class Commit:
    repo: int
    sha: str
    parents: tuple[str, ...]
    # How suspect it is beside a usual commit, which has 1. An ignored commit has 0.
    weight: float = 1.0
    # False when a build from before it still serves, with its files laid over.
    rebuilds: bool = True
    # It changes files that are laid over, whether or not it `rebuilds` too.
    overlays: bool = False
    # It changes a file that only `ignore` keeps from being rebuilt.
    touches_ignored: bool = False
    changes_test: bool = False
    # It moves the pin of a package whose own commits can be searched.
    bumps: bool = False
    # Where a pin moves backwards: the commit that this step takes away, to arrive at `sha`.
    drops: str | None = None
    # The commit of this range that it reverts, or lands again.
    reverts: str | None = None
    relands: str | None = None
    # The commits of other repositories that it pins, as (repo, sha), where it moves a pin.
    pins: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True, eq=False)
class CommitRange:
    """The commits between two pairs. `start` is the older: the good pair, or the bad one when a fix is wanted."""

    start: Pair
    end: Pair
    # The first-parent commits of all repositories, ignored ones too, oldest first.
    timeline: tuple[Commit, ...]
    # The commits that merges brought in, parents first.
    merged: tuple[Commit, ...] = ()
    # Nobody has seen `start` pass: it is only how far back the search may step.
    open_ended: bool = False
    # The packages that a commit bumps. Asking may clone them.
    packages: Callable[[Commit], Sequence[Package]] = lambda _: ()


@dataclass(frozen=True)
class Package:
    """The commits between a package's old pin and its new one. Their pairs name no other repository."""

    repo: int
    commit_range: CommitRange
    # What its own build takes. None if the framework links it, so that varying it means building the framework.
    minutes: float | None
