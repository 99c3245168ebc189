"""Weighs commits by what the build and the test were seen to use. Like all hints, it never decides a verdict."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lastgood.search.suspects import letters_of, size_of

# What a change to a file counts for, where one to lines that ran counts for 1 each, up to a limit.
UNREAD, NOT_RUN, RUN_ELSEWHERE, BESIDE_LINES_THAT_RAN, MOST_LINES = 1e-4, 0.003, 0.03, 0.2, 10
# Beside a file that the test lists itself, another of its type; and a file that is named for an operator that it lists.
UNLISTED, OPERATOR = 0.03, 9.0
# The share of a whole build that a header, or any other file which is no source, is taken to compile again.
HEADER = 0.5
# A shorter name, such as "add" or "t", is part of too many others, and so is a shorter line.
_SHORTEST_OPERATOR, _SHORTEST_LINE = 4, 12
_OPERATOR = re.compile(r"\w+::_*(?:native_|mkldnn_|onednn_)?(\w+?)(?:_(?:backward|forward)\w*)?_*(?:\.\w+)?")
_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|mm?|S|f90|pyx|rs|go|py)$")
_TOP_LEVEL = re.compile(r"@@ .* @@ (?:class|def|async def) (\w+)")


class Function(NamedTuple):
    file: str
    top_level_name: str
    text: str


@dataclass(frozen=True)
class Usage:
    # As REPO/PATH. Empty unless the build, if there is one, and a test were both seen.
    read: frozenset[str] = frozenset()
    read_by_build: frozenset[str] = frozenset()
    executed: frozenset[Function] = frozenset()
    # What the test wrote to $LASTGOOD_USED: operators and paths.
    listed: frozenset[str] = frozenset()
    # The end of what a failing run printed.
    last_lines: tuple[str, ...] = ()

    def is_unread(self, repo: str, path: str) -> bool:
        """Git reads its own files unseen, and a repository of which nothing was read may be used in another way."""
        return repo in self._repos_read and f"{repo}/{path}" not in self.read and "/.git" not in f"/{path}"

    def has_run(self, path: str) -> bool:
        return bool(_same_files(self._functions, path))

    def used_first(self, repo: str, paths: Iterable[str]) -> tuple[str, ...]:
        def rank(path: str) -> tuple[int, bool, float]:
            lines = sum(len(self._ran[file][1]) for file in _same_files(self._functions, path))
            return -lines, self.is_unread(repo, path), -self.share(path, "")

        return tuple(sorted(paths, key=rank))

    def share(self, path: str, diff: str) -> float:
        """What a change to a file that was read counts for."""
        name = path.rpartition("/")[2]
        if any(operator in letters_of(name) for operator in self._operators):
            return OPERATOR
        if not (path.endswith(".py") and self.executed):
            is_unlisted = name.rpartition(".")[2] in self._listed_types and not _same_files(self._listed, path)
            return UNLISTED if is_unlisted else 1.0
        if not (files := _same_files(self._functions, path)):
            return NOT_RUN
        names, lines = (set().union(*(self._ran[file][part] for file in files)) for part in (0, 1))
        changed = {line[1:].strip() for line in diff.splitlines() if line.startswith(("+", "-"))}
        is_beside = not names.isdisjoint(_TOP_LEVEL.findall(diff))
        return min(len(changed & lines), MOST_LINES) or (BESIDE_LINES_THAT_RAN if is_beside else RUN_ELSEWHERE)

    def recompiles(self, repo: str, paths: Collection[str]) -> float:
        if not self.read_by_build:
            return 1.0
        read = [path for path in paths if f"{repo}/{path}" in self.read_by_build]
        return 1 - math.prod(1 - (1 / self._sources if _SOURCE.search(path) else HEADER) for path in read)

    @cached_property
    def _sources(self) -> int:
        return sum(bool(_SOURCE.search(path)) for path in self.read_by_build)

    @cached_property
    def _repos_read(self) -> set[str]:
        return {path.partition("/")[0] for path in self.read}

    @cached_property
    def _ran(self) -> dict[str, tuple[set[str], set[str]]]:
        """By file: the top-level names and the lines of the functions that ran."""
        ran: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
        for file, name, text in self.executed:
            ran[f"/{file}"][0].add(name)
            ran[f"/{file}"][1].update(it for it in map(str.strip, text.splitlines()) if len(it) >= _SHORTEST_LINE)
        return ran

    @cached_property
    def _functions(self) -> dict[str, set[str]]:
        return _by_name(function.file for function in self.executed)

    @cached_property
    def _listed(self) -> dict[str, set[str]]:
        return _by_name(line for line in self.listed if not _OPERATOR.fullmatch(line))

    @cached_property
    def _listed_types(self) -> set[str]:
        return {name.rpartition(".")[2] for name in self._listed}

    @cached_property
    def _operators(self) -> set[str]:
        names = (letters_of(operator[1]) for line in self.listed if (operator := _OPERATOR.fullmatch(line)))
        return {name for name in names if len(name) >= _SHORTEST_OPERATOR}


def odds(shares: Mapping[str, float]) -> float:
    """What a commit's weight is multiplied by, given the share of each path. A weight grows as the root of a size."""
    whole = sum(map(size_of, shares))
    return math.sqrt(sum(size_of(path) * share for path, share in shares.items()) / whole) if whole else 1.0


def _by_name(files: Iterable[str]) -> dict[str, set[str]]:
    by_name = defaultdict(set)
    for file in files:
        by_name[file.rpartition("/")[2]].add(f"/{file.removeprefix('./')}")
    return by_name


def _same_files(by_name: Mapping[str, set[str]], path: str) -> list[str]:
    """A build may hold a file under another folder than its repository does, as without `src/`."""
    end = "/" + path.removeprefix("src/").removeprefix("python/")
    return [file for file in by_name.get(path.rpartition("/")[2], ()) if file.endswith(end)]
