"""One step of a model, forward and backward."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_map

CPU = torch.device("cpu")
# By name: the dtype of the weights, and the dtype of the arithmetic.
DTYPES = {
    "float32": (torch.float32, torch.float32),
    "float16": (torch.float16, torch.float16),
    "bfloat16": (torch.bfloat16, torch.bfloat16),
    "amp_fp16": (torch.float32, torch.float16),
    "amp_bf16": (torch.float32, torch.bfloat16),
}


class NoEvidenceError(Exception):
    """The check cannot be made here, through no fault of the build."""


class CheckFailedError(Exception):
    def __init__(self, status: str, *lines: str) -> None:
        super().__init__("\n".join(lines))
        self.status = status


def is_float(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def moved(inputs: Any, device: torch.device, dtype: torch.dtype) -> Any:
    def move(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        return value.detach().to(device, dtype if is_float(value) else value.dtype, copy=True)

    return tree_map(move, inputs)


def widened(tensor: Tensor) -> Tensor:
    return tensor.detach().to(CPU).to_dense().double()


def rms(tensor: Tensor) -> float:
    return float(tensor.square().mean().sqrt()) if tensor.numel() else 0.0


def loss_of(outputs: Sequence[Tensor]) -> Tensor:
    """The model's own loss if it gives one, or else a loss against fixed targets."""
    output = next((output for output in outputs if output.ndim == 0), outputs[0])
    output = output.to(torch.promote_types(output.dtype, torch.float32))
    if output.ndim == 0:
        return output
    if output.ndim == 2 and output.shape[1] > 1:
        return nn.functional.cross_entropy(output, torch.arange(len(output), device=output.device) % output.shape[1])
    targets = torch.arange(output.numel(), device=output.device).reshape(output.shape) % 2
    return (output - targets).square().mean()


@dataclass
class Trainee:
    """A copy of the model on one device, in one precision."""

    model: nn.Module
    inputs: Any
    device: torch.device
    autocast: torch.dtype | None = None
    compiled: Callable[..., Any] | None = None

    def step(self) -> dict[str, Tensor]:
        """One pass forward and, in training, backward. Gives the outputs, the loss and the gradients by name."""
        # In some releases a compiled module has no truth value.
        call = self.model if self.compiled is None else self.compiled
        inputs = tree_map(lambda value: value.clone() if isinstance(value, Tensor) else value, self.inputs)
        precision = torch.autocast(self.device.type, self.autocast) if self.autocast else contextlib.nullcontext()
        self.model.zero_grad(set_to_none=True)
        with torch.set_grad_enabled(self.model.training), precision:
            if isinstance(inputs, dict):
                returned = call(**inputs)
            else:
                returned = call(*inputs) if isinstance(inputs, (tuple, list)) else call(inputs)
        outputs = [output for output in tree_flatten(returned)[0] if is_float(output)]
        if not outputs:
            raise NoEvidenceError("the model returns no floating-point tensor to compare")
        results = {f"output.{index}": output for index, output in enumerate(outputs)}
        if self.model.training:
            results["loss"] = loss_of(outputs)
            torch.autograd.backward(results["loss"])
            for name, weight in self.model.named_parameters():
                if weight.requires_grad:
                    results[f"{name}.grad"] = torch.zeros_like(weight) if weight.grad is None else weight.grad
        return {name: tensor.detach() for name, tensor in results.items()}

    def twin(self) -> Trainee:
        return Trainee(copy.deepcopy(self.model), self.inputs, self.device, self.autocast)

    def in_float64(self) -> Trainee:
        """On the CPU, so that a fault in the device's kernels cannot reach the reference."""
        return Trainee(copy.deepcopy(self.model).to(CPU).double(), moved(self.inputs, CPU, torch.float64), CPU)
