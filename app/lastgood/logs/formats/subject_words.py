"""Words that give away the device, the mode or the dtype, in any framework's log and in prose."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lastgood.logs.lines import Line
from lastgood.logs.model_names import MODEL_NAME
from lastgood.logs.notes import Certainty
from lastgood.logs.reader import PROSE_CHARACTERS, Reader, Turn
from lastgood.logs.records import Subject
from lastgood.logs.subjects import DEVICE_WORDS, DEVICES, DTYPES, HARDWARE, MODEL, filled, subject_in
from lastgood.logs.variants import place_in_label


@dataclass(frozen=True)
class Sign:
    """Without a subject of its own, the pattern's first group names one."""

    cues: tuple[str, ...]
    pattern: str
    certainty: Certainty
    subject: Subject | None = None


DEVICE, DTYPE = "|".join(DEVICES), "|".join(DTYPES)
TRAINING, INFERENCE = Subject(mode="training"), Subject(mode="inference")
SIGNS = (
    Sign(("detected platform",), rf"detected platform ({DEVICE})\b", Certainty.STATED),
    Sign(("platforms: ",), rf"^platforms: ({DEVICE})$", Certainty.STATED),
    Sign(tuple(f"[{device}]" for device in DEVICES), rf"(?<!\w)\[({DEVICE})\]", Certainty.IMPLIED),
    Sign(("device",), rf"(?:^\W*|--|using )device[ :=*`]+({DEVICE})\b", Certainty.IMPLIED),
    Sign(("dtype", "precision"), rf"^[\s*-]*(?:dtype|precision)\**: *\W*({DTYPE})\W*$", Certainty.IMPLIED),
    Sign(("--dtype",), rf"--dtype[ =]+({DTYPE})\b", Certainty.IN_PASSING),
    Sign(("suite: ",), r"\bsuite: (\w+)", Certainty.IN_PASSING),
    Sign(("mode",), r"^[\s*-]*mode\**: *\W*(training|inference)\W*$", Certainty.IMPLIED),
    Sign(("suite",), r"^[\s*-]*suite\**: *\W*(\w+)\W*$", Certainty.IMPLIED),
    Sign(("training", "inference"), rf"\b((?:{DTYPE})\W{{1,3}}(?:training|inference))\b", Certainty.MENTIONED),
    Sign(("step ", "step:", "iter"), r"\b(?:step|iter|iteration)\W{0,3}\d.{0,80}loss", Certainty.IMPLIED, TRAINING),
    Sign(("epoch", "global_step"), r"\b(?:epoch|global_step)\W{0,3}\d", Certainty.IMPLIED, TRAINING),
    Sign(
        ("backward", "train", "bprop"),
        r"\.(?:backward|train|fit)\(.*\)$|in train(?:ing)?_step|bprop/",
        Certainty.IMPLIED,
        TRAINING,
    ),
    Sign(
        ("train", "tuning", "训练", "微调"),
        r"\btraining\b|\b(?:pre)?train\w*\.py|fine-?tuning|训练|微调",
        Certainty.MENTIONED,
        TRAINING,
    ),
    Sign(
        ("inference", "推理"),
        r"\binference\b(?![ _](?:mode|tensor))|inferencesession|推理",
        Certainty.MENTIONED,
        INFERENCE,
    ),
    *(
        Sign(cues, pattern, Certainty.MENTIONED, Subject(device=device))
        for device, (cues, pattern) in DEVICE_WORDS.items()
    ),
    *(
        Sign(
            tuple(cue for name in names for cue in ([name] if len(name) > 3 else [f" {name}", f"[{name}"])),
            rf"(?<![a-z/.-])(?:{'|'.join(names)})s?(?![a-z]|/[a-z]+[-_]\w)|processgroup(?:{'|'.join(names)})",
            Certainty.IN_PASSING,
            Subject(device=device),
        )
        for device, names in HARDWARE.items()
    ),
)
COMPILED_SIGNS = [(sign, re.compile(sign.pattern)) for sign in SIGNS]
LONGEST_READ = 500
NAMED_MODEL = re.compile(rf"[\s*-]*model(?: name)?\**: *[`*]*(?=\D)({MODEL})[`*]*$", re.IGNORECASE)
# Every environment report names the devices that are absent too.
ABSENT = re.compile(
    r": *(?:n/a|none|false|no \w+|could not collect|not set|disabled)\b|^vulnerability|^\[(?:pip|conda)"
)


class SubjectWords(Reader):
    turn = Turn.LEFTOVERS
    cues: tuple[str, ...] = ("model:", "model*", "model name", *(cue for sign in SIGNS for cue in sign.cues))
    _characters = 0

    def read(self, line: Line) -> None:
        self._characters += len(line.text)
        if self._characters > PROSE_CHARACTERS:
            # A log tells what it runs on early, and then repeats it.
            self.cues = ()
            return
        text = line.text[:LONGEST_READ].lower()
        signs = [(sign, pattern) for sign, pattern in COMPILED_SIGNS if pattern.search(text)]
        if ABSENT.search(text):
            return
        if line.is_title or any(sign.subject and sign.subject.device for sign, _ in signs):
            # A vendor's or a library's name within a model's says nothing of the run.
            text = MODEL_NAME.sub("model", line.text[:LONGEST_READ]).lower()
        if line.is_title:
            self.notes.hint(filled(subject_in(text), place_in_label(text, self.notes.rules)), Certainty.IN_PASSING)
        if model := NAMED_MODEL.match(line.text):
            self.notes.hint(Subject(model=model[1]), Certainty.MENTIONED)
            self.notes.accuse(Subject(model=model[1]))
        for sign, pattern in signs:
            if match := pattern.search(text):
                self.notes.hint(sign.subject or subject_in(match[1]), sign.certainty)
