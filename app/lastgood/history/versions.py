"""Turns a version, as people write it, into a commit."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from lastgood.errors import InputError
from lastgood.history.mirror import Mirror

SHORT_SHA = 7
FULL_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_HEX = re.compile(r"[0-9a-fA-F]{4,64}")
_NAME = re.compile(r"(\w[\w./+@-]{0,200})((?:[~^]\d{0,6})*)")
_EMBEDDED_SHA = re.compile(r"(?:/commits?/|/tree/|\+git\.?|\+g)([0-9a-fA-F]{7,40})\b")
_NIGHTLY = re.compile(r"\d[\d.]*\.dev(\d{4})(\d\d)(\d\d)(?:\+\S+)?")
_NIGHTLY_SUBJECT = re.compile(r"nightly release \(([0-9a-f]{40})\)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].+)?")
_PULL_REQUEST = re.compile(r"(?:#|(?:\S*/)?pull/)(\d{1,10})(?:/\w*)?")
_DAY = 86_400


class UnknownVersionError(InputError):
    pass


@dataclass(frozen=True)
class Version:
    sha: str
    # How it was read, where that is more than looking it up.
    assumed: str | None = None


def resolve(mirror: Mirror, written: str, *, older: bool = False) -> Version:
    """The published commit that `written` stands for. A bare date is the day's start if `older`, else its end."""
    text = written.strip()
    if embedded := _EMBEDDED_SHA.search(text):
        return Version(_by_sha(mirror, embedded[1]), "the commit that it names")
    if sha := _by_name(mirror, text):
        return Version(sha)
    if _HEX.fullmatch(text):
        return Version(_by_sha(mirror, text))
    if nightly := _NIGHTLY.fullmatch(text):
        return _nightly(mirror, "-".join(nightly.groups()), older)
    if _DATE.fullmatch(text):
        return _by_date(mirror, text, older)
    release = text.partition("+")[0].lower().removeprefix("v")
    for tag in (f"v{release}", release, f"v{release}.0", f"{release}.0"):
        if sha := _by_name(mirror, tag):
            return Version(sha, f"the tag {tag}")
    raise UnknownVersionError(
        f"{mirror.name} has no revision {text[:100]!r}. Give a SHA, tag, branch, release, nightly version or date."
    )


def pull_request_head(mirror: Mirror, written: str) -> str | None:
    """None if `written` names no pull request. The commit is not fetched, and may be on no branch."""
    if not (named := _PULL_REQUEST.fullmatch(written.strip())):
        return None
    if not (listed := mirror.ask("ls-remote", "--", mirror.url, f"refs/pull/{named[1]}/head")):
        raise UnknownVersionError(f"{mirror.name} has no pull request {named[1]}. Check its number and repository.")
    return listed.split()[0]


def _by_name(mirror: Mirror, text: str) -> str | None:
    named = _NAME.fullmatch(text)
    if not named or ".." in text or FULL_SHA.fullmatch(text):
        return None
    name, steps = named.groups()
    if name == "HEAD":
        name = mirror.repo.branch
    found = {sha for kind in ("tags", "heads") if (sha := mirror.commit(f"refs/{kind}/{name}{steps}"))}
    if len(found) > 1:
        raise InputError(f'"{name}" is ambiguous: {mirror.name} has a tag and a branch of that name. Give the SHA.')
    if not all(map(mirror.is_published, found)):
        raise InputError(
            f'"{name}" of {mirror.name} is not trusted, since it may hold a fork\'s commits. '
            "To have it built, add it to `trust` in the repository's config."
        )
    if not found and steps and _HEX.fullmatch(name):
        return mirror.commit(_by_sha(mirror, name) + steps)
    return next(iter(found), None)


def _by_sha(mirror: Mirror, prefix: str) -> str:
    prefix = prefix.lower()
    objects = [prefix] if FULL_SHA.fullmatch(prefix) else mirror.git("rev-parse", f"--disambiguate={prefix}").split()
    found = [sha for sha in objects if mirror.is_published(sha)]
    if len(found) > 1:
        raise InputError(
            f"{prefix} is ambiguous in {mirror.name}: it may be {' or '.join(sha[:12] for sha in found[:5])}. "
            "Give more of the SHA."
        )
    if not found:
        raise UnknownVersionError(
            f"{mirror.name} has no commit {prefix} on any trusted branch or tag. "
            "Check the SHA and its repository, or add its branch to `trust` in the repository's config."
        )
    # The object may be an annotated tag.
    return mirror.commit(found[0]) or found[0]


def _nightly(mirror: Mirror, day: str, older: bool) -> Version:
    branch = f"refs/heads/{mirror.repo.nightly_branch}"
    subject = mirror.ask("log", "-1", "--format=%s", "--fixed-strings", f"--grep={day} nightly release", branch)
    if (source := _NIGHTLY_SUBJECT.search(subject or "")) and mirror.is_published(source[1]):
        return Version(source[1], f"the commit that the nightly of {day} was made from")
    return _by_date(mirror, day, older)


def nightly_source(mirror: Mirror, sha: str) -> str | None:
    """The real commit behind one of a nightly branch, which is what a nightly wheel gives as its own."""
    source = _NIGHTLY_SUBJECT.search(mirror.git("log", "-1", "--format=%s", sha))
    return source[1] if source and mirror.is_published(source[1]) else None


def _by_date(mirror: Mirror, text: str, older: bool) -> Version:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text[:100]!r} is not a date. Write it as YYYY-MM-DD.") from None
    seconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    when = f"at {text}"
    if len(text) == len("YYYY-MM-DD"):
        # The reading that makes the range wider cannot lose the culprit.
        seconds += 0 if older else _DAY - 1
        when = f"at the {'start' if older else 'end'} of {text}, UTC"
    if seconds > 0 and (sha := mirror.head_at(seconds)):
        return Version(sha, f"the head of {mirror.repo.branch} {when}")
    raise InputError(f"{mirror.name} has no commit as old as {text}. Give a later date.")
