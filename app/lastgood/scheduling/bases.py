"""Finds a cached build that differs from a pair only in files that need no compiling."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from git import GitCommandError
from pathspec import GitIgnoreSpec
from sqlalchemy import select

from lastgood.history.mirror import RemoteError
from lastgood.jobs.records import Base
from lastgood.scheduling.builds import stored_build
from lastgood.scheduling.leases import held_run
from lastgood.search.records import Source, split_reverts
from lastgood.service import Service
from lastgood.store.tables import Build, BuildState, Run, RunState

_BUILDS_CONSIDERED = 50


def choose_base(service: Service, run: Run) -> Base | None:
    """For a run that has reserved its build. It asks git, so no transaction may be open."""
    if run.source is not Source.BUILT or not any(repo.no_rebuild for repo in service.config.repos):
        return None
    alike = Build.state == BuildState.READY, Build.source == Source.BUILT, Build.recipe == run.recipe
    with service.database.read() as session:
        builds = session.scalars(
            select(Build).where(*alike).order_by(Build.used_at.desc()).limit(_BUILDS_CONSIDERED)
        ).all()
    # The job will meet the same trouble with git, and report it.
    with suppress(GitCommandError, RemoteError, OSError):
        if builds:
            # For a worker on the database these are its own mirrors, which may not have the pair yet.
            for mirror in service.mirrors:
                if not mirror.has(split_reverts(run.pair[mirror.name])[0]):
                    mirror.refresh()
        for build in builds:
            if (changed := _changed(service, build.pair, run.pair)) is not None:
                return _keep(service, run, build.key, changed)
    return None


def _keep(service: Service, run: Run, key: str, changed: dict[str, list[str]]) -> Base | None:
    """As a base, it is safe from eviction, and the job may read it."""
    with service.database.write() as session:
        held, base = held_run(session, run.id, run.lease or "", run.token), stored_build(session, key)
        if not (held and held.state is RunState.RUNNING and base):
            return None
        session.get_one(Build, run.build).base = key
    return Base(build=base, changed=changed)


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
