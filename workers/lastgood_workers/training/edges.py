"""The tensors that pass between modules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from lastgood_workers.training.trainee import is_float


class Edge(NamedTuple):
    """A tensor that enters or leaves a module, under the name of the module whose code made it."""

    module: str
    type: str
    phase: str
    tensor: str
    handed_on: bool = False


class Crossing(torch.autograd.Function):
    """Lets a visitor see and replace a tensor, and later its gradient."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, visit: Any, forward: Edge, backward: Edge) -> Tensor:
        ctx.visit = partial(visit, backward)
        return torch.empty_like(tensor).copy_(visit(forward, tensor))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return ctx.visit(gradients[0]), None, None, None


def visit_edges(model: nn.Module, visit: Callable[[Edge, Tensor], Tensor]) -> None:
    """Pass every tensor at the edge of a module, forward and backward, through `visit`."""
    seen: Counter[Edge] = Counter()

    def numbered(edge: Edge) -> Edge:
        seen[edge] += 1
        return edge if seen[edge] == 1 else edge._replace(tensor=f"{edge.tensor} #{seen[edge]}")

    def cross(forward: Edge, backward: Edge, values: Any) -> Any:
        apply: Any = Crossing.apply
        return tree_map(lambda v: apply(v, visit, numbered(forward), numbered(backward)) if is_float(v) else v, values)

    def watch(module: nn.Module, name: str, caller: tuple[str, str]) -> None:
        own = (name or "model", type(module).__name__)
        entering = Edge(*caller, "forward", f"input to {own[0]}", True), Edge(*own, "backward", "input gradient")
        leaving = Edge(*own, "forward", "output"), Edge(*caller, "backward", f"gradient for {own[0]}", True)
        module.register_forward_pre_hook(lambda _, args, kwargs: cross(*entering, (args, kwargs)), with_kwargs=True)
        module.register_forward_hook(lambda _, args, output: cross(*leaving, output))
        for weight_name, weight in module.named_parameters(recurse=False):
            if weight.requires_grad:
                register: Any = weight.register_hook
                register(partial(visit, Edge(*own, "backward", f"{weight_name}.grad")))
        # These containers have no code: their children are called from further up.
        holds_only = isinstance(module, (nn.ModuleList, nn.ModuleDict))
        for child_name, child in module.named_children():
            if child not in watched and not isinstance(child, torch.jit.ScriptModule):
                watched.add(child)
                watch(child, f"{name}.{child_name}".lstrip("."), caller if holds_only else own)

    watched: set[nn.Module] = set()
    watch(model, "", ("loss", "loss function"))
