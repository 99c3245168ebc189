"""GitHub's REST API, as far as it is needed, for the repositories that the config lists and no others."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from lastgood.config.notifiers import GitHub, Notifier
from lastgood.config.schema import Config
from lastgood.notify.github_sign_in import rate_limit_wait, signed_request
from lastgood.notify.sending import TIMEOUT_SECONDS, DeliveryError, Parcel, encoded, refusal

if TYPE_CHECKING:
    from httpx import Response

# GitHub gives a webhook 10 s in all.
_PERMISSION_SECONDS = 4
_PAGE_SIZE, _MOST_PAGES = 100, 20
_CLOCK_SLACK_SECONDS = 600
# The notifier that a [github] table gives when no [[notify]] table adds routes to it.
GITHUB = Notifier(kind="github")


@dataclass(frozen=True)
class Issue:
    repo: str
    number: int

    @classmethod
    def at(cls, github: GitHub, url: str | None) -> Issue | None:
        """The issue or pull request at a URL, if it is one that we may write to."""
        shape = rf"{re.escape(github.web_url)}/([^/]+/[^/]+)/(?:issues|pull)/([0-9]{{1,10}})(?:[/?#].*)?"
        found = re.fullmatch(shape, url or "", re.IGNORECASE)
        return cls(repo, int(found[2])) if found and (repo := github.listed(found[1])) else None

    def url(self, github: GitHub) -> str:
        return f"{github.web_url}/{self.repo}/issues/{self.number}"

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"


def github_of(config: Config) -> GitHub:
    assert config.github, "without the table there is neither a GitHub notifier nor a webhook"
    return config.github


def call(
    github: GitHub, method: str, repo: str, path: str, payload: object = None, timeout: float = TIMEOUT_SECONDS
) -> Response:
    """Returns a success or a 404, whose meaning depends on the call, and raises the rest."""
    if not github.listed(repo):
        raise DeliveryError(f"{repo} is not in github.repos, so nothing is written there. Add it if it should be.")
    content = None if payload is None else encoded(payload)
    response = signed_request(github, method, repo, path, content, timeout)
    if response.is_success or response.status_code == 404:
        return response
    raise refused(github, repo, response)


def expect(github: GitHub, method: str, repo: str, path: str, payload: object = None) -> Any:
    response = call(github, method, repo, path, payload)
    if not response.is_success:
        raise refused(github, repo, response)
    return response.json()


def listed(github: GitHub, repo: str, path: str) -> Iterator[Any]:
    """Every page of a list. `path` has a query."""
    for page in range(1, _MOST_PAGES + 1):
        yield from (items := expect(github, "GET", repo, f"{path}&per_page={_PAGE_SIZE}&page={page}"))
        if len(items) < _PAGE_SIZE:
            return


def posted_before(parcel: Parcel, repo: str, path: str) -> Any:
    """What an earlier attempt has posted to this list, if its answer was lost. `{since}` in `path` is filled in."""
    if not parcel.tried_since:
        return None
    since = f"{datetime.fromtimestamp(parcel.tried_since - _CLOCK_SLACK_SECONDS, UTC):%Y-%m-%dT%H:%M:%SZ}"
    items = listed(github_of(parcel.config), repo, path.format(since=since))
    return next((item for item in items if (item["body"] or "").startswith(parcel.mark)), None)


def refused(github: GitHub, repo: str, response: Response) -> DeliveryError:
    if response.is_redirect:
        return refusal(response, f"{repo} or the issue has moved. Put the new repository in github.repos.")
    advice = f"Check that {github.sign_in} is valid and may write to the issues of {repo}, or its pull requests."
    return refusal(response, advice, rate_limit_wait(response))


def is_maintainer(github: GitHub, repo: str, login: str) -> bool:
    """A label alone proves nothing: an issue template puts labels on in the name of whoever opens the issue."""
    if login.lower() in (name.lower() for name in github.trusted):
        return True
    path = f"/collaborators/{quote(login, safe='')}/permission"
    response = call(github, "GET", repo, path, timeout=_PERMISSION_SECONDS)
    return response.is_success and response.json()["permission"] in ("admin", "write")
