"""Runs git in a slot's working tree, and makes a used tree equal to a fresh clone without writing every file."""

from __future__ import annotations

import shutil
from pathlib import Path

from lastgood.history.mirror import run_git

# The same patch gets the same SHA on every machine.
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "lastgood"), ("EMAIL", "lastgood@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}
# With these a command can hide an edit from git, or change how files are written.
_GIT_STATE = ("index", "config")
# In the git folder: the .gitattributes files under which the tree's files were written.
_WRITTEN_UNDER, _NOTHING_WRITTEN = "attributes.clean", "nothing is written yet"
# A filter's output may depend on more than the file, but that of Git LFS does not.
_FILTERED = (":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)")


def git_in(tree: Path, *arguments: str, literal_paths: bool = True) -> str:
    # Without the ceiling, a tree that has lost its .git would be taken for part of a repository above it.
    environment = {"GIT_CEILING_DIRECTORIES": str(tree.parent), "GIT_LITERAL_PATHSPECS": str(int(literal_paths))}
    settings = "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0"
    return run_git(tree, *settings, *arguments, environment=environment | _IDENTITY)


def remove_locks(tree: Path) -> None:
    """The slot is ours alone, so any lock was left by a killed process."""
    for lock in (tree / ".git").rglob("*.lock"):
        lock.unlink(missing_ok=True)


def note_just_cloned(tree: Path) -> None:
    (tree / ".git" / _WRITTEN_UNDER).write_text(_NOTHING_WRITTEN)


def save_git_state(tree: Path) -> None:
    folder = _git_folder(tree)
    for name in _GIT_STATE:
        shutil.copy2(folder / name, folder / f"{name}.clean")


def restore_git_state(tree: Path) -> None:
    """Undo what commands have told git since `save_git_state`, so that a forced checkout sees all their edits."""
    folder = _git_folder(tree)
    (folder / "info/attributes").unlink(missing_ok=True)
    for name in _GIT_STATE:
        if (saved := folder / f"{name}.clean").exists():
            shutil.copy2(saved, folder / name)


def make_like_a_clone(tree: Path) -> None:
    """Call it after a checkout, which leaves a file alone if only its line ends or its filter's output would change."""
    removed = git_in(tree, "clean", "-ffdx")
    attributes = git_in(tree, "ls-files", "--stage", ":(glob)**/.gitattributes", literal_paths=False)
    record = _git_folder(tree) / _WRITTEN_UNDER
    earlier = record.read_text() if record.exists() else None
    if earlier not in (attributes, _NOTHING_WRITTEN) or ".gitattributes" in removed:
        record.with_name("index").unlink()
        git_in(tree, "reset", "--quiet", "--hard")
    elif attributes and (filtered := git_in(tree, "ls-files", "-z", *_FILTERED, literal_paths=False)):
        for path in filtered.split("\0")[:-1]:
            if (tree / path).is_file():
                (tree / path).unlink()
        git_in(tree, "reset", "--quiet", "--hard")
    record.write_text(attributes)


def _git_folder(tree: Path) -> Path:
    """A submodule's .git is a file that names it."""
    own = tree / ".git"
    return tree / own.read_text().removeprefix("gitdir:").strip() if own.is_file() else own
