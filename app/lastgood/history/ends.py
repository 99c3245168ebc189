"""Completes and checks the two ends of a range."""

from __future__ import annotations

from dataclasses import dataclass

from lastgood.config.schema import Config
from lastgood.errors import InputError, TooLargeError
from lastgood.history.mirror import Mirror
from lastgood.history.mirrors import Commits, Mirrors
from lastgood.history.versions import SHORT_SHA, UnknownVersionError, Version, nightly_source, resolve
from lastgood.search.records import Goal


@dataclass(frozen=True)
class Ends:
    """`start` is the older pair: the good one, or the bad one when a fix is wanted."""

    start: Commits
    end: Commits
    # Nobody gave a start: it is only how far back the search may step.
    open_ended: bool
    assumed: tuple[str, ...] = ()
    # The older pair as it was given, where that is not `start`.
    given_start: Commits | None = None


def complete(
    mirrors: Mirrors, written: Commits, label: str, *, older: bool = False
) -> tuple[dict[str, str], list[str]]:
    """A commit for every repository, from versions for some or none, and what was assumed on the way."""
    given = {mirrors[name].name: version for name, version in written.items()}
    commits: dict[str, str] = {}
    packages = [name for name in given if mirrors[name].repo.only_pinned]
    assumed = [f"The {label} version of {name} is not used, since {name} follows its pin." for name in packages]

    def take(mirror: Mirror, version: Version) -> None:
        commits[mirror.name] = version.sha
        if version.assumed:
            reading = f'"{given[mirror.name]}" is taken as' if mirror.name in given else "is taken as"
            assumed.append(f"The {label} {mirror.name} {reading} {version.sha[:10]}, {version.assumed}.")

    for mirror in mirrors.holders_first():
        if mirror.name in given:
            take(mirror, _given(mirrors, mirror, given[mirror.name], commits, older))
    moment = max((mirrors[name].time(sha) for name, sha in commits.items()), default=None)
    for mirror in mirrors.holders_first():
        if mirror.name not in given:
            take(mirror, _missing(mirrors, mirror, commits, moment))
    return {mirror.name: commits[mirror.name] for mirror in mirrors}, assumed


def extended(mirrors: Mirrors, commits: Commits) -> dict[str, str]:
    """A stored pair for today's config: with a commit for each new repository, and none for those that are gone."""
    pair = {mirror.name: commits[mirror.name] for mirror in mirrors if mirror.name in commits}
    moment = max(mirrors[name].time(sha) for name, sha in pair.items())
    for mirror in mirrors.holders_first():
        if mirror.name not in pair:
            pair[mirror.name] = _missing(mirrors, mirror, pair, moment).sha
    return {mirror.name: pair[mirror.name] for mirror in mirrors}


def _given(mirrors: Mirrors, mirror: Mirror, written: str, commits: Commits, older: bool) -> Version:
    try:
        version = resolve(mirror, written, older=older)
    except UnknownVersionError:
        pinned = mirrors.pinned(mirror, commits)
        if pinned and len(written) >= SHORT_SHA and pinned.startswith(written.lower()):
            return Version(pinned)
        raise
    if source := nightly_source(mirror, version.sha):
        return Version(source, "the commit that this nightly was made from")
    return version


def _missing(mirrors: Mirrors, mirror: Mirror, commits: Commits, moment: int | None) -> Version:
    branch = mirror.repo.branch
    if moment is None:
        return Version(mirror.head(), f"the head of {branch}")
    further = next(filter(None, (further_branch(mirrors[name], sha) for name, sha in commits.items())), None)
    if (pin := mirror.repo.pinned_by) and (pinned := mirrors.pinned(mirror, commits)):
        base = mirror.merge_base(pinned, mirror.head())
        if base == pinned or (further and further_branch(mirror, pinned)):
            return Version(pinned, f"the commit that {pin.repo} pins")
        if base:
            return Version(base, f"where the commit that {pin.repo} pins leaves {branch}")
    at_moment = "rev-list", "-1", "--first-parent", f"--min-age={moment}"
    if further in mirror.repo.branches and (sha := mirror.ask(*at_moment, f"refs/heads/{further}", "--")):
        return Version(sha, f"the head of {further} at that time")
    # A repository that is younger than the others starts at its root.
    sha = mirror.head_at(moment) or mirror.git("rev-list", "--first-parent", "--max-parents=0", mirror.head())
    return Version(sha, f"the head of {branch} at that time")


def further_branch(mirror: Mirror, sha: str) -> str | None:
    """The one of the repository's `branches` that has the commit on its first-parent line, unless the main one has."""
    heads = ((name, mirror.commit(f"refs/heads/{name}")) for name in mirror.repo.branches)
    found = next((name for name, head in heads if head and mirror.line_leaves_at(sha, head) == sha), None)
    return found if found and mirror.line_leaves_at(sha, mirror.head()) != sha else None


def find_ends(mirrors: Mirrors, config: Config, good: Commits, bad: Commits, goal: Goal) -> Ends:
    """The range that these versions describe. The mirrors must be fresh."""
    first, last = goal.good_first("good", "bad")
    older, newer = goal.good_first(good, bad)
    end, assumed = complete(mirrors, newer, last)
    if older:
        start, notes = complete(mirrors, older, first, older=True)
        assumed += notes
    else:
        start = far_back(mirrors, end, config.search.step_back)
        assumed.append(
            f"No {first} pair is known, so the search steps back, by {config.search.step_back:,} commits at most."
        )
    named, given = {mirrors[name].name for name in older}, dict(start)
    for mirror in mirrors:
        name = mirror.name
        if name in named and start[name] != end[name] and mirror.is_ancestor(end[name], start[name]):
            advice = 'set the goal to "fix" to find the commit that fixed it' if goal is Goal.BREAK else "drop the goal"
            raise InputError(
                f"The {first} {name} {start[name][:10]} is newer than the {last} one, {end[name][:10]}, "
                f"so good and bad look swapped. Swap them, or {advice}."
            )
        if not (base := mirror.line_leaves_at(start[name], end[name])):
            raise InputError(
                f"{start[name][:10]} and {end[name][:10]} of {name} share no history. Give commits of one branch."
            )
        if base != start[name]:
            if mirror.is_ancestor(start[name], end[name]):
                why = "came in by a merge, so the range starts where its branch left the main line"
            else:
                why = "is off the branch, so the range starts at its merge base"
            assumed.append(f"The {first} {name} {start[name][:10]} {why}, {base[:10]}.")
            start[name] = base
    size = sum(mirror.depth(end[mirror.name]) - mirror.depth(start[mirror.name]) for mirror in mirrors)
    if not size:
        raise InputError(f"The range is empty: good and bad are the same commits. Give an older {first} pair.")
    if size > config.limits.range:
        raise TooLargeError(
            f"The range holds {size:,} commits, and the limit is {config.limits.range:,}. "
            f"Give a newer {first} pair, or raise limits.range."
        )
    if all(given[name] == start[name] for name in named):
        return Ends(start, end, not older, tuple(assumed))
    # A release branch pins commits that are off their branches too, and may build with no others.
    for mirror in mirrors.holders_first():
        if mirror.name not in named:
            given[mirror.name] = mirrors.pinned(mirror, given) or given[mirror.name]
    return Ends(start, end, not older, tuple(assumed), given)


def far_back(mirrors: Mirrors, end: Commits, limit: int) -> dict[str, str]:
    """The pair that existed `limit` commits before `end`."""
    lines, steps = {}, []
    for mirror in mirrors:
        listed = mirror.git("rev-list", "--first-parent", "--timestamp", f"--max-count={limit + 1}", end[mirror.name])
        lines[mirror.name] = [line.split() for line in listed.splitlines()]
        steps += [(int(moment), mirror.name) for moment, _ in lines[mirror.name][:-1]]
    taken = [name for _, name in sorted(steps, reverse=True)[:limit]]
    return {name: line[taken.count(name)][1] for name, line in lines.items()}
