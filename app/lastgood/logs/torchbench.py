"""The names that TorchBench gives its measurements."""

from __future__ import annotations

import re

from lastgood.logs.records import Subject
from lastgood.logs.subjects import DEVICES, MODEL, WORDS
from lastgood.logs.variants import EAGER

NAME, MODE, DEVICE = r"(?P<model>\w[\w./]{0,150}+)", "(?P<mode>train|eval)", f"(?P<device>{'|'.join(DEVICES)})"
SPELLINGS = tuple(
    re.compile(spelling)
    for spelling in (
        rf"model=(?P<model>{MODEL}), test={MODE}, device={DEVICE}, .*metric=(?P<metric>\w+)",
        rf"test_{MODE}\[{NAME}-{DEVICE}(?:-(?P<run>\w+))?\](?:_(?P<metric>\w+))?",
        rf"{NAME}-{MODE}(?:-{DEVICE})?_(?P<metric>\w+)",
    )
)


def measurement_in(name: str) -> tuple[Subject, str] | None:
    """Its case, and what was measured."""
    match = next(filter(None, (spelling.fullmatch(name) for spelling in SPELLINGS)), None)
    if not match:
        return None
    case = Subject(
        model=match["model"],
        mode=WORDS["mode"][match["mode"]],
        device=match["device"],
        suite="torchbench",
        variant=EAGER if match.groupdict().get("run") == EAGER else None,
    )
    return case, match["metric"] or "latency"
