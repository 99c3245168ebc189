"""How builds are named, found and dropped."""

from __future__ import annotations

from collections.abc import Mapping

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.search.records import Source
from lastgood.store.tables import Build, BuildState, Run
from lastgood.store.tables.base import digest
from lastgood.store.tables.work import UNFINISHED


def recipe_of(config: Config, source: Source, fingerprint: str = "") -> str:
    """Stands for the way a build is made. Empty where nothing is built."""
    if source is Source.FETCHED and config.prebuilt:
        return digest(config.prebuilt.fetch)[:12]
    return f"{digest(config.build.command)[:12]}-{digest(fingerprint)[:12]}" if config.build else ""


def known_recipe(config: Config, source: Source, last_seen: str | None) -> str | None:
    """The recipe that a run will get, or None when only a builder's fingerprint can tell."""
    plain = recipe_of(config, source)
    if source is Source.FETCHED or not (config.build and config.build.fingerprint):
        return plain
    return last_seen if last_seen and last_seen.partition("-")[0] == plain.partition("-")[0] else None


def build_key(pair: Mapping[str, str], source: Source, recipe: str) -> str:
    return digest(pair, source, recipe)


def forget_failed_builds(session: Session, which: ColumnElement[bool]) -> None:
    """Have the failed builds of these runs tried afresh, since the cause may not lie in their commits."""
    used = select(Run.build).where(which)
    session.execute(delete(Build).where(Build.state == BuildState.FAILED, Build.key.in_(used)))


def evict(session: Session, limit: int) -> list[str]:
    """Drop the least recently used builds that nothing uses, down to `limit` bytes. Returns their files."""
    excess = (session.scalar(select(func.sum(Build.size))) or 0) - limit
    if excess <= 0:
        return []
    in_use = {
        *session.scalars(select(Run.build).where(Run.state.in_(UNFINISHED))),
        *session.scalars(select(Build.base).where(Build.state == BuildState.MAKING)),
    }
    dropped = []
    for build in session.scalars(select(Build).where(Build.state == BuildState.READY).order_by(Build.used_at)).all():
        if excess > 0 and build.key not in in_use and build.file:
            excess -= build.size
            dropped.append(build.file)
            session.delete(build)
    return dropped
