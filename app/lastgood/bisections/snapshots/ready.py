"""The pairs that somebody else has built."""

from __future__ import annotations

import json
import logging
import sys
import time
from functools import lru_cache

from lastgood.errors import InputError
from lastgood.fleet.commands.shell import CommandError, Shell
from lastgood.history.versions import FULL_SHA, resolve
from lastgood.search.records import Pair
from lastgood.service import Service

log = logging.getLogger(__name__)

# Ready builds appear about once a day, and listing them may go over the network.
_FRESH_SECONDS = 600


def ready_pairs(service: Service, end: Pair) -> frozenset[Pair]:
    """A list that cannot be had only means building instead."""
    return _listed(service, end, int(time.monotonic() // _FRESH_SECONDS))


@lru_cache(16)
def _listed(service: Service, end: Pair, period: int) -> frozenset[Pair]:
    try:
        return list_ready(service)
    except CommandError as error:
        log.warning("No ready builds: %s", error)
        return frozenset()


def list_ready(service: Service) -> frozenset[Pair]:
    if not service.config.prebuilt:
        return frozenset()
    variables = {f"LASTGOOD_MIRROR_{mirror.repo.variable}": str(mirror.path) for mirror in service.mirrors}
    shell = Shell(service.config, variables | {"LASTGOOD_PYTHON": sys.executable})
    pairs = set()
    for line in filter(str.strip, shell.ask("prebuilt.list", service.config.prebuilt.list).splitlines()):
        try:
            pairs.add(_pair(service, json.loads(line)))
        except (ValueError, InputError) as error:
            log.warning("prebuilt.list printed a line that is left out (%s): %.200s", error, line)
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
