"""Where the numbers went wrong: the training check's `layers.json` on the two sides of a culprit, compared."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lastgood.errors import InputError

# Another summation order seldom moves an error by more than half, so three times is a change in kind.
JUMP = 3.0
# A few roundings of float32. An error that grows from nothing to this is still noise.
NOISE = 1e-6
# Stands for NaN and infinity, which JSON and a plot cannot hold. A finite tensor's error is at most 2.
NOT_FINITE = 10.0

Phase = Literal["forward", "backward"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class _Tensor(_Record):
    module: str
    type: str
    phase: Phase
    # Which of the module's tensors, such as "output" or "weight.grad".
    tensor: str = "output"
    shape: list[int]
    dtype: str


class _Measurement(_Tensor):
    error: Annotated[float, Field(ge=0)] | None
    # The module hands this tensor to one of its children, often untouched.
    handed_on: bool = False

    @property
    def key(self) -> tuple[str, Phase, str]:
        return self.module, self.phase, self.tensor

    @property
    def finite_error(self) -> float:
        return NOT_FINITE if self.error is None else self.error


class _Recording(_Record):
    layers: list[_Measurement]


class LayerError(_Tensor):
    """One tensor's relative error against float64, on the passing side and on the failing side."""

    before: float
    after: float

    @property
    def jumps(self) -> bool:
        return self.after > JUMP * max(self.before, NOISE)


class LayerReport(_Record):
    first: LayerError | None
    # In the order of execution: the forward pass, then the backward pass.
    layers: list[LayerError]

    def sentence(self) -> str:
        layer = self.first
        if layer is None:
            return "No module's error against float64 jumps, so the fault was not traced to a layer."
        change = "turns NaN or infinite" if layer.after == NOT_FINITE else f"rises to {layer.after:.1e}"
        return (
            f"The numbers first go wrong in the {layer.phase} pass of {layer.module} ({layer.type}): "
            f"the error of its {layer.tensor} ({layer.dtype}, shape {layer.shape}) against float64 "
            f"was {layer.before:.1e} and {change}."
        )


def compare(before: bytes, after: bytes) -> LayerReport:
    """Find the first tensor whose error jumps from the passing side, `before`, to the failing side, `after`."""
    passing = {measurement.key: measurement for measurement in _read(before, "passing")}
    layers: list[LayerError] = []
    for new in _read(after, "failing"):
        if (old := passing.get(new.key)) is None:
            continue
        described = new.model_dump(exclude={"error", "handed_on"})
        layer = LayerError(**described, before=old.finite_error, after=new.finite_error)
        # What a module merely passes along would double the plot and say nothing.
        if layer.jumps or not new.handed_on:
            layers.append(layer)
    if not layers:
        raise InputError("The two layers.json files have no module in common. Record the same model on both sides.")
    return LayerReport(first=next((layer for layer in layers if layer.jumps), None), layers=layers)


def _read(recording: bytes, side: str) -> list[_Measurement]:
    try:
        return _Recording.model_validate_json(recording).layers
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(
            f"The {side} side's layers.json cannot be read ({where}: {problem['msg']}). "
            "docs/training-check.md gives its format."
        ) from None
