"""Finds a cached build that differs from a pair only in files that need no compiling."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from pathspec import GitIgnoreSpec
from sqlalchemy import select

from lastgood.search.records import Source, split_reverts
from lastgood.service import Service
from lastgood.store.tables import Build, BuildState
from lastgood_workers.workspace import Workspace

_BUILDS_CONSIDERED = 50


@dataclass(frozen=True)
class Base:
    build: Build
    # The paths that differ, by repository.
    changed: Mapping[str, list[str]]


def find_base(workspace: Workspace, recipe: str) -> Base | None:
    service, pair = workspace.service, workspace.lease.run.pair
    if not any(repo.no_rebuild for repo in service.config.repos):
        return None
    # This machine's mirrors may not have the pair yet.
    workspace.check_out()
    alike = Build.state == BuildState.READY, Build.source == Source.BUILT, Build.recipe == recipe
    with service.database.read() as session:
        builds = session.scalars(
            select(Build).where(*alike).order_by(Build.used_at.desc()).limit(_BUILDS_CONSIDERED)
        ).all()
    for build in builds:
        if (changed := _changed(service, build.pair, pair)) is not None:
            return Base(build, changed)
    return None


def _changed(service: Service, base: Mapping[str, str], pair: Mapping[str, str]) -> dict[str, list[str]] | None:
    changed: dict[str, list[str]] = {}
    for mirror in service.mirrors:
        ends = base.get(mirror.name, ""), pair[mirror.name]
        changed[mirror.name] = []
        if ends[0] == ends[1]:
            continue
        repo = mirror.repo
        if not repo.no_rebuild or any(split_reverts(end)[1] or not mirror.has(end) for end in ends):
            return None
        paths = mirror.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", *ends).split("\0")[:-1]
        if not all(map(GitIgnoreSpec.from_lines([*repo.ignore, *repo.no_rebuild]).match_file, paths)):
            return None
        changed[mirror.name] = paths
    return changed
