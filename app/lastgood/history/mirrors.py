"""All the configured repositories, and the pins between them."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.history.mirror import Mirror
from lastgood.history.versions import FULL_SHA, resolve
from lastgood.search.records import split_patches

# A commit for each repository, by name.
Commits = Mapping[str, str]


class Mirrors:
    def __init__(self, config: Config, home: Path) -> None:
        self._by_name = {repo.name.lower(): Mirror(repo, config.folder, home) for repo in config.repos}

    def __iter__(self) -> Iterator[Mirror]:
        """Those of which a pair has a commit."""
        return (mirror for mirror in self._by_name.values() if not mirror.repo.only_pinned)

    def __getitem__(self, name: str) -> Mirror:
        if mirror := self._by_name.get(name.lower()):
            return mirror
        known = ", ".join(it.name for it in self._by_name.values())
        raise InputError(f"There is no repository {name[:100]!r} in the config. Use: {known}.")

    def holders_first(self, packages: bool = False) -> list[Mirror]:
        """Each repository after the one that pins it: those of a pair, or else the `packages`."""

        def holders(mirror: Mirror) -> int:
            return 1 + holders(self[mirror.repo.pinned_by.repo]) if mirror.repo.pinned_by else 0

        return sorted((it for it in self._by_name.values() if it.repo.only_pinned == packages), key=holders)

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
        if not pin or pin.repo not in commits or not (written := self.written_pin(mirror, commits[pin.repo])):
            return None
        # Nothing else fetches a package.
        if mirror.repo.only_pinned and not (mirror.path.exists() and mirror.commit(written)):
            mirror.refresh()
        if FULL_SHA.fullmatch(written):
            return written if mirror.obtain(written) else None
        try:
            return resolve(mirror, written).sha
        except InputError:
            return None

    def written_pin(self, mirror: Mirror, revision: str) -> str | None:
        """What its holder names at this revision, which may have reverts on top. Only the holder is asked."""
        pin = mirror.repo.pinned_by
        assert pin
        holder = self[pin.repo]

        def at(sha: str) -> str | None:
            if not pin.pattern:
                return holder.pin(sha, pin.file)
            found = re.search(pin.pattern, holder.ask("cat-file", "blob", f"{sha}:{pin.file}") or "", re.MULTILINE)
            return found[1] if found else None

        sha, patches = split_patches(revision)
        written = at(sha)
        for patch in patches:
            old, new = (patch.sha, f"{patch.sha}^") if patch.reverts else (f"{patch.sha}^", patch.sha)
            written = at(new) if at(old) == written else written
        return written
