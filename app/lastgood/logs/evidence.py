"""Whether a run's output shows that its test ran. Runners exit with 0 when a test is skipped or not found, too."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from lastgood.logs.errors import UNEXPECTED_SUCCESS, usual_words
from lastgood.logs.records import Finding, NotRun, Reading, Subject, Totals, Unrun
from lastgood.logs.unit_tests import same_test

# The key of a finding's details that says how many tests were skipped in the run that failed.
SKIPS = "skipped_tests"
# What a shell or Python says of a program that is not there. Behind `| tee`, the status is 0 all the same.
NO_COMMAND = re.compile(
    r"^\S*(?:sh|env|timeout)\b.{0,200}: (?:(?:command )?not found|No such file or directory|Permission denied)$"
    r"|^\S*python\S*: (?:can't open file|No module named) .*|^ERROR: (?:file or directory )?not found: .*",
    re.MULTILINE,
)
TAIL_CHARACTERS = 2**14


def why_not_run(reading: Reading, output: str, case: Subject, reported: Finding | None) -> Unrun | None:
    """None if it ran, or if the output says nothing either way, as a plain script's does. `reading` is of `output`.

    A sender may call the test or model by another name than the reported log does, so either name counts.
    """
    tests = {it.test_id for it in (case, reported) if it and it.test_id}
    models = {it.model.lower() for it in (case, reported) if it and it.model}

    # The opposite of an unexpected success is that the test fails as expected.
    may_fail = reported is not None and usual_words(reported.cause or "") == UNEXPECTED_SUCCESS

    def is_ours(name: str | None) -> bool:
        return name is not None and (name.lower() in models or any(_is_part_of(test, name) for test in tests))

    if reading.unproven:
        return Unrun(NotRun.SKIPPED, reading.unproven)
    named = [name for result in reading.results if (name := result.test_id or result.model)]
    if any(map(is_ours, named)):
        return None
    # A script may print a benchmark's first line and no status. It is missed only if the report had one.
    had_status = reported is not None and "status" in reported.details
    for unrun in reading.unrun:
        if is_ours(unrun.name) and (had_status or unrun.reason is not NotRun.UNFINISHED):
            return None if may_fail and unrun.reason is NotRun.EXPECTED_TO_FAIL else unrun
    if may_fail and any(one.expected_to_fail for one in reading.totals):
        return None
    if reading.totals:
        return _by_totals(reading.totals, named, tests, reported)
    if models and (others := [result.model for result in reading.results if result.model]):
        return Unrun(NotRun.NOT_FOUND, ", ".join(others[:3]))
    if reading.results:
        return None
    # A script may do without an optional tool, and go on. A test's runner would have summed up.
    tail = output[-TAIL_CHARACTERS:].rstrip()
    missing = NO_COMMAND.search(tail if tests else tail.rpartition("\n")[2])
    return Unrun(NotRun.NO_COMMAND, missing[0]) if missing else None


def skips_in(totals: Iterable[Totals]) -> int:
    return sum(one.skipped + one.expected_to_fail for one in totals)


def _by_totals(totals: Sequence[Totals], named: list[str], tests: set[str], reported: Finding | None) -> Unrun | None:
    """For a test that the output does not name."""
    last, ran, skips = totals[-1], sum(one.ran for one in totals), skips_in(totals)
    # CTest names its own tests, and not those of the programs that it runs.
    would_be_named = len(named) >= ran and any(_style(test) in name for test in tests for name in named)
    if not ran or would_be_named:
        counts = {
            NotRun.SKIPPED: last.skipped,
            NotRun.EXPECTED_TO_FAIL: last.expected_to_fail,
            NotRun.DESELECTED: last.deselected,
        }
        return Unrun(next((reason for reason, count in counts.items() if count), NotRun.NOT_FOUND), last.words)
    # Those that were skipped while the test failed are others.
    known = reported.details.get(SKIPS) if reported else None
    unnamed_skips = skips - (known if isinstance(known, int) else 0)
    if tests and unnamed_skips > 0 and len(named) < ran:
        return Unrun(NotRun.MAYBE_SKIPPED, last.words)
    return None


def _is_part_of(test: str, name: str) -> bool:
    """A case may be a whole file or class, as when a module cannot be imported."""
    parts = name.partition("[")[0].split("::")
    return same_test(test, name) or any(same_test(test, "::".join(parts[:end])) for end in range(1, len(parts)))


def _style(test: str) -> str:
    """What stands between the parts of its id: pytest's `::`, GoogleTest's dot, or nothing."""
    return next((mark for mark in ("::", ".") if mark in test), "")
