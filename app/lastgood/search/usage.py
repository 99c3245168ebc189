"""Weighs commits by whether they touch what the test used. It orders the search, and never decides it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

# A commit that touches a file which ran, or an operator which did, is so many times as likely as another.
FILE_ODDS, OPERATOR_ODDS = 6.0, 3.0
# A shorter name, such as "add" or "t", is part of too many others.
_SHORTEST_OPERATOR = 4
_OPERATOR = re.compile(r"\w+::_*(?:native_|mkldnn_|onednn_)?(\w+?)(?:_(?:backward|forward)\w*)?_*(?:\.\w+)?")


class Usage:
    def __init__(self, lines: Iterable[str]) -> None:
        self._operators: set[str] = set()
        self._files: dict[str, set[str]] = {}
        for line in filter(None, map(str.strip, lines)):
            if operator := _OPERATOR.fullmatch(line):
                self._operators.add(_letters(operator[1]))
            else:
                self._files.setdefault(PurePosixPath(line).name, set()).add(f"/{line.removeprefix('./')}")
        self._operators = {name for name in self._operators if len(name) >= _SHORTEST_OPERATOR}

    def odds(self, paths: Collection[str]) -> float:
        if any(used.endswith(f"/{path}") for path in paths for used in self._files.get(path.rpartition("/")[2], ())):
            return FILE_ODDS
        names = " ".join(_letters(path.rpartition("/")[2]) for path in paths) if self._operators else ""
        return OPERATOR_ODDS if any(operator in names for operator in self._operators) else 1.0


def _letters(name: str) -> str:
    return name.lower().replace("_", "")
