"""The config's tables for messages."""

from __future__ import annotations

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lastgood.config.values import Lowercase, Seconds, Table
from lastgood.search.records import Kind

ERROR, MISHAP = "error", "mishap"
_ROUTES = ("devices", "suites", "verdicts")
# By kind: the keys that it needs, and those that it may have besides its routes.
_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "slack": (("channel",), ("token_env", "api_url")),
    "slack_webhook": (("url_env",), ("gather",)),
    "webhook": (("url_env",), ("secret_env",)),
    "github": ((), ()),
    "console": ((), ("gather",)),
}
_EXAMPLES = {"channel": 'channel = "#ci-alerts"', "url_env": 'url_env = "WEBHOOK_URL", the variable that holds the URL'}


def _one_of(*known: str) -> AfterValidator:
    def check(word: str) -> str:
        if word not in known:
            raise ValueError(f'"{word}" is not known. Use one of: {", ".join(known)}')
        return word

    return AfterValidator(check)


def _shaped(pattern: str, advice: str) -> AfterValidator:
    """The error leaves the value out, since it may be a secret in the wrong place."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(advice)
        return text.rstrip("/")

    return AfterValidator(check)


OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Variable = Annotated[
    str, _shaped(r"(?!gh[pousr]_|github_pat_)[A-Za-z_]\w*", "write the name of an environment variable, not its value")
]
ApiUrl = Annotated[
    str, _shaped(r"https?://[^\s@?#/][^\s@?#]*", "write a URL that starts with https:// and holds no login")
]
RepoName = Annotated[str, _shaped(r"[\w-]+/[\w.-]+", 'write OWNER/NAME, such as "intel/torch-xpu-ops"')]
SlackId = Annotated[
    str, _shaped(r"[UW][A-Z0-9]+", 'write the member ID, such as "U012AB3CD": "Copy member ID" is in a profile\'s menu')
]
Login = Annotated[
    str,
    _shaped(r"(?!(?i:all|channel|here)\.*$)\w[\w.-]*", 'write the name that one person signs in with, such as "ada"'),
    BeforeValidator(lambda name: name.removeprefix("@") if isinstance(name, str) else name),
]


class Author(Table):
    """How to mention the author of a commit."""

    slack: SlackId | None = None
    mattermost: Login | None = None
    github: Login | None = None


class GitHub(Table):
    """Issues that may start a bisection and get its comment."""

    repos: Annotated[list[RepoName], Field(min_length=1), OneOrMany]
    label: Annotated[str, Field(min_length=1)] = "bisect"
    # Logins whose label counts although they cannot write to the repository, such as a triage bot.
    trusted: Annotated[list[str], OneOrMany] = []
    secret_env: Variable = "GITHUB_WEBHOOK_SECRET"
    token_env: Variable = "GITHUB_TOKEN"
    api_url: ApiUrl = "https://api.github.com"

    @property
    def web_url(self) -> str:
        """GitHub has its API at api.HOST, and GitHub Enterprise Server at HOST/api/v3."""
        return self.api_url.removesuffix("/api/v3").replace("://api.", "://", 1)

    def listed(self, repo: str) -> str | None:
        """The repository as the config spells it, if it is there."""
        return next((name for name in self.repos if name.lower() == repo.lower()), None)


class Notifier(Table):
    kind: Annotated[str, _one_of(*_KEYS), Lowercase]
    url_env: Variable | None = None
    token_env: Variable = "SLACK_BOT_TOKEN"
    secret_env: Variable | None = None
    channel: Annotated[str, Field(min_length=1)] | None = None
    api_url: ApiUrl = "https://slack.com/api"
    # How long an alert that cannot be edited waits for the other bisections over its range.
    gather: Seconds = 600.0
    # Routes, with shell wildcards in the first two. An empty one lets everything through.
    devices: Annotated[list[str], OneOrMany] = []
    suites: Annotated[list[str], OneOrMany] = []
    verdicts: Annotated[list[Annotated[str, _one_of(*Kind, ERROR, MISHAP), Lowercase]], OneOrMany] = []

    @property
    def name(self) -> str:
        """Names the receiver and holds no secret. Tables that differ only in their routes are one notifier."""
        workspace = self.token_env if self.token_env != Notifier.model_fields["token_env"].default else None
        return " ".join(word for word in (self.kind, self.channel, self.url_env, workspace) if word)

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        needed, allowed = _KEYS[self.kind]
        for key in needed:
            if key not in self.model_fields_set:
                raise ValueError(f'kind "{self.kind}" needs {key}. Add {_EXAMPLES[key]}')
        known = (*needed, *allowed, *_ROUTES)
        for key in sorted(self.model_fields_set - {"kind", *known}):
            advice = "Move it to [github]" if self.kind == "github" and key in GitHub.model_fields else "Remove it"
            raise ValueError(f'kind "{self.kind}" has no use for {key}. {advice}; this kind reads {", ".join(known)}')
        return self
