"""Requests to GitHub, signed in with the operator's token or as a GitHub App."""

from __future__ import annotations

import os
import time
from datetime import datetime
from typing import TYPE_CHECKING

from lastgood.config.notifiers import GitHub
from lastgood.notify.sending import TIMEOUT_SECONDS, DeliveryError, refusal, request, secret

if TYPE_CHECKING:
    from httpx import Response

# GitHub asks for this much when it limits the rate and names no time.
_RATE_LIMIT_SECONDS = 60.0
# An App's token lasts an hour. It is renewed this long before its end, so that a slow push can finish.
_SPARE_SECONDS = 300
# By API, App and repository: a token, and when it expires.
_tokens: dict[tuple[str, str, str], tuple[str, float]] = {}


def signed_request(
    github: GitHub, method: str, repo: str, path: str, content: bytes | None = None, timeout: float = TIMEOUT_SECONDS
) -> Response:
    """`path` follows /repos/OWNER/NAME."""
    url = f"{github.api_url}/repos/{repo}{path}"
    response = request(method, url, content, _headers(token_for(github, repo)), timeout)
    if response.status_code == 401 and github.app_id:
        # The App's token was revoked before its hour was over.
        _tokens.pop((github.api_url, str(github.app_id), repo), None)
        return request(method, url, content, _headers(token_for(github, repo)), timeout)
    return response


def token_for(github: GitHub, repo: str) -> str | None:
    """None where there is no sign-in, and nothing is written: the runs of a public repository need none."""
    if not github.app_id:
        return secret(github.token_env) if github.repos or os.environ.get(github.token_env) else None
    key = github.api_url, str(github.app_id), repo
    token, expires = _tokens.get(key, ("", 0.0))
    if expires < time.time() + _SPARE_SECONDS:
        token, _ = _tokens[key] = _new_token(github, repo)
    return token


def app_jwt(github: GitHub) -> str:
    import jwt

    # Files of variables, such as systemd's and Docker's, often hold the key on one line.
    key, now = os.environ.get(github.key_env, "").replace("\\n", "\n"), int(time.time())
    try:
        # Both times leave a minute for a clock that is off. GitHub allows ten minutes ahead.
        return jwt.encode({"iss": str(github.app_id), "iat": now - 60, "exp": now + 540}, key, "RS256")
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise DeliveryError(
            f"{github.key_env} holds no private key. Set it to the text of the App's .pem file, and restart."
        ) from None


def rate_limit_wait(response: Response) -> float:
    if response.status_code not in (403, 429):
        return 0.0
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(1.0, int(reset) - time.time())
    return _RATE_LIMIT_SECONDS if response.status_code == 429 or "rate limit" in response.text.lower() else 0.0


def _new_token(github: GitHub, repo: str) -> tuple[str, float]:
    headers = _headers(app_jwt(github))

    def ask(method: str, path: str) -> Response:
        response = request(method, github.api_url + path, None, headers)
        if response.is_success or (response.status_code == 404 and path.startswith("/repos/")):
            return response
        advice = f"Check github.app_id, that {github.key_env} holds that App's key, and this machine's clock."
        raise refusal(response, advice, rate_limit_wait(response))

    if (own := ask("GET", f"/repos/{repo}/installation")).is_success:
        installations = [own.json()]
    else:
        # The token of any installation can read a public repository.
        installations = [] if github.listed(repo) else ask("GET", "/app/installations").json()
    if not installations:
        raise DeliveryError(f"The GitHub App {github.app_id} is not installed on {repo}. Install it there.")
    answer = ask("POST", f"/app/installations/{installations[0]['id']}/access_tokens").json()
    return answer["token"], datetime.fromisoformat(answer["expires_at"]).timestamp()


def _headers(token: str | None) -> dict[str, str]:
    usual = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    return usual | ({"Authorization": f"Bearer {token}"} if token else {})
