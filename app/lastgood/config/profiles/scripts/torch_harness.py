"""Sets up PyTorch's benchmark harness for one case."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .commands import NoEvidenceError, setting, text_of
from .programs import Program
from .torch_pair import ops, pin, pytorch
from .torch_runtime import as_ci_pins, device, runtime
from .torch_variant import Variant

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


@contextmanager
def harness(scenario: str, results: Path) -> Iterator[Program]:
    model, variant = model_name(), Variant.of_case()
    flags = [f"--{scenario}", *flags_for("MODE", MODE_FLAGS, "training"), *flags_for("DTYPE", DTYPE_FLAGS, "float32")]
    flags += ["-d", device(), f"--only={model}", f"--output={results}", *variant.benchmark_flags()]
    with TemporaryDirectory() as workplace:
        scripts = copy_scripts(Path(workplace))
        suite = suite_of(model, scripts)
        # torchbench has models from both other libraries.
        with_timm, torchbench_model = suite != "huggingface", model if suite == "torchbench" else ""
        with runtime(packages_for(suite), with_timm, torchbench_model) as environment:
            os.environ |= variant.benchmark_variables(scenario)
            yield Program(environment, [scripts / f"{suite}.py", *flags], Path(workplace))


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
    packages = as_ci_pins(setting("BENCHMARK_PACKAGES"))
    if suite != "timm_models":
        lines = (line.partition("#")[0].strip() for line in pin("huggingface-requirements").splitlines())
        packages += list(filter(None, lines)) or [f"git+{setting('TRANSFORMERS_URL')}@{pin('huggingface')}"]
        packages.append("accelerate")
    return packages
