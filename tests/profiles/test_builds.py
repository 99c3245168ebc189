import json

import pytest

from lastgood.fleet.commands.shell import allowed_environment
from lastgood.logs import read
from tests.profiles.machine import NO_EVIDENCE

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("profiles")]


def test_pairs_whose_wheels_share_a_name_each_get_their_own_operators(good, bad):
    names = [[path.name for path in build.folder.glob("site/torch-*")] for build in (good, bad)]
    assert names[0] == names[1] != []
    good.passes()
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


def python_files(build):
    files = (path.relative_to(build.folder) for path in build.folder.glob("site/**/*"))
    return {str(file) for file in files if "__pycache__" not in file.parts}


def test_overlay_adds_and_deletes_python_files_in_both_directions(upstream, good):
    later = good.overlaid(upstream.python_only)
    assert python_files(later) - python_files(good) == {"site/torch/fresh", "site/torch/fresh/api.py"}
    assert python_files(good) - python_files(later) == {"site/torch/legacy", "site/torch/legacy/shim.py"}
    assert python_files(later.overlaid(upstream.new_style)) == python_files(good)


def test_overlay_on_a_nightly_changes_its_python_and_leaves_what_is_compiled(upstream, nightly):
    assert not (nightly.overlaid(upstream.fixed).folder / "site/torch/csrc").exists()
    done = nightly.overlaid(upstream.python_broken, XPU_ONEAPI_PATH="nowhere").test("accuracy", model="decomposed_net")
    assert (done.status, "fail_accuracy" in done.log, "ONEAPI_IN_USE" in done.seen["variables"]) == (1, True, False)


def test_import_error_is_shown_by_the_test_and_not_lost_in_torchvision_s_build(xpu, upstream):
    build = xpu.build((upstream.import_broken, upstream.ops_pinned), WITH_COMPANIONS="vision")
    (finding,) = read(build.test("accuracy", model="tiny_net").log).findings
    assert finding.cause.startswith("ImportError: cannot import name 'MORE'")
    assert "torchvision" in build.overlaid(upstream.python_only, WITH_COMPANIONS="vision").passes().seen["packages"]


def test_oneapi_s_libraries_come_before_those_of_packages(good):
    for variables in (good.made_with["variables"], good.passes().seen["variables"]):
        assert "oneapi" in variables["LD_LIBRARY_PATH"].split(":")[0]


def test_reused_checkout_keeps_no_library_across_a_move_of_its_pin(xpu, upstream, good):
    later = xpu.build((upstream.newer_pins, upstream.ops_pinned))
    assert [build.made_with["nccl"] for build in (good, later)] == ["v2.27", "v2.28"]
    assert "v3.10" in later.made_with["xpu_mkldnn_proj-prefix"]


def test_nightlies_in_the_index_are_listed_as_the_pairs_they_were_made_from(xpu, upstream, tmp_path):
    upstream.pytorch.git("clone", "--mirror", ".", tmp_path)
    strict = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.bareRepository", "GIT_CONFIG_VALUE_0": "explicit"}
    done = xpu.run(xpu.config.prebuilt[-1].list, LASTGOOD_MIRROR_PYTORCH=tmp_path, **strict)
    assert [json.loads(line) for line in done.log.splitlines()] == [
        {"pytorch": source, "torch-xpu-ops": upstream.ops_pinned} for source in (upstream.fixed, upstream.old_style)
    ]


def test_profile_can_do_without_nightlies(new_xpu, upstream):
    machine = new_xpu()
    machine.set("settings.sh", NIGHTLY_INDEX="")
    done = machine.run(machine.config.prebuilt[-1].list, LASTGOOD_MIRROR_PYTORCH=upstream.pytorch.path)
    assert (done.status, done.log) == (0, "")


def test_nightly_runs_with_the_torchvision_that_was_built_against_it_and_with_its_own_runtime(nightly):
    seen = nightly.passes(variables={"LD_LIBRARY_PATH": "/the/machine/s"}).seen
    assert (seen["packages"]["torch"], seen["packages"]["torchvision"]) == (
        "2.9.0.dev20260602+xpu",
        "0.2.dev20260603+xpu",
    )
    assert "ONEAPI_IN_USE" not in seen["variables"]
    assert seen["variables"]["LD_LIBRARY_PATH"].endswith("/lib:/the/machine/s")


def test_nightly_is_refused_for_any_pair_but_its_own(xpu, upstream):
    other_ops = xpu.run(xpu.config.prebuilt[-1].fetch, (upstream.old_style, upstream.ops_broken), xpu.new_folder())
    assert other_ops.status == NO_EVIDENCE
    mislabelled = xpu.run(xpu.config.prebuilt[-1].fetch, (upstream.fixed, upstream.ops_pinned), xpu.new_folder())
    assert (mislabelled.status, "is no nightly of" in mislabelled.log) == (1, True)


def test_fingerprint_follows_the_build_s_settings_only(new_xpu):
    xpu = new_xpu()
    first = xpu.run(xpu.config.build.fingerprint).log
    xpu.set("settings.sh", UNUSED="1")
    assert xpu.run(xpu.config.build.fingerprint).log == first
    xpu.set("build-settings.sh", TORCH_XPU_ARCH_LIST="bmg")
    assert xpu.run(xpu.config.build.fingerprint).log != first


def test_overlay_reaches_functorch_and_torchgen(upstream, good):
    added = python_files(good.overlaid(upstream.packaging)) - python_files(good)
    assert {"site/functorch/einops.py", "site/torchgen/model.py"} <= added
    assert "site/functorch/csrc" not in added


def test_gcc_that_would_leave_out_flash_attention_is_refused(xpu, upstream):
    for command in (xpu.config.build.fingerprint, xpu.config.build.command):
        done = xpu.run(command, (upstream.new_style, upstream.ops_pinned), xpu.new_folder(), GCC="12")
        assert (done.status, "c++ is not GCC 13 or newer" in done.log) == (NO_EVIDENCE, True)


def test_cc_and_cxx_reach_the_build(xpu, monkeypatch):
    for name in ("CC", "CXX"):
        monkeypatch.setenv(name, "gcc-13")
    assert {"CC", "CXX"} <= allowed_environment(xpu.config).keys()


def test_sycl_is_cached_and_cmake_stays_where_it_is_when_the_requirements_change(xpu, upstream, good):
    old, new = (it.made_with["variables"] for it in (good, xpu.build((upstream.packaging, upstream.ops_pinned))))
    assert (new["CMAKE_SYCL_COMPILER_LAUNCHER"], new["CCACHE_DEPEND"]) == ("ccache", "1")
    assert [old[name] == new[name] for name in ("VIRTUAL_ENV", "CMAKE_EXECUTABLE", "CMAKE_PREFIX_PATH")] == [0, 1, 1]
    assert new["CMAKE_EXECUTABLE"] == f"{new['PATH'].split(':')[0]}/cmake"


def test_launchers_wrap_the_commands_and_a_script_replaces_the_build(new_xpu, upstream):
    machine = new_xpu()
    launcher = machine.folder / "a launcher"
    launcher.write_text('#!/bin/sh\nexport LAUNCHED_FOR=$1; shift; exec "$@"\n')
    launcher.chmod(0o755)
    script = "BY=script $PYTHON -c 'import setup; setup.main()' dist"
    machine.set("settings.sh", BUILD_LAUNCHER=f"'{launcher}' build", TEST_LAUNCHER=f"'{launcher}' test")
    machine.set("settings.sh", BUILD_SCRIPT=script)
    build = machine.build((upstream.new_style, upstream.ops_broken))
    assert [build.made_with["variables"][name] for name in ("LAUNCHED_FOR", "BY")] == ["build", "script"]
    done = build.test("accuracy", model="tiny_net")
    assert (done.status, done.seen["variables"]["LAUNCHED_FOR"]) == (1, "test")
