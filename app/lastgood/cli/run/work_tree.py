"""Reads the user's work tree, and never writes to it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from git import GitCommandError

from lastgood.errors import InputError
from lastgood.history.mirror import complaint_of, run_git

_WORD = re.compile(r"""[^\s'"=:;&|<>(),]+""")
# A larger file is data, and neither names other files nor is read to see whether it has changed.
_LARGEST_SCRIPT = 2**20
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_PROJECT_FILES = ("pyproject.toml", "setup.py")
_NO_IMPORT_ROOT = re.compile(r"(^|/)(tests?|examples?|docs?|third_party|vendor)(/|$)")
_PYTHON = re.compile(r"(^|/)python[\d.]*$")
# Finding a top-level package does not import it.
_PRINT_FOLDERS = """
import importlib.util, os, sys
specs = filter(None, map(importlib.util.find_spec, filter(str.isidentifier, sys.argv[1:])))
print(*sys.path, *(os.path.dirname(it) for spec in specs for it in spec.submodule_search_locations or ()), sep="\\n")
"""


@dataclass(frozen=True)
class WorkTree:
    top: Path
    here: Path

    @classmethod
    def around(cls, here: Path) -> WorkTree:
        try:
            return cls(Path(run_git(here, "rev-parse", "--show-toplevel")).resolve(), here.resolve())
        except GitCommandError as error:
            raise InputError(
                f"Git finds no work tree here ({complaint_of(error)}). Run this in your project's clone."
            ) from None

    def ask(self, *arguments: str) -> str | None:
        try:
            return run_git(self.top, *arguments)
        except GitCommandError:
            return None

    def commit(self, option: str, revision: str) -> str:
        if sha := self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"):
            return sha
        is_shallow = self.ask("rev-parse", "--is-shallow-repository") == "true"
        advice = "It is shallow: run `git fetch --unshallow --tags`" if is_shallow else "Give a SHA, a tag or a branch"
        raise InputError(f"{option}: {self.top} has no commit {revision[:100]!r}. {advice}.")

    @property
    def uncommitted(self) -> list[str]:
        """The tracked files that have been edited."""
        status = self.ask("--no-optional-locks", "status", "-z", "--untracked-files=no", "--no-renames") or ""
        return [entry[3:] for entry in status.split("\0")[:-1]]

    @property
    def sparse(self) -> list[str]:
        """The patterns of its sparse checkout, if it is one."""
        if self.ask("config", "--bool", "core.sparseCheckout") != "true":
            return []
        return (self.top / (self.ask("rev-parse", "--git-path", "info/sparse-checkout") or "")).read_text().splitlines()

    @property
    def submodules(self) -> list[str] | bool:
        """As the config's key: all but those that it has not checked out, since nobody has asked to download them."""
        listed = self.ask("config", "--null", "--file=.gitmodules", "--get-regexp", r"\.path$") or ""
        paths = [entry.partition("\n")[2] for entry in listed.split("\0")[:-1]]
        absent = [path for path in paths if not (self.top / path / ".git").exists()]
        return absent != paths and ["*", *(f"!/{path}" for path in absent)]

    def import_roots(self, sha: str, words: Sequence[str]) -> list[str]:
        """The folders that hold its Python packages, the top first. `words` may name the Python that imports them."""
        paths = set(map(PurePosixPath, (self.ask("ls-tree", "-rz", "--name-only", sha) or "").split("\0")))
        packages = {path.parent for path in paths if path.name == "__init__.py"}
        holders = sorted({package.parent for package in packages} - packages)
        roots = (it for it in holders if it.name in ("src", "python") or any(it / n in paths for n in _PROJECT_FILES))
        usual = [str(root) for root in roots if not _NO_IMPORT_ROOT.search(str(root))]
        names = [package.name for package in packages if package.parent in holders]
        folders = {path.parent for path in paths if path.suffix == ".py"}.union(holders)
        installed = [str(it) for it in self._imported_from(words, names) if it in folders] if folders else []
        return list(dict.fromkeys([".", *usual, *installed]))

    def _imported_from(self, words: Sequence[str], packages: Sequence[str]) -> list[PurePosixPath]:
        """Its folders that the user's Python imports from, as after `pip install -e`."""
        named = (word for word in (*words, "python", "python3") if _PYTHON.search(word))
        if not (python := next(filter(None, map(shutil.which, named)), None)):
            return []
        asked = subprocess.run(
            [Path(python).absolute(), "-B", "-c", _PRINT_FOLDERS, *packages], cwd="/", capture_output=True, check=False
        )
        folders = (Path(os.fsdecode(line)).resolve() for line in asked.stdout.splitlines() if line.startswith(b"/"))
        return [PurePosixPath(it.relative_to(self.top)) for it in folders if it.is_relative_to(self.top)]

    def for_a_checkout(self, word: str) -> str:
        """A path into the work tree must lead into the checkout, unless it is of a virtual environment."""
        path = Path(os.path.normpath(self.here / word))
        if not ("/" in word and path.is_relative_to(self.top) and os.path.isfile(path)):  # noqa: PTH113
            return word
        return str(path) if _is_in_environment(path) else f"./{os.path.relpath(path, self.here)}"

    def files_named_in(self, *texts: str) -> list[Path]:
        """With those that the scripts among them name. Programs are left out: they are built, or installed."""
        named: list[Path] = []
        waiting = list(texts)
        for text in waiting:
            for path in self._files_in(text):
                if path not in named and not _is_in_environment(path) and not _is_program(path):
                    named.append(path)
                    waiting += [content_of(path).decode(errors="replace")] if _is_shell_script(path) else []
        return named

    def is_not_in(self, sha: str, path: Path) -> bool:
        """Whether a file of the work tree is missing from that commit, or has been edited since it was checked out."""
        name = path.relative_to(self.top).as_posix()
        is_there = self.ask("cat-file", "-e", f"{sha}:{name}") is not None
        return not is_there or self.ask("hash-object", "--", name) != self.ask("rev-parse", f"HEAD:{name}")

    def _files_in(self, text: str) -> Iterator[Path]:
        for word in dict.fromkeys([*text.splitlines(), *_WORD.findall(text)]):
            # `python -m repro` names a file too.
            for name in (word, f"{word.replace('.', '/')}.py"):
                if os.path.isfile(path := os.path.normpath(self.here / name)):  # noqa: PTH113
                    yield Path(path)


def content_of(path: Path) -> bytes:
    """Of a large file, its size and time."""
    found = path.stat()
    return path.read_bytes() if found.st_size <= _LARGEST_SCRIPT else f"{found.st_size} {found.st_mtime_ns}".encode()


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def _is_shell_script(path: Path) -> bool:
    return path.suffix == ".sh" or bool(re.match(rb"#!.*sh\b", _start_of(path)))


def _is_program(path: Path) -> bool:
    return not os.access(path, os.R_OK) or (os.access(path, os.X_OK) and b"\0" in _start_of(path))


def _is_in_environment(path: Path) -> bool:
    return any((folder / mark).exists() for folder in path.parents[:2] for mark in _ENVIRONMENT_MARKS)
