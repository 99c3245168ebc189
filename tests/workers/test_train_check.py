import ast
import json
import re
import shutil
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from lastgood.logs import read
from lastgood.logs.margins import margin_in
from lastgood.views.layers import compare
from lastgood_workers import train_check
from lastgood_workers.training.trainee import DTYPES


class Block(nn.Module):
    """Has what hides a fault: a shortcut, a weight of zero, an in-place step, dropout, and code of its own."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(4, 4, 3, padding=1)
        self.norm = nn.BatchNorm2d(4)
        nn.init.zeros_(self.norm.weight)
        nn.init.ones_(self.norm.bias)
        self.act = nn.ReLU(inplace=True)
        self.drop = nn.Dropout(0.5)
        self.own_code = torch.tanh

    def forward(self, x):
        return x + self.drop(self.own_code(self.act(self.norm(self.conv(x)))))


def convnet():
    model = nn.Sequential(nn.Conv2d(3, 4, 3), Block(), Block(), nn.Flatten(), nn.Linear(144, 5))
    return model, torch.randn(4, 3, 8, 8)


def skewed(x, phase, factor=1.3):
    """A kernel that is wrong in one pass, and only below float64."""
    if x.dtype == torch.float64:
        return x
    change = x * (factor - 1)
    return x + change.detach() if phase == "forward" else x + (change - change.detach())


def convnet_with(name, spoil):
    def factory():
        model, inputs = convnet()
        module = model.get_submodule(name)
        if isinstance(module, Block):
            module.own_code = lambda x: spoil(torch.tanh(x))
        else:
            sound = type(module)
            module.__class__ = type(
                sound.__name__, (sound,), {"forward": lambda self, x: spoil(sound.forward(self, x))}
            )
        return model, inputs

    return factory


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """With tensors this small, more threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def check(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("LASTGOOD_OUT", str(tmp_path))
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(factory, *options):
        monkeypatch.setitem(sys.modules, "zoo", SimpleNamespace(net=factory))
        status = train_check.main(["--zoo", "zoo", *options, *([] if factory is None else ["net"])])
        return status, capsys.readouterr().out

    return run


@pytest.fixture
def layers(check, monkeypatch, tmp_path):
    monkeypatch.setenv("LASTGOOD_LAYERS", "1")

    def record(factory, *options):
        check(factory, "--steps=1", "--performance", "--dtype=bfloat16", *options)
        return (tmp_path / "layers.json").read_bytes()

    return record


@pytest.mark.parametrize("mode", ["training", "inference"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_sound_model_passes(check, dtype, mode):
    status, log = check(convnet, "--dtype", dtype, "--mode", mode)
    assert (status, log.splitlines()[-1]) == (0, "pass"), log
    assert re.search(r"^step time: [0-9.]+ ms$", log, re.MULTILINE)
    assert not read(log).failed


@pytest.mark.parametrize(("phase", "tensor"), [("forward", "output.0"), ("backward", "0.weight.grad")])
def test_fault_in_eager_code_is_an_accuracy_failure(check, phase, tensor):
    status, log = check(convnet_with("4", lambda x: skewed(x, phase)), "--dtype=float16")
    (finding,) = read(log).findings
    assert (status, finding.kind, finding.model, finding.device, finding.mode) == (
        1,
        "accuracy",
        "net",
        "cpu",
        "training",
    )
    assert finding.details["tensor"] == tensor


def perceptron():
    return nn.Sequential(nn.Tanh(), nn.Linear(6, 5), nn.Tanh()), torch.randn(4, 6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The .grad attribute")  # the compiler's own
def test_compiled_run_is_held_against_eager(check, layers):
    @torch._dynamo.register_backend
    def spoils_linear(graph, _):
        spoiled = any("linear" in str(node.target) for node in graph.graph.nodes)
        return lambda *inputs: [skewed(output, "forward") if spoiled else output for output in graph(*inputs)]

    assert check(perceptron, "--compile=eager")[0] == 0
    assert check(perceptron, "--compile=spoils_linear")[1].endswith("fail_accuracy\n")
    sound, spoiled = (layers(perceptron, f"--compile={backend}") for backend in ("eager", "spoils_linear"))
    assert compare(sound, spoiled).first.module == "1"


def test_compiled_module_needs_no_truth_value(check, monkeypatch):
    class AsInTorch211(nn.Sequential):
        def __len__(self):
            raise TypeError("ResNet does not support len()")

    monkeypatch.setattr(torch, "compile", lambda model, **_: AsInTorch211(OrderedDict(model=model)))
    status, log = check(convnet, "--compile=inductor")
    assert status == 0, log


def test_device_number_that_the_machine_lacks_is_no_evidence(check, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    status, log = check(convnet, "--device=cuda:1")
    assert (status, "finds no cuda:1 device" in log) == (125, True), log


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda x: x * float("nan"), "nan"), (lambda x: 2 * x.detach() - x, "stalled")],
    ids=["NaN", "a gradient that points uphill in float64 too"],
)
def test_loss_that_goes_astray_is_a_divergence(check, spoil, cause):
    status, log = check(convnet_with("4", spoil))
    (finding,) = read(log).findings
    assert (status, finding.kind, cause in finding.cause) == (1, "divergence", True), log


def test_crash_is_shown_with_its_traceback(check):
    status, log = check(convnet_with("4", lambda x: x.view(7, 7)))
    (finding,) = read(log).findings
    assert (status, finding.kind, "invalid for input" in finding.cause) == (1, "crash", True)


@pytest.mark.parametrize(
    ("factory", "options", "reason"),
    [
        (convnet, ["--device=npu"], "no npu device"),
        (None, ["missing_net"], "no model named"),
        (nn.ReLU, [], "without inputs"),
        (convnet_with("4", lambda x: x + torch.rand_like(x)), [], "random numbers"),
        (convnet_with("4", lambda x: x @ torch.eye(5)), [], "could not be made"),
    ],
)
def test_check_that_cannot_be_made_is_no_evidence(check, tmp_path, factory, options, reason):
    status, log = check(factory, *options)
    assert (status, reason in log) == (125, True), log
    assert json.loads((tmp_path / "train_check.json").read_text())["status"] == "skip"


def test_case_comes_from_the_environment(check, monkeypatch, tmp_path):
    (tmp_path / "own_models.py").write_text("import torch\ndef line(): return torch.nn.Linear(2, 2), torch.ones(3, 2)")
    monkeypatch.chdir(tmp_path)
    for field, value in {"MODEL": "own_models:line", "DTYPE": "amp_bf16", "MODE": "inference", "DEVICE": ""}.items():
        monkeypatch.setenv(f"LASTGOOD_{field}", value)
    status, log = check(None)
    assert (status, log.splitlines()[:2]) == (0, ["cpu  eval  own_models:line", "dtype: amp_bf16"])
    assert not (tmp_path / "layers.json").exists()


def test_reported_divergence_is_not_cut_short_by_a_wrong_tensor(check, monkeypatch):
    uphill = convnet_with("4", lambda x: skewed(x, "backward", -1))
    assert check(uphill)[1].endswith("fail_accuracy\n")
    monkeypatch.setenv("LASTGOOD_KIND", "divergence")
    assert check(uphill)[1].endswith("fail_divergence\n")


def test_operators_are_recorded_after_a_failure_too_but_never_when_speed_is_measured(check, monkeypatch, tmp_path):
    monkeypatch.setenv("LASTGOOD_USED", str(tmp_path / "used"))
    check(convnet, "--performance")
    assert not (tmp_path / "used").exists()
    assert check(convnet_with("4", lambda x: x * float("nan")))[0] == 1
    assert {"aten::conv2d", "aten::tanh_backward"} <= set((tmp_path / "used").read_text().splitlines())


def test_report_cannot_name_a_function_of_the_standard_library(check, monkeypatch):
    monkeypatch.setenv("LASTGOOD_MODEL", "os:getpid")
    status, log = check(None)
    assert (status, "neither in the working directory" in log) == (125, True)


@pytest.mark.parametrize("phase", ["forward", "backward"])
@pytest.mark.parametrize("module", ["0", "1.conv", "1.act", "2.norm", "2", "4"])
def test_small_fault_is_traced_to_its_module_and_pass_alone(layers, module, phase):
    report = compare(layers(convnet), layers(convnet_with(module, lambda x: skewed(x, phase, 1.05))))
    assert (report.first.module, report.first.phase) == (module, phase)
    assert {layer.module for layer in report.layers if layer.jumps} == {module}


def test_no_module_is_named_without_a_fault(layers):
    report = compare(layers(convnet), layers(convnet))
    assert report.first is None
    assert (report.layers[0].phase, report.layers[-1].phase) == ("forward", "backward")


def test_check_needs_only_torch_and_python_3_9():
    script = Path(train_check.__file__)
    imported = set()
    for file in [script, *script.with_name("training").glob("*.py")]:
        nodes = list(ast.walk(ast.parse(file.read_text(), feature_version=(3, 9))))
        imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    outside = {name.partition(".")[0] for name in imported if not name.startswith("lastgood_workers.training.")}
    assert outside - sys.stdlib_module_names == {"torch"}


@pytest.mark.slow
def test_script_runs_without_lastgood_and_beside_any_neighbour(tmp_path):
    folder = shutil.copytree(Path(train_check.__file__).parent, tmp_path / "anywhere")
    for neighbour in ("__init__", "torch", "argparse"):
        (folder / f"{neighbour}.py").write_text("raise SystemExit('a neighbour was imported')")
    (tmp_path / "own.py").write_text("import torch\ndef line(): return torch.nn.Linear(2, 2), torch.ones(3, 2)")
    # Without `site`, Python finds only what is on PYTHONPATH.
    command = [sys.executable, "-S", folder / "train_check.py", "own:line", "--steps=1"]
    variables = {"PYTHONPATH": str(Path(torch.__file__).parent.parent)}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["pass"]), done.stderr


def test_margin_is_printed_on_a_pass_too_and_crosses_one_where_the_check_fails(check):
    def run(factor):
        status, log = check(convnet_with("4", lambda x: skewed(x, "forward", factor)), "--steps=1")
        return status, margin_in(log)

    statuses, margins = zip(*map(run, (1.0, 1.0002, 1.3)), strict=True)
    assert (statuses, 10 * margins[0] < margins[1] < 1 < margins[2]) == ((0, 0, 1), True)
