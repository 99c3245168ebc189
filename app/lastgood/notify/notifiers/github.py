"""One comment on each issue that a bisection was reported from, kept up to date."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from lastgood.config.notifiers import GitHub, Notifier
from lastgood.config.schema import Config
from lastgood.notify.comments import Comment, update_comments
from lastgood.notify.github_api import call, github_of, refused
from lastgood.notify.sending import GoneError, Pace, Parcel, Receipt

# GitHub takes 500 writes an hour. Any hour holds at most 80 + 400 of ours, which leaves the token's owner a few.
PACE = Pace(pause=1.0, burst=80, per_hour=400)
announce = update_comments

_PAGE_SIZE = 100
_MOST_PAGES = 4
_CLOCK_SLACK_SECONDS = 600


def variables(config: Config, notifier: Notifier) -> list[str]:
    return [github_of(config).token_env, github_of(config).secret_env]


def sample(config: Config) -> dict[str, Any]:
    """There is no issue to test on, so an empty body stands for a look at each repository."""
    return {}


def send(parcel: Parcel) -> Receipt:
    github = github_of(parcel.config)
    if not parcel.body:
        for repo in github.repos:
            _expect(github, "GET", repo, "/issues?per_page=1")
        return {}
    comment, mark = Comment.model_validate(parcel.body), f"<!-- lastgood {parcel.stamp} -->"
    payload = {"body": f"{mark}\n{comment.markdown}"}
    receipt = parcel.receipt
    if not receipt and parcel.tried_since:
        receipt = _find(github, comment, mark, parcel.tried_since)
    if not receipt:
        return {"id": str(_expect(github, "POST", comment.repo, f"/issues/{comment.number}/comments", payload)["id"])}
    path = f"/issues/comments/{receipt['id']}"
    if (edit := call(github, "PATCH", comment.repo, path, payload)).is_success:
        return receipt
    # GitHub also answers 404 to a token that may not write, or may not read.
    if call(github, "GET", comment.repo, path).is_success:
        raise refused(github, comment.repo, edit)
    _expect(github, "GET", comment.repo, f"/issues/{comment.number}")
    raise GoneError("The comment has been deleted. A new one will be posted.")


def _find(github: GitHub, comment: Comment, mark: str, tried_since: float) -> Receipt | None:
    """The comment of an attempt whose answer was lost."""
    since = datetime.fromtimestamp(tried_since - _CLOCK_SLACK_SECONDS, UTC)
    path = f"/issues/{comment.number}/comments?since={since:%Y-%m-%dT%H:%M:%SZ}&per_page={_PAGE_SIZE}"
    for page in range(1, _MOST_PAGES + 1):
        listed = _expect(github, "GET", comment.repo, f"{path}&page={page}")
        for one in listed:
            if (one["body"] or "").startswith(mark):
                return {"id": str(one["id"])}
        if len(listed) < _PAGE_SIZE:
            break
    return None


def _expect(github: GitHub, method: str, repo: str, path: str, payload: object = None) -> Any:
    response = call(github, method, repo, path, payload)
    if not response.is_success:
        raise refused(github, repo, response)
    return response.json()
