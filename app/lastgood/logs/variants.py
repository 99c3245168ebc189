"""Where and how a case ran: its hardware and its variant. Only what the config lists is inferred."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from lastgood.logs.records import Rules, Subject

# The case that times a benchmark's eager run. It needs no listing.
EAGER = "eager"
DEFAULT_BACKEND = "inductor"
# The benchmarks' defaults, which they record as if they had been given.
ACCURACY_BATCHES = {"huggingface": 1, "torchbench": 4, "timm_models": 8}
OFF = r"(?:no|without|disabled?) "
# Each gives a word, in which its group stands for {}. Labels have spaces in place of their punctuation.
IN_LABEL = {
    "dynamic": r"(?<!no )\bdynamic\b(?! (?:false|quant))",
    "cpp_wrapper": r"(?<!no )\bcpp ?wrapper\b(?! false)",
    "freezing": r"(?<!no )\bfreezing\b(?! false)",
    "no_cudagraphs": rf"\b{OFF}cudagraphs?\b|\bcudagraphs? false\b",
    "cudagraphs": r"\bcudagraphs?\b",
    "batch-{}": r"\b(?:bs|batch(?: size)?) ?(\d{1,9})\b",
    "backend-{}": r"\b(aot (?:eager(?: decomp partition)?|inductor))\b",
}
IN_COMMAND = {
    "dynamic": r" --dynamic-(?:shapes|batch-only)\b",
    "cpp_wrapper": r"cpp[-_]wrapper(?!=['\"]?(?:0|false))(?:=| |$)",
    "freezing": r" --freezing\b|_freezing=['\"]?1",
    "no_cudagraphs": r" --disable-cudagraphs\b",
    "batch-{}": r" --batch[-_]size[ =]+(\d{1,9})\b",
    "backend-{}": r" --backend[ =]+['\"]?(\w{1,40})",
}
# The benchmarks use CUDA graphs unless they are told not to, and run on CUDA unless they are told otherwise.
OTHER_DEVICE = re.compile(r" (?:-d ?|--devices?[ =]+)(?!cuda|rocm)[a-z]")
OUTPUT = re.compile(r" --output(?:-directory)?[ =]+(\S+)")


def joined(*variants: str | None) -> str | None:
    """The variant that has the words of all of these."""
    return "+".join(sorted({word for variant in variants if variant for word in variant.split("+")})) or None


def is_eager(subject: Subject) -> bool:
    return EAGER in (subject.variant or "").split("+")


@lru_cache(maxsize=1024)
def place_in_label(label: str, rules: Rules) -> Subject:
    """From a path, a heading or a cell."""
    if not (rules.hardware or rules.variants):
        return Subject()
    label = _spaced(label)
    words = _words(IN_LABEL, label)
    if "no_cudagraphs" in words:
        words.remove("cudagraphs")
    # Any other name that is listed in full.
    words |= {word for word in rules.variants if word not in IN_LABEL and f" {_spaced(word)} " in f" {label} "}
    words -= {shorter for shorter in words for word in words if word.startswith(f"{shorter}_")}
    return Subject(hardware=_hardware(label, rules), variant=_listed(words - {EAGER}, rules))


def place_in_command(command: str, rules: Rules) -> Subject:
    """From the command line of one of PyTorch's benchmarks."""
    command = command.lower()
    words = _words(IN_COMMAND, OUTPUT.sub("", command)) - {f"backend-{DEFAULT_BACKEND}"}
    if " --accuracy" in command:
        words -= {f"batch-{size}" for suite, size in ACCURACY_BATCHES.items() if f"{suite}.py" in command}
    if not (OTHER_DEVICE.search(command) or any(word.startswith(("no_cudagraphs", "backend-")) for word in words)):
        words.add("cudagraphs")
    outputs = _spaced(" ".join(OUTPUT.findall(command)))
    return Subject(hardware=_hardware(outputs, rules), variant=_listed(words, rules))


def _words(patterns: dict[str, str], text: str) -> set[str]:
    found = ((word, re.search(pattern, text)) for word, pattern in patterns.items())
    return {word.format(*match.groups()).replace(" ", "_") for word, match in found if match}


def _listed(words: Iterable[str], rules: Rules) -> str | None:
    return joined(*(word for word in words if any(fnmatchcase(word, listed) for listed in rules.variants)))


def _hardware(label: str, rules: Rules) -> str | None:
    """The listed name whose words are all there, unless another is too and is not a part of it."""
    present = set(label.split())
    fitting = {name: words for name in rules.hardware if (words := set(_spaced(name).split())) <= present}
    fullest = [name for name, words in fitting.items() if all(other <= words for other in fitting.values())]
    return fullest[0] if fullest else None


def _spaced(label: str) -> str:
    return " ".join(re.findall(r"[a-z0-9]+", label.lower()))
