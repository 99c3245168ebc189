"""Runs a benchmark script, and adds the operators of its model to $LASTGOOD_USED.

The harness tries each model once in eager mode before it compares anything. Only that pass is watched.
"""

from __future__ import annotations

import importlib
import os
import runpy
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any


def watched(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        with ExitStack() as afterwards:
            # A commit that breaks the profiler must not fail the test.
            with suppress(Exception):
                profile = importlib.import_module("torch.autograd.profiler").profile(use_kineto=True)
                afterwards.callback(write, profile.__enter__())
            return function(*arguments, **keywords)

    return call


def write(profile: Any) -> None:
    with suppress(Exception):
        profile.__exit__(None, None, None)
        # The raw events, since making Python's tree of them takes longer than the pass.
        names = {event.name() for event in profile.kineto_results.events()}
        with Path(os.environ["LASTGOOD_USED"]).open("a", encoding="utf-8") as used:
            used.writelines(f"{name}\n" for name in sorted(names) if name.startswith("aten::"))


if __name__ == "__main__":
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runner = importlib.import_module("common").BenchmarkRunner
    if hasattr(runner, "validate_model"):
        runner.validate_model = watched(runner.validate_model)
    runpy.run_path(sys.argv[0], run_name="__main__")
