"""Does the layer report name the right module? Plants one small fault at a time in a real timm model.

    python benchmarks/locate_layer.py [--model efficientnet_b0] [--device cpu] [--dtype bfloat16] [--size 0.03]

Needs timm. Exits with 1 if any answer is wrong.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from collections.abc import Callable
from random import Random
from typing import Any

import torch
from torch import Tensor, nn

from lastgood.views.layers import compare
from lastgood_workers.training.check import parse_options, prepare
from lastgood_workers.training.layers import measure_layers
from lastgood_workers.training.trainee import Trainee

FAULTS = 10
IMAGE = ("3", "64", "64")


def let_torchvision_import() -> None:
    """PyPI's torchvision, which timm imports, expects two operators that it cannot load beside a CPU-only torch."""
    if "+cpu" in torch.__version__:
        for name in ("nms", "qnms"):
            with contextlib.suppress(RuntimeError):
                torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou) -> Tensor")


def noisy(tensor: Tensor, size: float) -> Tensor:
    """As a kernel that has lost some bits. Like a fault in a half-precision path, it leaves float64 alone."""
    if tensor.dtype == torch.float64:
        return tensor
    noise = torch.randn(tensor.shape, generator=torch.Generator().manual_seed(0)).to(tensor.device)
    return (tensor * (1 + size * noise)).to(tensor.dtype)


def plant(module: nn.Module, phase: str, size: float) -> None:
    sound: Callable[..., Tensor] = type(module).forward

    def forward(self: nn.Module, *inputs: Any) -> Tensor:
        output = sound(self, *inputs).clone()
        if phase == "forward":
            return output + (noisy(output, size) - output).detach()
        output.register_hook(lambda gradient: noisy(gradient, size))  # type: ignore[no-untyped-call]
        return output

    module.__class__ = type(type(module).__name__, (type(module),), {"forward": forward})


def places(model: nn.Module, dice: Random) -> list[str]:
    """Modules of as many different classes as there are, containers with code of their own among them."""
    by_class: dict[type, list[str]] = {}
    for name, module in model.named_modules():
        if name and not isinstance(module, (nn.Sequential, nn.ModuleList, nn.Identity)):
            by_class.setdefault(type(module), []).append(name)
    groups = [dice.sample(names, len(names)) for names in by_class.values()]
    dice.shuffle(groups)
    return [names[turn] for turn in range(FAULTS) for names in groups if turn < len(names)][:FAULTS]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="efficientnet_b0")
    parser.add_argument("--timm-arguments", default="{}")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--compile", nargs="?", const="inductor", metavar="BACKEND")
    parser.add_argument("--size", type=float, default=0.03, help="of the fault, relative to the tensor")
    parser.add_argument("--seed", type=int, default=0, help="chooses the layers")
    options = parser.parse_args()
    let_torchvision_import()
    case = [
        options.model,
        "--device",
        options.device,
        "--dtype",
        options.dtype,
        "--timm-arguments",
        options.timm_arguments,
    ]
    sound = prepare(parse_options([*case, "--input-shape", *IMAGE]))

    def record(trainee: Trainee) -> bytes:
        return json.dumps({"layers": measure_layers(trainee, options.compile)}).encode()

    before = record(sound)

    answers = []
    for turn, name in enumerate(places(sound.model, Random(options.seed))):
        phase, faulty = ("forward", "backward")[turn % 2], sound.twin()
        module = faulty.model.get_submodule(name)
        plant(module, phase, options.size)
        answers.append(grade(f"{name} ({type(module).__name__}), {phase}", (name, phase), before, record(faulty)))
    answers.append(grade("no fault", None, before, record(sound)))
    # A real change that is harmless: other kernels, which add up in another order.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None), torch.backends.cudnn.flags(allow_tf32=False):
        answers.append(grade("no fault, oneDNN and cuDNN off", None, before, record(sound)))
    print(f"{sum(answers)} of {len(answers)} right")
    return 0 if all(answers) else 1


def grade(title: str, planted: tuple[str, str] | None, before: bytes, after: bytes) -> bool:
    first = compare(before, after).first
    right = (first and (first.module, first.phase)) == planted
    named = f"{first.module}, {first.phase}: {first.before:.1e} to {first.after:.1e}" if first else "none"
    print(f"{'right' if right else 'WRONG':6}{title:66}{named}", flush=True)
    return right


if __name__ == "__main__":
    sys.exit(main())
