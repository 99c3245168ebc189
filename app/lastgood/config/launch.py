"""The keys of [[launch]]: how to start a worker on demand."""

from __future__ import annotations

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from lastgood.config.values import Command, Lowercase, Name, Seconds, Table


def _queue(written: str) -> str:
    if not (found := re.fullmatch(r"(?:test:)?([a-z][a-z0-9_]*)", written.strip())):
        raise ValueError('write "builds", or the kind of a device without its number, such as "xpu"')
    return "builds" if found[1] == "build" else found[1]


class LaunchRule(Table):
    queue: Annotated[str, AfterValidator(_queue), Lowercase]
    command: Command
    max: Annotated[int, Field(ge=1)] = 1
    # As its workers declare it. With none, they are started for the cases of any.
    hardware: Annotated[Name, Lowercase] | None = None
    # How long a worker may take to come. Until then it counts towards `max`.
    timeout: Seconds = 3600.0
