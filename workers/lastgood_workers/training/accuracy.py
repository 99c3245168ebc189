"""Holds a step's tensors against float64.

The step is repeated from the same weights in float64 on the CPU, and once more as a baseline. As in PyTorch's
benchmarks, a tensor passes if it is within `tol` of the baseline, or if

    RMSE(result, float64) <= multiplier * RMSE(baseline, float64) + tol / 10

A compiled run's baseline is the eager run on the same device, and the multiplier is PyTorch's: 2, or 3 for half
precision and small tensors. An eager run would share its fault with such a baseline. Its baseline is float64
arithmetic, rounded to the dtype between modules, with three times the multiplier. That is drawn up to four times with
different rounding, and a tensor fails only if every draw rejects it.
"""

from __future__ import annotations

import argparse
import math

import torch
from torch import Tensor

from lastgood_workers.training.edges import visit_edges
from lastgood_workers.training.trainee import DTYPES, CheckFailedError, NoEvidenceError, Trainee, rms, widened

# The rounded baseline rounds once in each module, and sound kernels do so several times.
EAGER_ALLOWANCE = 3.0
# One baseline can be very close by luck. Scaling before rounding gives others, with errors as large but unrelated.
ROUNDING_SCALES = (1.0, 0.87, 0.73, 0.61)
# PyTorch's rule is more lenient with tensors below this size, and with tolerances from this one up.
SMALL_TENSOR = 1000
LOOSE_TOLERANCE = 0.02


def rounded_baseline(trainee: Trainee, dtype: torch.dtype, scale: float) -> Trainee:
    """What sound kernels would give: float64 arithmetic, rounded to `dtype` between modules.

    PyTorch's baseline is the eager run, which is no use when the eager run is the suspect: it would share the fault.
    """
    baseline = trainee.in_float64()
    with torch.no_grad():
        for weight in baseline.model.parameters():
            weight.copy_(weight.to(dtype))
    visit_edges(baseline.model, lambda _, tensor: (tensor * scale).to(dtype).to(tensor.dtype) / scale)
    return baseline


def multiplier_for(result: Tensor, tolerance: float) -> float:
    noisy = (
        result.dtype in (torch.float16, torch.bfloat16)
        or result.numel() < SMALL_TENSOR
        or (result.ndim == 4 and result.shape[2:] == (1, 1))
        or tolerance >= LOOSE_TOLERANCE
    )
    return 3.0 if noisy else 2.0


def judged(result: Tensor, baseline: Tensor, exact: Tensor, options: argparse.Namespace) -> tuple[float, str]:
    """The share of the tolerance that a tensor uses, by the rule that is kinder to it, and PyTorch's log line."""
    actual, expected, truth, tolerance = widened(result), widened(baseline), widened(exact), options.tolerance
    differs = ~torch.isclose(expected, actual, atol=0, rtol=0, equal_nan=True)
    gaps = ((expected - actual).abs() / (tolerance + tolerance * actual.abs()))[differs]
    finite = truth.isfinite() & expected.isfinite()
    error_seen, error_due = rms((actual - truth)[finite]), rms((expected - truth)[finite])
    multiplier = multiplier_for(result, tolerance) * (1 if options.compile else EAGER_ALLOWANCE)
    allowed = multiplier * error_due + tolerance / 10
    shares = float(gaps.max()) if gaps.numel() else 0.0, error_seen and error_seen / (allowed or math.nan)
    return min(math.inf if math.isnan(share) else share for share in shares), (
        f"RMSE (res-fp64): {error_seen:.5f}, (ref-fp64): {error_due:.5f} and shape={result.shape}. "
        f"res.dtype: {result.dtype}, multiplier: {multiplier:f}, tol: {tolerance:f}"
    )


def step_to_compare_with(trainee: Trainee) -> dict[str, Tensor]:
    try:
        return trainee.step()
    except Exception as error:
        raise NoEvidenceError(f"the run to compare with could not be made ({error})") from error


def check_accuracy(results: dict[str, Tensor], start: Trainee, options: argparse.Namespace) -> None:
    """Repeat a step from the weights in `start`. A tensor is wrong when no baseline excuses its error."""
    random_state = torch.get_rng_state()
    exact = step_to_compare_with(start.in_float64())
    if not torch.equal(random_state, torch.get_rng_state()):
        raise NoEvidenceError("the model draws random numbers, so its runs cannot be compared. Turn that off")
    rounded = (rounded_baseline(start, DTYPES[options.dtype][1], scale) for scale in ROUNDING_SCALES)
    shares, lines = dict.fromkeys(results, math.inf), {}
    wrong = list(results)
    for baseline in [start] if options.compile else rounded:
        expected = step_to_compare_with(baseline)
        for name in wrong:
            share, lines[name] = judged(results[name], expected[name], exact[name], options)
            shares[name] = min(shares[name], share)
        if not (wrong := [name for name in wrong if shares[name] > 1]):
            break
    print(f"accuracy margin: {max(shares.values(), default=0):.4f} of the tolerance")
    if wrong:
        raise CheckFailedError("fail_accuracy", lines[wrong[0]], f"Accuracy failed for key name {wrong[0]}")
