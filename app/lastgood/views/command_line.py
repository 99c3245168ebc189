"""The commands that are printed for people to run."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CommandLine:
    """What a command needs to find the same bisections in another shell."""

    options: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)

    def of(self, command: str) -> str:
        settings = (f"{name}={shlex.quote(value)}" for name, value in self.variables.items())
        return " ".join([*settings, "lastgood", command, *map(shlex.quote, self.options)])


BARE = CommandLine()
