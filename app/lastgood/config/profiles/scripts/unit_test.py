"""Runs one pytest id. A test that is skipped or does not exist yet has not passed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from .commands import NoEvidenceError, git, path_in
from .environments import Environment
from .programs import Program

# The others hold doctests.
TEST_FILES = (".py", ".rst", ".md", ".txt")


def find_test(test_id: str, checkouts: Sequence[Path]) -> tuple[Path, str]:
    """The test's file, and the rest of its id. Logs give the path from wherever pytest ran, or with dots."""
    path, _, rest = test_id.partition("::")
    files = [
        checkout / name
        for checkout in checkouts
        for name in git(checkout, "ls-files", "-z", *(f"*{ending}" for ending in TEST_FILES)).split("\0")
        if name
    ]
    if path.endswith(TEST_FILES):
        readings = [(path.removeprefix("./"), rest)]
    else:
        parts = re.split(r"[./]", path)
        cuts = range(len(parts), 0, -1)
        readings = [("/".join(parts[:cut]) + ".py", "::".join(filter(None, [*parts[cut:], rest]))) for cut in cuts]
    for ending, inside in readings:
        if matches := [file for file in files if file.as_posix().endswith(f"/{ending}")]:
            return min(matches, key=lambda file: len(file.parts)), inside
    raise NoEvidenceError(f"this pair has no file for the test {test_id}")


def run_test(
    environment: Environment, file: Path, inside: str, cwd: Path, start: Sequence[str] = ("-m", "pytest")
) -> int:
    report = path_in("LASTGOOD_OUT") / "junit.xml"
    report.unlink(missing_ok=True)
    target = f"{file}::{inside}" if inside else str(file)
    arguments = [*start, "-p", "no:cacheprovider", "-rfEs", f"--junit-xml={report}", target]
    status = Program(environment, arguments, cwd).run().status
    if not report.exists():
        return status or 1
    cases = list(ElementTree.parse(report).iter("testcase"))
    if all(case.find("skipped") is not None for case in cases):
        raise NoEvidenceError("the test was skipped, or this pair does not have it")
    return status
