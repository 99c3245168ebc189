"""Hides tokens and passwords. Masking keeps every line where it was, and masking twice changes nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from string import ascii_lowercase
from typing import IO, AnyStr
from urllib.parse import quote

from lastgood.logs.decoding import storable
from lastgood.logs.sieve import cued_lines
from lastgood.logs.unpacking import report_chunks

MASK = "***"
COLOUR = r"(?:\x1b\[[0-9;]{0,20}m){0,4}"
VALUE = r"""[^\s"'<>&\x1b]"""
QUOTE = r"""(?:\\?["']|&quot;)"""

LONGEST_SECRET = 4096

# A secret that is known by the name in front of it.
NAMES = ("token", "password", "passwd", "passphrase", "secret", "credential")
KEYS = tuple(f"{word}{gap}key" for word in ("api", "access", "secret", "private", "account") for gap in ("", "_", "-"))
NAMED = re.compile(
    rf"({'|'.join(KEYS + NAMES)})(?:{QUOTE}?{COLOUR} {{0,8}}[:=][ \t]{{0,8}}|(?P<flag> ))"
    rf"""{COLOUR}(?:(?P<quote>["'])(?P<quoted>[^"'\n<>]{{1,200}})(?P=quote)(?!\w)"""
    rf"""|{QUOTE}?(?P<bare>{VALUE}{{1,{LONGEST_SECRET}}}+))""",
    re.IGNORECASE,
)
FLAG = re.compile(r"--[\w-]*\Z")
# Language models and parsers have tokens too.
NOT_SECRET = re.compile(
    r"(?:\b|_)(?:[be]os|pad|unk|sep|cls|mask|next|last|first|start|end|stop|image|video|per|unexpected|to)[_ -]token\Z",
    re.IGNORECASE,
)
HARMLESS = re.compile(r"(?:none|null|true|false|str|=.*|:.*|\$\{{0,2}[a-z_]*\}?)[,;)\]}]*\Z", re.IGNORECASE)
SHORTEST_TOKEN = 8
# As in `"ms/token": 12.345678,`.
MEASURED = re.compile(r"\d+\.\d+(?:e-?\d+)?[,\]}]*")
NAME_CUES = (
    *(f"token{after}" for after in ("=", ":", " =", " :", *"\"'\\&\x1b")),
    "-token ",
    "_token ",
    *NAMES[1:],
    *KEYS,
)

# Secrets that are known by their shape: cues, and a pattern whose first group stays while the rest is hidden.
STARTS = "\n =:\"'`/(,m"
SHAPES = tuple(
    (tuple(cues), re.compile(pattern))
    for cues, pattern in (
        (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"()(?:gh[pousr]_|github_pat_)[\w.-]{19,}[\w-]"),
        (("glpat-", "pypi-age"), r"()(?:glpat-|pypi-AgE)[\w-]{20,}"),
        (("xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-"), r"()(?:xox[abprs]|xapp)-[\w-]{10,}"),
        ((f"{start}hf_" for start in STARTS), r"()hf_[A-Za-z0-9]{30,}"),
        ((f"{start}sk-" for start in STARTS), r"((?<![\w-])|\dm)sk-[\w-]{20,}"),
        (("akia", "asia"), r"()(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
        (("aiza",), r"()AIza[\w-]{35}"),
        (("hooks.slack.com/",), r"(hooks\.slack\.com/\w{1,20}/)[\w/]+"),
        ((".eyj",), r"()(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]++\.[\w-]*"),
        (("bearer ",), r"(?i)(bearer )(?=[a-z]{0,30}\d|[a-z]{16}|[a-z]{0,30}[._-]\w)[\w.~+/=-]{8,}"),
        (("authorization",), rf"(?i)(authorization{QUOTE}?[:=] ?{QUOTE}?(?:basic|token|bearer) ){VALUE}+"),
        (("signature=", "&sig=", "?sig="), r"(?i)([?&;](?:x-amz-|x-goog-)?sig(?:nature)?=)[\w%+/=-]{16,}"),
        (("curl ",), rf"( (?:-u|--user) {QUOTE}?[\w.@-]{{1,100}}:){VALUE}+"),
        (("login ",), rf"(login (?:\S{{1,100}} ){{0,4}}-p {QUOTE}?){VALUE}+"),
        (
            (f"{last}://" for last in f"{ascii_lowercase}0"),
            r"""(://[^\s:/@"'<>]{0,100}+:|://(?=[\w-]{20,100}@))[^\s/"'<>]{1,300}(?=@)""",
        ),
    )
)

KEY_BEGIN = re.compile(r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)")
KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16,}|(?<=\n)[A-Za-z0-9+/=]+(?=\n)")
# Longer than any key, so that one without its end does not hide the rest of the log.
LONGEST_KEY = 8192

# A variable that holds a secret, and not the place of one. `PWD` alone is the shell's folder.
SECRET_VARIABLE = re.compile(
    r"(?!.*_(?:FILE|PATH|DIR|HOME|SOCK)$)"
    r".*(?:TOKEN(?!S|IZ)|PASSW|PASSPHRASE|SECRET|CREDENTIAL|WEBHOOK|(?:KEY|_PWD|(?<![A-Z])(?:PAT|PASS|AUTH))(?![A-Z]))",
    re.IGNORECASE,
)
# A shorter value, such as `false`, is a setting, and hiding it would garble the log.
SHORTEST_VALUE = 6

NAMED_FLAG = 1 << len(SHAPES)
KEY_FLAG = NAMED_FLAG << 1
SECRET_CUES = {
    **{cue: 1 << number for number, (cues, _) in enumerate(SHAPES) for cue in cues},
    **dict.fromkeys(NAME_CUES, NAMED_FLAG),
    "private key": KEY_FLAG,
}


def secrets_in(variables: Mapping[str, str]) -> tuple[str, ...]:
    """The values of those that are named like secrets: line by line, and as shells, URLs and JSON quote them."""
    values = (value for name, value in variables.items() if SECRET_VARIABLE.match(name))
    lines = (storable(line).strip() for value in values for line in value.splitlines())
    spellings = {
        spelling
        for line in lines
        if len(line) >= SHORTEST_VALUE
        for spelling in (line, quote(line, safe=""), json.dumps(line)[1:-1], line.replace("'", "'\\''"))
    }
    # One may hold another, so the longest goes first.
    return tuple(sorted(spellings, key=len, reverse=True))


def hide(secrets: Iterable[str], text: AnyStr) -> AnyStr:
    for secret in secrets:
        text = text.replace(secret, MASK) if isinstance(text, str) else text.replace(secret.encode(), MASK.encode())
    return text


def clean_text(source: str | IO[bytes], secrets: tuple[str, ...] = ()) -> Iterator[str]:
    """The log as it may be stored: unpacked, decoded and masked, in chunks."""
    held = ""
    for chunk in report_chunks(source):
        text = held + hide(secrets, chunk)
        cut = _open_key_start(text)
        held = text[cut:]
        yield mask(text[:cut])
    if held:
        yield mask(held)


def mask(text: str) -> str:
    text = storable(text)
    if not (cued := cued_lines(text, SECRET_CUES)):
        return text
    if any(flags & KEY_FLAG for flags in cued.values()):
        text = _mask_keys(text)
    lines = text.split("\n")
    for index, flags in cued.items():
        for number, (_, shape) in enumerate(SHAPES):
            if flags >> number & 1:
                lines[index] = shape.sub(rf"\1{MASK}", lines[index])
        if flags & NAMED_FLAG:
            lines[index] = _mask_named(lines[index])
    return "\n".join(lines)


def _mask_named(line: str) -> str:
    parts, done, start = [], 0, 0
    while match := NAMED.search(line, start):
        group = "quoted" if match["quoted"] else "bare"
        # What is no secret may be the name of one, as in `invalid token password=...`.
        start = match.end(1)
        if _is_secret(match, match[group]):
            parts += [line[done : match.start(group)], MASK]
            done = start = match.end(group)
    return "".join([*parts, line[done:]])


def _is_secret(match: re.Match[str], value: str) -> bool:
    name = match.string[max(0, match.start() - 40) : match.end(1)]
    if HARMLESS.match(value) or NOT_SECRET.search(name) or (match["flag"] and not FLAG.search(name)):
        return False
    if match[1].lower() == "token" and MEASURED.fullmatch(value):
        return False
    return match[1] not in ("token", "Token") or len(value) >= SHORTEST_TOKEN


def _mask_keys(text: str) -> str:
    parts = KEY_BEGIN.split(text)
    for index in range(2, len(parts), 2):
        body = parts[index][:LONGEST_KEY].partition("-----END")[0]
        parts[index] = KEY_MATERIAL.sub(MASK, body) + parts[index][len(body) :]
    return "".join(parts)


def _open_key_start(text: str) -> int:
    """Where a private key begins that the next chunk will end; or else the length."""
    begin = text.rfind("-----BEGIN", max(0, len(text) - LONGEST_KEY))
    return len(text) if begin < 0 or "-----END" in text[begin:] else begin
