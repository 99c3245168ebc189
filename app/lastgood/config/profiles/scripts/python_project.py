"""The commands of the `python` profile."""

from __future__ import annotations

import os
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

from .commands import NoEvidenceError, dispatch, path_in, setting, text_of
from .environments import Environment, cached_environment
from .programs import Program
from .unit_test import find_test, run_test


def environment_of(checkout: Path) -> Environment:
    try:
        project = tomllib.loads(text_of(checkout / "pyproject.toml")).get("project", {})
    except tomllib.TOMLDecodeError as error:
        raise NoEvidenceError(f"this commit's pyproject.toml cannot be read ({error})") from None
    wanted = [*project.get("dependencies", []), *setting("PACKAGES").split()]
    if text_of(checkout / "requirements.txt"):
        wanted.append("--requirement=requirements.txt")
    # One requirements file may include another.
    files = sorted([*checkout.glob("requirements*.txt"), *checkout.glob("requirements/*.txt")])

    def fill(environment: Environment) -> None:
        if wanted:
            environment.install(*wanted, cwd=checkout)

    # Python would take one commit's bytecode for the next one's, when a file keeps its size within one second.
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    return cached_environment([*wanted, *map(text_of, files)], fill).with_paths(checkout / "src", checkout)


def unit(_: Sequence[str]) -> int:
    checkout = path_in("LASTGOOD_SRC_PROJECT")
    file, inside = find_test(setting("LASTGOOD_TEST_ID"), [checkout])
    return run_test(environment_of(checkout), file, inside, cwd=checkout)


def python(arguments: Sequence[str]) -> int:
    return Program(environment_of(path_in("LASTGOOD_SRC_PROJECT")), arguments).run().status


if __name__ == "__main__":
    sys.exit(dispatch({"unit": unit, "python": python}))
