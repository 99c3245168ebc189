"""The commands of the `python` profile."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from .commands import dispatch, path_in, setting
from .environments import Environment
from .programs import Program
from .python_additions import environment_for
from .unit_test import find_test, run_test


def environment_of(checkout: Path, for_pytest: bool = False) -> Environment:
    extras, packages = setting("EXTRAS").split(), setting("PACKAGES").split()
    if for_pytest:
        extras, packages = [*extras, *setting("PYTEST_EXTRAS").split()], [*packages, "pytest"]
    return environment_for(checkout, extras, packages)


def unit(_: Sequence[str]) -> int:
    checkout, test_id = path_in("LASTGOOD_SRC_PROJECT"), setting("LASTGOOD_TEST_ID")
    file, inside = find_test(test_id, [checkout])
    is_source = "test" not in str(file.relative_to(checkout))
    # A doctest is named by its dotted path, as in pkg/ops.py::pkg.ops.add, and the heading of its failure has no file.
    if is_source and inside and "::" not in test_id:
        inside = test_id
    if is_source or "." in inside.partition("[")[0]:
        doctests = "--doctest-modules" if file.suffix == ".py" else shlex.quote(f"--doctest-glob={file.name}")
        os.environ["PYTEST_ADDOPTS"] = f"{setting('PYTEST_ADDOPTS')} {doctests}"
    return run_test(environment_of(checkout, for_pytest=True), file, inside, cwd=checkout)


def python(arguments: Sequence[str]) -> int:
    return Program(environment_of(path_in("LASTGOOD_SRC_PROJECT")), arguments).run().status


if __name__ == "__main__":
    sys.exit(dispatch({"unit": unit, "python": python}))
