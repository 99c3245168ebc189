"""Runs as PyTorch's benchmarks do: it appends to its CSV, and exits with 0 whatever it finds.

A model's name says how it suffers from a fault.
"""

import argparse
import ctypes
import importlib.metadata
import json
import os
import resource
import signal
import sys
from pathlib import Path

from logs import ACCURACY_COLUMNS, MISMATCH, OUT_OF_MEMORY, SPEED_COLUMNS, WARNING, write_row
from torch import faults, kernels
from torch._inductor.compiler_bisector import CompilerBisector


class BenchmarkRunner:
    def validate_model(self, name):
        if name == "remote_net":
            raise ConnectionError("Max retries exceeded with url: /remote_net/model.safetensors")


def decomposes_relu(backend):
    if os.environ.get("TORCHDYNAMO_DISABLE") or backend in ("eager", "aot_eager"):
        return False
    applied = [
        name
        for name in ("native_batch_norm", "threshold_backward", "mean")
        if not CompilerBisector.disable_subsystem(
            "aot_eager_decomp_partition", "decomposition", f"<OpOverload(op='aten.{name}', overload='default')>".__str__
        )
    ]
    return "threshold_backward" in applied


def status_of(model, backend, flags):
    suffers = model if faults.BROKEN else None
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if suffers == "segfaulting_net" and decomposes_relu(backend):
        ctypes.string_at(0)
    if suffers == "aborting_net":
        print("terminate called after throwing an instance of 'sycl::_V1::exception'\n  what():  No kernel was found")
        os.abort()
    if suffers == "hanging_net":
        signal.pause()
    if suffers == "hungry_net":
        print(OUT_OF_MEMORY)
        return "OOM"
    if model == "vanishing_net":
        sys.exit(0)
    wrong = kernels.SUM == "half" or (suffers == "decomposed_net" and decomposes_relu(backend))
    if model == "tiny_net" and importlib.import_module("timm").VERSION.endswith("+lossy"):
        wrong = True
    if model == "fussy_net":
        wrong = wrong and "--dynamic-shapes" in flags and os.environ.get("ZE_CARD") == "bmg"
    if wrong and model != "steady_net":
        print(MISMATCH)
        return "fail_accuracy"
    return "pass_due_to_skip" if model == "huge_net" else "pass"


def tell_what_is_around(flags):
    caches = [Path(os.environ[name]) for name in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")]
    seen = {
        "suite": Path(sys.argv[0]).stem,
        "flags": flags,
        "variables": dict(os.environ),
        "packages": {package.name: package.version for package in reversed([*importlib.metadata.distributions()])},
        "warm": any(cache.exists() for cache in caches),
        "torchbench": [path.name for folder in sys.path for path in Path(folder).glob("*.installed")],
    }
    Path(os.environ["LASTGOOD_OUT"], "seen.json").write_text(json.dumps(seen))
    for cache in caches:
        cache.mkdir(exist_ok=True)


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for option in ("-d", "--only", "--output", "--backend"):
        parser.add_argument(option)
    options, flags = parser.parse_known_args()
    model, device = options.only, "cpu" if options.only == "cpu_only_net" else options.d
    tell_what_is_around([*flags, f"--backend={options.backend}"])
    print("\rloading model: 0it [00:00, ?it/s]\rloading model: 0it [00:02, ?it/s]", file=sys.stderr)
    print(f"{device:4} {'train' if '--training' in flags else 'eval':5} {model:34} ")
    try:
        BenchmarkRunner().validate_model(model)
    except ConnectionError as error:
        print(f"requests.exceptions.ConnectionError: {error}\neager_fail_to_run")
        return write_row(options.output, device, model, "accuracy", "eager_fail_to_run")
    status = status_of(model, options.backend, flags)
    if "--accuracy" in flags:
        print(status)
        breaks = 5 * ("--training" in flags) + 2 * (faults.BROKEN and model == "breaking_net")
        write_row(options.output, device, model, ACCURACY_COLUMNS, status, 89, 1, 1, breaks, 4)
    elif status == "pass":
        print("\rrunning benchmark: 100%|██████████| 10/10 [00:04<00:00,  1.02it/s]", file=sys.stderr)
        latency = 40.0 if faults.BROKEN and model == "slow_net" else 20.0
        print(f"{30 / latency:.3f}x")
        write_row(options.output, device, model, SPEED_COLUMNS, 30 / latency, latency, 12.5, 0.9, 0.5, 0.6)
    else:
        print("warmup_failed")
        write_row(options.output, device, model, "speedup,abs_latency", 0.0, 0.0)
        sys.exit(255)
    return print(WARNING, file=sys.stderr)
