"""Runs one model of PyTorch's benchmarks, and judges it from the CSV, since the exit status is 0 on a failure too."""

from __future__ import annotations

import csv
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from .commands import NoEvidenceError, Word, path_in, setting, text_of
from .environments import Environment
from .torch_pair import ops, pin, pytorch
from .torch_runtime import as_ci_pins, device, runtime

MODEL_LISTS = {
    "timm_models": "timm_models_list.txt",
    "huggingface": "huggingface_models_list.txt",
    "torchbench": "torchbench_models_list.txt",
}
DTYPE_FLAGS = {
    "float32": ["--float32"],
    "float16": ["--float16"],
    "bfloat16": ["--bfloat16"],
    "amp_fp16": ["--amp", "--amp-dtype=float16"],
    "amp_bf16": ["--amp", "--amp-dtype=bfloat16"],
}
MODE_FLAGS = {"training": ["--training"], "inference": ["--inference"]}
# --only also takes "path:FILE,class:NAME" and runs that file, which a report must not be able to ask for.
MODEL_NAME = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)?")
LOAD_FAILURES = ("eager_fail_to_run", "model_fail_to_load")
DOWNLOAD_TROUBLE = re.compile(
    r"ConnectionError|ConnectError|ConnectTimeout|ReadTimeout|ProxyError|SSLError|URLError|HTTP ?Error|GatedRepoError"
    r"|LocalEntryNotFoundError|OfflineModeIsEnabled|Max retries exceeded|name resolution|couldn't connect to"
)


def benchmark(scenario: str) -> int:
    model = model_name()
    flags = [*flags_for("MODE", MODE_FLAGS, "training"), *flags_for("DTYPE", DTYPE_FLAGS, "float32")]
    # The benchmark appends, so rows of an earlier run would be judged too.
    results = path_in("LASTGOOD_OUT").resolve() / f"{scenario}.csv"
    results.unlink(missing_ok=True)
    with TemporaryDirectory() as workplace:
        scripts = copy_scripts(Path(workplace))
        suite = suite_of(model, scripts)
        with runtime(packages_for(suite), torchbench_model=model if suite == "torchbench" else "") as environment:
            command = [f"--{scenario}", *flags, "-d", device(), f"--only={model}", f"--output={results}"]
            command += shlex.split(setting("BENCHMARK_FLAGS"))
            log = run_and_show(environment, [scripts / f"{suite}.py", *command], Path(workplace))
    rows = [row for row in csv.DictReader(text_of(results).splitlines()) if row.get("name") == model]
    row = rows[-1] if rows else {}
    if row and row["dev"] != device():
        raise NoEvidenceError(f"the benchmark ran on {row['dev']}, not on {device()}")
    if DOWNLOAD_TROUBLE.search(log) and (not row or any(status in log for status in LOAD_FAILURES)):
        raise NoEvidenceError(f"{model} could not be downloaded")
    if not row:
        print(f"The benchmark wrote no result for {model}.")
        return 1
    return judge_accuracy(row["accuracy"], log) if scenario == "accuracy" else judge_performance(row)


def model_name() -> str:
    model = setting("LASTGOOD_MODEL")
    if not MODEL_NAME.fullmatch(model):
        raise NoEvidenceError(f"{model!r} is no model's name. Give the report a model, as the benchmarks spell it")
    return model


def flags_for(field: str, choices: dict[str, list[str]], default: str) -> list[str]:
    value = setting(f"LASTGOOD_{field}") or default
    if value not in choices:
        raise NoEvidenceError(f"the benchmarks have no {field.lower()} {value!r}. Use one of: {', '.join(choices)}")
    return choices[value]


def copy_scripts(workplace: Path) -> Path:
    """Away from the checkout, whose torch/ folder could be imported in place of the build."""
    scripts = workplace / "benchmarks" / "dynamo"
    shutil.copytree(pytorch() / "benchmarks" / "dynamo", scripts)
    overlay = setting("BENCHMARK_OVERLAY")
    if overlay and (operators := ops()) and (operators / overlay).is_dir():
        shutil.copytree(operators / overlay, scripts, dirs_exist_ok=True)
    return scripts


def suite_of(model: str, scripts: Path) -> str:
    listed = [
        suite for suite, name in MODEL_LISTS.items() if model in re.findall(r"(?m)^[^\s,]+", text_of(scripts / name))
    ]
    suite = setting("LASTGOOD_SUITE")
    if suite and suite not in MODEL_LISTS:
        raise NoEvidenceError(f"there is no suite {suite!r}. Use one of: {', '.join(MODEL_LISTS)}")
    if suite == "timm_models" and suite not in listed:
        raise NoEvidenceError(f"this pair's timm suite does not list {model}")
    if not suite and len(listed) > 1:
        raise NoEvidenceError(f"{model} is in {' and '.join(listed)}. Give the report a suite")
    # Only torchbench runs models that are not on its list.
    return suite or next(iter(listed), "torchbench")


def packages_for(suite: str) -> list[str]:
    """torchbench has models from both other libraries."""
    packages = as_ci_pins(setting("BENCHMARK_PACKAGES"))
    if suite != "huggingface":
        packages.append(f"git+{setting('TIMM_URL')}@{pin('timm')}")
    if suite != "timm_models":
        lines = (line.partition("#")[0].strip() for line in pin("huggingface-requirements").splitlines())
        packages += list(filter(None, lines)) or [f"git+{setting('TRANSFORMERS_URL')}@{pin('huggingface')}"]
        packages.append("accelerate")
    return packages


def run_and_show(environment: Environment, arguments: list[Word], cwd: Path) -> str:
    command: list[Word] = [environment.python, "-u", *arguments]
    print("+", shlex.join(map(str, command)), flush=True)
    lines = []
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=environment.variables(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    if process.returncode < 0:
        # In a shell's words, as the report's log has them.
        print(f"{signal.strsignal(-process.returncode)} (signal {-process.returncode})")
    return "".join(lines)


def judge_accuracy(status: str, log: str) -> int:
    if status == "pass_due_to_skip":
        raise NoEvidenceError("the benchmark skipped its comparison")
    if status == "pass":
        print("The CSV says pass.")
        return 0
    if not re.search(rf"\b{re.escape(status)}\s*$", log, re.MULTILINE):
        print(status)
    return 1


def judge_performance(row: dict[str, str]) -> int:
    speedup, latency = float(row.get("speedup") or 0), float(row.get("abs_latency") or 0)
    if not (speedup > 0 and latency > 0):
        print("The benchmark measured nothing.")
        return 1
    print(f"compiled latency: {latency:.6f} ms")
    print(f"eager latency: {speedup * latency:.6f} ms")
    return 0
