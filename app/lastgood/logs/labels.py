"""Versions under labels and in ranges.

A label is made of known words only: a repository's name, a word for good or bad, and words such as `commit`. So
`last good pytorch: 7c1e9b4` is one. `triton: 3.5.0` is another program's, and `I upgraded from torch 2.8` is a
sentence.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from lastgood.logs.versions import End, Form, Version

LONGEST_LINE = 1500
# Of another program, as in `GPU driver version`.
LONGEST_NAME_WORDS = 4
SHA = r"[0-9a-f]{7,40}"
REVISION = re.compile(
    rf"""(?<![\w/+-])(?<!\w\.)(?:
        (?P<date>20\d\d-[01]\d-[0-3]\d)(?![T\ ]\d\d:)
      | (?P<build>\d+\.\d+\.\d+(?:(?:a|b|rc)\d+)?(?:\.dev\d{{8}}(?:\+\w+(?:\.\w+)*)?|\+(?:git)?{SHA}))
      | (?P<release>(?:release/|v)?\d{{1,4}}\.\d+(?:\.\d+)?(?:-?(?:a|b|rc|\.?post)\d+)?(?:\+\w+(?:\.\w+)*)?)
      | (?P<sha>{SHA})
    )(?![\w/%]|[.-]\w)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# Other spellings of a revision, each with the plain one.
SPELLINGS = tuple(
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (rf"\[`?{SHA}`?\]\((http[^\s)]+)\)", r"\1"),
        (
            rf"https?://(?:[\w.-]+/)+?([\w.-]+)/(?:-/)?(?:commits?|tree|compare)/({SHA}(?:\.\.\.?{SHA})?)[^\s)]*",
            r"\1 \2",
        ),
        (r"https?://[^\s)]+|[@$]", " "),
        # The subject of a nightly's commit names the commit that it was made from.
        (rf"20\d\d-\d\d-\d\d nightly release \(({SHA})\)", r"\1"),
        (r"(?:_\d+\.\d+)?_nightly_(?=20\d{6}\b)", " nightly "),
        (r"\b(pytorch|torch|pt)-?(?=\d\.\d)", r"\1 "),
        (
            r"(?<![\w.+/-])(?:dev)?(20[1-3]\d)([/.]?)(0[1-9]|1[0-2])\2([0-2]\d|3[01])(?:\+\w+)?(?![\w/]|[.-]\w| \d\d:)",
            r"\1-\3-\4",
        ),
    )
)
GOOD = "good lkg pass passes passed passing works worked working ok green success successful baseline base reference"
BAD = "bad broken fail fails failed failing failure red current"
ENDS = {
    **dict.fromkeys(f"{GOOD} refer ref control old previous".split(), End.GOOD),
    **dict.fromkeys(f"{BAD} target affected treatment candidate new".split(), End.BAD),
}
REVISIONS = "commit commits id hash sha revision rev version versions release nightly daily wheel build date tag pin"
FILLERS = frozenset(
    f"{REVISIONS} pinned git checkout main master head upstream stable pip pip3 range last latest first known most "
    "recent the is was at on in with of".split()
)
# In a marked text, `@0` stands for the first revision and `$0` for the first repository.
WORD = re.compile(r"[@$]\d+|[^\W\d_]\w*")
ASIDE = re.compile(r"\([^()@]*\)")
BREAK = re.compile(r"[,;]|\. |\b(?:and|but)\b")
RANGE = re.compile(r"(?:(?P<between>between)[\W ]+?(?:commits? )?)?(?P<owner>\$\d+)?[ :=`]*@(?P<first>\d+)[ `]*"
                   r"(?(between)and|(?:\.{2,3}|->|→))[ `]*(?:\$\d+)?[ =`]*@(?P<second>\d+)")  # fmt: skip
# Logs are full of numbers that look like a release or a short SHA.
PLAIN_NUMBER = re.compile(r"\d+(?:\.\d+)?")
MEASURES = frozenset({"latency", "time", "fps", "throughput", "speedup", "status", "accuracy", "inductor", "eager"})


class Marked:
    """A line whose revisions and repositories have been found."""

    def __init__(self, text: str, line: int, repos: tuple[str, ...]) -> None:
        self._line, self._repos = line, repos
        self.revisions: list[tuple[Form, str]] = []
        text = text[:LONGEST_LINE]
        for pattern, plain in SPELLINGS:
            text = pattern.sub(plain, text)
        text = REVISION.sub(self._hold, text).lower().replace("_", " ")
        self.text = _names(repos).sub(lambda name: f" ${(name.lastgroup or '')[1:]} ", text)

    def _hold(self, revision: re.Match[str]) -> str:
        self.revisions.append((Form[(revision.lastgroup or "").upper()], revision[0]))
        return f" @{len(self.revisions) - 1} "

    def versions(self, heading: End | None = None) -> list[Version]:
        """`heading` is what the lines above say of revisions that have no word of their own."""
        return list(self._range()) or list(self._labelled(heading))

    def _version(self, index: str, end: End | None, owner: str | None, is_ours: bool = True) -> Version:
        form, revision = self.revisions[int(index.lstrip("@"))]
        repo = self._repos[int(owner[1:]) if owner else 0] if is_ours and self._repos else None
        return Version(end=end, repo=repo, revision=revision, form=form, is_named=bool(owner), line=self._line)

    def _range(self) -> Iterator[Version]:
        if not (found := RANGE.search(self.text)):
            return
        before = WORD.findall(self.text, 0, found.start("first") - 1)
        owner = next((word for word in reversed(before) if word[0] == "$"), None)
        good, bad = (self._version(found[end], None, owner) for end in ("first", "second"))
        is_release = Form.RELEASE in (good.form, bad.form)
        if (found["between"] or is_label(before[-1:])) and (found["owner"] or not is_release):
            if good.is_newer_than(bad):
                good, bad = bad, good
            yield from (replace(good, end=End.GOOD), replace(bad, end=End.BAD))

    def _labelled(self, end: End | None) -> Iterator[Version]:
        """An item takes over the end and the repository of the one before: `pytorch: passes at A, fails at B`."""
        owner, is_ours = None, True
        text = ASIDE.sub(lambda aside: aside[0] if is_label(WORD.findall(aside[0])) else "", self.text)
        for item in BREAK.split(text):
            label, at, rest = item.partition("@")
            if not at:
                return
            has_colon = ":" in label or "=" in label
            words, (index, *after) = WORD.findall(label), WORD.findall(at + rest)
            # Anything may follow what a colon has labelled, such as the commit's subject.
            words += after if is_label(after) or not has_colon else []
            if not is_label(words):
                is_ours = False
                if has_colon and len(words) <= LONGEST_NAME_WORDS:
                    yield self._version(index, None, None, is_ours=False)
                    continue
                return
            named = next((word for word in words if word[0] == "$"), None)
            owner, is_ours, end = named or owner, is_ours or bool(named), end_of(words) or end
            version = self._version(index, end, owner, is_ours)
            is_announced = owner or {"commit", "version", "release"} & {*words}
            # "On torch 2.9, I get" is no label.
            is_whole = end or has_colon or not BREAK.search(self.text)
            if (owner or end) and is_whole and (is_announced or not PLAIN_NUMBER.fullmatch(version.revision)):
                yield version

    def column_version(self, end: End) -> list[Version]:
        """The revision in a column's name, whose other words are about what was measured."""
        if not self.revisions:
            return []
        before = WORD.findall(self.text.partition("@")[0])
        is_ours = self.revisions[0][0] is not Form.RELEASE or is_label([it for it in before[-1:] if it not in MEASURES])
        owner = next((word for word in WORD.findall(self.text) if word[0] == "$"), "$0")
        return [self._version("0", end, owner, is_ours)]


def is_label(words: list[str]) -> bool:
    ends = {ENDS[word] for word in words if word in ENDS}
    return len(ends) < 2 and all(word in ENDS or word in FILLERS or word[0] == "$" for word in words)


def end_of(words: list[str]) -> End | None:
    return next((ENDS[word] for word in words if word in ENDS), None)


@lru_cache(maxsize=16)
def _names(repos: tuple[str, ...]) -> re.Pattern[str]:
    """Matches our repositories as people spell them. Each group's name ends in the repository's index."""
    spellings = ["(?!)"]
    for index, repo in sorted(enumerate(repos), key=lambda pair: -len(pair[1])):
        words = [re.escape(word) for word in re.split(r"[\W_]+", repo.lower()) if word] or ["(?!)"]
        aliases = ["[ .-]?".join(words), *(["[ .-]?".join(words[1:])] if len(words) > 2 else [])]
        if words in (["pytorch"], ["torch"]):
            aliases = ["pytorch", "torch", "pt"]
        spellings.append(f"(?P<r{index}>{'|'.join(aliases)})")
    return re.compile(rf"(?<![a-z])(?:{'|'.join(spellings)})(?![a-z])")
