"""How builds are named, found and dropped."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config, Prebuilt
from lastgood.fleet.jobs.edits import Edit, keys_of_edits
from lastgood.search.records import Source
from lastgood.store.files import FileStore
from lastgood.store.tables import Bisection, Build, BuildState, Run
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.work import UNFINISHED, Provenance

# More than the longest turn of one side of a control.
_LATEST_RUNS = 8
# What stays free on the store's disk: room to make, pack and unpack the next build, and a tenth of the disk, up to
# 2 GB, for checkouts, logs and the database.
_SPARE_BUILDS, _SPARE_BYTES = 3, 2 * 10**9


def edits_to_build(bisection: Bisection, run: Run) -> list[Edit]:
    """Of a run's own edits, those that bring in another test leave its build as it is."""
    return [*(bisection.edits or ()), *(edit for edit in run.edits or () if edit.kind not in ("use", "move"))]


def recipe_of(config: Config, edits: Sequence[Edit] | None, fingerprint: str = "") -> str:
    """Stands for the way a build is made. Empty where nothing is built."""
    keys = keys_of_edits(edits or ())
    sparse = (repo.sparse for repo in config.repos if repo.sparse)
    return f"{digest(config.build.command, *sparse, *keys)[:12]}-{digest(fingerprint)[:12]}" if config.build else ""


def fetch_recipe(source: Prebuilt) -> str:
    """Stands for a source of ready builds."""
    return digest(*filter(None, (source.fetch, source.github, source.workflow, source.artifact, source.url)))[:12]


def source_with(config: Config, recipe: str) -> Prebuilt | None:
    return next((source for source in config.prebuilt if fetch_recipe(source) == recipe), None)


def package_recipe(config: Config, name: str, edits: Sequence[Edit] | None, fingerprint: str) -> str:
    rule = config.repo(name).build
    return f"{digest(name, rule and rule.command, *keys_of_edits(edits or ()))[:12]}-{digest(fingerprint)[:12]}"


def part_of(config: Config, commits: Mapping[str, str], package: str | None) -> dict[str, str]:
    """The commits that go into a package's own build, or with None into the framework's."""
    return {name: sha for name, sha in commits.items() if config.built_with(name) == package}


def varied_package(config: Config, pair: Mapping[str, str]) -> str | None:
    """The package with a build of its own that a pair varies."""
    return next(
        (owner for repo in config.packages[::-1] if repo.name in pair and (owner := config.built_with(repo.name))), None
    )


def known_recipe(config: Config, edits: Sequence[Edit] | None, last_seen: str | None) -> str | None:
    """The recipe that a run will get, or None when only a builder's fingerprint can tell."""
    plain = recipe_of(config, edits)
    if not (config.build and config.build.fingerprint):
        return plain
    return last_seen if last_seen and last_seen.partition("-")[0] == plain.partition("-")[0] else None


def build_key(pair: Mapping[str, str], source: Source, recipe: str, *apart: object) -> str:
    return digest(pair, source, recipe, *apart)


def forget_failed_builds(session: Session, which: ColumnElement[bool]) -> None:
    """Have the failed builds of these runs tried afresh, since the cause may not lie in their commits."""
    used = select(func.coalesce(Run.awaits, Run.build)).where(which)
    session.execute(delete(Build).where(Build.state == BuildState.FAILED, Build.key.in_(used)))


def drop_builds(session: Session, is_bad: Callable[[Provenance], bool]) -> None:
    """For every bisection. They give up their keys, so that the same pairs are built anew."""
    for build in session.scalars(select(Build).where(Build.state.in_((BuildState.READY, BuildState.FAILED)))).all():
        if is_bad(build.provenance):
            build.key, build.state = secrets.token_hex(16), BuildState.DROPPED


def excess_bytes(session: Session, limit: int, store: FileStore) -> int:
    """How much of the cache must go, to keep within `limit` and to leave room on the store's disk."""
    cached, largest = (int(it or 0) for it in session.execute(select(func.sum(Build.size), func.max(Build.size))).one())
    if not (disk := store.disk()):
        return cached - limit
    free, total = disk
    return max(cached - limit, _SPARE_BUILDS * largest + min(total // 10, _SPARE_BYTES) - free)


def evict(session: Session, limit: int, store: FileStore) -> list[str]:
    """Remove the dropped builds and, while there is an excess, the least recently used that nothing needs.

    Returns their files.
    """
    excess = excess_bytes(session, limit, store)
    dropped = session.execute(delete(Build).where(Build.state == BuildState.DROPPED).returning(Build.file, Build.size))
    sizes = {build.file: build.size for build in dropped}
    files, excess = list(sizes), excess - sum(sizes.values())
    needed = _needed(session) if excess > 0 else set()
    ready = select(Build).where(Build.state == BuildState.READY).order_by(Build.used_at)
    for build in session.scalars(ready).all() if excess > 0 else ():
        if excess > 0 and build.key not in needed:
            excess -= build.size
            files.append(build.file)
            session.delete(build)
    return list(filter(None, files))


def _needed(session: Session) -> set[str | None]:
    """By runs under way, and by the latest of each search, which may be a control that takes turns on its builds."""
    newest_first = func.row_number().over(partition_by=Run.bisection_id, order_by=Run.id.desc()).label("age")
    ages = select(Run.id, newest_first).join(Bisection).where(Bisection.state.in_(ACTIVE)).subquery()
    latest = Run.id.in_(select(ages.c.id).where(ages.c.age <= _LATEST_RUNS)) & Run.request["clean_test"].as_boolean()
    needed: set[str | None] = set()
    for run in session.scalars(select(Run).where(Run.state.in_(UNFINISHED) | latest)):
        request, build = run.request, run.provenance
        needed |= {run.build, request.base, request.beside, *(run.packages or {}).values()}
        needed.update(build.keys if build else ())
    return needed
