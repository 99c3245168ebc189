"""Trains for a few steps, and watches the loss."""

from __future__ import annotations

import argparse
import math
import os
import statistics
import time

import torch
from torch import Tensor, nn

from lastgood_workers.training.accuracy import check_accuracy
from lastgood_workers.training.trainee import CheckFailedError, Trainee


@torch.no_grad()
def descend(model: nn.Module, masters: dict[Tensor, Tensor], learning_rate: float) -> None:
    """A clipped step on float32 copies of the weights, since half precision would round small steps away."""
    gradients = {weight: weight.grad.to_dense().float() for weight in model.parameters() if weight.grad is not None}
    norm = torch.stack([gradient.square().sum() for gradient in gradients.values()]).sum().sqrt()
    for weight, gradient in gradients.items():
        weight.copy_(masters[weight].sub_(gradient * (learning_rate / norm.clamp(min=1))))


def train(trainee: Trainee, options: argparse.Namespace) -> float:
    """Check the first and the last step, and the course of the loss. Gives the median milliseconds of a step."""
    masters: dict[Tensor, Tensor] = {w: w.detach().float().clone() for w in trainee.model.parameters()}
    synchronize = getattr(getattr(torch, trainee.device.type), "synchronize", lambda: None)
    compared = {1, options.steps} if trainee.model.training else {1}
    # A wrong tensor would end the run before the reported divergence shows.
    if options.performance or os.environ.get("LASTGOOD_KIND") == "divergence":
        compared = set()
    seconds, losses = [], []
    for step in range(1, options.steps + 1):
        start = trainee.twin() if step in compared else None
        synchronize()
        began = time.perf_counter()
        results = trainee.step()
        if trainee.model.training:
            descend(trainee.model, masters, options.learning_rate)
        synchronize()
        seconds.append(time.perf_counter() - began)
        if trainee.model.training:
            losses.append(float(results["loss"]))
            print(f"step {step} loss {losses[-1]:.5f}")
            if not math.isfinite(losses[-1]):
                raise CheckFailedError(
                    "fail_divergence", f"FloatingPointError: the loss is {losses[-1]} at step {step}"
                )
        if start:
            check_accuracy(results, start, options)
    if len(losses) > 1 and min(losses[len(losses) // 2 :]) >= losses[0]:
        course = f"{losses[0]:.5f} at step 1 and {losses[-1]:.5f} at step {len(losses)}"
        raise CheckFailedError("fail_divergence", f"FloatingPointError: the loss has diverged or stalled: {course}")
    # The first step compiles and warms up.
    return 1000 * statistics.median(seconds[1:] or seconds)
