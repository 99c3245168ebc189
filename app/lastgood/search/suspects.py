"""Weighs commits by how their paths, subjects and diffs meet the words of a failure.

A match counts for as much as it is unlikely by chance. A weight only orders the search: it never decides a verdict.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from posixpath import basename, splitext

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Names such as layer_norm or LayerNorm, which say far more than their words.
_COMPOUND = re.compile(r"[A-Za-z]\w*?(?:_[A-Za-z0-9]|[a-z][A-Z])\w*", re.ASCII)
_QUOTED = re.compile(r"['\"`](\w{3,})['\"`]")
_ERROR_TYPE = re.compile(r"\b\w+(?:Error|Exception)\b")
_SHORTEST_WORD = 3
_FILLER = """
    the and for not has have had with from this that are was were can cannot could should would but you your our its
    use used using please get got make set fix add error errors exception failed failure fail found expected object
    attribute function module type value none true false self test tests file line call run runtime assertion
    torch python lib site packages src key name than then when instead around work first forward accuracy
    tiny small base medium large huge cpu
"""
_EMPTY_WORDS = frozenset(_FILLER.split())

# Prose, pictures, tables, CI and lock files seldom change what a test computes, and other tests hardly more often.
_INERT = re.compile(
    r"\.(md|rst|png|jpe?g|gif|svg|ipynb|cff|lock|csv|tsv)$|(^|/)(docs?|examples?|\.circleci|\.github/workflows|licenses?)/"
    r"|(^|/)(README|LICENSE|CHANGELOG|CODEOWNERS|\.gitignore|\.pre-commit)[^/]*$",
    re.IGNORECASE,
)
_TESTS = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.\w+$)")
# A pin stands for all the code that it moves.
_CODE = re.compile(r"\.(py|pyi|pyx|c|cc|cpp|cxx|cu|cuh|h|hpp|cl|rs|go|java|jl|mlir|td|metal|mm)$|pin|^third_party/")
_INERT_SIZE, _TESTS_SIZE, _OTHER_SIZE = 0.001, 0.01, 0.05
# A merge's changes are its branch's, and those commits are weighed too.
_MERGE_SHARE = 0.05
# How far a clue can be trusted to mark the culprit.
_TRUST_NAME, _TRUST_SUBJECT_WORD, _TRUST_WORD = 1.0, 0.7, 0.4
# The best match is often a decoy, such as the same change in another repository, so no one commit may take all.
_CAUTION = 0.7
_MOST_FRAMES = 12
_NOTABLE_WEIGHT = 2.0


class _Where(Enum):
    """How much a match there counts, and how to say it."""

    TRACEBACK = 1.3, "changes {}, which is in the traceback"
    FILE = 2.0, 'a file is named for "{}"'
    PATH = 1.0, 'a path has "{}"'
    SUBJECT = 0.9, 'its subject has "{}"'
    DIFF = 0.7, 'its diff has "{}"'


@dataclass(frozen=True)
class Clues:
    # The files of a traceback, innermost last.
    files: Sequence[str] = ()
    # What failed: the model, the test, operators.
    names: Sequence[str] = ()
    # How it failed: the cause, functions, a tensor's name.
    text: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Touch:
    """What is known of one commit."""

    subject: str
    paths: Sequence[str]
    is_merge: bool = False
    # The changed lines by path, where they have been read.
    diff: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Suspect:
    # The mean over a range is 1.
    weight: float
    reason: str = ""


def weigh(clues: Clues, touches: Mapping[str, Touch]) -> dict[str, Suspect]:
    """A suspect for every commit, by SHA."""
    words = _trusted_words(clues)
    frames = ["/" + file.replace("\\", "/") for file in reversed(clues.files[-_MOST_FRAMES:])]
    matches = {sha: dict(_matches(touch, words, frames)) for sha, touch in touches.items()}
    counts = Counter(match for found in matches.values() for match in found)
    sizes = {sha: sum(map(size_of, touch.paths)) or _INERT_SIZE for sha, touch in touches.items()}
    files = sum(max(size, 1) for size in sizes.values())
    raw, reasons = {}, {}
    for sha, found in matches.items():
        best: dict[str, tuple[float, str]] = {}
        for (clue, where), trust in found.items():
            # A commit of many files meets a clue by chance more often than a commit of one.
            share = 1 / len(touches) if where is _Where.SUBJECT else max(sizes[sha], 1) / files
            surprise = -math.log(-math.expm1(-counts[clue, where] * share))
            strength, wording = where.value
            best[clue] = max(best.get(clue, (0.0, "")), (trust * strength * surprise, wording.format(clue)))
        ranked = sorted(best.values(), reverse=True)
        # Clues come in groups that say one thing, so each further match counts for less.
        score = sum(score / rank for rank, (score, _) in enumerate(ranked, start=1))
        raw[sha] = math.sqrt(sizes[sha]) * math.exp(_CAUTION * score) * (_MERGE_SHARE if touches[sha].is_merge else 1)
        reasons[sha] = "; ".join(reason for _, reason in ranked[:3])
    mean = sum(raw.values()) / max(len(raw), 1)
    return {sha: Suspect(it / mean, reasons[sha] if it / mean >= _NOTABLE_WEIGHT else "") for sha, it in raw.items()}


def _trusted_words(clues: Clues) -> dict[str, float]:
    texts = [_ERROR_TYPE.sub("", text) for text in clues.text]
    quoted = [name for text in texts for name in _QUOTED.findall(text)]
    compounds = [name for text in (*clues.names, *texts) for name in _COMPOUND.findall(text)]
    return (
        dict.fromkeys(_all_terms(texts), _TRUST_WORD)
        | dict.fromkeys(_all_terms(clues.names), _TRUST_SUBJECT_WORD)
        | dict.fromkeys({name.lower() for name in (*quoted, *compounds)} - _EMPTY_WORDS, _TRUST_NAME)
    )


def _matches(
    touch: Touch, words: Mapping[str, float], frames: Sequence[str]
) -> Iterator[tuple[tuple[str, _Where], float]]:
    """Each clue that the commit meets and where, with the trust in it."""
    for path in touch.paths:
        if (depth := next((at for at, frame in enumerate(frames) if frame.endswith(f"/{path}")), None)) is not None:
            yield (path, _Where.TRACEBACK), 1 / (1 + depth / 4)
    code = [path for path in touch.paths if is_code(path)]
    places: dict[_Where, Container[str]] = {
        _Where.FILE: {letters_of(splitext(basename(path))[0]) for path in code},
        _Where.PATH: set(map(letters_of, _all_terms(code))),
        _Where.SUBJECT: set(map(letters_of, terms_of(touch.subject))),
        _Where.DIFF: letters_of("\n".join(touch.diff.get(path, "") for path in code)),
    }
    for word, trust in words.items():
        letters = letters_of(word)
        for where, text in places.items():
            if letters in text:
                yield (word, where), _TRUST_NAME if where is _Where.FILE else trust


def letters_of(name: str) -> str:
    """Equal for the spellings of one name, such as RMSNorm, rms_norm and rmsnorm."""
    return name.lower().replace("_", "")


def is_inert(path: str) -> bool:
    return _INERT.search(path) is not None


def is_code(path: str) -> bool:
    return size_of(path) >= _OTHER_SIZE


def is_test(path: str) -> bool:
    return _TESTS.search(path) is not None


@lru_cache(100_000)
def size_of(path: str) -> float:
    """A change to this file, as a share of one to code."""
    if is_inert(path):
        return _INERT_SIZE
    return _TESTS_SIZE if is_test(path) else 1.0 if _CODE.search(path) else _OTHER_SIZE


def _all_terms(texts: Iterable[str]) -> set[str]:
    return set().union(*map(terms_of, texts))


@lru_cache(100_000)
def terms_of(text: str) -> frozenset[str]:
    """Compound names, and the words that they are made of."""
    terms = {term.lower() for term in (*_WORD.findall(text), *_COMPOUND.findall(text))}
    return frozenset(term for term in terms if len(term) >= _SHORTEST_WORD) - _EMPTY_WORDS
