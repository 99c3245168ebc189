"""Running other programs, and ending in a way that lastgood understands."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

EXIT_NO_EVIDENCE = 125

Word = str | Path


class NoEvidenceError(Exception):
    """The run says nothing about the pair."""


def setting(name: str) -> str:
    """A variable from lastgood or from the settings. One that is not set is empty."""
    return os.environ.get(name, "")


def path_in(name: str) -> Path:
    if not setting(name):
        raise NoEvidenceError(f"{name} is not set. lastgood sets it, if the repositories keep the profile's names")
    return Path(setting(name))


def call(*command: Word, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> None:
    print("+", shlex.join(map(str, command)), flush=True)
    subprocess.run(command, cwd=cwd, env=env, check=True)


def output_of(*command: Word, env: Mapping[str, str] | None = None) -> str:
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def git(repository: Path, *arguments: Word) -> str:
    # A bare repository must be named outright, where safe.bareRepository is explicit.
    bare = ["--git-dir=."] if (repository / "HEAD").is_file() and (repository / "objects").is_dir() else []
    return output_of("git", "-C", repository, *bare, *arguments)


def check_out(place: Path, remote: Word, commit: str, *options: str) -> None:
    """Put one commit of `remote` at `place`, which need not exist."""
    place.mkdir(parents=True, exist_ok=True)
    git(place, "init", "--quiet")
    git(place, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options, remote, commit)
    git(place, "checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")


def text_of(path: Path) -> str:
    """Files come and go over a history, so a missing one is empty."""
    return path.read_text(encoding="utf-8").strip() if path.is_file() else ""


def dispatch(actions: Mapping[str, Callable[[Sequence[str]], int | None]]) -> int:
    """Do what the command line names, and give the exit status."""
    # `run` set it only to find these scripts.
    os.environ.pop("PYTHONPATH", None)
    name, *arguments = sys.argv[1:] or [""]
    if name not in actions:
        print(f"usage: run {' | '.join(actions)}")
        return 0 if name == "--help" else 2
    try:
        return actions[name](arguments) or 0
    except NoEvidenceError as reason:
        print(f"No evidence: {reason}.", file=sys.stderr)
        return EXIT_NO_EVIDENCE
    except FileNotFoundError as error:
        print(f"No evidence: {error.filename} is missing. Check the profile's settings.", file=sys.stderr)
        return EXIT_NO_EVIDENCE
    except subprocess.CalledProcessError as error:
        print(f"{shlex.join(map(str, error.cmd))} ended with status {error.returncode}.", file=sys.stderr)
        return 1
