"""The words for devices, modes, dtypes and suites, and how partial subjects combine."""

from __future__ import annotations

import re
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import Any

from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.unit_tests import function_of

FIELDS = tuple(field.name for field in fields(Subject))
_values = attrgetter(*FIELDS)
NOBODY = Subject()
MODEL = r"\w[\w./+-]{0,150}+"
DEVICES = ("xpu", "cuda", "rocm", "npu", "cpu", "mps", "hpu", "xla", "tpu", "mtia", "mlu")
DTYPES = {
    "amp_bf16": "amp_bf16",
    "amp_bfloat16": "amp_bf16",
    "amp_fp16": "amp_fp16",
    "amp_float16": "amp_fp16",
    "bfloat16": "bfloat16",
    "bf16": "bfloat16",
    "float16": "float16",
    "fp16": "float16",
    "float32": "float32",
    "fp32": "float32",
}
WORDS = {
    "device": {device: device for device in DEVICES},
    "mode": {"training": "training", "train": "training", "inference": "inference", "eval": "inference"},
    "dtype": DTYPES,
    "suite": {
        "huggingface": "huggingface",
        "timm_models": "timm_models",
        "timm": "timm_models",
        "torchbench": "torchbench",
    },
}
MEANINGS = {word: (field, meaning) for field, words in WORDS.items() for word, meaning in words.items()}
# `timm_regnet` is a model of torchbench, and says nothing of the suite.
TIMM_MODEL = rf"timm_(?!models|amp|acc|perf|{'|'.join(MEANINGS)})[a-z]"
WORD = re.compile(rf"(?<![a-z0-9])(?!{TIMM_MODEL})(?:{'|'.join(MEANINGS)})(?![a-z0-9])")
# A sheet's name may have only 31 characters.
SHEET_MODES = {"_tra_": "_training_", "_inf_": "_inference_"}
SHEET_MODE = re.compile(r"_(?:tra|inf)_(?=acc|per)")
CHECK = re.compile(
    r"(?<![a-z])(?:(?P<graph_breaks>graph.?breaks?)|(?P<accuracy>accuracy)|(?P<performance>performance))"
)
# For each device: cues, and the words in lower case that only its stack uses.
DEVICE_WORDS = {
    "xpu": (
        (" xpu", "+xpu", "_xpu", "xpu:", "'xpu", '"xpu', "level_zero", "level zero", "ur_result", "sycl", "_neo.cpp"),
        r"(?<![a-z-])xpu(?![a-z-])|level[ _]zero|ur_result_|\bsycl\b|_neo\.cpp|fault from gpu",
    ),
    "cuda": (
        ("cuda", "cudnn", "cublas", "+cu0"),
        r"\bcuda(?::\d| error| out of| kernel| provider|executionprovider|_error_| available: true)|['\"\[]cuda\b"
        r"|(?:cudnn|cublas)(?:_status| error| failure)|\+cu\d\d",
    ),
    "rocm": (
        ("rocm", "hip error", "hiperror", "hip out", "hsa_", "miopen", "rocblas", "gpu node-"),
        r"\brocm|\bhip ?error|\bhip out of|hsa_status|miopen(?:status| error)|rocblas|by gpu node-",
    ),
    "npu": (("ascend", "npu:", "_npu", " npu", "aclnn", "昇腾"), r"ascend(?!ing)|(?<![a-z])npu(?![a-z])|aclnn|昇腾"),
    "mps": (("mps:", "mps backend", "mps device"), r"\bmps(?::0| backend| device)"),
    "hpu": (("habana", "hpu:", "gaudi"), r"habana|\bhpu:\d|\bgaudi"),
    "tpu": ((" tpu",), r"(?<!for )\btpu(?: v\d|device|_\d)"),
}
# `test_cpu_offload` is about the CPU, but need not run on it.
TEST_DEVICE = re.compile(rf"_(?:(?<!^test_)|(?=[a-z]+$))({'|'.join(DEVICES)})(?=_|\b)")
CLASS_DEVICE = re.compile(rf"({'|'.join(DEVICES).upper()})(?:::|\.test)")


def fields_of(subject: Subject) -> dict[str, Any]:
    return dict(zip(FIELDS, _values(subject), strict=True))


def filled(subject: Subject, *fallbacks: Subject) -> Subject:
    """The subject, with each open field from the first fallback that has it."""
    for fallback in fallbacks:
        if subject is NOBODY:
            subject = fallback
        elif any(spare := _values(fallback)):
            values = zip(FIELDS, _values(subject), spare, strict=True)
            subject = Subject(**{name: own or other for name, own, other in values})
    return subject


def agree(one: Subject, other: Subject) -> bool:
    """Whether both can be the same case, test ids aside."""
    pairs = ((getattr(one, name), getattr(other, name)) for name in FIELDS if name != "test_id")
    # No variant is a variant too: the usual one.
    return one.variant == other.variant and all(mine == theirs or None in (mine, theirs) for mine, theirs in pairs)


@lru_cache(maxsize=1024)
def subject_in(label: str) -> Subject:
    """From a label such as `timm_models_amp_bf16_training`. A field that it gives two values stays open."""
    found: dict[str, set[str]] = {}
    label = SHEET_MODE.sub(lambda short: SHEET_MODES[short[0]], label.lower())
    for word in WORD.findall(re.sub(r"amp[ -](?=b?f)", "amp_", label)):
        field, meaning = MEANINGS[word]
        found.setdefault(field, set()).add(meaning)
    return Subject(**{field: meanings.pop() for field, meanings in found.items() if len(meanings) == 1})


def name_of(case: Subject) -> str | None:
    """What all spellings of a case have in common."""
    return function_of(case.test_id) if case.test_id else case.model


def check_in(label: str) -> FailureKind | None:
    """From a label such as `..._xpu_performance.csv`. Graph breaks are counted in an accuracy run."""
    checks = {FailureKind(str(word.lastgroup)) for word in CHECK.finditer(label.lower())}
    if FailureKind.GRAPH_BREAKS in checks:
        return FailureKind.GRAPH_BREAKS
    return checks.pop() if len(checks) == 1 else None


def subject_of_test(test_id: str) -> Subject:
    return Subject(test_id=test_id, device=device_of_test(test_id))


def device_of_test(test_id: str) -> str | None:
    """PyTorch's generated tests end in their device, as in `test_add_xpu_float16`."""
    devices = TEST_DEVICE.findall(test_id.rpartition("::")[2]) or CLASS_DEVICE.findall(test_id)
    return devices[-1].lower() if devices else None


def device_in(message: str) -> str | None:
    """The device whose runtime wrote the message, if only one did."""
    return sole_device([device for device, (_, words) in DEVICE_WORDS.items() if re.search(words, message.lower())])


def sole_device(devices: list[str]) -> str | None:
    # ROCm answers to CUDA's name, and every accelerator has a CPU beside it.
    if "rocm" in devices:
        devices = [device for device in devices if device != "cuda"]
    if len(devices) > 1:
        devices = [device for device in devices if device != "cpu"]
    return devices[0] if len(devices) == 1 else None
