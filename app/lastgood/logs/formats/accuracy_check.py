"""What `torch._dynamo.utils.same` logs when a compiled result differs from eager's."""

from __future__ import annotations

import math
import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader
from lastgood.logs.records import FailureKind

NUMBER = r"(\d{1,40}(?:[.,]\d{1,20})?(?:e[-+]?\d{1,3})?|nan|inf)"
RMSE = re.compile(rf"RMSE \(res-fp64\): {NUMBER}, \(ref-fp64\): {NUMBER}", re.IGNORECASE | re.ASCII)
SHAPE = re.compile(r"shape=torch\.Size\(\[([\d, ]{0,100})\]\)", re.IGNORECASE)
DTYPE = re.compile(r"res\.dtype: torch\.(\w{1,20})", re.IGNORECASE)
LIMITS = re.compile(rf"\b(multiplier|tol): {NUMBER}", re.IGNORECASE | re.ASCII)
TENSOR = re.compile(r"Accuracy failed for key name ([^\s`]{1,200})", re.IGNORECASE)
MISMATCH = re.compile(r"Accuracy failed(?: \(\w+\))?: [^\d\s].*", re.IGNORECASE)
SIMILARITY = re.compile(r"Similarity score=\S+", re.IGNORECASE)


class AccuracyCheck(Reader):
    cues = ("rmse (res-fp00)", "accuracy failed", "similarity score=")

    def read(self, line: Line) -> None:
        if rmse := RMSE.search(line.text):
            self._add(rmse[0], line, Weight.WRAPPER, _measurements(rmse, line.text))
        if tensor := TENSOR.search(line.text):
            # The lines above say how it differs.
            above = [clue for clue in self.notes.clues if clue.stated_kind is FailureKind.ACCURACY]
            self._add(tensor[0], line, Weight.ERROR, {**(above[0].details if above else {}), "tensor": tensor[1]})
        elif mismatch := MISMATCH.search(line.text):
            self._add(mismatch[0], line, Weight.WRAPPER, {})
        elif similarity := SIMILARITY.search(line.text):
            self._add(similarity[0], line, Weight.LOGGED, {})

    def _add(self, message: str, line: Line, weight: Weight, details: dict[str, object]) -> None:
        self.notes.add(
            Clue(message=message, line=line.number, weight=weight, stated_kind=FailureKind.ACCURACY, details=details)
        )


def _measurements(rmse: re.Match[str], text: str) -> dict[str, object]:
    details: dict[str, object] = {"rmse": _number(rmse[1]), "reference_rmse": _number(rmse[2])}
    if shape := SHAPE.search(text):
        details["shape"] = [int(size) for size in re.findall(r"\d+", shape[1])]
    if dtype := DTYPE.search(text):
        details["tensor_dtype"] = dtype[1].lower()
    return details | {name.lower(): _number(value) for name, value in LIMITS.findall(text)}


def _number(text: str) -> float | str:
    """JSON has no NaN or infinity, so those stay words."""
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else text
