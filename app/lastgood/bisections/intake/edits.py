"""From what a sender gives as `patch` and `use` to the edits that workers make."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from contextlib import suppress

from git import GitCommandError

from lastgood.bisections.intake.requests import is_patch_file
from lastgood.errors import InputError
from lastgood.fleet.jobs.edits import Edit
from lastgood.history.ends import complete
from lastgood.history.mirror import Mirror, complaint_of
from lastgood.history.mirrors import Commits, Mirrors
from lastgood.history.versions import UnknownVersionError, resolve

# So many of a patch file's paths decide which repository it is for.
_TELLING_PATHS = 10


def edits_of(
    mirrors: Mirrors, patch: Sequence[str], use: Sequence[str], bad: Commits, since: float | None = None
) -> tuple[Edit, ...]:
    """`bad` is the pair as written. It waits for a fetch, unless one began after `since`."""
    if not (patch or use):
        return ()
    mirrors.refresh_for(since=since)
    pair = complete(mirrors, bad, "bad")[0]
    patches = (_in_repos(mirrors, written) for written in patch)
    return (
        *(_diff(repos, text, pair) if is_patch_file(text) else _commit(repos, text) for repos, text in patches),
        *(_used(*_in_repos(mirrors, written), pair) for written in use),
    )


def _in_repos(mirrors: Mirrors, written: str) -> tuple[list[Mirror], str]:
    """The repositories that it may be for, and the rest of it: it may start with REPO=."""
    name, is_split, rest = written.partition("=")
    named = [mirror for mirror in mirrors if is_split and mirror.name.lower() == name.lower()]
    return (named, rest) if named else (list(mirrors), written)


def _commit(repos: Sequence[Mirror], revision: str) -> Edit:
    found = []
    for mirror in repos:
        with suppress(UnknownVersionError):
            found.append(Edit(kind="commit", repo=mirror.name, commit=resolve(mirror, revision).sha))
    names = " or ".join(mirror.name for mirror in repos)
    return _only(
        found,
        revision,
        f"The patch {revision[:100]!r} is neither a diff nor a revision on a trusted branch or tag of {names}. "
        "Give a patch file that git diff has made, or push the commit to a branch that `trust` in the config names.",
    )


def _used(repos: Sequence[Mirror], written: str, pair: Commits) -> Edit:
    path = written.removeprefix("./").strip("/")
    found = [
        Edit(kind="use", repo=mirror.name, commit=pair[mirror.name], paths=[path], content=content)
        for mirror in repos
        if path and (content := _id_of(mirror, pair, path))
    ]
    return _only(
        found, written, f"The bad pair has no {written[:100]!r} to use. Give its path from the repository's top."
    )


def _only(found: Sequence[Edit], written: str, missing: str) -> Edit:
    if not found:
        raise InputError(missing)
    if len(found) > 1:
        names = " and ".join(edit.repo for edit in found)
        raise InputError(f"{written[:100]!r} is in {names}. Say which is meant, as in {found[0].repo}={written[:100]}.")
    return found[0]


def _diff(repos: Sequence[Mirror], text: str, pair: Commits) -> Edit:
    """It is for the repository that has most of its files, or else for the first."""
    # An editor or a shell may have changed every line end, or dropped the last.
    if text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n").removesuffix("\r")
    text = text.removesuffix("\n") + "\n"
    with tempfile.NamedTemporaryFile() as file:
        file.write(text.encode())
        file.flush()
        try:
            listed = repos[0].git("apply", "--numstat", "-z", file.name)
        except GitCommandError as error:
            raise InputError(f"The patch file cannot be read ({complaint_of(error)}). Make it with git diff.") from None
    paths = list(dict.fromkeys(entry.split("\t", 2)[2] for entry in listed.split("\0")[:-1]))
    mirror = max(repos, key=lambda it: sum(bool(_id_of(it, pair, path)) for path in paths[:_TELLING_PATHS]))
    return Edit(kind="diff", repo=mirror.name, paths=paths, content=text)


def _id_of(mirror: Mirror, pair: Commits, path: str) -> str | None:
    return mirror.ask("rev-parse", "--verify", "--quiet", f"{pair[mirror.name]}:{path}")
