"""Runs a benchmark script. Adds the operators of its model to $LASTGOOD_USED, and prints its accuracy margin.

The harness tries each model once in eager mode before it compares anything. Only that pass is watched for operators.
"""

from __future__ import annotations

import atexit
import importlib
import inspect
import math
import os
import re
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


def print_margin() -> None:
    """PyTorch logs a tensor's error only when it fails. Its `same` calls itself for each tensor, so we step in."""
    utils: Any = importlib.import_module("torch._dynamo.utils")
    same, shares = utils.same, []

    def measured(*arguments: Any, **keywords: Any) -> Any:
        with suppress(Exception):
            call = inspect.signature(same).bind(*arguments, **keywords)
            call.apply_defaults()
            shares.extend(share_of(same, utils.rmse, call.arguments))
        return same(*arguments, **keywords)

    utils.same = measured
    atexit.register(lambda: shares and print(f"accuracy margin: {max(shares):.4f} of the tolerance"))


def share_of(same: Callable[..., Any], rmse: Callable[..., Any], given: dict[str, Any]) -> list[float]:
    """Of the tolerance, by the kinder of PyTorch's two rules. Empty where it does not compare with float64."""
    eager, result, exact, tolerance = (given[name] for name in ("ref", "res", "fp64_ref", "tol"))
    if given["cos_similarity"] or str(exact.dtype) != "torch.float64" or eager.dtype == exact.dtype:
        return []
    # The multiplier depends on the tensor and on the commit. A result of NaN makes PyTorch log it.
    logged: list[str] = []
    same(**given | {"res": result * math.nan, "log_error": lambda text, *values: logged.append(text % values)})
    [multiplier] = re.findall(r"multiplier: ([\d.]+)", logged[0])
    by_rmse = float(rmse(exact, result) / (float(multiplier) * rmse(exact, eager) + tolerance / 10))
    by_gap = float(((eager - result).abs().double() / (tolerance + tolerance * result.abs().double())).max())
    return [min(by_rmse, by_gap)] if math.isfinite(by_rmse) else []


if __name__ == "__main__":
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runner = importlib.import_module("common").BenchmarkRunner
    if hasattr(runner, "validate_model"):
        runner.validate_model = watched(runner.validate_model)
    if os.environ.get("LASTGOOD_KIND") == "accuracy":
        with suppress(ImportError, AttributeError):
            print_margin()
    runpy.run_path(sys.argv[0], run_name="__main__")
