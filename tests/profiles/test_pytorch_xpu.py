import json
import re
import shutil
from dataclasses import replace

import pytest

from lastgood.logs import read

NO_EVIDENCE = 125


@pytest.fixture(scope="module")
def good(xpu, upstream):
    return xpu.build((upstream.new_style, upstream.ops_pinned))


@pytest.fixture(scope="module")
def bad(xpu, upstream):
    return xpu.build((upstream.new_style, upstream.ops_broken))


def passes(build, done):
    return done.status == 0 and re.search(build.machine.config.tests["accuracy"].pass_pattern, done.log, re.MULTILINE)


def test_pairs_whose_wheels_share_a_name_each_get_their_own_operators(good, bad):
    names = [[path.name for path in build.folder.glob("site/torch-*")] for build in (good, bad)]
    assert names[0] == names[1] != []
    assert passes(good, good.test("accuracy", model="tiny_net"))
    failed = bad.test("accuracy", model="tiny_net")
    assert failed.status == 1
    assert [(finding.kind, finding.model) for finding in read(failed.log).findings] == [("accuracy", "tiny_net")]


def test_old_commit_builds_with_setup_py_and_gets_its_pinned_torchvision(xpu, upstream):
    build = xpu.build((upstream.old_style, upstream.ops_pinned), WITH_COMPANIONS="vision")
    assert (build.folder / "site/torchvision.py").read_text() == "VERSION = '0.1'"


def test_build_that_checked_out_other_operators_fails(xpu, upstream):
    pair = upstream.new_style, upstream.ops_broken
    done = xpu.run(xpu.config.build.command, pair, xpu.new_folder(), FORCED_PIN=upstream.ops_pinned)
    assert done.status == 1
    assert f"used torch-xpu-ops {upstream.ops_pinned}" in done.log


def test_overlay_adds_and_deletes_python_files(xpu, upstream, good, tmp_path):
    copy = shutil.copytree(good.folder, tmp_path / "build")
    changed = tmp_path / "changed"
    changed.write_text(
        upstream.pytorch.git("diff", "--name-only", "--no-renames", upstream.new_style, upstream.python_only)
    )
    done = xpu.run(
        xpu.config.build.overlay, (upstream.python_only, upstream.ops_pinned), copy, LASTGOOD_CHANGED_PYTORCH=changed
    )
    assert done.status == 0, done.log
    assert (copy / "site/torch/fresh/api.py").exists()
    assert not (copy / "site/torch/legacy").exists()
    assert not (copy / "site/docs").exists()


def test_each_pair_runs_with_the_versions_that_it_pins(good, upstream):
    old = good.test("accuracy", model="tiny_net").seen["packages"]
    new = (
        replace(good, pair=(upstream.newer_pins, upstream.ops_pinned))
        .test("accuracy", model="tiny_net")
        .seen["packages"]
    )
    assert (old["timm"], old["pytorch-triton-xpu"], old["numpy"]) == ("1.0", "3.3+gitaaaaaaaa", "1.0")
    assert (new["timm"], new["triton-xpu"]) == ("2.0", "3.4+gitbbbbbbbb")
    assert "+git" in old["torch"]


def test_second_run_shares_the_environment_but_no_kernel_cache(good, tmp_path):
    shared = {"TORCHINDUCTOR_CACHE_DIR": tmp_path, "TRITON_CACHE_DIR": tmp_path}
    _, second = (good.test("accuracy", shared, model="tiny_net") for _ in range(2))
    assert "pip" not in second.log.split()
    assert not second.seen["warm"]


def test_row_of_an_earlier_run_is_not_taken_for_a_pass(good, tmp_path):
    (tmp_path / "accuracy.csv").write_text("dev,name,batch_size,accuracy\nxpu,crashing_net,8,pass\n")
    assert good.test("accuracy", model="crashing_net", out=tmp_path).status == 1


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
        ({"model": "path:/model.py,class:Net"}, "no model's name"),
    ],
)
def test_run_that_proves_nothing_is_no_evidence(good, case, reason):
    done = good.test("accuracy", **case)
    assert (done.status, reason in done.log) == (NO_EVIDENCE, True), done.log


def test_eager_and_compiled_latency_are_separate_metrics(xpu, good, bad):
    log = good.test("compiled-latency", model="tiny_net").log
    patterns = [xpu.config.tests[f"{name}-latency"].metric.pattern for name in ("compiled", "eager")]
    assert [float(re.search(pattern, log, re.MULTILINE)[1]) for pattern in patterns] == [20, 30]
    unmeasured = bad.test("compiled-latency", model="tiny_net")
    assert unmeasured.status == 1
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


def test_nightlies_in_the_index_are_listed_as_the_pairs_they_were_made_from(xpu, upstream):
    done = xpu.run(xpu.config.prebuilt.list, LASTGOOD_MIRROR_PYTORCH=upstream.pytorch.path)
    assert [json.loads(line) for line in done.log.splitlines()] == [
        {"pytorch": source, "torch-xpu-ops": upstream.ops_pinned} for source in (upstream.new_style, upstream.old_style)
    ]


def test_nightly_runs_with_its_own_torchvision_and_without_the_machine_s_oneapi(xpu, upstream):
    build = xpu.build((upstream.old_style, upstream.ops_pinned), xpu.config.prebuilt.fetch, WITH_COMPANIONS="vision")
    done = build.test("accuracy", model="tiny_net")
    assert passes(build, done)
    assert done.seen["packages"]["torchvision"] == "0.2.dev20260602+xpu"
    assert not done.seen["oneapi"]


def test_nightly_is_refused_for_any_pair_but_its_own(xpu, upstream):
    other_ops = xpu.run(xpu.config.prebuilt.fetch, (upstream.old_style, upstream.ops_broken), xpu.new_folder())
    assert other_ops.status == NO_EVIDENCE
    mislabelled = xpu.run(xpu.config.prebuilt.fetch, (upstream.new_style, upstream.ops_pinned), xpu.new_folder())
    assert (mislabelled.status, "is no nightly of" in mislabelled.log) == (1, True)


def test_fingerprint_follows_the_build_s_settings_only(xpu):
    first = xpu.run(xpu.config.build.fingerprint).log
    xpu.set("settings.sh", UNUSED="1")
    assert xpu.run(xpu.config.build.fingerprint).log == first
    xpu.set("build-settings.sh", TORCH_XPU_ARCH_LIST="bmg")
    assert xpu.run(xpu.config.build.fingerprint).log != first
