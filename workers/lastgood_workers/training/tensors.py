"""Moving and measuring tensors."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

CPU = torch.device("cpu")
# By name: the dtype of the weights, and the dtype of the arithmetic.
DTYPES = {
    "float32": (torch.float32, torch.float32),
    "float16": (torch.float16, torch.float16),
    "bfloat16": (torch.bfloat16, torch.bfloat16),
    "amp_fp16": (torch.float32, torch.float16),
    "amp_bf16": (torch.float32, torch.bfloat16),
}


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
