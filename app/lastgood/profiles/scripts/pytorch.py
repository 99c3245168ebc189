"""The commands of the `pytorch` and `pytorch-xpu` profiles."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from . import torch_benchmark, torch_build, torch_nightly
from .commands import dispatch, path_in, setting
from .torch_pair import ops, place_ops, pytorch
from .torch_runtime import as_ci_pins, device, runtime
from .unit_test import find_test, run_test


def benchmark(arguments: Sequence[str]) -> int:
    if list(arguments) not in (["accuracy"], ["performance"]):
        sys.exit("usage: run benchmark accuracy | performance")
    return torch_benchmark.benchmark(arguments[0])


def unit(_: Sequence[str]) -> int:
    operators = ops()
    checkouts = [pytorch(), place_ops(operators)] if operators else [pytorch()]
    file, inside = find_test(setting("LASTGOOD_TEST_ID"), checkouts)
    with runtime(as_ci_pins(setting("UNIT_TEST_PACKAGES"))) as environment:
        # The operators' tests reach PyTorch's by paths that are relative to their own folder.
        return run_test(environment, file, inside, cwd=file.parent)


def train_check(arguments: Sequence[str]) -> int:
    with runtime(torch_benchmark.packages_for("timm_models")) as environment:
        return environment.run(path_in("LASTGOOD_TRAIN_CHECK"), "--device", device(), *arguments)


def python(arguments: Sequence[str]) -> int:
    with runtime(as_ci_pins(setting("UNIT_TEST_PACKAGES"))) as environment:
        return environment.run(*arguments)


if __name__ == "__main__":
    sys.exit(
        dispatch(
            {
                "build": lambda _: torch_build.build(),
                "overlay": lambda _: torch_build.overlay(),
                "clean": lambda _: torch_build.clean(),
                "fingerprint": lambda _: torch_build.fingerprint(),
                "list": lambda _: torch_nightly.list_pairs(),
                "fetch": lambda _: torch_nightly.fetch(),
                "benchmark": benchmark,
                "unit": unit,
                "train-check": train_check,
                "python": python,
            }
        )
    )
