"""Train a model for a few steps, and hold its outputs, loss and gradients against float64.

This file stands alone: it runs in the Python of the build under test (3.9 or newer), and needs only torch.
It exits with 0 on a pass, 1 on a failure, and 125 when the run says nothing about the build.
"""

from __future__ import annotations

import os
import sys

if __name__ == "__main__":
    # This file's neighbours must not hide modules that torch or the model imports.
    sys.path = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]  # noqa: PTH120

import argparse
import contextlib
import copy
import importlib
import importlib.machinery
import json
import math
import statistics
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_map

EXIT_NO_EVIDENCE = 125
SEED = 1337
CPU = torch.device("cpu")
# By name: the dtype of the weights, and the dtype of the arithmetic.
DTYPES = {
    "float32": (torch.float32, torch.float32),
    "float16": (torch.float16, torch.float16),
    "bfloat16": (torch.bfloat16, torch.bfloat16),
    "amp_fp16": (torch.float32, torch.float16),
    "amp_bf16": (torch.float32, torch.bfloat16),
}
# The rounded baseline rounds once in each module, and sound kernels do so several times.
EAGER_ALLOWANCE = 3.0
# One baseline can be very close by luck. Scaling before rounding gives others, with errors as large but unrelated.
ROUNDING_SCALES = (1.0, 0.87, 0.73, 0.61)
# PyTorch's rule is more lenient with tensors below this size, and with tolerances from this one up.
SMALL_TENSOR = 1000
LOOSE_TOLERANCE = 0.02
# The size of the values that replace a weight of all zeros while layers are measured.
STAND_IN_WEIGHT = 0.1
# Layers of one class share a code object, and past its limit of variants the compiler falls back to eager.
COMPILED_VARIANTS = 4096


class NoEvidenceError(Exception):
    """The check cannot be made here, through no fault of the build."""


class CheckFailedError(Exception):
    def __init__(self, status: str, *lines: str) -> None:
        super().__init__("\n".join(lines))
        self.status = status


# The model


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


def is_float(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def moved(inputs: Any, device: torch.device, dtype: torch.dtype) -> Any:
    def move(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        return value.detach().to(device, dtype if is_float(value) else value.dtype, copy=True)

    return tree_map(move, inputs)


def loss_of(outputs: Sequence[Tensor]) -> Tensor:
    """The model's own loss if it gives one, or else a loss against fixed targets."""
    output = next((output for output in outputs if output.ndim == 0), outputs[0])
    output = output.to(torch.promote_types(output.dtype, torch.float32))
    if output.ndim == 0:
        return output
    if output.ndim == 2 and output.shape[1] > 1:
        return nn.functional.cross_entropy(output, torch.arange(len(output), device=output.device) % output.shape[1])
    targets = torch.arange(output.numel(), device=output.device).reshape(output.shape) % 2
    return (output - targets).square().mean()


@dataclass
class Trainee:
    """A copy of the model on one device, in one precision."""

    model: nn.Module
    inputs: Any
    device: torch.device
    autocast: torch.dtype | None = None
    compiled: Callable[..., Any] | None = None

    def step(self) -> dict[str, Tensor]:
        """One pass forward and, in training, backward. Gives the outputs, the loss and the gradients by name."""
        # In some releases a compiled module has no truth value.
        call = self.model if self.compiled is None else self.compiled
        inputs = tree_map(lambda value: value.clone() if isinstance(value, Tensor) else value, self.inputs)
        precision = torch.autocast(self.device.type, self.autocast) if self.autocast else contextlib.nullcontext()
        self.model.zero_grad(set_to_none=True)
        with torch.set_grad_enabled(self.model.training), precision:
            if isinstance(inputs, dict):
                returned = call(**inputs)
            else:
                returned = call(*inputs) if isinstance(inputs, (tuple, list)) else call(inputs)
        outputs = [output for output in tree_flatten(returned)[0] if is_float(output)]
        if not outputs:
            raise NoEvidenceError("the model returns no floating-point tensor to compare")
        results = {f"output.{index}": output for index, output in enumerate(outputs)}
        if self.model.training:
            results["loss"] = loss_of(outputs)
            torch.autograd.backward(results["loss"])
            for name, weight in self.model.named_parameters():
                if weight.requires_grad:
                    results[f"{name}.grad"] = torch.zeros_like(weight) if weight.grad is None else weight.grad
        return {name: tensor.detach() for name, tensor in results.items()}

    def twin(self) -> Trainee:
        return Trainee(copy.deepcopy(self.model), self.inputs, self.device, self.autocast)

    def in_float64(self) -> Trainee:
        """On the CPU, so that a fault in the device's kernels cannot reach the reference."""
        return Trainee(copy.deepcopy(self.model).to(CPU).double(), moved(self.inputs, CPU, torch.float64), CPU)


# The edges of modules


class Edge(NamedTuple):
    """A tensor that enters or leaves a module, under the name of the module whose code made it."""

    module: str
    type: str
    phase: str
    tensor: str
    handed_on: bool = False


class Crossing(torch.autograd.Function):
    """Lets a visitor see and replace a tensor, and later its gradient."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, visit: Any, forward: Edge, backward: Edge) -> Tensor:
        ctx.visit = partial(visit, backward)
        return torch.empty_like(tensor).copy_(visit(forward, tensor))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return ctx.visit(gradients[0]), None, None, None


def visit_edges(model: nn.Module, visit: Callable[[Edge, Tensor], Tensor]) -> None:
    """Pass every tensor at the edge of a module, forward and backward, through `visit`."""
    seen: Counter[Edge] = Counter()

    def numbered(edge: Edge) -> Edge:
        seen[edge] += 1
        return edge if seen[edge] == 1 else edge._replace(tensor=f"{edge.tensor} #{seen[edge]}")

    def cross(forward: Edge, backward: Edge, values: Any) -> Any:
        apply: Any = Crossing.apply
        return tree_map(lambda v: apply(v, visit, numbered(forward), numbered(backward)) if is_float(v) else v, values)

    def watch(module: nn.Module, name: str, caller: tuple[str, str]) -> None:
        own = (name or "model", type(module).__name__)
        entering = Edge(*caller, "forward", f"input to {own[0]}", True), Edge(*own, "backward", "input gradient")
        leaving = Edge(*own, "forward", "output"), Edge(*caller, "backward", f"gradient for {own[0]}", True)
        module.register_forward_pre_hook(lambda _, args, kwargs: cross(*entering, (args, kwargs)), with_kwargs=True)
        module.register_forward_hook(lambda _, args, output: cross(*leaving, output))
        for weight_name, weight in module.named_parameters(recurse=False):
            if weight.requires_grad:
                register: Any = weight.register_hook
                register(partial(visit, Edge(*own, "backward", f"{weight_name}.grad")))
        # These containers have no code: their children are called from further up.
        holds_only = isinstance(module, (nn.ModuleList, nn.ModuleDict))
        for child_name, child in module.named_children():
            if child not in watched and not isinstance(child, torch.jit.ScriptModule):
                watched.add(child)
                watch(child, f"{name}.{child_name}".lstrip("."), caller if holds_only else own)

    watched: set[nn.Module] = set()
    watch(model, "", ("loss", "loss function"))


# Accuracy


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


def widened(tensor: Tensor) -> Tensor:
    return tensor.detach().to(CPU).to_dense().double()


def rms(tensor: Tensor) -> float:
    return float(tensor.square().mean().sqrt()) if tensor.numel() else 0.0


def multiplier_for(result: Tensor, tolerance: float) -> float:
    noisy = (
        result.dtype in (torch.float16, torch.bfloat16)
        or result.numel() < SMALL_TENSOR
        or (result.ndim == 4 and result.shape[2:] == (1, 1))
        or tolerance >= LOOSE_TOLERANCE
    )
    return 3.0 if noisy else 2.0


def objection(result: Tensor, baseline: Tensor, exact: Tensor, options: argparse.Namespace) -> str | None:
    """PyTorch's RMSE rule. Gives its log line for a tensor that breaks it."""
    actual, expected, truth, tolerance = widened(result), widened(baseline), widened(exact), options.tolerance
    if torch.allclose(expected, actual, atol=tolerance, rtol=tolerance, equal_nan=True):
        return None
    judged = truth.isfinite() & expected.isfinite()
    error_seen, error_due = rms((actual - truth)[judged]), rms((expected - truth)[judged])
    multiplier = multiplier_for(result, tolerance) * (1 if options.compile else EAGER_ALLOWANCE)
    if error_seen <= multiplier * error_due + tolerance / 10:
        return None
    return (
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
    wrong = dict.fromkeys(results, "")
    for baseline in [start] if options.compile else rounded:
        expected = step_to_compare_with(baseline)
        wrong = {
            name: line for name in wrong if (line := objection(results[name], expected[name], exact[name], options))
        }
        if not wrong:
            return
    name, line = next(iter(wrong.items()))
    raise CheckFailedError("fail_accuracy", line, f"Accuracy failed for key name {name}")


# Layers


def relative_error(actual: Tensor, truth: Tensor) -> float | None:
    """Between 0 and 2, or None for NaN and infinity. The larger size divides, since a true gradient may be zero."""
    actual, truth = widened(actual)[truth.isfinite()], truth[truth.isfinite()]
    if not actual.isfinite().all():
        return None
    return rms(actual - truth) / (max(rms(actual), rms(truth)) or 1.0)


def measure_layers(trainee: Trainee, backend: str | None) -> list[dict[str, Any]]:
    """Each module's own error against float64, in the order of execution.

    Every tensor is measured and then replaced by the true one. So no module inherits an error, and a small fault deep
    in the model is not lost in the rounding of all that came before it.
    """
    truths: dict[Edge, Tensor] = {}
    layers = []

    def remember(edge: Edge, tensor: Tensor) -> Tensor:
        truths[edge] = widened(tensor).clone()
        return tensor

    def measure(edge: Edge, tensor: Tensor) -> Tensor:
        truth = truths.pop(edge, None)
        if truth is None or truth.shape != tensor.shape or tensor.is_sparse:
            return tensor
        dtype = str(tensor.dtype).removeprefix("torch.")
        layers.append({**edge._asdict(), "shape": tensor.shape, "dtype": dtype, "error": relative_error(tensor, truth)})
        return torch.empty_like(tensor).copy_(truth.to(tensor.dtype))

    suspect = trainee.twin()
    fill_zero_weights(suspect.model)
    reference = suspect.in_float64()
    if backend:
        compile_each_leaf(suspect.model, backend)
    visit_edges(reference.model, remember)
    visit_edges(suspect.model, measure)
    reference.step()
    suspect.step()
    return layers


@torch.no_grad()
def fill_zero_weights(model: nn.Module) -> None:
    """Residual branches often start with a weight of zero. No gradient enters them then, and no fault in one shows."""
    generator = torch.Generator().manual_seed(SEED)
    for weight in model.parameters():
        if is_float(weight) and not weight.any():
            weight.copy_(STAND_IN_WEIGHT * torch.randn(weight.shape, generator=generator))


def compile_each_leaf(model: nn.Module, backend: str) -> None:
    """A fused graph has no edges between modules to measure at."""
    config: Any = importlib.import_module("torch._dynamo").config
    config.cache_size_limit = config.accumulated_cache_size_limit = COMPILED_VARIANTS
    for module in model.modules():
        if not any(module.children()):
            module.forward = torch.compile(module.forward, backend=backend, dynamic=False)


# Training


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
    seconds, losses = [], []
    for step in range(1, options.steps + 1):
        start = trainee.twin() if step in compared and not options.performance else None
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
        trainee.compiled = torch.compile(trainee.model, backend=options.compile)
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
        print(f"step time: {train(trainee, options):.3f} ms")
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


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    def case(field: str, default: str | None = None) -> str | None:
        return os.environ.get(f"LASTGOOD_{field}") or default

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", nargs="?", default=case("MODEL"), help="module:factory, or a name in timm or in --zoo")
    add("--zoo", metavar="MODULE", help="look plain names up in this module, not in timm")
    add("--device", default=case("DEVICE", "cpu"))
    add("--dtype", default=case("DTYPE", "float32"), choices=DTYPES)
    add("--mode", default=case("MODE", "training"), choices=("training", "inference"))
    add("--compile", nargs="?", const="inductor", metavar="BACKEND", help="use torch.compile")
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


if __name__ == "__main__":
    sys.exit(main())
