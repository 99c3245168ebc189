"""Tells lastgood which operators the model runs, so that it suspects the commits that touch them."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from lastgood_workers.training.trainee import Trainee


def record_operators(trainee: Trainee) -> None:
    """From one more eager step. It comes after the check and may fail, so it changes no result and no time."""
    used = os.environ.get("LASTGOOD_USED")
    if not used or os.environ.get("LASTGOOD_KIND") == "performance":
        return
    profiler: Any = torch.autograd.profiler
    with suppress(Exception):
        eager = trainee.twin()
        with profiler.profile(use_kineto=True) as profile, suppress(Exception):
            eager.step()
        operators = {event.name() for event in profile.kineto_results.events() if event.name().startswith("aten::")}
        with Path(used).open("a", encoding="utf-8") as lines:
            print(*sorted(operators), sep="\n", file=lines)
