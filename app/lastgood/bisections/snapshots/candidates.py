"""The commits that a bisection searches, as git tells of them and as the search sees them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

from pydantic import TypeAdapter

from lastgood.bisections.snapshots.packages import bumped_by, steps_between_pins
from lastgood.bisections.snapshots.weighing import weigh_commits
from lastgood.config.schema import Config, Repo, TestRule
from lastgood.config.scripts import is_script, script_rule
from lastgood.errors import InputError
from lastgood.history.changes import Change, read_changes
from lastgood.history.mirrors import Commits, Mirrors
from lastgood.history.remembered import remembered
from lastgood.history.timeline import Timeline, first_parent_line, read_timeline
from lastgood.logs import Finding, finding_from_json
from lastgood.search.records import CommitRange, Package, Pair
from lastgood.search.suspects import Suspect
from lastgood.search.usage import Usage
from lastgood.service import Service
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection

# Only leaders advance, so few are needed at a time.
_KEPT = 64
_GUESSED_PACKAGE_MINUTES = 10.0
_NOTHING_SEEN = Usage()
_TIMELINE = TypeAdapter(Timeline)


@dataclass(frozen=True, eq=False)
class Candidates:
    names: tuple[str, ...]
    timeline: Timeline
    commit_range: CommitRange
    suspects: Mapping[str, Suspect]
    # In the search's pairs these come after `names`.
    packages: tuple[str, ...] = ()
    # By the SHA of each bump that is open, the commits that it brings in or takes away.
    inside: Mapping[str, Sequence[Change]] = field(default_factory=dict)
    usage: Usage = _NOTHING_SEEN

    @cached_property
    def changes(self) -> dict[str, Change]:
        return {change.sha: change for change in self.timeline.changes}

    def pair(self, commits: Commits) -> Pair:
        return tuple(commits.get(name, "") for name in (*self.names, *self.packages))

    def commits(self, pair: Pair) -> dict[str, str]:
        # A stored verdict's pairs may be from before a package was configured.
        return {name: revision for name, revision in zip((*self.names, *self.packages), pair, strict=False) if revision}

    @cached_property
    def all_changes(self) -> dict[str, Change]:
        """With those inside the pins that are open."""
        return {change.sha: change for changes in self.inside.values() for change in changes} | self.changes

    @property
    def closed_bumps(self) -> set[str]:
        ranges, bumps = [self.commit_range], set()
        for commits in ranges:
            bumps |= {commit.sha for commit in (*commits.timeline, *commits.merged) if commit.bumps}
            ranges += [package.commit_range for packages in commits.packages.values() for package in packages]
        return bumps - self.inside.keys()

    def with_their_bumps(self, shas: set[str]) -> frozenset[str]:
        bumps = {bump for bump, changes in self.inside.items() if any(it.sha in shas for it in changes)} - shas
        return self.with_their_bumps(shas | bumps) if bumps else frozenset(shas)

    def change_of(self, mirrors: Mirrors, repo: int, sha: str) -> Change:
        """Of a commit of the range, or of one inside a pin."""
        name = (*self.names, *self.packages)[repo]
        return self.all_changes.get(sha) or read_changes(mirrors[name], "-1", sha)[0]


@dataclass(frozen=True)
class _Key:
    start: Pair
    end: Pair
    case: Case
    signature: str | None
    finding: Finding | None = field(compare=False)
    open_ended: bool = False
    usage: Usage = _NOTHING_SEEN
    opened: frozenset[str] = frozenset()


def rule_of(config: Config, test: str) -> TestRule:
    if is_script(test):
        return script_rule(config)
    if test not in config.tests:
        raise InputError(f"The config no longer has tests.{test}. Put it back, and reopen the bisection.")
    return config.tests[test]


def finding_in(row: Bisection) -> Finding | None:
    return finding_from_json(row.finding) if row.finding else None


def candidates_of(
    service: Service, row: Bisection, usage: Usage = _NOTHING_SEEN, opened: Collection[str] = ()
) -> Candidates:
    """`opened` are bumps to open besides the bisection's own."""
    names = service.config.repo_names
    if not row.start or not row.end or set(row.end) != set(names):
        raise InputError("The config's repositories have changed since this bisection began. Submit the report again.")
    pins = frozenset({*opened, *(row.opened_pins or ())})
    return _candidates(
        service, replace(_key(service, row, row.start, row.end), open_ended=row.open_ended, usage=usage, opened=pins)
    )


def candidates_between(service: Service, row: Bisection, start: Commits, end: Commits) -> Candidates:
    """Of another range than the bisection's own."""
    return _candidates(service, _key(service, row, start, end))


def _key(service: Service, row: Bisection, older: Commits, newer: Commits) -> _Key:
    start, end = (tuple(pair[name] for name in service.config.repo_names) for pair in (older, newer))
    finding = finding_in(row)
    return _Key(start, end, Case.of(row, row.test), finding.signature if finding else None, finding)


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
def _candidates(service: Service, key: _Key) -> Candidates:
    config = service.config
    names, packages = config.repo_names, tuple(repo.name for repo in config.packages)
    timeline = _timeline(service, key.start, key.end)
    weigh = partial(
        weigh_commits, service, case=key.case, rule=rule_of(config, key.case.test), finding=key.finding, usage=key.usage
    )
    commits, suspects = weigh(timeline.changes)
    reverts, relands = _reverts_and_relands(timeline)
    for sha in {*reverts, *relands, *timeline.pins}:
        pins = tuple((names.index(name), pinned) for name, pinned in timeline.pins.get(sha, {}).items())
        commits[sha] = replace(commits[sha], reverts=reverts.get(sha), relands=relands.get(sha), pins=pins)
    inside: dict[str, list[Change]] = {}

    def opened(changes: Sequence[Change]) -> dict[str, tuple[Package, ...]]:
        """This may clone the packages."""
        return {bump.sha: tuple(brought_in_by(bump)) for bump in changes if bump.sha in key.opened}

    def brought_in_by(bump: Change) -> Iterator[Package]:
        inside[bump.sha] = []
        for mirror in bumped_by(service.mirrors, bump):
            if steps := steps_between_pins(service.mirrors, mirror, bump):
                inside[bump.sha] += (*steps[2], *steps[3])
                yield package(mirror.repo, *steps)

    def package(repo: Repo, old: str, new: str, dropped: Sequence[Change], added: Sequence[Change]) -> Package:
        own, _ = weigh([*dropped, *added])
        line, merged = ([own[it.sha] for it in changes] for changes in first_parent_line(added, new))
        back = [replace(own[it.sha], sha=it.parents[0], parents=(it.sha,), drops=it.sha, bumps=False) for it in dropped]
        start, end = (tuple(sha if name == repo.name else "" for name in (*names, *packages)) for sha in (old, new))
        commit_range = CommitRange(start, end, (*back, *line), tuple(merged), packages=opened(added))
        # One that another package links is built with that one.
        rule = (owner := config.built_with(repo.name)) and config.repo(owner).build
        minutes = (_GUESSED_PACKAGE_MINUTES if rule.minutes is None else max(rule.minutes, 0.001)) if rule else None
        return Package(len(names) + packages.index(repo.name), commit_range, minutes)

    start, end = ((*pair, *[""] * len(packages)) for pair in (key.start, key.end))
    line, merged = (tuple(commits[change.sha] for change in changes) for changes in (timeline.line, timeline.merged))
    commit_range = CommitRange(start, end, line, merged, key.open_ended, opened(timeline.changes))
    return Candidates(names, timeline, commit_range, suspects, packages, inside, key.usage)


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
