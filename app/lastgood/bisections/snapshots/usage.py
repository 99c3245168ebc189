"""What a bisection's runs were seen to use, from the files that they have left."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from pydantic import TypeAdapter, ValidationError

from lastgood.fleet.jobs.records import EXECUTED_FILE, READ_BY_BUILD, READ_BY_TEST, USED_FILE
from lastgood.logs import decode
from lastgood.logs.decoding import tail_of
from lastgood.search.records import Outcome
from lastgood.search.usage import Function, Usage
from lastgood.service import Service
from lastgood.store.tables import Run

_MOST_LINES = 200_000
_TAIL_LINES, _TAIL_CHARACTERS = 5, 1000
_FUNCTION = TypeAdapter(Function)


def usage_of(service: Service, runs: Sequence[Run]) -> Usage:
    """Of the first failing run and the first passing one. Later ones add little, and each would weigh all anew."""

    def keys(name: str) -> tuple[str, ...]:
        having = [run for run in runs if name in run.files and not run.retracted]
        firsts = (next((run for run in having if run.outcome is it), None) for it in (Outcome.FAIL, Outcome.PASS))
        return tuple(run.files[name] for run in firsts if run)

    log = next((run.test_log for run in runs if run.outcome is Outcome.FAIL and not run.retracted), None)
    return _usage(service, log, *map(keys, (READ_BY_BUILD, READ_BY_TEST, EXECUTED_FILE, USED_FILE)))


@lru_cache(64)
def _usage(service: Service, log: str | None, *keys: tuple[str, ...]) -> Usage:
    by_build, by_test, executed, listed = (frozenset(_lines(service, it)) for it in keys)
    is_known = bool(by_build) if service.config.build else bool(by_test)
    read = by_build | by_test if is_known else frozenset()
    return Usage(read, by_build, frozenset(_functions(executed)), listed, _last_lines(service, log))


def _last_lines(service: Service, log: str | None) -> tuple[str, ...]:
    if log:
        with suppress(FileNotFoundError), service.files.open(log) as file:
            return tuple(tail_of(file)[-_TAIL_CHARACTERS:].splitlines()[-_TAIL_LINES:])
    return ()


def _lines(service: Service, keys: Iterable[str]) -> Iterable[str]:
    for key in keys:
        with suppress(FileNotFoundError):
            yield from filter(None, map(str.strip, decode(service.files.read(key)).split("\n")[:_MOST_LINES]))


def _functions(lines: Iterable[str]) -> Iterable[Function]:
    for line in lines:
        # A process may have been killed while it wrote.
        with suppress(ValidationError):
            yield _FUNCTION.validate_json(line)
