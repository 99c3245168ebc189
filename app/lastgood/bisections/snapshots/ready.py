"""The pairs that somebody else has built, and the source to fetch each from."""

from __future__ import annotations

import json
import logging
import sys
import time
from collections.abc import Sequence
from functools import lru_cache

from lastgood.bisections.snapshots.candidates import Candidates
from lastgood.config.schema import Prebuilt
from lastgood.errors import InputError
from lastgood.fleet.artifacts import Workflow
from lastgood.fleet.commands.shell import CommandError, Shell
from lastgood.history.versions import FULL_SHA, resolve
from lastgood.notify.sending import DeliveryError
from lastgood.search.records import CommitRange, Pair
from lastgood.service import Service
from lastgood.store.builds import fetch_recipe
from lastgood.store.tables import Build, BuildState

log = logging.getLogger(__name__)

# Listing goes over the network.
_FRESH_SECONDS = 600
# A commit's run may start so long after the commit was made, as after a weekend.
_LATEST_RUN_SECONDS = 4 * 86400
# A source is given up for a range once so many more of its fetches have failed than have worked.
_MOST_FAILURES = 5


def ready_pairs(
    service: Service, candidates: Candidates, hardware: str | None, builds: Sequence[Build]
) -> dict[Pair, str]:
    """With the recipe of the first source that lists each, and has not failed to deliver it."""
    commits, ready = candidates.commit_range, dict[Pair, str]()
    inside = {*candidates.changes, *commits.start} - {""}
    for source in (source for source in service.config.prebuilt if source.suits(hardware)):
        recipe = fetch_recipe(source)
        tried = [it for it in builds if it.recipe == recipe and inside.intersection(it.pair.values())]
        failed = {candidates.pair(it.pair) for it in tried if it.state is BuildState.FAILED}
        if len(failed) - sum(it.state is BuildState.READY for it in tried) < _MOST_FAILURES:
            listing = _listing(service, service.config.prebuilt.index(source), commits.start, commits.end)
            ready = dict.fromkeys(listing.pairs(service, source, commits) - failed, recipe) | ready
    return ready


class _Listing:
    """A list that cannot be renewed stays as it was. With none at all, pairs are built instead."""

    _pairs: frozenset[Pair] = frozenset()
    _due = 0.0

    def pairs(self, service: Service, source: Prebuilt, commits: CommitRange) -> frozenset[Pair]:
        if time.monotonic() >= self._due:
            wait = 0.0
            try:
                self._pairs = list_ready(service, source, commits.start, commits.end)
            except (CommandError, DeliveryError) as error:
                log.warning("Ready builds cannot be listed: %s", error)
                wait = error.wait_seconds if isinstance(error, DeliveryError) else 0
            self._due = time.monotonic() + (wait or _FRESH_SECONDS)
        return self._pairs


@lru_cache(64)
def _listing(service: Service, source: int, start: Pair, end: Pair) -> _Listing:
    return _Listing()


def list_ready(service: Service, source: Prebuilt, start: Pair, end: Pair) -> frozenset[Pair]:
    """A command lists all that it has. GitHub is asked only for the runs between the two pairs."""
    if not source.list:
        return _built_by_workflow(service, source, start, end)
    variables = {f"LASTGOOD_MIRROR_{mirror.repo.variable}": str(mirror.path) for mirror in service.mirrors}
    shell = Shell(service.config, variables | {"LASTGOOD_PYTHON": sys.executable})
    pairs = set()
    for line in filter(str.strip, shell.ask("prebuilt.list", source.list).splitlines()):
        try:
            pairs.add(_pair(service, json.loads(line)))
        except (ValueError, InputError) as error:
            log.warning("prebuilt.list printed a line that is left out (%s): %.200s", error, line)
    return frozenset(pairs)


def _built_by_workflow(service: Service, source: Prebuilt, start: Pair, end: Pair) -> frozenset[Pair]:
    workflow = Workflow(service.config, source)
    mirror, place = service.mirrors[workflow.repo.name], service.config.repo_names.index(workflow.repo.name)
    last = max(it.time(sha) for it, sha in zip(service.mirrors, end, strict=False))
    runs = workflow.runs_between(mirror.time(start[place]), last + _LATEST_RUN_SECONDS)
    wanted = {start[place], *mirror.git("rev-list", end[place], f"^{start[place]}").split()}
    built = wanted.intersection(run.head_sha for run in runs)
    pairs = set()
    for sha in built:
        try:
            pairs.add(_pair(service, {mirror.name: sha}))
        except ValueError:
            # A run does not say which commits of the others it took. The ends were tested, so CI may have built those.
            pairs |= {pair for pair in (start, end) if pair[place] == sha}
    return frozenset(pairs)


def _pair(service: Service, listed: object) -> Pair:
    if not isinstance(listed, dict):
        raise ValueError("it is no JSON object")
    commits: dict[str, str] = {}
    for mirror in service.mirrors.holders_first():
        if isinstance(written := listed.get(mirror.name), str):
            commits[mirror.name] = written if FULL_SHA.fullmatch(written) else resolve(mirror, written).sha
        elif pinned := service.mirrors.pinned(mirror, commits):
            commits[mirror.name] = pinned
        else:
            raise ValueError(f"it gives no commit for {mirror.name}")
    return *(commits[name] for name in service.config.repo_names), *[""] * len(service.config.packages)
