"""What the benchmarks that follow are run with: a command line, or a heading such as `timm_models_float32_training`."""

from __future__ import annotations

import re
from dataclasses import replace

from lastgood.logs.lines import Line
from lastgood.logs.notes import Certainty
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.subjects import DEVICES, DTYPES, MODEL, check_in, filled, subject_in
from lastgood.logs.variants import place_in_command, place_in_label

SCRIPT = re.compile(r"(huggingface|timm_models|torchbench)\.py +[-\\]", re.IGNORECASE)
ONLY = re.compile(rf"--only[ =]+({MODEL})", re.IGNORECASE)
DEVICE = re.compile(rf" (?:-d ?|--devices?[ =]+)({'|'.join(DEVICES)})\b", re.IGNORECASE)
FLAG = re.compile(r" --(training|inference|float32|float16|bfloat16)\b", re.IGNORECASE)
CHECK = re.compile(r" --(accuracy|performance)\b", re.IGNORECASE)
AMP = re.compile(r" --amp(?![\w-])", re.IGNORECASE)
AMP_DTYPE = re.compile(r"--amp[-_]dtype[ =]+(b?float16)", re.IGNORECASE)
# Paths and addresses name the suites too.
SUITE = re.compile(r"(?<![/.])(?:huggingface|timm|torchbench)(?![/.]|_hub)", re.IGNORECASE)
SCENARIO = re.compile(r"accuracy|performance", re.IGNORECASE)
LONGEST_HEADING = 300
LONGEST_COMMAND = 2000


class BenchmarkSetting(Reader):
    turn = Turn.CASES
    cues = (
        *(f"{suite}{end}" for suite in ("huggingface", "torchbench") for end in (".py ", " ", "_a", "_b", "_f", "]")),
        *("timm_models.py ", "timm_models ", "timm_models_", "timm ", "timm]"),
    )
    _command = ""
    _variant: str | None = None

    def read(self, line: Line) -> bool:
        if self._command or SCRIPT.search(line.text):
            self._command += " " + line.text.removesuffix("\\")
            if not line.text.endswith("\\") or len(self._command) > LONGEST_COMMAND:
                self._read_command(self._command, line.number)
                self._command = ""
        elif len(line.text) < LONGEST_HEADING and SUITE.search(line.text):
            setting = subject_in(line.text)
            if (setting.mode and setting.dtype) or ((setting.mode or setting.dtype) and SCENARIO.search(line.text)):
                # A heading need not repeat the flags of the command above it.
                place = filled(place_in_label(line.text, self.notes.rules), Subject(variant=self._variant))
                self._set(filled(setting, place), check_in(line.text))
        return bool(self._command)

    def _read_command(self, command: str, line: int) -> None:
        setting = subject_in(" ".join(SCRIPT.findall(command) + DEVICE.findall(command) + FLAG.findall(command)))
        if AMP.search(command):
            # Without the second flag, the dtype depends on the device and the version.
            amp = AMP_DTYPE.search(command)
            setting = replace(setting, dtype=DTYPES[f"amp_{amp[1].lower()}"] if amp else None)
        self.notes.end()
        place = place_in_command(command, self.notes.rules)
        self._variant = place.variant
        self.notes.variants.add(place.variant)
        self._set(filled(setting, place), check_in(" ".join(CHECK.findall(command))))
        if only := ONLY.search(command):
            self.notes.begin(Subject(model=only[1]), line)
            self.notes.hint(Subject(model=only[1]), Certainty.STATED)
            self.notes.accuse(replace(self.notes.setting, model=only[1]))

    def _set(self, setting: Subject, check: FailureKind | None) -> None:
        self.notes.setting, self.notes.check = setting, check or self.notes.check
        self.notes.hint(setting, Certainty.STATED)
