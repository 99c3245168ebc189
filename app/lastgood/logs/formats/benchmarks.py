"""PyTorch's dynamo benchmarks: their commands, their output, their summaries, and the checks of their CSVs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from lastgood.logs import statuses
from lastgood.logs.errors import Error, Weight
from lastgood.logs.events import Began, Certainty, Event, Hint, Mark, Named, Outcome, Setting, Status
from lastgood.logs.lines import Line
from lastgood.logs.records import MAX_RESULTS, FailureKind, NotRun, Rules, Subject, Unrun
from lastgood.logs.scanner import Reader
from lastgood.logs.subjects import DEVICES, DTYPES, MODEL, NOBODY, WORDS, check_in, filled, subject_in
from lastgood.logs.variants import place_in_command, place_in_label

PLAIN_WORDS = (*(status for status in statuses.ALL if status not in statuses.TELLING), "fail")
TELLING = "|".join(statuses.TELLING)
CASE = re.compile(
    rf"(?:^[>`*# -]*+|[\]:`] ?|  )({'|'.join(DEVICES)})(?::\d)? +(train|eval) +({MODEL})"
    rf"(?=`*$|  | ?[\[(]| (?-i:[A-Z])| \d| (?:{'|'.join(statuses.ALL)}|loading|running)\b)",
    re.IGNORECASE,
)
OUTCOME = re.compile(
    rf"(?:({'|'.join(statuses.ALL)}|fail)|(\d{{1,6}}[.,]\d{{1,6}})x(?: p=[\d.]+| SAME)?)`*$", re.IGNORECASE
)
# Progress bars and warnings leave their line open, and the status lands at its end.
TRAILING_OUTCOME = re.compile(rf"(?:^|[\s\]])`*({TELLING})`*$", re.IGNORECASE)
MODEL_AND_STATUS = re.compile(
    rf"\W*+(?:\d+[.)] +)?\W*+(?!(?:status|result|accuracy|error|output|got|with|no|still)\b)({MODEL})"
    rf"\W++(?:(?:got|gets)\W++)?({TELLING})\W*$",
    re.IGNORECASE,
)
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
# lastgood's own training check ends in the same words as a benchmark, but checks a loss.
TRAINING_STEP = re.compile(r"step 0 loss \S+")


class BenchmarkLog(Reader):
    """A command or a heading that sets the case, a line that names the model, and later a status or a speed-up."""

    cues = (
        *(f"{device}{gap}{mode} " for device in DEVICES for gap in (" ", "  ") for mode in ("train", "eval")),
        ":0 train ",
        ":0 eval ",
        *statuses.TELLING,
        *(f"{edge}{word}{end}" for word in PLAIN_WORDS for edge in "\n " for end in ("\n", " \n", "  ", "`")),
        *(f"{mark}{'0' * digits}x" for mark in ("0.", "0,") for digits in range(1, 7)),
        *(f"{suite}{end}" for suite in ("huggingface", "torchbench") for end in (".py ", " ", "_a", "_b", "_f", "]")),
        *("timm_models.py ", "timm_models ", "timm_models_", "timm ", "timm]"),
        *("\nstep 0 loss ", "z step 0 loss "),
    )
    _command = ""
    _variant: str | None = None
    _has_setting = _is_running = False

    def read(self, line: Line) -> Iterator[Event]:
        text = line.text
        if self._command or SCRIPT.search(text):
            self._command += " " + text.removesuffix("\\")
            self.follows = text.endswith("\\") and len(self._command) <= LONGEST_COMMAND
            if not self.follows:
                yield from self._read_command(self._command, line.number)
                self._command = ""
            return
        if case := CASE.search(text):
            subject = Subject(device=case[1].lower(), mode=WORDS["mode"][case[2].lower()], model=case[3])
            yield from self._begin(subject, line.number)
            yield Unrun(NotRun.UNFINISHED, case[0], case[3])
            text = text[case.end() :].lstrip()
        if outcome := OUTCOME.match(text):
            yield from self._conclude((outcome[1] or statuses.PASS).lower(), outcome[2], line)
        elif (outcome := TRAILING_OUTCOME.search(text)) and (self._is_running or not text[: outcome.start()].strip()):
            yield from self._conclude(outcome[1].lower(), None, line)
        elif row := MODEL_AND_STATUS.match(text):
            yield Outcome(subject=Subject(model=row[1]), line=line.number, status=row[2].lower())
        elif TRAINING_STEP.fullmatch(text):
            yield Mark.CHECKS_LOSS
        elif len(text) < LONGEST_HEADING and SUITE.search(text):
            setting = subject_in(text)
            if (setting.mode and setting.dtype) or ((setting.mode or setting.dtype) and SCENARIO.search(text)):
                # A heading need not repeat the flags of the command above it.
                place = filled(place_in_label(text, self.rules), Subject(variant=self._variant))
                self._has_setting = True
                yield Setting(filled(setting, place), check_in(text))

    def _begin(self, subject: Subject, line: int) -> Iterator[Event]:
        self._is_running = True
        yield from (Began(subject, line), Hint(subject, Certainty.STATED))

    def _read_command(self, command: str, line: int) -> Iterator[Event]:
        setting = subject_in(" ".join(SCRIPT.findall(command) + DEVICE.findall(command) + FLAG.findall(command)))
        if AMP.search(command):
            # Without the second flag, the dtype depends on the device and the version.
            amp = AMP_DTYPE.search(command)
            setting = replace(setting, dtype=DTYPES[f"amp_{amp[1].lower()}"] if amp else None)
        setting = filled(setting, place_in_command(command, self.rules))
        self._variant, self._has_setting, self._is_running = setting.variant, True, False
        yield from (Mark.CASE_ENDED, Setting(setting, check_in(" ".join(CHECK.findall(command))), is_command=True))
        if only := ONLY.search(command):
            yield from self._begin(Subject(model=only[1]), line)
            yield Named(replace(setting, model=only[1]))

    def _conclude(self, word: str, speedup: str | None, line: Line) -> Iterator[Event]:
        # Older versions print `FAIL` for every failure.
        if word == statuses.FAIL and not self._is_running:
            return
        if word in PLAIN_WORDS and word != statuses.PASS and not (self._is_running or self._has_setting):
            # Any program may print `Timeout` and go on.
            yield Error(line.text, line.number, Weight.LOGGED, statuses.FAILURES[word], counts_if_last=True)
            return
        self._is_running = False
        yield Status(word, line.number, float(speedup.replace(",", ".")) if speedup else None)


NUMBER = r"(\d{1,40}(?:[.,]\d{1,20})?(?:e[-+]?\d{1,3})?|nan|inf)"
RMSE = re.compile(rf"RMSE \(res-fp64\): {NUMBER}, \(ref-fp64\): {NUMBER}", re.IGNORECASE | re.ASCII)
SHAPE = re.compile(r"shape=torch\.Size\(\[([\d, ]{0,100})\]\)", re.IGNORECASE)
TENSOR_DTYPE = re.compile(r"res\.dtype: torch\.(\w{1,20})", re.IGNORECASE)
LIMITS = re.compile(rf"\b(multiplier|tol): {NUMBER}", re.IGNORECASE | re.ASCII)
TENSOR = re.compile(r"Accuracy failed for key name ([^\s`]{1,200})", re.IGNORECASE)
MISMATCH = re.compile(r"Accuracy failed(?: \(\w+\))?: [^\d\s].*", re.IGNORECASE)
SIMILARITY = re.compile(r"Similarity score=\S+", re.IGNORECASE)


class AccuracyCheck(Reader):
    """What `torch._dynamo.utils.same` logs when a compiled result differs from eager's."""

    cues = ("rmse (res-fp00)", "accuracy failed", "similarity score=")

    def read(self, line: Line) -> Iterator[Event]:
        error = partial(Error, line=line.number, stated_kind=FailureKind.ACCURACY)
        if rmse := RMSE.search(line.text):
            yield error(rmse[0], weight=Weight.WRAPPER, details=_measurements(rmse, line.text))
        if tensor := TENSOR.search(line.text):
            yield error(tensor[0], details={"tensor": tensor[1]})
        elif mismatch := MISMATCH.search(line.text):
            yield error(mismatch[0], weight=Weight.WRAPPER)
        elif similarity := SIMILARITY.search(line.text):
            yield error(similarity[0], weight=Weight.LOGGED)


def _measurements(rmse: re.Match[str], text: str) -> dict[str, object]:
    details: dict[str, object] = {"rmse": _number(rmse[1]), "reference_rmse": _number(rmse[2])}
    if shape := SHAPE.search(text):
        details["shape"] = [int(size) for size in re.findall(r"\d+", shape[1])]
    if dtype := TENSOR_DTYPE.search(text):
        details["tensor_dtype"] = dtype[1].lower()
    return details | {name.lower(): _number(value) for name, value in LIMITS.findall(text)}


def _number(text: str) -> float | str:
    """JSON has no NaN or infinity, so those stay words."""
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else text


ENTRY = re.compile(rf"""[\[(]["']({MODEL})["'], ?["'](\w{{1,40}})["'][\])]""")
REAL = re.compile(r"real failed models", re.IGNORECASE)
# The other lists are of failures that were expected, or that have gone.
EXCUSED = re.compile(r"(?:expected|warning|known|new|passed|skipped)[\w ]{0,20} models", re.IGNORECASE)
NUM_FAILED = re.compile(r"num_failed: *[1-9]\d*", re.IGNORECASE)


class BenchmarkSummary(Reader):
    """What follows a suite: lists of `['model', 'status']`, and counts."""

    cues = (" models:", "num_failed", *(f"'{status}'" for status in statuses.FAILURES))
    _has_listed = False

    def read(self, line: Line) -> Iterator[Event]:
        if NUM_FAILED.match(line.text) and not self._has_listed:
            yield Error(line.text, line.number, Weight.ECHO, FailureKind.ACCURACY)
        is_real = bool(REAL.search(line.text))
        self._has_listed |= is_real
        failed = [
            (model, word.lower()) for model, word in ENTRY.findall(line.text) if word.lower() in statuses.FAILURES
        ]
        if is_real and not failed and line.text.endswith("[]"):
            yield from (Mark.CASE_ENDED, Mark.ENDED_WELL)
        if failed and not is_real and EXCUSED.search(line.text, 0, line.text.find("[")):
            yield Mark.UNDERSTOOD
        else:
            yield from (Outcome(subject=Subject(model=model), line=line.number, status=word) for model, word in failed)


ROW = re.compile(
    rf"(?P<model>{MODEL})\s+(?P<word>(?:PASS|XFAIL|FAIL|IMPROVED|MISSING)(?:_[A-Z_]+)?)"
    r"(?::\s*(?P<measure>accuracy|graph_breaks)=(?P<actual>[\w.]{1,40}), expected=(?P<expected>[\w.]{1,40}))?"
)
# The scripts pad a name to this width and add two spaces, which tells their `PASS` from any other program's.
WORD_COLUMN = 36
CHECKER = re.compile(r"check_(accuracy|graph_breaks)\.py")
# The line below it names them.
REGRESSED = re.compile(r"Error: (\d{1,9}) models have accuracy status regressed:")
ACTUAL = re.compile(r"--actual[ =]+(\S+)")
# All that a rerun prints, which cannot know what was expected.
COUNT = re.compile(r"graph_breaks=(\d{1,9})(?:\.0*)?")


class Expectations(Reader):
    """check_accuracy.py and check_graph_breaks.py, which hold a benchmark's CSV against the expected one."""

    cues = (
        "  pass",
        " xfail",
        ", expected=",
        "graph_breaks=",
        "check_accuracy.py",
        "check_graph_breaks.py",
        "regressed:",
    )

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._setting = Subject()
        self._script: FailureKind | None = None
        # The rows of one script's output, by model. A bare `PASS` does not say which script that is, but others do.
        self._rows: dict[str, tuple[re.Match[str], int]] = {}

    def read(self, line: Line) -> Iterator[Event]:
        text, expected = line.text.strip(), self.rules.expected_graph_breaks
        row = ROW.fullmatch(text)
        heading = REGRESSED.fullmatch(line.previous.text.strip()) if self.follows else None
        self.follows = bool(REGRESSED.fullmatch(text))
        if row and (row["measure"] or (row.start("word") >= WORD_COLUMN and row["word"] != "FAIL")):
            if row["model"] in self._rows or len(self._rows) >= MAX_RESULTS:
                yield from self.finish()
            self._rows[row["model"]] = row, line.number
            yield Mark.UNDERSTOOD
        elif heading and len(models := text.split()) == int(heading[1]):
            # An excerpt may have the closing list without the rows.
            for model in models:
                if model not in self._rows and re.fullmatch(MODEL, model):
                    subject = filled(Subject(model=model), self._setting)
                    yield Outcome(
                        subject=subject, line=line.number, status=statuses.FAIL, stated_kind=FailureKind.ACCURACY
                    )
        elif command := CHECKER.search(text):
            yield from self.finish()
            self._script, actual = FailureKind(command[1]), " ".join(ACTUAL.findall(text))
            self._setting = filled(subject_in(actual.rpartition("/")[2]), place_in_label(actual, self.rules))
        elif (count := COUNT.fullmatch(text)) and expected is not None and int(count[1]) > expected:
            yield _too_many(Outcome(subject=NOBODY, line=line.number, status=statuses.FAIL), int(count[1]), expected)

    def finish(self) -> Iterator[Event]:
        rows, self._rows = self._rows.values(), {}
        told = {row["measure"] or ("accuracy" if row["word"] == "XFAIL" else None) for row, _ in rows} - {None}
        script = FailureKind(str(told.pop())) if len(told) == 1 else self._script
        for row, line in rows:
            word, actual = row["word"], (row["actual"] or "").lower()
            check = FailureKind(row["measure"]) if row["measure"] else script
            # Any other word is for one that is expected, is known to be flaky, or has nothing to be held against.
            status = statuses.PASS if word.startswith(("PASS", "IMPROVED")) else word
            if word == "FAIL":
                status = actual if actual in statuses.ALL else statuses.FAIL
            subject = filled(Subject(model=row["model"]), self._setting)
            outcome = Outcome(subject=subject, line=line, status=status, check=check, is_check_open=check is None)
            # pandas prints a column with a gap in it as floats.
            now, before = (COUNT.fullmatch(f"{row['measure']}={count}") for count in (actual, row["expected"]))
            yield _too_many(outcome, int(now[1]), int(before[1])) if word == "FAIL" and now and before else outcome
        if rows:
            self._script = None


def _too_many(outcome: Outcome, actual: int, expected: int) -> Outcome:
    error = Error(f"graph_breaks={actual}, expected={expected}", outcome.line, stated_kind=FailureKind.GRAPH_BREAKS)
    details = {"graph_breaks": actual, "expected_graph_breaks": expected}
    return replace(outcome, errors=(error,), stated_kind=FailureKind.GRAPH_BREAKS, details=details)
