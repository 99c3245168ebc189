"""What a text says about its failure's surroundings: versions, the environment, and the device, mode or dtype."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from lastgood.logs.events import Certainty, Event, Fact, Hint, Mention, Named
from lastgood.logs.labels import WORD, Marked, end_of, is_label
from lastgood.logs.lines import Line
from lastgood.logs.records import Rules, Subject
from lastgood.logs.scanner import OPENING_CHARACTERS, Reader
from lastgood.logs.subjects import DEVICE_WORDS, DEVICES, DTYPES, MODEL, subject_in
from lastgood.logs.variants import place_in_label
from lastgood.logs.versions import End

# A heading that is no label may still say that what follows is no bad version: "It passes again with:".
NOT_BAD = re.compile(r"\b(?:pass|work|fix|good|revert|guilty|suspect|culprit|before)", re.IGNORECASE)
# What makes a number in a sentence a version.
ABOUT_VERSIONS = re.compile(r"\$\d|release|wheel|version|nightl|baseline|commit|upgrad|regress|since|compar|against")
SHORTEST_SENTENCE_WORDS = 4


class VersionLabels(Reader):
    """A label beside a version, or a heading above several."""

    reads_opening = True
    cues = (
        *("known good", "last good", "latest good", "good commit", "bad commit", "first bad", "\ngood:", "\nbad:"),
        *("commit_id", "torch version", "torch commit", "# versions", "\nversions"),
    )
    _heading: End | None = None
    # Whether the heading is only the label of the line above, which reaches no further than its paragraph.
    _is_implied = False
    _is_fenced = False

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        # The repositories that have their version under this heading.
        self._taken: set[str | None] = set()

    def read(self, line: Line) -> Iterator[Event]:
        text = line.text.strip()
        self._is_fenced ^= text.count("```") == 1
        if line.level:
            self._head(None)
        elif text.strip("`") and not text.startswith("```"):
            yield from self._read_text(text, line)
        elif self._is_implied:
            self._head(None)
        self.follows = self._heading is not None

    def _head(self, end: End | None, is_implied: bool = False) -> None:
        self._heading, self._is_implied, self._taken = end, is_implied, set()

    def _read_text(self, text: str, line: Line) -> Iterator[Event]:
        marked = Marked(text, line.number, self.rules.repos)
        words = WORD.findall(marked.text)
        if not marked.revisions:
            is_heading = text.rstrip("*").endswith((":", "：")) or text.startswith(("#", "**"))
            if is_label(words) and (is_heading or len(words) > 1):
                self._head(end_of(words))
            else:
                self._head(End.NEITHER if text.endswith(":") and NOT_BAD.search(text) else None)
            return
        versions = marked.versions(self._heading)
        if not line.above.strip() and any(version.repo in self._taken for version in versions):
            self._head(None)
            versions = marked.versions()
        ends = {version.end for version in versions if version.repo}
        if not versions or (ends and ends != {self._heading}):
            self._head(ends.pop() if len(ends) == 1 else None, is_implied=True)
        self._taken |= {version.repo for version in versions if version.repo}
        yield from versions
        is_sentence = line.is_plain and len(words) >= SHORTEST_SENTENCE_WORDS and not self._is_fenced
        if is_sentence and not versions and ABOUT_VERSIONS.search(marked.text):
            yield from (Mention(revision) for _, revision in marked.revisions if not revision.startswith("0."))


START = re.compile(
    r"\W*(?:versions?|environment|system info\b.*|collecting environment information)\W*$", re.IGNORECASE
)
FIRST_FACT = re.compile(r"\W*pytorch version *:", re.IGNORECASE)
PACKAGE = re.compile(r"(?:\[pip3?\] )?([\w.-]{1,60})==(\S+)$")
FACT = re.compile(r"[\s*-]*+([A-Za-z][\w ()/.-]{0,60})\**(?::\** +|=)(\S.*)")
# The processor's flags and caches would crowd out what matters.
WORTH_KEEPING = re.compile(
    r"version|commit|driver|available|used to build|debug|platform|device|hardware|container|gpu|^os\b|^model name",
    re.IGNORECASE,
)
VERSION = re.compile(r"v?\d+\.\d+\S*$|[0-9a-f]{7,40}$", re.IGNORECASE)
PROCESSOR = re.compile(r"cpu|bogomips|vulnerab", re.IGNORECASE)
# Lines that are no facts, after which the block has ended.
LINES_TO_WAIT = 25


class Environment(Reader):
    """The output of `collect_env`, and the blocks of versions that people write in its place."""

    cues = ("versions", "environment\n", "environment:", "environment info", "system info", "pytorch version")
    _lines_left = 0

    def read(self, line: Line) -> Iterator[Event]:
        if START.match(line.text) or FIRST_FACT.match(line.text):
            self._lines_left = LINES_TO_WAIT
        if self._lines_left and not line.level and (fact := PACKAGE.match(line.text) or FACT.match(line.text)):
            name, value = fact[1].strip(), fact[2].strip("` ")
            if WORTH_KEEPING.search(name) or (VERSION.match(value) and not PROCESSOR.search(name)):
                yield Fact(name, value)
        elif self._lines_left:
            self._lines_left -= 1
        self.follows = self._lines_left > 0


DEVICE, DTYPE = "|".join(DEVICES), "|".join(DTYPES)
TRAINING, INFERENCE = Subject(mode="training"), Subject(mode="inference")
STATED, IMPLIED, MENTIONED = Certainty.STATED, Certainty.IMPLIED, Certainty.MENTIONED
# Each has its cues, a pattern for the line in lower case, and what that shows. None stands for the pattern's group.
SIGNS: tuple[tuple[tuple[str, ...], str, Certainty, Subject | None], ...] = (
    (("detected platform", "platforms: "), rf"(?:detected platform|^platforms:) ({DEVICE})\b(?!,)", STATED, None),
    (tuple(f"[{device}]" for device in DEVICES), rf"(?<!\w)\[({DEVICE})\]", IMPLIED, None),
    (("device",), rf"(?:^\W*|--|using )device[ :=*`]+({DEVICE})\b", IMPLIED, None),
    (
        ("dtype", "precision", "mode", "suite"),
        r"^[\s*-]*(?:dtype|precision|mode|suite)\**: *\W*(\w+)\W*$",
        IMPLIED,
        None,
    ),
    (("training", "inference"), rf"\b((?:{DTYPE})\W{{1,3}}(?:training|inference))\b", MENTIONED, None),
    (("step ", "step:", "iter"), r"\b(?:step|iter|iteration)\W{0,3}\d.{0,80}loss", IMPLIED, TRAINING),
    (("epoch", "global_step"), r"\b(?:epoch|global_step)\W{0,3}\d", IMPLIED, TRAINING),
    (
        ("backward", "train", "bprop"),
        r"\.(?:backward|train|fit)\(.*\)$|in train(?:ing)?_step|bprop/",
        IMPLIED,
        TRAINING,
    ),
    (
        ("train", "tuning", "训练", "微调"),
        r"\btraining\b|\b(?:pre)?train\w*\.py|fine-?tuning|训练|微调",
        MENTIONED,
        TRAINING,
    ),
    (("inference", "推理"), r"\binference\b(?![ _](?:mode|tensor))|inferencesession|推理", MENTIONED, INFERENCE),
    *((cues, pattern, MENTIONED, Subject(device=device)) for device, (cues, pattern) in DEVICE_WORDS.items()),
)
COMPILED_SIGNS = [(re.compile(pattern), certainty, subject) for _, pattern, certainty, subject in SIGNS]
LONGEST_READ = 500
NAMED_MODEL = re.compile(rf"[\s*-]*model(?: name)?\**: *[`*]*(?=\D)({MODEL})[`*]*$", re.IGNORECASE)
# Every environment report names the devices that are absent too.
ABSENT = re.compile(
    r": *(?:n/a|none|false|no \w+|could not collect|not set|disabled)\b|^vulnerability|^\[(?:pip|conda)"
)
TORCHBENCH = re.compile(rf"TorchBenchModelConfig\(name='({MODEL})', (test='\w+', device='\w+')")
TAG = re.compile(r"\[([^\]]{1,40})\]")


class SubjectWords(Reader):
    """Labels, and the words that only one device's stack or one mode prints."""

    cues: tuple[str, ...] = (
        *("model:", "model*", "model name", "torchbenchmodelconfig(", "# [", "\n["),
        *(cue for cues, *_ in SIGNS for cue in cues),
    )
    _characters = 0

    def read(self, line: Line) -> Iterator[Event]:
        self._characters += len(line.whole) + 1
        if self._characters > OPENING_CHARACTERS:
            # A log tells what it runs on early, and then repeats it.
            self.cues = ()
            return
        text = line.text[:LONGEST_READ].lower()
        if ABSENT.search(text):
            return
        if line.number == 1:
            yield Hint(place_in_label(" ".join(TAG.findall(text)), self.rules), MENTIONED)
        if model := NAMED_MODEL.match(line.text):
            yield Named(Subject(model=model[1]))
        elif config := TORCHBENCH.search(line.text):
            yield Hint(replace(subject_in(f"torchbench {config[2]}"), model=config[1]), IMPLIED)
        for pattern, certainty, subject in COMPILED_SIGNS:
            if match := pattern.search(text):
                yield Hint(subject or subject_in(match[1]), certainty)
