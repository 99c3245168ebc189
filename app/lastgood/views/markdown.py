"""A bisection as Markdown, fit to paste into an issue."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import quote

from lastgood.views.bisection import BisectionView
from lastgood.views.command_line import CommandLine
from lastgood.views.verdict import CommitView
from lastgood.views.write_up import write_up

# Underscores inside a word, as in most model names, are plain text in GitHub's Markdown.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub would notify whoever has that name, or link to that number in whichever repository the text is pasted.
_REFERENCE = re.compile(r"@|(?:#|\bGH-)(?=\d)", re.IGNORECASE)
# Bots take a line for their command even inside a fence.
_BOT_COMMAND = re.compile(r"^\s*@(?=[\w-]*bot\b)", re.IGNORECASE | re.MULTILINE)


def escape(text: str) -> str:
    """Users' text on one line, as neither markup, a mention nor a reference."""
    return unreferenced(_MARKUP.sub(r"\\\g<0>", " ".join(text.split())))


def unreferenced(text: str) -> str:
    return _REFERENCE.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)


def fenced(text: str, language: str = "") -> str:
    text = _BOT_COMMAND.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text}\n{fence}"


class _Markdown:
    # Posted on a pull request, a bot's command would revert that one.
    gives_bot_commands = False

    def text(self, words: str) -> str:
        return escape(words)

    def heading(self, words: str, level: int) -> str:
        return f"##{'#' * level} {escape(words)}"

    def commit(self, commit: CommitView) -> str:
        return self.link(commit.name, commit.url) if commit.url else f"{escape(commit.repo)} {commit.sha}"

    def link(self, words: str, url: str) -> str:
        return f"[{escape(words)}]({quote(url, safe=':/?#=&%')})"

    def code(self, label: str, text: str, language: str = "") -> str:
        return f"{escape(label)}\n\n{fenced(text, language)}"

    def table(self, label: str, rows: Sequence[Sequence[str]]) -> str:
        header, *body = (f"| {' | '.join(map(escape, row))} |" for row in rows)
        return "\n".join([escape(label), "", header, f"|{' --- |' * len(rows[0])}", *body])


def as_markdown(view: BisectionView, line: CommandLine | None = None) -> str:
    form, name = _Markdown(), f"Bisection {view.id}"
    source = form.link(name, view.url) if view.url.startswith(("https://", "http://")) else name
    return "\n\n".join([*write_up(view, form, line), f"{source} by lastgood"]) + "\n"
