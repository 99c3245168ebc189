"""Makes the check, and reports it as PyTorch's benchmarks do."""

from __future__ import annotations

import argparse
import json
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from lastgood_workers.training.descent import train
from lastgood_workers.training.errors import CheckFailedError, NoEvidenceError
from lastgood_workers.training.layers import measure_layers
from lastgood_workers.training.models import find_device, load_model
from lastgood_workers.training.operators import record_operators
from lastgood_workers.training.options import parse_options
from lastgood_workers.training.tensors import DTYPES, moved
from lastgood_workers.training.trainee import Trainee

EXIT_NO_EVIDENCE = 125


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
