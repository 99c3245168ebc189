"""One line of a log, freed of what CI systems, launchers and loggers put in front of it."""

from __future__ import annotations

import re
from typing import NamedTuple

# Longer lines are read in pieces, which bounds the work of every pattern.
LONGEST_LINE = 2**13
COLOUR = re.compile(r"\x1b\[[0-9;?]{0,30}+[A-Za-z]")
# Pasting loses the escape character, or leaves a sign in its place.
BARE_COLOUR = re.compile(r"\[(?:0?[01]|[39]\d|0?[01];[0-9;]{1,8}|[39]\d;[0-9;]{1,12})m")
PASTED_COLOUR = re.compile(rf"(?:[\x1b␛\ufffd]|\^\[)?{BARE_COLOUR.pattern}")
STRUCK_OUT = re.compile(r"~~(?=[\w`|\[*-])[^~]++~~|<(del|s|strike)>[^<]*+</\1>")
CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
STAMP = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
PLACE = r"[\w./<>-]{1,200}+:\d+"
LEVEL = r"DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL"
# In turn: Markdown's quote mark, Compose's service, the time, BuildKit's step, the rank, and the logger.
PREFIX = re.compile(
    rf"""
    (?:>(?:\ (?!\ {{6}})|$)){{0,3}}
    (?:[a-z][\w.-]{{0,60}}[-_]\d{{1,3}}\ \ +\|(?:\ |$))?
    (?:(?:[^\t]{{1,150}}+\t[^\t]{{1,150}}+\t(?=\d{{4}}-))?\[?{STAMP}\]?:?(?:\ \|(?=\ (?!\w+\ *\|)|$))?(?:\ |$))?
    (?:\#\d+\ \d+\.\d+\ )?
    (?P<origin>(?:
        \[(?:rank|default)\ ?\d+\]:\ ?
      | \[\d+,\d+\]<std(?:out|err)>:\ ?
      | \([\w:.=\ -]{{0,60}}pid=\d+[^)]{{0,60}}\)\ ?
      | [a-z][\w.-]{{0,40}}-\d+:\ (?=\[rank|Traceback|\ \ |\w+Error)
    ){{0,3}})
    (?:
        (?P<glog>[VIWEF])\d{{4}}\ {CLOCK}\ +(?:\d+\ )?{PLACE}\]\ ?(?:\[\d+/\d+(?:_\d+)?\]\ )?
      | \[(?P<c10>[IWEF])\d{{0,4}}\ (?:{CLOCK}\ )?{PLACE}\]\ ?
      | (?P<tensorflow>[IWEF])\ {PLACE}\]\ ?
      | (?P<vllm>{LEVEL})\ \d\d-\d\d\ {CLOCK}\ \[?{PLACE}\]\ ?
      | (?P<logging>{LEVEL}):[\w.]{{1,80}}:
      | (?:[\w.]{{1,60}}+:\ )?\[(?P<bracket>{LEVEL})\]:?\ ?
      | \#\#\[(?P<actions>error|warning)\]
    )?
    """,
    re.VERBOSE,
)

# Any other logger's word for it, somewhere in its prefix.
REMARK = re.compile(r"(?<![\w=])(?:DEBUG|INFO|WARN|WARNING)\b|[Ww]arning:|\[(?:W:|warn|info)")
LONGEST_PREFIX = 160
CARRYING_ON = ("V", "D", "I", "W")


class Line(NamedTuple):
    number: int
    # Without prefixes, colours, struck-out words and trailing space. Indentation stays.
    text: str
    # Without colours only.
    whole: str
    # The rank or process that wrote it, where several share the log.
    origin: str
    # The first letter of the logger's level, in capitals, or "".
    level: str
    # The line above, as it stands in the log.
    above: str

    @classmethod
    def parse(cls, number: int, raw: str, above: str = "") -> Line:
        whole = raw.removesuffix("^M").rstrip()
        if BARE_COLOUR.search(whole):
            whole = PASTED_COLOUR.sub("", whole).rstrip()
        prefix = PREFIX.match(whole)
        assert prefix, "every part of the pattern is optional"
        last = prefix.lastgroup
        level = prefix[last][0].upper() if last and last != "origin" else ""
        text = whole[prefix.end() :]
        if "~~" in text or "</" in text:
            text = STRUCK_OUT.sub("", text)
        return cls(number, text, whole, prefix["origin"].rstrip(), level, above)

    @property
    def is_remark(self) -> bool:
        """Logged at a level that the program carries on from."""
        return self.level in CARRYING_ON or (not self.level and bool(REMARK.search(self.text, 0, LONGEST_PREFIX)))

    @property
    def is_plain(self) -> bool:
        """No logger has written it, so a person may have."""
        return self.text in (self.whole, self.whole.lstrip("> "))

    @property
    def previous(self) -> Line:
        return Line.parse(self.number - 1, self.above)
