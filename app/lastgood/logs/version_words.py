"""Reads one sentence for revisions: whose each is, and whether it is called good or bad."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from lastgood.logs.end_words import FAILS, WORKS, end_in
from lastgood.logs.prose import plain
from lastgood.logs.software_names import software_names
from lastgood.logs.versions import End, Form, Version

LONGEST_SENTENCE = 1500
SHA = r"[0-9a-f]{7,40}"
REVISION = re.compile(
    rf"""
    https?://[\w.-]+/(?:[\w.-]+/)*?(?P<project>[\w.-]+)/(?:-/)?(?:commits?|tree|compare)/
        (?P<linked>{SHA})(?:\.{{2,3}}(?P<until>{SHA}))?\b[^\s)]*
    | https?://\S+
    | (?<![\w/+-])(?<!\w\.)(?:
        (?P<date>20\d\d-[01]\d-[0-3]\d)(?![T\ ]\d\d:)
      | (?P<build>\d+\.\d+\.\d+(?:(?:a|b|rc)\d+)?(?:\.dev\d{{8}}(?:\+\w+(?:\.\w+)*)?|\+(?:git)?{SHA}))
      | (?P<release>(?:release/|v)?\d{{1,4}}\.\d+(?:\.\d+)?(?:-?(?:a|b|rc|\.?post)\d+)?(?:\+\w+(?:\.\w+)*)?)
      | (?P<sha>{SHA})
    )(?![\w/%]|[.-]\w)
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
LINK = re.compile(r"\[`?[0-9a-f]{7,40}`?\]\((?=http)")
GLUED_RELEASE = re.compile(r"\b(pytorch|torch|pt)-?(?=\d\.\d)", re.IGNORECASE)
# As in the name of an environment: `pytorch_2.9_nightly_20250801`.
NIGHTLY_DAY = re.compile(r"(?:_\d+\.\d+_)?nightly[ _-](20\d\d)([01]\d)([0-3]\d)\b", re.IGNORECASE)
# The subject of a nightly's commit, which names the commit that it was made from.
NIGHTLY_SUBJECT = re.compile(rf"20\d\d-\d\d-\d\d nightly release \(({SHA})\)")
OTHER_DATE = re.compile(
    r"(?<![\w.+/-])(?:dev)?(20[1-3]\d)([/.]?)(0[1-9]|1[0-2])\2([0-2]\d|3[01])(?:\+\w+)?(?![\w/]|[.-]\w| \d\d:)"
)
CLAUSE_BREAK = re.compile(
    r"[,;，；。]|\. |\b(?:but(?! not)|while|whereas|and)\b|(?=\b(?:vs|versus|compared|but not|than)\b)"
)
TURN = re.compile(r"[;；。]|\. |\b(?:but|while|whereas|not)\b")
RANGE_START = re.compile(r"\b(?:between|from|range)\b[^,;]{0,40}$")
RANGE_MIDDLE = re.compile(r"\W*(?:and|to)\b[\w ]{0,24}\W*$")
ARROW = re.compile(r"[\s`]*(?:\.{2,3}|-+>|→|~)[\s`]*$")
VERSUS = re.compile(r"[\w )`]{0,12}\b(?:vs|versus)\b\.?[\w `]{0,12}$")

# What must stand next to a revision of no named repository. Logs are full of other hashes and numbers.
ANNOUNCEMENT = re.compile(
    rf"\b(?:commit|sha|revision|nightly|daily|wheel|version|release|good|bad|lkg|baseline|working|broken|between|since"
    rf"|(?:{WORKS}|{FAILS}|fine|broke)(?: \w+)? (?:at|on|with|in)|(?:last|first) \w+)\b"
)
COMPARED = re.compile(r"\bslower\b|\bregression\b|\bcompared (?:with|to)\b", re.IGNORECASE)
FILLER = re.compile(
    r"(?:\W|\b(?:commit|id|hash|sha|version|release|nightly|wheel|main|master|is|was|at|of|the|installed|upstream"
    r"|build|stable|pin|pinned|git|checkout)\b)*+$"
)
# Any other word in front of a revision is the name of other software.
NO_NAME = re.compile(
    r"(?:^|\b(?:\w+(?:ed|ing|ly)|an?|and|or|but|in|on|to|by|for|from|since|until|with|between|over|vs|it|this|that|our|my"
    r"|last|first|latest|known|one|run|night|day|date|tag|branch|revision|range|are|use|uses|rc|only|both|like|builds|commits|versions|wheels|nightlies"
    r"|good|bad|lkg|pass\w*|works?|fail\w*|fine|ok|green|red|broken?|baseline|than|against|behind|slower|regression|success\w*"
    r"|old|new|previous|current|target|ref\w*|base|before|after|control|treatment|candidate|status)|\d|[^\0-~])$"
)
# How a sentence says what its writer ran.
RAN = re.compile(r"\b(?:using|use[sd]?|on|with|in|running|ran|install\w*|have|version)\b")
LONGEST_LABEL_WORDS = 6
BASELINE = re.compile(r"\W{0,3}(?:(?:release|wheel|as|is|the|our) )*(?:baseline|reference)\b(?!\W*:)")
PLAIN_NUMBER = re.compile(r"\d+(?:\.\d+)?$")
UNIT = re.compile(r" ?(?:[mµu]?s|sec\w*|min\w*|hours?|times|x|[kmg]i?b|it|tokens?)\b")


def versions_in(sentence: str, line: int, repos: tuple[str, ...], heading: End | None = None) -> list[Version]:
    """`heading` is what the lines above say of revisions that have no word of their own."""
    sentence = GLUED_RELEASE.sub(r"\1 ", LINK.sub("(", sentence[:LONGEST_SENTENCE]))
    sentence = NIGHTLY_DAY.sub(r" nightly \1-\2-\3", NIGHTLY_SUBJECT.sub(r"commit \1", sentence))
    sentence = OTHER_DATE.sub(r"\1-\3-\4", sentence)
    matches = [match for match in REVISION.finditer(sentence) if match.lastgroup]
    return list(_versions(sentence, matches, line, repos, heading)) if matches and repos else []


def version_of_column(name: str, end: End, line: int, repos: tuple[str, ...]) -> list[Version]:
    """The revision in a column's name, whose other words are about what was measured."""
    revision = REVISION.search(name := OTHER_DATE.sub(r"\1-\3-\4", GLUED_RELEASE.sub(r"\1 ", name)))
    owner = software_names(repos).search(name) if repos else None
    if not (revision and repos):
        return []
    return versions_in(f"{end} {owner[0] if owner else repos[0]} {revision[0]}", line, repos)


def _versions(
    sentence: str, matches: list[re.Match[str]], line: int, repos: tuple[str, ...], heading: End | None
) -> Iterator[Version]:
    edges = [0, *(edge for match in matches for edge in match.span()), len(sentence)]
    gaps = [plain(sentence[start:end]) for start, end in list(pairwise(edges))[::2]]
    names, owner, end, series = software_names(repos), None, None, ""
    for index, match in enumerate(matches):
        before = gaps[index]
        named = list(names.finditer(before))
        owner = named[-1] if named else owner
        is_continued = index > 0 and end is not None and not TURN.search(before)
        range_end = _range_end(gaps, matches, index)
        own_end = range_end or _said_end(before, gaps[index + 1]) or (end if is_continued else None)
        end = own_end or heading
        form, revision = _revision(match)
        is_beside_name = bool(named and FILLER.match(before, named[-1].end()))
        if match["project"] and (linked := names.fullmatch(plain(match["project"]))):
            owner, is_beside_name = linked, True
        elif match["project"] and not is_beside_name:
            continue
        # As in "25.44 of the driver".
        whose = owner or names.search(gaps[index + 1], 0, len(CLAUSE_BREAK.split(gaps[index + 1])[0]))
        is_other = not is_beside_name and not NO_NAME.search(FILLER.sub("", before[-80:]))
        made = partial(Version, revision=revision, form=form, is_named=bool(whose or is_other), line=line)
        if is_other or (whose and whose.lastgroup is None):
            yield made(end=End.NEITHER, repo=None, is_labelled=False)
            continue
        is_announced = bool(
            ANNOUNCEMENT.search(before[-60:])
            or range_end
            or (own_end and "commit" in gaps[index + 1])
            or (own_end and COMPARED.search(sentence))
        ) or (heading is not None and FILLER.match(before) is not None and not gaps[-1].strip(" .`)"))
        # In "from PyTorch 2.1 to 2.4", the first vouches for the second.
        is_beside_name |= bool(own_end and series and revision.startswith(series) and not UNIT.match(gaps[index + 1]))
        if not _is_credible(form, revision, end, is_beside_name, is_announced or (owner is not None and bool(own_end))):
            continue
        if end is None and not _says_what_ran(gaps, before):
            continue
        series = revision.partition(".")[0] + "." if form is Form.RELEASE else ""
        repo = repos[int(whose.lastgroup[1:])] if whose and whose.lastgroup else repos[0]
        if match["until"]:
            yield made(end=End.GOOD, repo=repo, is_labelled=True)
            yield made(end=End.BAD, repo=repo, is_labelled=True, revision=match["until"])
        else:
            yield made(end=end or End.BAD, repo=repo, is_labelled=bool(end))


def _says_what_ran(gaps: list[str], before: str) -> bool:
    """A version that is called neither good nor bad is the bad one only in a label, or after "I am using"."""
    words = re.findall(r"[a-z]+", before)
    is_label = before.rstrip(" `*(").endswith((":", "=")) or len(" ".join(gaps).split()) <= LONGEST_LABEL_WORDS
    return is_label or bool(RAN.search(" ".join(words[-4:])))


def _revision(match: re.Match[str]) -> tuple[Form, str]:
    if sha := match["linked"] or match["sha"]:
        return Form.SHA, sha
    return Form[(match.lastgroup or "").upper()], match[0]


def _is_credible(form: Form, revision: str, end: End | None, is_beside_name: bool, is_announced: bool) -> bool:
    if is_beside_name:
        return True
    if PLAIN_NUMBER.match(revision):
        return False
    return (end is not None and is_announced) or (form is Form.BUILD and end is not None)


def _said_end(before: str, after: str) -> End | None:
    """Within its own clause, the words before a revision count first."""
    if BASELINE.match(after):
        return End.GOOD
    return end_in(CLAUSE_BREAK.split(before)[-1]) or (
        end_in(words) if not (words := CLAUSE_BREAK.split(after)[0]).rstrip().endswith((":", "=")) else None
    )


def _range_end(gaps: list[str], matches: list[re.Match[str]], index: int) -> End | None:
    """For "between A and B", "from A to B" and "A..B"."""
    for first, end in ((index, End.GOOD), (index - 1, End.BAD)):
        if 0 <= first < len(gaps) - 2:
            middle = gaps[first + 1]
            is_versus = (
                VERSUS.match(middle)
                and matches[first].lastgroup == matches[first + 1].lastgroup != "sha"
                and not matches[first]["linked"]
            )
            if is_versus or ARROW.match(middle) or (RANGE_START.search(gaps[first]) and RANGE_MIDDLE.match(middle)):
                is_backwards = "downgrad" in gaps[first] or "rolling back" in gaps[first]
                is_backwards |= _is_newer(matches[first], matches[first + 1])
                return {End.GOOD: End.BAD, End.BAD: End.GOOD}[end] if is_backwards else end
    return None


def _is_newer(one: re.Match[str], other: re.Match[str]) -> bool:
    """Only releases, nightlies and dates show their order."""
    if one.lastgroup != other.lastgroup or one.lastgroup not in ("release", "build", "date"):
        return False
    mine, theirs = ([int(part) for part in re.findall(r"\d+", match[0].partition("+")[0])] for match in (one, other))
    return mine[: len(theirs)] > theirs[: len(mine)]
