"""All the configured repositories, and the pins between them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.history.mirror import Mirror
from lastgood.history.versions import FULL_SHA, resolve

# A commit for each repository, by name.
Commits = Mapping[str, str]


class Mirrors:
    def __init__(self, config: Config, home: Path) -> None:
        self._by_name = {repo.name: Mirror(repo, config.folder, home) for repo in config.repos}

    def __iter__(self) -> Iterator[Mirror]:
        return iter(self._by_name.values())

    def __getitem__(self, name: str) -> Mirror:
        for mirror in (self._by_name.get(name), *self):
            if mirror and mirror.name.lower() == name.lower():
                return mirror
        raise InputError(f"There is no repository {name[:100]!r} in the config. Use: {', '.join(self._by_name)}.")

    def holders_first(self) -> list[Mirror]:
        """Each repository after the one that pins it."""

        def holders(mirror: Mirror) -> int:
            return 1 + holders(self[mirror.repo.pinned_by.repo]) if mirror.repo.pinned_by else 0

        return sorted(self, key=holders)

    def refresh_for(self, *wanted: Commits, since: float | None = None) -> None:
        """Fetch every repository, except where each of `wanted` gives it a commit that is here already."""
        since = time.monotonic() if since is None else since
        for mirror in self:
            revisions = [commits.get(mirror.name, "") for commits in wanted] or [""]
            if not all(FULL_SHA.fullmatch(revision) and mirror.is_published(revision) for revision in revisions):
                mirror.refresh(since)

    def holds(self, pair: Commits, older: Commits) -> bool:
        """Whether `pair` is at or after `older` in each repository that both have."""
        shared = (mirror for mirror in self if mirror.name in pair and mirror.name in older)
        return all(mirror.is_ancestor(older[mirror.name], pair[mirror.name]) for mirror in shared)

    def pinned(self, mirror: Mirror, commits: Commits) -> str | None:
        """The commit of `mirror` that its holder pins in `commits`, on a branch or not."""
        pin = mirror.repo.pinned_by
        if not pin or pin.repo not in commits or not (written := self[pin.repo].pin(commits[pin.repo], pin.file)):
            return None
        if FULL_SHA.fullmatch(written):
            return written if mirror.obtain(written) else None
        try:
            return resolve(mirror, written).sha
        except InputError:
            return None
