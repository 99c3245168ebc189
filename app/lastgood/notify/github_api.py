"""GitHub's REST API, as far as it is needed, for the repositories that the config lists and no others."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import quote

from lastgood.config.notifiers import GitHub
from lastgood.config.schema import Config
from lastgood.notify.sending import TIMEOUT_SECONDS, DeliveryError, encoded, refusal, request, secret

if TYPE_CHECKING:
    from httpx import Response

# GitHub asks for this much when it limits the rate and names no time.
_RATE_LIMIT_SECONDS = 60.0
# GitHub gives a webhook 10 s in all.
_PERMISSION_SECONDS = 4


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
    headers = {
        "Authorization": f"Bearer {secret(github.token_env)}",
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    content = None if payload is None else encoded(payload)
    response = request(method, f"{github.api_url}/repos/{repo}{path}", content, headers, timeout)
    if response.is_success or response.status_code == 404:
        return response
    raise refused(github, repo, response)


def refused(github: GitHub, repo: str, response: Response) -> DeliveryError:
    if response.is_redirect:
        return refusal(response, f"{repo} or the issue has moved. Put the new repository in github.repos.")
    advice = f"Check that the token in {github.token_env} is valid and may write to the issues of {repo}."
    return refusal(response, advice, _rate_limit_wait(response))


def _rate_limit_wait(response: Response) -> float:
    if response.status_code not in (403, 429):
        return 0.0
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(1.0, int(reset) - time.time())
    return _RATE_LIMIT_SECONDS if response.status_code == 429 or "rate limit" in response.text.lower() else 0.0


def is_maintainer(github: GitHub, repo: str, login: str) -> bool:
    """A label alone proves nothing: an issue template puts labels on in the name of whoever opens the issue."""
    if login.lower() in (name.lower() for name in github.trusted):
        return True
    path = f"/collaborators/{quote(login, safe='')}/permission"
    response = call(github, "GET", repo, path, timeout=_PERMISSION_SECONDS)
    return response.is_success and response.json()["permission"] in ("admin", "write")
