"""How fast logs are read and cleaned, and in how much memory.

    python benchmarks/read_logs.py [--megabytes 100] [SHAPE ...]

Each shape is measured at a quarter of the size too: equal speeds mean that time grows linearly.
"""

from __future__ import annotations

import argparse
import multiprocessing
import random
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from lastgood import logs

MEGABYTE = 10**6
FAILURE = "\nxpu  train dla102\nAccuracy failed for key name stem.weight.grad\nfail_accuracy\n"
OPERATORS = ("add", "cumsum", "index_reduce", "max_pool_nan_inf", "conv2d", "ctc_loss_error", "softmax")


def stamp(dice: random.Random) -> str:
    return f"2026-03-04T05:{dice.randrange(60):02}:{dice.randrange(60):02}.{dice.randrange(10**7):07}Z"


def training(dice: random.Random) -> str:
    return (
        f"[rank{dice.randrange(8)}]: INFO epoch 3 step {dice.randrange(10**6)} loss: {dice.random():.4f} lr: 1e-4\n"
        f"[WARNING] Failed to create Level Zero tracer: {dice.randrange(10**9)}\n"
        f"(I): Detected {dice.randrange(4096)} spills, recompiling the kernel using large GRF mode\n"
    )


def build(dice: random.Random) -> str:
    source = f"aten/src/ATen/native/{dice.choice(OPERATORS)}_{dice.getrandbits(32):x}.cpp"
    return (
        f"{stamp(dice)} [{dice.randrange(7931)}/7931] Building CXX object caffe2/CMakeFiles/torch_cpu.dir/{source}.o\n"
        f"{stamp(dice)} \x1b[1m{source}:{dice.randrange(999)}:7: \x1b[35mwarning:\x1b[0m unused variable 'stride'\n"
    )


def pytest(dice: random.Random) -> str:
    test = f"test_ops.py::TestCommonXPU::test_{dice.choice(OPERATORS)}_{dice.getrandbits(32):x}_xpu_float32"
    return f"{stamp(dice)} [gw{dice.randrange(8)}] [ {dice.randrange(10, 99)}%] \x1b[32mPASSED\x1b[0m {test}\n"


def one_line(dice: random.Random) -> str:
    return training(dice).replace("\n", " ")


def one_word(dice: random.Random) -> str:
    return dice.randbytes(500).hex()


def tracebacks(dice: random.Random) -> str:
    frames = (f'  File "/src/nn/layer.py", line {dice.randrange(999)}, in forward\n    x = step(x)\n' for _ in range(9))
    return f"Traceback (most recent call last):\n{''.join(frames)}RuntimeError: bad size {dice.randrange(999)}\n"


def warned(dice: random.Random) -> str:
    return "".join(f"W0304 10:11:12.131000 77 torch/a.py:9] {line}\n" for line in tracebacks(dice).splitlines())


SHAPES: dict[str, Callable[[random.Random], str]] = {
    shape.__name__: shape for shape in (training, build, pytest, one_line, one_word, tracebacks, warned)
}


def write_log(path: Path, shape: str, size: int) -> None:
    dice = random.Random(0)
    with path.open("w") as log:
        while size > 0:
            size -= log.write(SHAPES[shape](dice))
        log.write(FAILURE)


def measure(path: Path) -> tuple[float, float, float]:
    """CPU seconds to read, CPU seconds to clean, and the process's peak memory in megabytes."""
    logs.read(FAILURE * 1000)  # Imports and compiles, which a service does once.
    with path.open("rb") as log:
        start = time.process_time()
        reading = logs.read(log)
        middle = time.process_time()
        log.seek(0)
        for _ in logs.clean_text(log):
            pass
        end = time.process_time()
    if [finding.model for finding in reading.findings] != ["dla102"]:
        raise SystemExit(f"The failure at the end of {path.name} was misread: {reading.findings}")
    return middle - start, end - middle, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / MEGABYTE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--megabytes", type=int, default=100)
    args = parser.parse_args()

    print(f"{'shape':12}{'MB':>6}{'read MB/s':>12}{'clean MB/s':>12}{'peak MB':>10}")
    # A new process for each log, so that its peak memory is its own.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for shape in args.shapes or SHAPES:
            for size in (args.megabytes / 4, args.megabytes):
                path = Path(folder, f"{shape}.log")
                write_log(path, shape, int(size * MEGABYTE))
                reading, cleaning, peak = pool.submit(measure, path).result()
                path.unlink()
                print(f"{shape:12}{size:6.0f}{size / reading:12.1f}{size / cleaning:12.1f}{peak:10.0f}", flush=True)


if __name__ == "__main__":
    main()
