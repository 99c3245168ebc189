"""The tests besides the benchmarks, and the diagnosis of a failure under torch.compile."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from .commands import path_in, setting
from .programs import Program
from .torch_harness import harness, packages_for
from .torch_pair import OPS_PLACE, ops, place_ops, pytorch
from .torch_runtime import as_ci_pins, device, runtime
from .torch_variant import Variant
from .unit_test import find_test, run_test

# CI runs a test from the first of these that holds it. Tests import their helpers from there.
TEST_FOLDERS = (f"{OPS_PLACE}/test/xpu/extended", f"{OPS_PLACE}/test/xpu", f"{OPS_PLACE}/test/regressions", "test")
# `python -m pytest` would search its folder first, and test/xpu has an empty package that hides torch's functorch.
START_PYTEST = """
import os, sys
sys.path[:] = [*filter(None, sys.path), os.getcwd()]
import pytest
sys.exit(pytest.main())
"""
# Each of the bisector's steps would wait out a hang, and it cannot judge a speed.
NOT_DIAGNOSED = ("timeout", "performance", "build")


def unit() -> int:
    operators = ops()
    checkouts = [pytorch(), place_ops(operators)] if operators else [pytorch()]
    file, inside = find_test(setting("LASTGOOD_TEST_ID"), checkouts)
    folders = [pytorch() / folder for folder in TEST_FOLDERS]
    with runtime(as_ci_pins(setting("UNIT_TEST_PACKAGES"))) as environment:
        flags = setting(
            "DISTRIBUTED_TEST_FLAGS" if "distributed" in file.relative_to(pytorch()).parts else "UNIT_TEST_FLAGS"
        )
        cwd = next(filter(file.is_relative_to, folders), file.parent)
        return run_test(environment, file, inside, cwd, start=["-c", START_PYTEST, *flags.split()])


@contextmanager
def train_check(arguments: Sequence[str]) -> Iterator[Program]:
    variant = Variant.of_case()
    flags = ["--device", device(), *variant.train_check_flags(), *arguments]
    with runtime(packages_for("timm_models"), with_timm=True) as environment:
        os.environ |= variant.train_check_variables()
        yield Program(environment, [path_in("LASTGOOD_TRAIN_CHECK"), *flags])


@contextmanager
def python(arguments: Sequence[str]) -> Iterator[Program]:
    with runtime(as_ci_pins(setting("UNIT_TEST_PACKAGES"))) as environment:
        yield Program(environment, arguments)


def run(prepared: AbstractContextManager[Program]) -> int:
    with prepared as program:
        return program.run().status


DIAGNOSED: dict[str, Callable[[Sequence[str]], AbstractContextManager[Program]]] = {
    "accuracy": lambda _: harness("accuracy", path_in("LASTGOOD_OUT").resolve() / "steps.csv"),
    "train-check": train_check,
    "python": python,
}


def diagnose(test: str, arguments: Sequence[str]) -> int:
    if setting("LASTGOOD_KIND") in NOT_DIAGNOSED:
        print(f"The compiler's bisector cannot follow a failure of the kind {setting('LASTGOOD_KIND')}.")
        return 0
    with DIAGNOSED[test](arguments) as program:
        return replace(program.under("bisect_compiler.py"), limited=False).run().status
