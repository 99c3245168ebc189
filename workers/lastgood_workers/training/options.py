"""The check's command line. What it leaves out comes from the case."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Sequence

from lastgood_workers.training.tensors import DTYPES

DESCRIPTION = "Train a model for a few steps, and hold its outputs, loss and gradients against float64."


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    def case(field: str, default: str | None = None) -> str | None:
        return os.environ.get(f"LASTGOOD_{field}") or default

    parser = argparse.ArgumentParser(description=DESCRIPTION)
    add = parser.add_argument
    add("model", nargs="?", default=case("MODEL"), help="module:factory, or a name in timm or in --zoo")
    add("--zoo", metavar="MODULE", help="look plain names up in this module, not in timm")
    add("--device", default=case("DEVICE", "cpu"))
    add("--dtype", default=case("DTYPE", "float32"), choices=DTYPES)
    add("--mode", default=case("MODE", "training"), choices=("training", "inference"))
    add("--compile", nargs="?", const="inductor", metavar="BACKEND", help="use torch.compile")
    add("--dynamic", action="store_true", default=None, help="compile for dynamic shapes")
    add("--steps", type=int, default=6)
    add("--learning-rate", type=float, default=0.02)
    add("--tolerance", type=float, default=0.001)
    add("--performance", action="store_true", help="time the steps, and leave the float64 comparison out")
    add("--batch-size", type=int, default=4, help="for a model that brings no inputs")
    add("--input-shape", type=int, nargs="+", metavar="N", help="of one sample, for a model that brings no inputs")
    add("--timm-arguments", type=json.loads, default={}, metavar="JSON", help="for timm.create_model")
    options = parser.parse_args(arguments)
    if not options.model:
        parser.error("name a model, here or in LASTGOOD_MODEL")
    if options.dtype not in DTYPES or options.mode not in ("training", "inference"):
        parser.error(f"cannot do {options.mode} in {options.dtype}. See --help for the modes and dtypes")
    if min(options.steps, options.batch_size) < 1:
        parser.error("--steps and --batch-size must be 1 or more")
    return options
