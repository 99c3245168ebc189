"""From a report, in CI's own words, to the commit, with the profile as `init` writes it."""

import pytest

from tests.profiles.stand_ins.logs import MISMATCH, OUT_OF_MEMORY

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("profiles")]
NO_FOLLOW_UPS = "[search]\nfollow_up = false"
COMMAND = "python benchmarks/dynamo/timm_models.py --accuracy --training --float32 -d xpu --backend=inductor\n"
FAILURES = {
    "segfault": f"{COMMAND}xpu  train segfaulting_net\nRun failed with return code:  -11\nOutput:  None\nError:  None",
    "abort": f"""{COMMAND}xpu  train aborting_net
terminate called after throwing an instance of 'sycl::_V1::exception'
  what():  No kernel was found
inductor_xpu_test.sh: line 66:  4242 Aborted                 (core dumped) python benchmarks/dynamo/timm_models.py""",
    "hang": f"{COMMAND}xpu  train hanging_net\ntimeout",
    "out of memory": f"{COMMAND}xpu  train hungry_net\n{OUT_OF_MEMORY}\nOOM",
    "unit test": "FAILED test_sum_xpu.py::TestSumXPU::test_relu_xpu - AssertionError: Tensor-likes are not close!",
    "slowdown": """\
Category | Model | Target eager | Target inductor | Inductor vs. Eager [Target] | Baseline eager | Baseline inductor \
| Inductor vs. Eager [Baseline] | Target vs. Baseline [Eager] | Target vs. Baseline [Inductor]
-- | -- | -- | -- | -- | -- | -- | -- | -- | --
timm_models_float32_training | slow_net | 30.0 | 40.0 | 0.75 | 30.0 | 20.0 | 1.5 | 1.0 | 0.5""",
    "graph break": f"{'breaking_net':34}  FAIL:               graph_breaks=2, expected=0",
}
WRONG_NUMBERS = f"{COMMAND}xpu  train tiny_net\n{MISMATCH}\nfail_accuracy"
IMPORT_ERROR = """\
Traceback (most recent call last):
  File "/__w/pytorch/benchmarks/dynamo/common.py", line 38, in <module>
    import torch
  File "/opt/venv/lib/python3.10/site-packages/torch/__init__.py", line 1, in <module>
    from torch.faults import MORE
ImportError: cannot import name 'MORE' from 'torch.faults' (/opt/venv/lib/python3.10/site-packages/torch/faults.py)"""
BUILD_ERROR = """\
FAILED: caffe2/CMakeFiles/torch_cpu.dir/__/aten/Broken.cpp.o
/__w/pytorch/aten/Broken.cpp:8:4: error: 'class at::Tensor' has no member named 'strides_'
ninja: build stopped: subcommand failed."""


@pytest.fixture(scope="module")
def machine(new_xpu):
    """One home serves all, and so do its builds."""
    machine = new_xpu().configure(NO_FOLLOW_UPS)
    machine.set("settings.sh", TEST_SECONDS="${ZE_TEST_SECONDS-}")
    return machine


def bisect(machine, report, good, bad, **variables):
    ends = [
        f"--{end}={repo}={commit}"
        for end, pair in (("good", good), ("bad", bad))
        for repo, commit in zip(("pytorch", "torch-xpu-ops"), pair, strict=True)
    ]
    (bisection,) = machine.lastgood("bisect", "-", *ends, stdin=report, **variables)["bisections"]
    return bisection


def blamed(*arguments, **variables):
    return [commit["sha"] for commit in bisect(*arguments, **variables)["verdict"]["commits"]]


@pytest.mark.parametrize("failure", FAILURES)
def test_common_failure_is_bisected(machine, upstream, failure):
    good, bad = ((commit, upstream.ops_pinned) for commit in (upstream.new_style, upstream.after_python_broken))
    patience = {"ZE_TEST_SECONDS": "4"} if failure == "hang" else {}
    assert blamed(machine, FAILURES[failure], good, bad, **patience) == [upstream.python_broken]


def test_import_error_is_bisected_though_it_names_no_model(machine, upstream):
    good, bad = ((commit, upstream.ops_pinned) for commit in (upstream.python_broken, upstream.after_import_broken))
    assert blamed(machine, IMPORT_ERROR, good, bad) == [upstream.import_broken]


def test_build_error_is_bisected(machine, upstream):
    good, bad = ((commit, upstream.ops_pinned) for commit in (upstream.import_broken, upstream.after_build_broken))
    assert blamed(machine, BUILD_ERROR, good, bad) == [upstream.build_broken]


def test_python_is_laid_over_a_nightly_wheel_and_only_the_control_builds(new_xpu, upstream):
    good, bad = ((commit, upstream.ops_pinned) for commit in (upstream.old_style, upstream.after_python_broken))
    bisection = bisect(new_xpu().configure(NO_FOLLOW_UPS), FAILURES["out of memory"], good, bad)
    assert [commit["sha"] for commit in bisection["verdict"]["commits"]] == [upstream.python_broken]
    search = {run["how"] for run in bisection["steps"] if run["purpose"] != "control"}
    assert "mix" in search
    assert "build" not in search


@pytest.mark.parametrize("package", ["timm", "onednn", "onednn-xpu"])
def test_culprit_is_found_inside_a_pin(machine, upstream, package):
    before, after, fault = upstream.bumps[package]
    bisection = bisect(machine, WRONG_NUMBERS, (before, upstream.ops_pinned), (after, upstream.ops_pinned))
    assert [(commit["repo"], commit["sha"]) for commit in bisection["verdict"]["commits"]] == [(package, fault)]


def test_folder_of_the_last_release_works_unchanged_and_installs_nothing_anew_in_a_control(new_xpu, upstream):
    machine = new_xpu(released=True).configure(NO_FOLLOW_UPS)
    # The machines of all tests share one cache.
    earlier = set(machine.home.glob("cache/environments/*/"))
    bisection = bisect(
        machine, WRONG_NUMBERS, (upstream.new_style, upstream.ops_pinned), (upstream.python_only, "main")
    )
    assert [commit["sha"] for commit in bisection["verdict"]["commits"]] == [upstream.ops_broken]
    logs = [log.read_text() for log in machine.home.glob("store/**/*.log")]
    in_control = [log for log in logs if "/clean/" in log]
    assert any("Successfully installed torch" in log for log in in_control)
    assert sum(log.count("-m venv") for log in logs) == len(set(machine.home.glob("cache/environments/*/")) - earlier)
