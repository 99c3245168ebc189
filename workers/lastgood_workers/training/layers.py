"""Measures each module's own error."""

from __future__ import annotations

import importlib
from typing import Any

import torch
from torch import Tensor, nn

from lastgood_workers.training.edges import Edge, visit_edges
from lastgood_workers.training.models import SEED
from lastgood_workers.training.trainee import Trainee, is_float, rms, widened

# The size of the values that replace a weight of all zeros while layers are measured.
STAND_IN_WEIGHT = 0.1
# Layers of one class share a code object, and past its limit of variants the compiler falls back to eager.
COMPILED_VARIANTS = 4096


def relative_error(actual: Tensor, truth: Tensor) -> float | None:
    """Between 0 and 2, or None for NaN and infinity. The larger size divides, since a true gradient may be zero."""
    actual, truth = widened(actual)[truth.isfinite()], truth[truth.isfinite()]
    if not actual.isfinite().all():
        return None
    return rms(actual - truth) / (max(rms(actual), rms(truth)) or 1.0)


def measure_layers(trainee: Trainee, backend: str | None) -> list[dict[str, Any]]:
    """Each module's own error against float64, in the order of execution.

    Every tensor is measured and then replaced by the true one. So no module inherits an error, and a small fault deep
    in the model is not lost in the rounding of all that came before it.
    """
    truths: dict[Edge, Tensor] = {}
    layers = []

    def remember(edge: Edge, tensor: Tensor) -> Tensor:
        truths[edge] = widened(tensor).clone()
        return tensor

    def measure(edge: Edge, tensor: Tensor) -> Tensor:
        truth = truths.pop(edge, None)
        if truth is None or truth.shape != tensor.shape or tensor.is_sparse:
            return tensor
        dtype = str(tensor.dtype).removeprefix("torch.")
        layers.append({**edge._asdict(), "shape": tensor.shape, "dtype": dtype, "error": relative_error(tensor, truth)})
        return torch.empty_like(tensor).copy_(truth.to(tensor.dtype))

    suspect = trainee.twin()
    fill_zero_weights(suspect.model)
    reference = suspect.in_float64()
    if backend:
        compile_each_leaf(suspect.model, backend)
    visit_edges(reference.model, remember)
    visit_edges(suspect.model, measure)
    reference.step()
    suspect.step()
    return layers


@torch.no_grad()
def fill_zero_weights(model: nn.Module) -> None:
    """Residual branches often start with a weight of zero. No gradient enters them then, and no fault in one shows."""
    generator = torch.Generator().manual_seed(SEED)
    for weight in model.parameters():
        if is_float(weight) and not weight.any():
            weight.copy_(STAND_IN_WEIGHT * torch.randn(weight.shape, generator=generator))


def compile_each_leaf(model: nn.Module, backend: str) -> None:
    """A fused graph has no edges between modules to measure at."""
    config: Any = importlib.import_module("torch._dynamo").config
    config.cache_size_limit = config.accumulated_cache_size_limit = COMPILED_VARIANTS
    for module in model.modules():
        if not any(module.children()):
            module.forward = torch.compile(module.forward, backend=backend, dynamic=False)
