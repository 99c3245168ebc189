import json
import os
import re
from dataclasses import replace

import pytest

from tests.profiles.machine import NO_EVIDENCE

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("profiles")]


def test_second_run_shares_the_environment_but_no_kernel_cache(good, tmp_path):
    shared = {"TORCHINDUCTOR_CACHE_DIR": tmp_path, "TRITON_CACHE_DIR": tmp_path}
    _, second = (good.test("accuracy", shared, model="tiny_net") for _ in range(2))
    assert "pip" not in second.log.split()
    assert not second.seen["warm"]


def test_row_of_an_earlier_run_is_not_taken_for_a_pass(good, tmp_path):
    (tmp_path / "accuracy.csv").write_text("dev,name,batch_size,accuracy\nxpu,vanishing_net,8,pass\n")
    assert good.test("accuracy", model="vanishing_net", out=tmp_path).status == 1


def test_suite_is_found_from_the_lists_of_both_repositories(good):
    bert = good.test("accuracy", model="TinyBert").seen
    assert (bert["suite"], bert["packages"]["transformers"]) == ("huggingface", "4.0")
    unlisted = good.test("accuracy", model="timm_efficientnet").seen
    assert (unlisted["suite"], unlisted["torchbench"]) == ("torchbench", ["timm_efficientnet.installed"])


@pytest.mark.parametrize(
    ("case", "flags"),
    [
        ({"dtype": "amp_bf16", "mode": "training"}, {"--amp", "--amp-dtype=bfloat16", "--training"}),
        ({"dtype": "float16", "mode": "inference"}, {"--float16", "--inference"}),
    ],
)
def test_case_becomes_the_benchmark_s_flags(good, case, flags):
    assert flags <= set(good.test("accuracy", model="tiny_net", **case).seen["flags"])


@pytest.mark.parametrize(
    ("variant", "added", "removed", "variables"),
    [
        (
            "batch-16+dynamic+freezing",
            {"--batch-size=16", "--dynamic-shapes", "--dynamic-batch-only", "--freezing"},
            set(),
            set(),
        ),
        ("cpp_wrapper+cudagraphs", set(), {"--disable-cudagraphs"}, {"TORCHINDUCTOR_CPP_WRAPPER"}),
        ("backend-aot_eager+no_cudagraphs", {"--backend=aot_eager"}, {"--backend=inductor"}, set()),
        ("eager", set(), set(), {"TORCHDYNAMO_DISABLE"}),
    ],
)
def test_variant_is_run_again_as_it_was(good, variant, added, removed, variables):
    plain, varied = good.passes(variant="").seen, good.passes(variant=variant).seen
    assert set(varied["flags"]) == set(plain["flags"]) - removed | added
    assert varied["variables"].keys() - plain["variables"].keys() == variables


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ({"model": "cpu_only_net"}, "ran on cpu"),
        ({"model": "remote_net"}, "could not be downloaded"),
        ({"model": "huge_net"}, "skipped its comparison"),
        ({"model": "tiny_net", "variables": {"NO_CARD": "1"}}, "no xpu device"),
        ({"model": "tiny_net", "variables": {"XPU_ONEAPI_PATH": "nowhere"}}, "no oneAPI"),
        ({"model": "tiny_net", "device": "cuda"}, "builds for xpu"),
        ({"model": "tiny_net", "dtype": "int4"}, "no dtype 'int4'"),
        ({"model": "TinyBert", "suite": "timm_models"}, "does not list"),
        ({"model": "tiny_net", "variant": "--diff-branch=main"}, "cannot run the variant"),
        ({"model": "tiny_net", "variant": "backend-inductor --minify"}, "cannot run the variant"),
        ({"model": "tiny_net", "variant": "batch-0"}, "cannot run the variant"),
        ({"model": "path:/model.py,class:Net"}, "no model's name"),
    ],
)
def test_run_that_proves_nothing_is_no_evidence(good, case, reason):
    done = good.test("accuracy", **case)
    assert (done.status, reason in done.log) == (NO_EVIDENCE, True), done.log


def test_eager_and_compiled_latency_are_separate_metrics(xpu, good, bad):
    done = good.test("eager-latency", model="tiny_net", variant="eager", used=good.folder / "used")
    log = done.log
    assert "record_operators" not in log
    assert "TORCHDYNAMO_DISABLE" not in done.seen["variables"]
    patterns = [xpu.config.tests[f"{name}-latency"].metric.pattern for name in ("compiled", "eager")]
    assert [float(re.search(pattern, log, re.MULTILINE)[1]) for pattern in patterns] == [20, 30]
    unmeasured = bad.test("compiled-latency", model="tiny_net")
    assert unmeasured.status == 255
    assert not re.search(patterns[0], unmeasured.log, re.MULTILINE)


def test_unit_test_is_found_as_pytest_or_junit_names_it(good, bad):
    assert good.test("unit", test_id="test_sum_xpu.py::TestSumXPU::test_sum_xpu").status == 0
    assert (
        bad.test("unit", test_id="third_party.torch-xpu-ops.test.xpu.test_sum_xpu.TestSumXPU::test_sum_xpu").status == 1
    )


@pytest.mark.parametrize(
    "test_id", ["test_sum_xpu.py::TestSumXPU::test_mean_xpu", "test_sum_xpu.py::test_new", "test_new.py"]
)
def test_skipped_or_missing_unit_test_is_no_evidence(good, test_id):
    assert good.test("unit", test_id=test_id).status == NO_EVIDENCE


@pytest.mark.parametrize("test_id", ["nn/test_conv_xpu.py::test_conv", "test_ops_xpu.py::test_ops"])
def test_unit_test_runs_from_the_folder_that_ci_runs_it_from(good, test_id):
    done = good.test("unit", test_id=test_id)
    assert done.status == 0, done.log


def test_torch_without_a_working_profiler_is_tested_all_the_same(good, tmp_path):
    assert "record_operators" in good.passes(used=tmp_path / "used").log


@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        ("eager", []),
        ("backend-inductor", ["--compile=inductor"]),
        ("batch-2+dynamic", ["--compile=inductor", "--batch-size=2", "--dynamic"]),
    ],
)
def test_loss_is_checked_as_the_report_s_model_ran(good, tmp_path, variant, flags):
    (tmp_path / "check.py").write_text("import sys, timm\nprint(*sys.argv[1:])")
    done = good.test("loss", variant=variant, train_check=tmp_path / "check.py")
    assert done.log.splitlines()[-1].split() == ["--device", "xpu", *flags, "--steps", "20"]


@pytest.mark.parametrize("model", ["decomposed_net", "segfaulting_net"])
def test_diagnosis_names_the_compiler_s_stage_and_the_operator(good, upstream, model):
    done = good.overlaid(upstream.python_broken).test("accuracy", command="diagnose", model=model)
    assert json.loads((done.out / "diagnosis.json").read_text()) == {
        "backend": "aot_eager_decomp_partition",
        "stage": "decomposition",
        "operator": "aten.threshold_backward",
    }


def test_there_is_no_diagnosis_without_a_failure_under_the_compiler(good, bad):
    for build in (good, bad):
        done = build.test("accuracy", command="diagnose", model="tiny_net")
        assert (done.status, (done.out / "diagnosis.json").exists()) == (0, False), done.log


def test_package_beside_the_tests_does_not_hide_torch_s_own(good):
    done = good.test("unit", test_id="test_compile_xpu.py::test_compile")
    assert done.status == 0, done.log


@pytest.mark.parametrize(("test_id", "flag"), [("test_compile_xpu.py", "--tb=no"), ("test_ring.py", "--tb=line")])
def test_distributed_tests_have_flags_of_their_own(new_xpu, good, test_id, flag):
    machine = new_xpu()
    machine.set("settings.sh", UNIT_TEST_FLAGS="--tb=no", DISTRIBUTED_TEST_FLAGS="--tb=line")
    done = replace(good, machine=machine).test("unit", test_id=test_id)
    assert (done.status, flag in done.log) == (0, True)


def test_torchbench_s_requirements_leave_the_pinned_numpy(good):
    packages = good.passes(model="timm_efficientnet").seen["packages"]
    assert (packages["numpy"], packages["opencv"]) == ("1.0", "4.0")


def test_torchbench_s_installers_see_a_torch_that_the_environment_does_not_keep(good, upstream):
    good.passes(model="timm_efficientnet")
    assert not [path for path in upstream.environments.rglob("*.pth") if str(good.folder) in path.read_text()]


def test_card_s_test_is_pinned_to_its_share_of_the_cores(new_xpu, good):
    machine, core = new_xpu(), max(os.sched_getaffinity(0))
    machine.set("settings.sh", CORES_PER_CARD=1)
    code = 'import os; print(os.sched_getaffinity(0), os.environ["OMP_NUM_THREADS"])'
    command = f"{machine.config.scripts.python} -c '{code}'"
    own, beyond = (
        machine.run(command, good.pair, good.folder, LASTGOOD_DEVICE_INDEX=str(it)) for it in (core, core + 1)
    )
    assert own.log.endswith(f"{{{core}}} 1\n")
    assert (beyond.status, "Lower CORES_PER_CARD" in beyond.log) == (NO_EVIDENCE, True)
