"""The words that call a version good or bad."""

from __future__ import annotations

import re

from lastgood.logs.prose import plain
from lastgood.logs.versions import End

WORKS, FAILS = r"(?:pass(?:e[sd]|ing)?|work(?:s|ed|ing)?)", r"(?:fail(?:s|ed|ing|ures?)?|regress\w*|crash\w*|errors?)"
END_WORDS = re.compile(
    rf"""\b(?:
      (?P<neither>fix(?:ed|es)?|recover\w+|resolved|guilty|culprit|suspect\w*|revert\w*+(?!\ back)
        |caused\ by|introduced|bisected|(?:regressed|offending|breaking)\ (?:in\ this\ )?commit
        |now\ {WORKS}|{WORKS}\ (?:again|now|(?:in|with|on)\ (?:the\ )?(?:latest|newer)))
    | (?P<not_good>(?:not|\w{{1,9}}n['’]t|cannot|no\ longer|stopped)\ (?:{WORKS}|run)|but\ not)
    | (?P<good>(?:no|not|\w{{1,9}}n['’]t|without)\ (?:\w+\ )?(?:{FAILS}|issues?|problems?|reproduc\w+|happen|occur)
        |good|lkg|{WORKS}|fine|ok|green|baseline|success\w*|vs|versus|compar(?:ed?|ing|ison)|relative\ to|than|faster
        |(?:slow|regress|drop|los[est]|wors|ratio|perf|measur|degrad)[^,;]{{0,40}}?\ (?:against|over|from|behind)
        |can\ (?:only\ )?run)
    | (?P<bad>bad|broken?|breaks|red|{FAILS}|drops?|dropped|slower|hangs?|segfaults?|ooms?)
    )\b|(?P<good_zh>(?<!不)正常)|(?P<bad_zh>报错|失败|不正常)""",
    re.VERBOSE,
)
ENDS = {"neither": End.NEITHER, "good": End.GOOD, "good_zh": End.GOOD}
# These count only where nothing plainer is said: "latest good" is good.
EARLIER = re.compile(r"\b(?:old|previous\w*|ref|refer|reference|before|base|control|downgrad\w+|back to)\b")
LATER = re.compile(r"\b(?:current|target|new|after|affected|treatment|candidate|upgrad\w+)\b")


def end_in(words: str) -> End | None:
    """What the last telling word says."""
    words = plain(words)
    groups = [match.lastgroup or "" for match in END_WORDS.finditer(words)]
    if groups:
        return End.NEITHER if "neither" in groups else ENDS.get(groups[-1], End.BAD)
    return End.GOOD if EARLIER.search(words) else End.BAD if LATER.search(words) else None
