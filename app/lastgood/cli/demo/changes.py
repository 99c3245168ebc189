"""What the developers of the demo's framework and operator library do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

FRAMEWORK = "ember"
OPS = "ember-ops"
PIN_FILE = "third_party/ember-ops.txt"
REGISTRY = "operators.json"
# How many of the new operators, and of the new functions, land broken and are fixed soon after.
BROKEN_LANDINGS = 3


@dataclass(frozen=True)
class Edit:
    """Puts `new` in place of `old`, or with no `old` at the end of the file."""

    path: str
    new: str
    old: str | None = None


@dataclass(frozen=True)
class Change:
    repo: str
    subject: str
    edits: tuple[Edit, ...]
    # The build fails from this change until the next one of its story.
    breaks_build: bool = False


# Changes that must land in this order.
Story = list[Change]

ACTIVATIONS = {
    "bent_identity": "(torch.sqrt(v * v + 1) - 1) / 2 + v",
    "elu": "torch.where(v > 0, v, torch.expm1(v))",
    "gaussian": "torch.exp(-v * v)",
    "hard_sigmoid": "torch.clamp(v / 6 + 0.5, 0, 1)",
    "hard_swish": "v * torch.clamp(v / 6 + 0.5, 0, 1)",
    "hard_tanh": "torch.clamp(v, -1, 1)",
    "leaky_relu": "torch.maximum(v, v / 100)",
    "log_sigmoid": "-torch.log1p(torch.exp(-v))",
    "mish": "v * torch.tanh(torch.log1p(torch.exp(v)))",
    "quick_gelu": "v * torch.sigmoid(1.702 * v)",
    "relu6": "torch.clamp(v, 0, 6)",
    "silu": "v * torch.sigmoid(v)",
    "snake": "v + torch.sin(v) ** 2",
    "soft_shrink": "torch.sign(v) * torch.relu(v.abs() - 0.5)",
    "softplus": "torch.log1p(torch.exp(v))",
    "softsign": "v / (1 + torch.abs(v))",
    "squared_relu": "torch.relu(v) ** 2",
    "star_relu": "0.8944 * torch.relu(v) ** 2 - 0.4472",
    "tanh_exp": "v * torch.tanh(torch.exp(v))",
    "tanh_shrink": "v - torch.tanh(v)",
}
SCHEDULES = {
    "cosine": "(1 + math.cos(math.pi * done)) / 2",
    "exponential": "math.exp(-5 * done)",
    "inverse_sqrt": "1 / math.sqrt(1 + 99 * done)",
    "polynomial": "math.pow(1 - done, 2)",
    "step": "math.pow(0.1, math.floor(3 * done))",
    "triangular": "1 - abs(2 * done - 1)",
    "warm_restarts": "(1 + math.cos(math.pi * (4 * done % 1))) / 2",
    "warmup": "min(1, 20 * done)",
}
METRICS = {
    "hinge_loss": "torch.relu(1 - prediction * target).mean()",
    "log_cosh_loss": "torch.cosh(prediction - target).log().mean()",
    "max_error": "(prediction - target).abs().max()",
    "mean_absolute_error": "(prediction - target).abs().mean()",
    "mean_squared_error": "(prediction - target).square().mean()",
    "poisson_loss": "(prediction.exp() - target * prediction).mean()",
    "top1_accuracy": "(prediction.argmax(-1) == target).float().mean()",
}


def _rewrite(kernel: str, subject: str, old: str, new: str) -> Change:
    return Change(OPS, subject, (Edit(f"ember_ops/kernels/{kernel}.py", new, old),))


# Each makes one kernel add up a gradient in the gradient's own precision. The key is the layer that uses the kernel.
FAULTS = {
    "Linear": _rewrite(
        "linear",
        "Save a conversion in the backward pass of linear",
        "sum_rows(grad, wide(grad))",
        "sum_rows(grad, grad.dtype)",
    ),
    "LayerNorm": _rewrite(
        "layer_norm",
        "Shrink the scratch buffer of layer_norm backward",
        "sum_rows(grad * normed, wide(grad))",
        "sum_rows(grad * normed, grad.dtype)",
    ),
    "ChannelScale": _rewrite(
        "channel_scale",
        "Cut memory traffic in channel_scale backward",
        "* x, wide(grad))",
        "* x, weight.dtype)",
    ),
}
# Sound changes to the code that the models run.
REWRITES = (
    _rewrite("layer_norm", "Use rsqrt in layer_norm", "1 / torch.sqrt(", "torch.rsqrt("),
    _rewrite("layer_norm", "Avoid a call in the layer_norm variance", "centred.square()", "(centred * centred)"),
    _rewrite(
        "linear", "Keep the input gradient of linear in its dtype", "return grad_x,", "return grad_x.to(x.dtype),"
    ),
    _rewrite("linear", "Use mT for the weight in linear", "weight.to(wide(x)).t()", "weight.to(wide(x)).mT"),
    _rewrite("gelu", "Multiply instead of dividing in gelu", "v / 2**0.5", "v * 0.5**0.5"),
    _rewrite("channel_scale", "Skip an upcast in channel_scale", "(x.to(wide(x)) * weight).to(x.dtype)", "x * weight"),
    _rewrite(
        "channel_scale",
        "Compute the input gradient of channel_scale in half precision",
        "grad.to(wide(x)) * weight",
        "grad * weight",
    ),
    Change(
        OPS,
        "Accumulate with add_ in sum_rows",
        (Edit("ember_ops/loops.py", "total.add_(partial)", "total += partial"),),
    ),
    Change(
        OPS, "Raise the block size of gelu", (Edit(REGISTRY, '"gelu": {"block": 16384}', '"gelu": {"block": 4096}'),)
    ),
    Change(FRAMEWORK, "Lower the epsilon of LayerNorm", (Edit("ember/nn.py", "1e-6", "1e-5"),)),
    Change(FRAMEWORK, "Start ChannelScale closer to one", (Edit("ember/nn.py", "(width,), 0.8", "(width,), 0.5"),)),
    Change(FRAMEWORK, "Pool tokens over a named axis", (Edit("ember/models.py", ".mean(dim=-2)", ".mean(1)"),)),
    Change(FRAMEWORK, "Bump the version to 0.5.0", (Edit("ember/__init__.py", "0.5.0", "0.4.0"),)),
)


def everyday_stories(dice: Random) -> list[Story]:
    """All the work that spoils no result."""
    functions = [("schedules", name, "done", body) for name, body in SCHEDULES.items()]
    functions += [("metrics", name, "prediction, target", body) for name, body in METRICS.items()]
    broken = dice.sample(list(ACTIVATIONS), BROKEN_LANDINGS) + dice.sample([*SCHEDULES, *METRICS], BROKEN_LANDINGS)
    return [
        *([change] for change in REWRITES),
        *(list(_new_activation(name, name in broken, dice)) for name in ACTIVATIONS),
        *(list(_new_function(*function, broken=function[1] in broken)) for function in functions),
    ]


def _new_activation(name: str, broken: bool, dice: Random) -> Iterator[Change]:
    formula, layer = ACTIVATIONS[name], name.title().replace("_", "")
    source = (
        "import torch\n\nfrom ember_ops.loops import pointwise\n\n\n"
        f"def {name}(x, block):\n    return pointwise(lambda v: {formula}, x, block)\n"
    )
    kernel = Edit(f"ember_ops/kernels/{name}.py", source)
    entries = [f'"{name}": {{"block": {block}}}' for block in dice.sample([512, 1024, 2048, 8192, 16384], 3)]
    declaration = Edit(REGISTRY, f'  {entries[0]},\n  "linear"', '  "linear"')
    if broken:
        yield Change(OPS, f"Add the {name} operator", (declaration,), breaks_build=True)
        yield Change(OPS, f"Fix the build: add the missing kernel of {name}", (kernel,))
    else:
        yield Change(OPS, f"Add the {name} operator", (declaration, kernel))
    test = (
        f"import torch\n\nfrom ember import ops\n\n\ndef test_{name}():\n"
        f"    v = torch.randn(100)\n    torch.testing.assert_close(ops.{name}(v), {formula})\n"
    )
    yield Change(OPS, f"Test {name} against its formula", (Edit(f"tests/test_{name}.py", test),))
    wrapper = f"\n\nclass {layer}(Module):\n    def forward(self, x):\n        return ops.{name}(x)\n"
    yield Change(FRAMEWORK, f"Add nn.{layer}", (Edit("ember/nn.py", wrapper),))
    yield Change(OPS, f"Tune the block size of {name}", (Edit(REGISTRY, entries[1], entries[0]),))
    yield Change(FRAMEWORK, f"Document nn.{layer}", (Edit("docs/layers.md", f"\n`nn.{layer}` gives `{formula}`.\n"),))
    yield Change(OPS, f"Retune {name} for long sequences", (Edit(REGISTRY, entries[2], entries[1]),))
    shown = f'\n\n    def extra_repr(self):\n        return "op={name}"'
    call = f"return ops.{name}(x)"
    yield Change(FRAMEWORK, f"Show the operator in the repr of {layer}", (Edit("ember/nn.py", call + shown, call),))


def _new_function(module: str, name: str, parameters: str, body: str, *, broken: bool) -> Iterator[Change]:
    path, header = f"ember/{module}.py", f"def {name}({parameters})"
    source = f"\n\n{header}{'' if broken else ':'}\n    return {body}\n"
    yield Change(FRAMEWORK, f"Add {module}.{name}", (Edit(path, source),), breaks_build=broken)
    if broken:
        yield Change(FRAMEWORK, f"Fix a syntax error in {module}.{name}", (Edit(path, f"{header}:", header),))
    documentation = Edit("docs/training.md", f"\n`{module}.{name}({parameters})` gives `{body}`.\n")
    yield Change(FRAMEWORK, f"Describe {module}.{name} in the training guide", (documentation,))
    alias = Edit("ember/__init__.py", f"from ember.{module} import {name}\n")
    yield Change(FRAMEWORK, f"Export {name} from the top level", (alias,))
