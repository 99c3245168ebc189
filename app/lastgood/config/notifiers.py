"""The config's tables for messages."""

from __future__ import annotations

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lastgood.config.values import Lowercase, Name, Seconds, Table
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


Labels = Annotated[list[Annotated[str, Field(min_length=1)]], OneOrMany]


class Author(Table):
    """How to mention the author of a commit."""

    slack: SlackId | None = Field(None, description='The member ID, from "Copy member ID" in a profile\'s menu.')
    mattermost: Login | None = Field(None, description="The user name.")
    github: Login | None = Field(None, description="The login.")


class GitHub(Table):
    """How to sign in, and the issues that may start a bisection and get its comment."""

    repos: Annotated[list[RepoName], OneOrMany] = Field(
        [], description="The only repositories that are written to, as `OWNER/NAME`."
    )
    label: Annotated[str, Field(min_length=1)] = Field("bisect", description="The label that starts a bisection.")
    trusted: Annotated[list[str], OneOrMany] = Field(
        [], description="Logins whose label counts without write access, such as a triage bot."
    )
    issues: RepoName | None = Field(None, description="One of `repos`, in which each culprit gets an issue.")
    issue_labels: Labels = Field([], description="The labels that those issues are opened with.")
    known_labels: Labels = Field(
        [], description="The cases that an open issue with one of these labels lists are not bisected unasked."
    )
    reverts: Annotated[list[RepoName], OneOrMany] = Field(
        [], description="Those of `repos` in which an admin may open a draft revert."
    )
    secret_env: Variable = Field("GITHUB_WEBHOOK_SECRET", description="Holds the webhook's secret.")
    token_env: Variable = Field("GITHUB_TOKEN", description="Holds a token that can write issues and read metadata.")
    app_id: Annotated[int, Field(ge=1)] | Name | None = Field(
        None, description="The ID or client ID of a GitHub App to sign in as, in place of the token."
    )
    key_env: Variable = Field("GITHUB_APP_KEY", description="Holds the text of that App's private key.")
    api_url: ApiUrl = Field(
        "https://api.github.com", description="For GitHub Enterprise Server, `https://HOST/api/v3`."
    )

    @property
    def web_url(self) -> str:
        """GitHub has its API at api.HOST, and GitHub Enterprise Server at HOST/api/v3."""
        return self.api_url.removesuffix("/api/v3").replace("://api.", "://", 1)

    @property
    def sign_in(self) -> str:
        return f"the GitHub App {self.app_id}" if self.app_id else f"the token in {self.token_env}"

    def listed(self, repo: str) -> str | None:
        """The repository as the config spells it, if it is there."""
        return next((name for name in self.repos if name.lower() == repo.lower()), None)

    def reverted_at(self, url: str | None) -> str | None:
        """The one of `reverts` that the address of a commit is in."""
        address = (url or "").lower()
        return next((it for it in self.reverts if address.startswith(f"{self.web_url}/{it}/".lower())), None)

    @model_validator(mode="after")
    def _writes_only_to_repos(self) -> Self:
        for name in filter(None, (self.issues, *self.reverts)):
            if not self.listed(name):
                raise ValueError(f"{name} is not in repos, so nothing may be written there. Add it")
        if self.label.lower() in map(str.lower, self.issue_labels):
            raise ValueError(
                f'the label "{self.label}" would have each new issue bisected again. Take it out of issue_labels'
            )
        return self


class Notifier(Table):
    kind: Annotated[str, _one_of(*_KEYS), Lowercase] = Field(
        description="`slack`, `slack_webhook`, `webhook`, `console`, or `github` to put routes on its comments."
    )
    url_env: Variable | None = Field(None, description="Holds the URL. Required for `slack_webhook` and `webhook`.")
    token_env: Variable = Field("SLACK_BOT_TOKEN", description="For `slack`: holds the bot's token.")
    secret_env: Variable | None = Field(None, description="For `webhook`: holds the key to sign with.")
    channel: Annotated[str, Field(min_length=1)] | None = Field(None, description="Required for `slack`.")
    api_url: ApiUrl = Field("https://slack.com/api", description="For `slack`.")
    gather: Seconds = Field(
        600.0,
        description="For `slack_webhook` and `console`: how long an alert waits for follow-ups and for other "
        "bisections of its range.",
    )
    devices: Annotated[list[str], OneOrMany] = Field([], description="Send only for these devices, with wildcards.")
    suites: Annotated[list[str], OneOrMany] = Field([], description="The same for suites.")
    verdicts: Annotated[list[Annotated[str, _one_of(*Kind, ERROR, MISHAP), Lowercase]], OneOrMany] = Field(
        [],
        description="Send only these kinds of verdict, `error` or `mishap`. With it, Slack gets no progress message.",
    )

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
