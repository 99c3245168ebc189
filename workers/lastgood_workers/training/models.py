"""Finds the device, and makes the model that a case names."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import importlib.machinery
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from lastgood_workers.training.trainee import CPU, NoEvidenceError

SEED = 1337


def find_device(name: str) -> torch.device:
    kind, colon, index = name.partition(":")
    kind = {"rocm": "cuda"}.get(kind, kind)
    if kind == "cpu":
        return CPU
    if kind == "npu":
        with contextlib.suppress(ImportError):
            importlib.import_module("torch_npu")
    backend: Any = getattr(torch, kind, None)
    is_available = hasattr(backend, "is_available") and backend.is_available()
    if not is_available or (index.isdigit() and int(index) >= backend.device_count()):
        raise NoEvidenceError(f"this build of torch finds no {name} device on this machine")
    return torch.device(kind + colon + index)


def load_model(options: argparse.Namespace) -> tuple[nn.Module, Any]:
    """The model and its inputs, in float32 on the CPU, the same on every build."""
    sys.path.append(str(Path.cwd()))
    module, _, name = options.model.rpartition(":")
    if module and options.model == os.environ.get("LASTGOOD_MODEL"):
        require_own_code(module)
    module = module or options.zoo
    factory = find_factory(module, name) if module else find_timm_factory(name, options)
    torch.manual_seed(SEED)
    made = factory()
    model, inputs = made if isinstance(made, tuple) else (made, None)
    if inputs is None:
        shape = options.input_shape or getattr(model, "default_cfg", {}).get("input_size")
        if shape is None:
            raise NoEvidenceError(
                f"{options.model} comes without inputs. Return (model, inputs), or give --input-shape"
            )
        inputs = torch.randn(options.batch_size, *shape)
    turn_off_dropout(model)
    return model.train(options.mode == "training"), inputs


def require_own_code(module: str) -> None:
    """A report is data, so its model's name must not reach into the standard library or installed packages."""
    folders = [str(Path.cwd()), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    top = module.partition(".")[0]
    own = importlib.machinery.PathFinder.find_spec(top, folders)
    if own is None or own.origin is None or top in sys.builtin_module_names:
        raise NoEvidenceError(f"{module} is neither in the working directory nor on PYTHONPATH. Name it with --zoo")


def find_factory(module: str, name: str) -> Any:
    factory = getattr(importlib.import_module(module), name, None)
    if name.startswith("_") or not callable(factory):
        raise NoEvidenceError(f"{module} has no model named {name}")
    return factory


def find_timm_factory(name: str, options: argparse.Namespace) -> Any:
    try:
        timm = importlib.import_module("timm")
    except ModuleNotFoundError as error:
        if error.name != "timm":
            raise
        raise NoEvidenceError(f"timm is not installed. Install it, or name {name} as module:factory") from None
    if not timm.is_model(name):
        raise NoEvidenceError(f"timm has no model named {name}")
    return partial(timm.create_model, name, **options.timm_arguments)


def turn_off_dropout(model: nn.Module) -> None:
    """Random masks differ between devices, dtypes and compilers, so they cannot be compared."""
    for module in model.modules():
        drops = any(word in type(module).__name__ for word in ("Drop", "StochasticDepth"))
        for name, value in list(vars(module).items()):
            if isinstance(value, float) and ("drop" in name or (drops and name == "p")):
                setattr(module, name, 0.0)
