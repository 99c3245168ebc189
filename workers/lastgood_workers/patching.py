"""Changes a checkout on top of its commit. Each change is committed, so that the next checkout takes it away."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from git import GitCommandError

from lastgood.fleet.jobs.edits import Edit
from lastgood.history.hunks import as_patch, chosen, hunks_of
from lastgood.history.mirror import Mirror, complaint_of
from lastgood.search.records import Patch
from lastgood.search.suspects import is_code, is_inert
from lastgood_workers.trees import git_in

_PATCH_FILE = ".git/lastgood.patch"


class ConflictError(Exception):
    pass


def apply_patch(mirror: Mirror, tree: Path, patch: Patch) -> list[str]:
    """One of the search's own. Returns the files that conflict, which stay as they are."""
    if patch.hunks:
        (file := tree / _PATCH_FILE).write_bytes(as_patch(chosen(hunks_of(mirror, patch.sha), patch.hunks)))
        git_in(tree, "apply", "--whitespace=nowarn", "--index", str(file))
    conflicts = [] if patch.hunks else _pick(tree, patch)
    if conflicts:
        left, changed = _weight(conflicts), _weight(_listed(tree, "diff", "--cached", "--name-only"))
        # The fault may be in a file that a revert leaves as it is, and then the run would seem to clear the commit.
        if left >= changed if patch.reverts else left > changed:
            raise _conflict(mirror.name, patch, conflicts)
    _commit(tree, f"{'revert' if patch.reverts else 'cherry-pick'} {patch.sha}")
    return conflicts


def apply_edit(tree: Path, edit: Edit) -> None:
    """One that was asked for. It must apply whole, or the two sides of a proof would differ by more than a commit."""
    match edit.kind:
        case "commit" if edit.commit:
            if _works(tree, "merge-base", "--is-ancestor", edit.commit, "HEAD"):
                return
            patch = Patch(edit.commit, reverts=False)
            if _weight(conflicts := _pick(tree, patch)):
                raise _conflict(edit.repo, patch, conflicts)
        case "unpublished":
            return
        case "diff":
            _apply_diff(tree, edit)
        case "use":
            git_in(tree, "restore", f"--source={edit.commit}", "--staged", "--worktree", "--", *edit.paths)
        case "move":
            new_paths = dict(zip(edit.old_paths, edit.paths, strict=True))
            files = (entry.split(maxsplit=3) for entry in _listed(tree, "ls-files", "--stage", "--", *new_paths))
            copies = (f"{mode},{blob},{new_paths[path]}" for mode, blob, _, path in files)
            git_in(tree, "update-index", "--add", *(word for copy in copies for word in ("--cacheinfo", copy)))
    _commit(tree, edit.kind)


def _apply_diff(tree: Path, edit: Edit) -> None:
    file = tree / _PATCH_FILE
    file.write_bytes(edit.content.encode())
    apply = "apply", "--whitespace=nowarn", str(file)
    if _works(tree, *apply, "--cached", "--check", "--reverse"):
        return
    try:
        git_in(tree, *apply, "--3way")
    except GitCommandError as error:
        raise ConflictError(
            f"The patch file does not apply to this commit of {edit.repo}: {complaint_of(error)}"
        ) from None


def _pick(tree: Path, patch: Patch) -> list[str]:
    try:
        git_in(tree, "revert" if patch.reverts else "cherry-pick", "--no-commit", "--mainline=1", patch.sha)
    except GitCommandError:
        if not (conflicts := _listed(tree, "diff", "--name-only", "--diff-filter=U")):
            raise
        git_in(tree, "reset", "--quiet", "HEAD", "--", *conflicts)
        git_in(tree, "clean", "-fq", "--", *conflicts)
        return conflicts
    return []


def _commit(tree: Path, message: str) -> None:
    git_in(tree, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", f"--message={message}")
    git_in(tree, "reset", "--quiet", "--hard")


def _weight(paths: Sequence[str]) -> int:
    """2 if there is code among them, 1 if a test, and 0 for documents alone."""
    return max((is_code(path) + (not is_inert(path)) for path in paths), default=0)


def _conflict(repo: str, patch: Patch, conflicts: Sequence[str]) -> ConflictError:
    doing, file = "Reverting" if patch.reverts else "Cherry-picking", max(conflicts, key=lambda it: _weight([it]))
    return ConflictError(f"{doing} {repo} {patch.sha[:10]} conflicts in {file}.")


def _listed(tree: Path, command: str, *arguments: str) -> list[str]:
    return git_in(tree, command, "-z", *arguments).split("\0")[:-1]


def _works(tree: Path, *arguments: str) -> bool:
    with suppress(GitCommandError):
        git_in(tree, *arguments)
        return True
    return False
