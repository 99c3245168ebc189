"""A bisection as plain text, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import indent

from lastgood.views.bisection import BisectionView
from lastgood.views.command_line import CommandLine
from lastgood.views.verdict import CommitView
from lastgood.views.write_up import write_up

_INDENT = "    "


class _Plain:
    gives_bot_commands = True

    def text(self, words: str) -> str:
        return " ".join(words.split())

    def heading(self, words: str, level: int) -> str:
        return f"{self.text(words)}\n{'=-'[level - 1] * min(len(words), 80)}"

    def commit(self, commit: CommitView) -> str:
        return f"{commit.repo} {commit.sha}"

    def link(self, words: str, url: str) -> str:
        return url

    def code(self, label: str, text: str, language: str = "") -> str:
        return f"{label}\n{indent(text, _INDENT)}"

    def table(self, label: str, rows: Sequence[Sequence[str]]) -> str:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return self.code(label, "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def as_paragraphs(view: BisectionView, line: CommandLine | None = None) -> list[str]:
    return write_up(view, _Plain(), line)
