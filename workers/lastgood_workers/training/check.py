"""Makes the check, and reports it as PyTorch's benchmarks do."""

from __future__ import annotations

import argparse
import json
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from lastgood_workers.training.descent import train
from lastgood_workers.training.layers import measure_layers
from lastgood_workers.training.models import find_device, load_model
from lastgood_workers.training.trainee import DTYPES, CheckFailedError, NoEvidenceError, Trainee, moved

DESCRIPTION = "Train a model for a few steps, and hold its outputs, loss and gradients against float64."
EXIT_NO_EVIDENCE = 125


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    def case(field: str, default: str | None = None) -> str | None:
        return os.environ.get(f"LASTGOOD_{field}") or default

    parser = argparse.ArgumentParser(description=DESCRIPTION, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("model", nargs="?", default=case("MODEL"), help="module:factory, or a name in timm or in --zoo")
    add("--zoo", metavar="MODULE", help="look plain names up in this module, not in timm")
    add("--device", default=case("DEVICE", "cpu"), help="cpu, xpu, cuda, rocm, npu and so on")
    add("--dtype", default=case("DTYPE", "float32"), choices=DTYPES)
    add("--mode", default=case("MODE", "training"), choices=("training", "inference"))
    add("--compile", nargs="?", const="inductor", metavar="BACKEND", help="use torch.compile")
    add("--dynamic", action="store_true", default=None, help="compile for dynamic shapes")
    add("--steps", type=int, default=6, help="of clipped gradient descent, on one fixed batch")
    add("--learning-rate", type=float, default=0.02)
    add("--tolerance", type=float, default=0.001, help="raise it if a sound build fails")
    add("--performance", action="store_true", help="time the steps, and leave the float64 comparison out")
    add("--batch-size", type=int, default=4, help="for a model that brings no inputs")
    add("--input-shape", type=int, nargs="+", metavar="N", help="of one sample, for a model that brings no inputs")
    add(
        "--timm-arguments",
        type=json.loads,
        default={},
        metavar="JSON",
        help="for timm.create_model; nothing is downloaded",
    )
    options = parser.parse_args(arguments)
    if not options.model:
        parser.error("name a model, here or in LASTGOOD_MODEL")
    if options.dtype not in DTYPES or options.mode not in ("training", "inference"):
        parser.error(f"cannot do {options.mode} in {options.dtype}. See --help for the modes and dtypes")
    if min(options.steps, options.batch_size) < 1:
        parser.error("--steps and --batch-size must be 1 or more")
    return options


def prepare(options: argparse.Namespace) -> Trainee:
    device = find_device(options.device)
    # TF32 would make float32 look broken.
    torch.backends.cudnn.allow_tf32 = False
    model, inputs = load_model(options)
    stored, computed = DTYPES[options.dtype]
    trainee = Trainee(
        model.to(device, stored), moved(inputs, device, stored), device, None if stored == computed else computed
    )
    if options.compile:
        trainee.compiled = torch.compile(trainee.model, backend=options.compile, dynamic=options.dynamic)
    return trainee


def keep(name: str, content: dict[str, Any]) -> None:
    if folder := os.environ.get("LASTGOOD_OUT"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(json.dumps(content), encoding="utf-8")


def run(options: argparse.Namespace) -> str:
    """Make the check and print what it finds. Gives the status, in the words of PyTorch's benchmarks."""
    status_on_error = "eager_fail_to_run"
    try:
        trainee = prepare(options)
        status_on_error = "fail_to_run" if options.compile else "eager_1st_run_fail"
        if os.environ.get("LASTGOOD_LAYERS") == "1":
            keep("layers.json", {"layers": measure_layers(trainee, options.compile)})
        try:
            print(f"step time: {train(trainee, options):.3f} ms")
        finally:
            if not options.performance:
                record_operators(trainee)
    except CheckFailedError as failure:
        print(failure)
        return failure.status
    except NoEvidenceError as reason:
        print(f"No evidence: {reason}.")
        return "skip"
    except Exception:
        traceback.print_exc(file=sys.stdout)
        return status_on_error
    return "pass"


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse_options(arguments)
    case = {field: getattr(options, field) for field in ("model", "device", "dtype", "mode", "compile")}
    keep("train_check.json", {**case, "status": None})
    print(f"{options.device:4} {'train' if options.mode == 'training' else 'eval':5} {options.model}")
    print(f"dtype: {options.dtype}", flush=True)
    status = run(options)
    print(status)
    keep("train_check.json", {**case, "status": status})
    return {"pass": 0, "skip": EXIT_NO_EVIDENCE}.get(status, 1)


def record_operators(trainee: Trainee) -> None:
    """From one more eager step. It comes after the check and may fail, so it changes no result and no time."""
    used = os.environ.get("LASTGOOD_USED")
    if not used or os.environ.get("LASTGOOD_KIND") == "performance":
        return
    profiler: Any = torch.autograd.profiler
    with suppress(Exception):
        eager = trainee.twin()
        with profiler.profile(use_kineto=True) as profile, suppress(Exception):
            eager.step()
        operators = {event.name() for event in profile.kineto_results.events() if event.name().startswith("aten::")}
        with Path(used).open("a", encoding="utf-8") as lines:
            print(*sorted(operators), sep="\n", file=lines)
