"""Writes the demo's two git repositories."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from lastgood.cli.demo.changes import FAULTS, FRAMEWORK, OPS, PIN_FILE, Change, Edit, everyday_stories

# Python sources end in ".in" there, so that no tool takes them for part of lastgood.
SOURCES = Path(__file__).with_name("sources")
# A fixed date, so that a seed always gives the same SHAs.
FIRST_DAY = int(datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp())
SECONDS_BETWEEN_COMMITS = (300, 2400)
COMMITS_BETWEEN_PINS = 16
# In the repository of the planted commit, on top of its head.
FIX_BRANCH = "fix"
FIRST_PULL_REQUEST = {FRAMEWORK: 4100, OPS: 870}
AUTHORS = ("Kernels team", "Compiler team", "Runtime team", "Models team", "Release team")


@dataclass(frozen=True)
class History:
    # The pairs that build, oldest first, each a SHA by repository.
    pairs: list[dict[str, str]]
    culprit: tuple[str, str]
    # The class of the layer whose gradient the culprit spoils.
    spoiled_layer: str


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    """Runs git without the user's own settings, which could sign commits or run hooks."""
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=environment, input=stdin, capture_output=True, check=True
    )
    return done.stdout.decode()


def write_repositories(folder: Path, seed: int) -> History:
    dice = Random(seed)
    spoiled_layer = dice.choice(list(FAULTS))
    fault = FAULTS[spoiled_layer]
    changes = list(_interleaved(dice))
    # Between two commits that build, so that the culprit can be told from its neighbours.
    margin = len(changes) // 10
    places = [place for place in range(margin, len(changes) - margin) if _builds_after(changes[:place])]
    changes.insert(dice.choice(places), fault)

    clock = _times(dice)
    repos = {name: _Repository(folder / name, dice) for name in (OPS, FRAMEWORK)}
    ops, framework = repos[OPS], repos[FRAMEWORK]
    ops.commit("Import the kernels", (), next(clock))
    framework.commit("Import the framework", (Edit(PIN_FILE, f"{ops.head}\n"),), next(clock))
    pairs = [{FRAMEWORK: framework.head, OPS: ops.head}]
    for count, change in enumerate(changes, start=1):
        repos[change.repo].commit(change.subject, change.edits, next(clock))
        if change is fault:
            culprit = OPS, ops.head
        if not _builds_after(changes[:count]):
            continue
        pinned = framework.files[PIN_FILE].strip()
        if count % COMMITS_BETWEEN_PINS == 0 and pinned != ops.head:
            framework.commit(f"Update the {OPS} pin", (Edit(PIN_FILE, ops.head, pinned),), next(clock))
        pairs.append({FRAMEWORK: framework.head, OPS: ops.head})
    undoing = tuple(Edit(edit.path, edit.old or "", edit.new) for edit in fault.edits)
    ops.commit(f"Sum the gradient of {spoiled_layer} in float32 again", undoing, next(clock), FIX_BRANCH)
    for repo in repos.values():
        repo.close()
    return History(pairs, culprit, spoiled_layer)


def _interleaved(dice: Random) -> Iterator[Change]:
    """The stories, shuffled together. One other commit lands on a broken build before it is fixed."""
    stories = everyday_stories(dice)
    while stories := [story for story in stories if story]:
        story = dice.choices(stories, weights=[len(story) for story in stories])[0]
        change = story.pop(0)
        yield change
        if change.breaks_build:
            if others := [other for other in stories if other is not story and not other[0].breaks_build]:
                yield dice.choice(others).pop(0)
            yield story.pop(0)


def _builds_after(changes: list[Change]) -> bool:
    return not any(change.breaks_build for change in changes[-2:])


def _times(dice: Random) -> Iterator[int]:
    now = FIRST_DAY
    while True:
        now += dice.randint(*SECONDS_BETWEEN_COMMITS)
        yield now


class _Repository:
    """A bare repository, fed through one `git fast-import`, which is a hundred times faster than `git commit`."""

    def __init__(self, path: Path, dice: Random) -> None:
        sources = SOURCES / path.name
        self.files = {
            file.relative_to(sources).as_posix().removesuffix(".in"): file.read_text(encoding="utf-8")
            for file in sorted(sources.rglob("*"))
            if file.is_file()
        }
        self.head = ""
        self._dice = dice
        self._number = FIRST_PULL_REQUEST[path.name]
        path.mkdir(parents=True)
        git(path, "init", "--bare", "--initial-branch=main")
        self._importer = subprocess.Popen(
            ["git", "--git-dir", path, "fast-import", "--quiet"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def commit(self, subject: str, edits: tuple[Edit, ...], time: int, branch: str = "main") -> None:
        for edit in edits:
            text = self.files.get(edit.path, "")
            self.files[edit.path] = text + edit.new if edit.old is None else text.replace(edit.old, edit.new, 1)
        self._number += self._dice.randint(1, 4)
        author = self._dice.choice(AUTHORS)
        stream = f"commit refs/heads/{branch}\nmark :1\n".encode()
        stream += f"committer {author} <{author.split()[0].lower()}@example.com> {time} +0000\n".encode()
        stream += _data(f"{subject} (#{self._number})\n")
        stream += b"" if branch == "main" else b"from refs/heads/main\n"
        for path in [edit.path for edit in edits] if self.head else self.files:
            stream += f"M 100644 inline {path}\n".encode() + _data(self.files[path])
        assert self._importer.stdin and self._importer.stdout
        self._importer.stdin.write(stream + b"\nget-mark :1\n")
        self._importer.stdin.flush()
        self.head = self._importer.stdout.readline().decode().strip()

    def close(self) -> None:
        self._importer.communicate()
        if self._importer.returncode:
            raise subprocess.CalledProcessError(self._importer.returncode, self._importer.args)


def _data(text: str) -> bytes:
    encoded = text.encode()
    return b"data %d\n%s\n" % (len(encoded), encoded)
