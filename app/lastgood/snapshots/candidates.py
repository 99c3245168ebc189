"""The commits that a bisection searches, as git tells of them and as the search sees them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from pathspec import GitIgnoreSpec
from pydantic import TypeAdapter

from lastgood.config.schema import Config, TestRule
from lastgood.config.scripts import is_script, script_rule
from lastgood.errors import InputError
from lastgood.history.changes import Change
from lastgood.history.mirrors import Commits
from lastgood.history.remembered import remembered
from lastgood.history.timeline import Timeline, read_timeline
from lastgood.logs import Finding, finding_from_json
from lastgood.search.records import Commit, Pair, Space
from lastgood.search.suspects import Suspect
from lastgood.service import Service
from lastgood.snapshots.suspects import rank_suspects
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection

# Only leaders advance, so few are needed at a time.
_KEPT = 64
_TIMELINE = TypeAdapter(Timeline)


@dataclass(frozen=True, eq=False)
class Candidates:
    names: tuple[str, ...]
    timeline: Timeline
    space: Space
    suspects: Mapping[str, Suspect]

    @cached_property
    def changes(self) -> dict[str, Change]:
        return {change.sha: change for change in self.timeline.changes}

    @cached_property
    def count(self) -> int:
        return sum(commit.weight > 0 for commit in self.space.timeline)

    def pair(self, commits: Commits) -> Pair:
        return tuple(commits.get(name, "") for name in self.names)

    def commits(self, pair: Pair) -> dict[str, str]:
        return dict(zip(self.names, pair, strict=True))


@dataclass(frozen=True)
class _Key:
    start: Pair
    end: Pair
    open_ended: bool
    case: Case
    signature: str | None
    finding: Finding | None = field(compare=False)


def rule_of(config: Config, test: str) -> TestRule:
    if is_script(test):
        return script_rule(config)
    if test not in config.tests:
        raise InputError(f"The config no longer has tests.{test}. Put it back, and reopen the bisection.")
    return config.tests[test]


def finding_in(row: Bisection) -> Finding | None:
    return finding_from_json(row.finding) if row.finding else None


def candidates_of(service: Service, row: Bisection) -> Candidates:
    names = service.config.repo_names
    if not row.start or not row.end or set(row.end) != set(names):
        raise InputError("The config's repositories have changed since this bisection began. Submit the report again.")
    start, end = (tuple(pair[name] for name in names) for pair in (row.start, row.end))
    finding = finding_in(row)
    case = Case.of(row, row.test)
    return _survey(service, _Key(start, end, row.open_ended, case, finding.signature if finding else None, finding))


@lru_cache(_KEPT)
def _timeline(service: Service, start: Pair, end: Pair) -> Timeline:
    for mirror, *ends in zip(service.mirrors, start, end, strict=True):
        # The mirrors may be new, as after a restore.
        if not mirror.has(ends[1]):
            mirror.refresh()
            if not all(map(mirror.obtain, ends)):
                raise InputError(f"{mirror.name} no longer has {ends[1][:10]}. Submit the report again.")
    repos = service.config.repos
    older, newer = (dict(zip(service.config.repo_names, pair, strict=True)) for pair in (start, end))
    question = "timeline", older, newer, [repo.pinned_by for repo in repos]
    return remembered(service.settings.home, question, _TIMELINE, lambda: read_timeline(service.mirrors, older, newer))


@lru_cache(_KEPT)
def _survey(service: Service, key: _Key) -> Candidates:
    config = service.config
    names = config.repo_names
    timeline = _timeline(service, key.start, key.end)
    own_ignore = rule_of(config, key.case.test).ignore
    ignored = _touching_only(timeline, {repo.name: own_ignore.get(repo.name, repo.ignore) for repo in config.repos})
    # What the repository ignores cannot reach a build either.
    unbuilt = {repo.name: [*repo.ignore, *repo.no_rebuild] for repo in config.repos if repo.no_rebuild}
    overlaid = _touching_only(timeline, unbuilt)
    suspects = rank_suspects(
        service, [change for change in timeline.changes if change.sha not in ignored], key.case, key.finding
    )
    reverts, relands = _reverts_and_relands(timeline)

    def commit(change: Change) -> Commit:
        return Commit(
            repo=names.index(change.repo),
            sha=change.sha,
            parents=change.parents,
            weight=0.0 if change.sha in ignored else suspects[change.sha].weight,
            rebuilds=change.sha not in overlaid,
            reverts=reverts.get(change.sha),
            relands=relands.get(change.sha),
            pins=tuple((names.index(name), sha) for name, sha in timeline.pins.get(change.sha, {}).items()),
        )

    space = Space(
        key.start, key.end, tuple(map(commit, timeline.line)), tuple(map(commit, timeline.merged)), key.open_ended
    )
    return Candidates(names, timeline, space, suspects)


def _touching_only(timeline: Timeline, globs: Mapping[str, list[str]]) -> set[str]:
    """The commits that change nothing outside their repository's globs."""
    matches = {name: lru_cache(None)(GitIgnoreSpec.from_lines(lines).match_file) for name, lines in globs.items()}
    return {
        change.sha
        for change in timeline.changes
        if change.repo in matches and all(map(matches[change.repo], change.paths))
    }


@lru_cache(_KEPT)
def _reverts_and_relands(timeline: Timeline) -> tuple[dict[str, str], dict[str, str]]:
    reverts: dict[str, str] = {}
    relands: dict[str, str] = {}
    by_title: dict[tuple[str, str], Change] = {}
    by_prefix: dict[str, Change] = {}
    reverted: set[str] = set()
    for change in timeline.line:
        title = change.title
        named = None
        if change.reverts:
            named = by_prefix.get(change.reverts[:7])
        elif title.startswith("revert "):
            named = by_title.get((change.repo, title.removeprefix("revert ")))
        if named and change.undoes(named):
            reverts[change.sha] = named.sha
            reverted.add(named.sha)
            if named.sha in reverts:
                relands[change.sha] = reverts[named.sha]
        elif (earlier := by_title.get((change.repo, title))) and earlier.sha in reverted:
            relands[change.sha] = earlier.sha
        by_title[change.repo, title] = by_prefix[change.sha[:7]] = change
    return reverts, relands
