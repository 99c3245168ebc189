"""Makes the commit that reverts a culprit, in a mirror and on no branch."""

from __future__ import annotations

import re
import tempfile

from git import GitCommandError

from lastgood.errors import ConflictError
from lastgood.history.mirror import Mirror, complaint_of

# In a commit's message GitHub would read these as a mention, or as an issue to close.
_REFERENCE = re.compile(r"@|(?:#|\bGH-|\bhttps?://\S*/(?:issues|pull)/)(?=\d)", re.IGNORECASE)


def revert_commit(mirror: Mirror, sha: str, onto: str, moment: int) -> str:
    """The same arguments give the same SHA, so it can be made again on another machine."""
    subject = _REFERENCE.sub("", mirror.git("log", "-1", "--format=%s", sha))
    identity = {"NAME": "lastgood", "EMAIL": "lastgood@localhost", "DATE": f"@{moment} +0000"}
    environment = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in identity.items()}
    with tempfile.TemporaryDirectory() as folder:
        environment["GIT_INDEX_FILE"], patch = f"{folder}/index", f"{folder}/revert.patch"
        mirror.git("diff-tree", "--binary", "--full-index", f"--output={patch}", sha, f"{sha}^")
        mirror.git("read-tree", onto, environment=environment)
        try:
            mirror.git("apply", "--cached", "--3way", "--whitespace=nowarn", patch, environment=environment)
        except GitCommandError as error:
            raise ConflictError(
                f"{sha[:10]} can no longer be reverted on {mirror.name} {onto[:10]} without a conflict "
                f"({complaint_of(error)}). Revert it by hand."
            ) from None
        tree = mirror.git("write-tree", environment=environment)
    if tree == mirror.git("rev-parse", f"{onto}^{{tree}}"):
        raise ConflictError(
            f"{mirror.name} {onto[:10]} no longer has the change of {sha[:10]}. Nothing is left to revert."
        )
    message = "-m", f'Revert "{subject}"', "-m", f"This reverts commit {sha}."
    return mirror.git("commit-tree", "--no-gpg-sign", "-p", onto, *message, tree, environment=environment)
