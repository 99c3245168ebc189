"""A chat message, and its forms. Words are kept apart from markup until the last moment, so none can become markup."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from lastgood.config.notifiers import Author
from lastgood.config.schema import Config
from lastgood.views.markdown import escape

# White space, control characters, and Unicode's overrides of text direction.
_UNSEEN = re.compile("[\\s\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]+")
# What chats read as markup beyond GitHub's: the start of a heading, list or rule, and :emoji:.
_CHAT_MARKUP = re.compile(r"^\d+[.)]|^[#+=-]|:(?=[\w+-]+:)")
_LONGEST_SPAN = 1200
# Slack has refused about 13,000 characters of blocks. Escaping can lengthen Markdown, whose limit is 16,383.
_LONGEST_TEXT = 3000
_LONGEST_URL = 300


def one_line(text: str, longest: int) -> str:
    line = _UNSEEN.sub(" ", text)
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


class Span(BaseModel):
    words: str
    url: str | None = None
    bold: bool = False
    code: bool = False
    # From the config alone. In each chat that knows the person, they follow the words.
    slack: str | None = None
    mattermost: str | None = None


Line = list[Span]


def span(words: str, url: str | None = None, bold: bool = False) -> Span:
    is_web = url and url.startswith(("https://", "http://")) and len(url) <= _LONGEST_URL
    safe_url = quote(url, safe=":/?#=&%") if url and is_web else None
    return Span(words=one_line(words, _LONGEST_SPAN), url=safe_url, bold=bold)


def and_more(left_out: int) -> Line:
    return [span(f"… and {left_out:,} more")] if left_out > 0 else []


def command(words: str) -> Span:
    """Only for our own commands, which hold no backtick."""
    return Span(words=words, code=True)


def person(name: str, author: Author | None) -> Span:
    return span(name).model_copy(update=author.model_dump(include={"slack", "mattermost"}) if author else {})


class Text(BaseModel):
    lines: list[Line]

    @classmethod
    def body(cls, *lines: Line) -> dict[str, Any]:
        """The JSON that the outbox stores. Lines that do not fit are left out, so put the most important first."""
        kept, room = [], _LONGEST_TEXT
        for line in filter(None, lines):
            size = sum(len(part.words) + len(part.url or "") for part in line)
            if size <= room:
                kept.append(line)
                room -= size
        return cls(lines=kept).model_dump(exclude_defaults=True)

    def plain(self) -> str:
        def shown(part: Span) -> str:
            return f"{part.words} ({part.url})" if part.url else part.words

        return "\n".join("".join(map(shown, line)) for line in self.lines)

    def headline(self) -> str:
        """The first line, for Slack's notifications."""
        words = "".join(part.words for part in self.lines[0]).replace("@", "@\N{ZERO WIDTH SPACE}")
        return words.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def blocks(self) -> list[dict[str, Any]]:
        """Slack's rich text, in which nothing is parsed. Its mrkdwn has no way to escape `*` or `_`."""
        lines = ([element for part in line for element in _elements(part)] for line in self.lines)
        sections = [{"type": "rich_text_section", "elements": elements} for elements in lines]
        return [{"type": "rich_text", "elements": [section]} for section in sections]

    def markdown(self) -> str:
        return "\n".join("".join(map(_markdown, line)) for line in self.lines)


def sample(config: Config) -> dict[str, Any]:
    heading = span(f"lastgood can reach you from {config.project.name}", bold=True)
    return Text.body([heading], [span("This is a test. Verdicts will arrive here.")])


def _elements(part: Span) -> Iterator[dict[str, Any]]:
    kind = {"type": "link", "url": part.url} if part.url else {"type": "text"}
    style = part.model_dump(include={"bold", "code"}, exclude_defaults=True)
    yield {**kind, "text": part.words, **({"style": style} if style else {})}
    if part.slack:
        yield from ({"type": "text", "text": " "}, {"type": "user", "user_id": part.slack})


def _markdown(part: Span) -> str:
    if part.code:
        return f"`{part.words}`"
    words = _CHAT_MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", escape(part.words))
    # Slack and Mattermost both look for <!channel> before Markdown is read, so a backslash would not stop them.
    words = words.replace(r"\&", "&amp;").replace(r"\<", "&lt;").replace(r"\>", "&gt;")
    if part.url:
        words = f"[{words}]({part.url})"
    if part.bold:
        words = f"**{words}**"
    if part.mattermost:
        words += f" @{part.mattermost}"
    before = " " if part.words.startswith(" ") else ""
    after = " " if part.words.endswith(" ") else ""
    return before + words + after
