"""What is changed in a checkout besides its commit. A bisection's edits are in all its runs, and a run may add more."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from lastgood.fleet.jobs.values import Record
from lastgood.search.records import Patch

# It goes to git, which must never take it for an option.
_Sha = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]
# A patch file is named by a digest, which is shorter than any commit's SHA.
DIGEST_LENGTH = 32


class Edit(Record):
    kind: Literal["commit", "diff", "use", "move", "unpublished"] = Field(
        description="A commit that is cherry-picked; a patch file; paths taken from a commit; a test that has moved; "
        "or no change, but a warning that the run's own commit is on no trusted branch."
    )
    repo: str
    commit: _Sha | None = None
    paths: list[str] = Field([], description="Those that the patch file changes, that are taken, or that are moved to.")
    old_paths: list[str] = Field([], description="For a move: where each of `paths` is in the run's own commit.")
    # The patch file, or the git ids of what is taken. A patch file is code: only a worker that allows scripts takes it.
    content: str = Field("", description="Always empty in an answer.")

    @property
    def patch(self) -> Patch | None:
        """Stands for it in a revision, which tells a fix from the pair that it is applied to."""
        name = hashlib.sha256(self.content.encode()).hexdigest()[:DIGEST_LENGTH] if self.kind == "diff" else self.commit
        return Patch(name, reverts=False) if name and self.kind in ("commit", "diff") else None

    @property
    def shown(self) -> Edit:
        return self.model_copy(update={"content": ""})


def keys_of_edits(edits: Iterable[Edit]) -> list[list[object]]:
    """What tells two builds or bisections apart. A path that two commits have alike is one edit."""
    return [[it.repo, it.paths, it.content or it.commit] for it in edits]


def holds_code(edits: Iterable[Edit]) -> bool:
    return any(edit.kind in ("diff", "unpublished") for edit in edits)
