"""Describes commits to the search: how suspect each is, and which layers of a build it changes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec

from lastgood.bisections.snapshots.packages import bumped_by
from lastgood.bisections.snapshots.suspects import frames_of, rank_suspects
from lastgood.config.schema import Config, Repo, TestRule
from lastgood.history.changes import Change
from lastgood.history.diffs import read_diffs
from lastgood.logs import Finding
from lastgood.search.records import Commit
from lastgood.search.suspects import Suspect, is_code, is_test, terms_of
from lastgood.search.usage import BESIDE_LINES_THAT_RAN, UNREAD, Usage, odds
from lastgood.service import Service
from lastgood.store.cases import Case

# A bump stands for dozens of commits, each of which is less likely than one of the framework's.
_BUMP_WEIGHT = 8.0
_SAYS_FIX = re.compile(r"\b(?:(?:bug|hot)?fix\w*|revert\w*|restor\w+|unbreak|regression)\b", re.IGNORECASE)


def weigh_commits(
    service: Service,
    changes: Sequence[Change],
    case: Case,
    rule: TestRule,
    finding: Finding | None,
    usage: Usage,
) -> tuple[dict[str, Commit], dict[str, Suspect]]:
    """Each commit, and why those that are not ignored are suspect. Both by SHA."""
    config = service.config
    names = (*config.repo_names, *(repo.name for repo in config.packages))
    ignores = {repo.name: _matcher(rule.ignore.get(repo.name, repo.ignore)) for repo in config.repos}
    layers = {repo.name: _Layers(config, repo) for repo in config.repos}
    is_the_test = files_of_test(case, rule, finding)
    bumps = {change.sha for change in changes if config.packages and bumped_by(service.mirrors, change)}
    rewrites = {change.sha for change in changes if any(map(is_the_test, change.paths))}
    heeded = [it for it in changes if it.sha in bumps or it.sha in rewrites or not all(map(ignores[it.repo], it.paths))]
    suspects = rank_suspects(service, heeded, case, finding, usage.last_lines)
    shares = _shares(service, [it for it in changes if it.sha not in bumps], usage)

    def commit(change: Change) -> Commit:
        layer = layers[change.repo]
        weight = suspects[change.sha].weight if change.sha in suspects else 0.0
        used = shares.get(change.sha, dict.fromkeys(change.paths, 1.0))
        weight *= odds(used)
        # Only a change to code that is used can fix another.
        code = frozenset(path for path, share in used.items() if is_code(path) and share >= BESIDE_LINES_THAT_RAN)
        others = [path for path in change.paths if not layer.is_laid_over(path)]
        return Commit(
            repo=names.index(change.repo),
            sha=change.sha,
            parents=change.parents,
            weight=max(weight, _BUMP_WEIGHT) if change.sha in bumps else weight,
            is_unread=set(used.values()) == {UNREAD},
            recompiles=usage.recompiles(change.repo, change.paths),
            rebuilds=layer.rebuilds(change.paths),
            overlays=len(others) < len(change.paths),
            touches_ignored=any(map(layer.is_ignored, others)),
            changes_test=change.sha in rewrites,
            bumps=change.sha in bumps,
            files=code,
            contents=frozenset(
                (path, *ids) for path, ids in zip(change.paths, change.blobs, strict=True) if path in code
            ),
            words=terms_of(change.subject) if code else frozenset(),
            is_fix=says_fix(change.subject),
        )

    return {change.sha: commit(change) for change in changes}, suspects


def says_fix(subject: str) -> bool:
    return _SAYS_FIX.search(subject) is not None


def needs_building(config: Config, changed: Mapping[str, Sequence[str]]) -> bool:
    """False if these paths, by repository, can be laid over a build."""
    return any(_Layers(config, config.repo(name)).rebuilds(paths) for name, paths in changed.items() if paths)


class _Layers:
    def __init__(self, config: Config, repo: Repo) -> None:
        held = [(it, it.pinned_by.file) for it in config.packages if it.pinned_by and it.pinned_by.repo == repo.name]
        # A package with a build of its own is no part of this one, and one without is.
        self._apart, self._linked = ({file for it, file in held if bool(it.build) is own} for own in (True, False))
        self._no_rebuild = _matcher(repo.no_rebuild)
        self.has_overlay = bool(repo.no_rebuild or self._apart) and not repo.only_pinned
        # What a repository that lays files over ignores cannot reach its build either.
        self.is_ignored = _matcher(repo.ignore if repo.no_rebuild else [])

    def rebuilds(self, paths: Sequence[str]) -> bool:
        return not (self.has_overlay and all(self.is_laid_over(path) or self.is_ignored(path) for path in paths))

    def is_laid_over(self, path: str) -> bool:
        return self.has_overlay and (path in self._apart or (path not in self._linked and self._no_rebuild(path)))


def _matcher(globs: list[str]) -> Callable[[str], bool]:
    return lru_cache(None)(GitIgnoreSpec.from_lines(globs).match_file)


def files_of_test(case: Case, rule: TestRule, finding: Finding | None) -> Callable[[str], bool]:
    """Those that the test's id, its traceback or its command names."""
    unit = (case.test_id or "").partition("::")[0]
    modules = ["/".join(unit.split(".")[:length]) + ".py" for length in range(1, unit.count(".") + 1)]
    named = [unit, *modules, *(file for frame in frames_of(finding) if is_test(file := str(frame.get("file"))))]
    named += re.findall(r"[\w./-]+\.\w+", rule.command)
    ends = [f"/{name}" for name in named if name]
    return lru_cache(None)(lambda path: any(end.endswith(f"/{path}") for end in ends))


def _shares(service: Service, changes: Sequence[Change], usage: Usage) -> dict[str, dict[str, float]]:
    """By SHA and path, what each change counts for. A file that comes or goes may matter although nothing read it."""
    unseen = {(change.repo, path) for change in changes for path in change.comes_or_goes}
    diffs: dict[str, dict[str, str]] = {}
    for mirror in service.mirrors:
        ran = {it.sha: [*filter(usage.has_run, it.paths)] for it in changes if it.repo == mirror.name}
        shas = [sha for sha, paths in ran.items() if paths]
        diffs |= read_diffs(mirror, shas, sorted({path for paths in ran.values() for path in paths}))

    def share(change: Change, path: str) -> float:
        if usage.is_unread(change.repo, path) and (change.repo, path) not in unseen:
            return UNREAD
        return usage.share(path, diffs.get(change.sha, {}).get(path, ""))

    return {change.sha: {path: share(change, path) for path in change.paths} for change in changes}
