import json
import subprocess
import sys

import pytest

from lastgood.logs import FailureKind, Subject, finding_as_json, finding_from_json, finding_of, read, same_failure

CASE = "xpu  train dla102\n"
MISMATCH = CASE + "Accuracy failed for key name {}\nfail_accuracy"
IMPORT = "ImportError: cannot import name 'Rotary' from 'fw.a' ({})"
CRASHED = """<testsuite><testcase classname="t" name="test_x">
<error message="failed on setup with &quot;worker 'gw0' crashed while running 't.py::test_x'&quot;"/>
</testcase></testsuite>"""
PROBLEM = "0:FAILED (errors:6 total:96) (3 ms) __REPRO: --pool --dt={} --attr-scales=src:0.5 mb4ic24"
SAME = {
    "another tensor": (MISMATCH.format("a.grad"), MISMATCH.format("b.grad")),
    "measured values": (
        "AssertionError: norm 8.21e+00 is outside (0, 0.1)",
        "AssertionError: norm nan is outside (0, 0.1)",
    ),
    "paths": ("OSError: cannot read /home/a/x/model.bin", "OSError: cannot read /ci/model.bin"),
    "generated names": ("KeyError: 'buf12' in triton_poi_fused_add_3", "KeyError: 'buf7' in triton_poi_fused_add_11"),
    "shapes": ("ValueError: bad shape [4, 96, 1]", "ValueError: bad shape [8, 3]"),
    "moved exception": ("torch.cuda.DeferredError: late", "torch.DeferredError: late"),
    "bare status": (CASE + "fail_to_run", CASE + "TypeError: any\nfail_to_run"),
    "no model": ("TypeError: any", CASE + "TypeError: any"),
    "listed test": ("op_ut,a.b.test_nn.TestNN,test_x", "FAILED test_nn.py::TestNN::test_x - TypeError: any"),
    "other folder": ("FAILED a/t.py::test_x - TypeError: any", "FAILED b/t.py::test_x - TypeError: any"),
    "cut summary": ("FAILED t.py::test_x - TypeError: expected a ten...", "TypeError: expected a tensor, got None"),
    "one signal": ("Fatal Python error: Segmentation fault", "##[error]Process completed with exit code 139."),
    "checkout in the temporary folder": (
        IMPORT.format("/ci/src/fw/a.py"),
        IMPORT.format("/tmp/tmpq3x_k9a/src/fw/a.py"),
    ),
    "binary of another Python": (IMPORT.format("/env/fw/a.cpython-310.so"), IMPORT.format("unknown location")),
    "checkout with a space": ("OSError: no kernel in '/ci/fw/a.py'", "OSError: no kernel in '/home/my work/fw/a.py'"),
    "checkout on Windows": (r"OSError: no kernel in C:\ci\fw\a.py", "OSError: no kernel in fw/a.py"),
    "checkout at the root": ("OSError: /src is no package", "OSError: /tmp/home/slots/0/fw is no package"),
    "temporary file": ("OSError: cannot load /tmp/ccAbCd.so", "OSError: cannot load /scratch/tmp/ccXyZw.so"),
    "a kind's word in a folder": ("OSError: cannot load /ci/oom/a.so", "OSError: cannot load /ci/fw/a.so"),
    "segfault in a runner's words": (
        CASE + "Run failed with return code:  -11",
        CASE + "Segmentation fault (signal 11)",
    ),
    "abort in a runner's words": ("run.sh: line 5: 77 Aborted (core dumped) python a.py", "Aborted (signal 6)"),
    "abort that one explains": ("exit code 134", "  what():  bad stream\nAborted (signal 6)"),
    "killed for memory": (CASE + "OOM", CASE + "Killed (signal 9)"),
    "crashed worker": (
        "worker 'gw0' crashed while running 't.py::test_x'",
        "t.py::test_x \nSegmentation fault (signal 11)",
    ),
    "crashed worker that hung": (CRASHED, "t.py::test_x +++++ Timeout +++++"),
    "crashed worker that lost the device": (CRASHED, "FAILED t.py::test_x - RuntimeError: UR_RESULT_ERROR_DEVICE_LOST"),
    "crashed worker that segfaults": (CRASHED, "Fatal Python error: Segmentation fault"),
    "crashed worker, cut short": (CRASHED, "FAILED t.py::test_x - worker 'gw3' crashed while..."),
    "unexpected success": ("UNEXPECTED SUCCESS: test_x (t.T)", "FAILED t.py::T::test_x - [XPASS(strict)] known"),
    "hang": (CASE + "timeout", CASE + "Timeout (0:10:00)!"),
    "other allocation": ("RuntimeError: XPU out of memory. Tried 2 GiB", "torch.OutOfMemoryError: XPU out of memory."),
}
DIFFERENT = {
    "another model": (MISMATCH.format("a"), MISMATCH.format("a").replace("dla102", "vgg16")),
    "eager differs": (MISMATCH.format("a"), CASE + "eager_two_runs_differ"),
    "another kind": (MISMATCH.format("a"), CASE + "ImportError: no x"),
    "bare status of another kind": (CASE + "fail_to_run", CASE + "OOM"),
    "another error": ("TypeError: any", "ValueError: any"),
    "another operator": ("RuntimeError: no kernel for aten::conv2d", "RuntimeError: no kernel for aten::conv3d"),
    "another dtype": ("RuntimeError: no kernel for float16", "RuntimeError: no kernel for float64"),
    "another code": ("RuntimeError: backend failed with error: 20", "RuntimeError: backend failed with error: 45"),
    "another signal": ("Segmentation fault (core dumped)", "Aborted (core dumped)"),
    "another file": ("OSError: cannot read /ci/weights.bin", "OSError: cannot read /tmp/home/config.json"),
    "another name to import": (IMPORT.format("/a/a.py"), IMPORT.format("/a/a.py").replace("Rotary", "Linear")),
    "abort that is no segfault": ("exit code 139", "  what():  bad stream\nAborted (signal 6)"),
    "two reasons to abort": ("  what():  no device\nAborted", "  what():  bad stream\nAborted"),
    "crashed worker, and a wrong result": (CRASHED, "FAILED t.py::test_x - AssertionError: 1 != 2"),
    "another problem of benchdnn": (PROBLEM.format("f16"), PROBLEM.format("bf16")),
    "another test": ("op_ut,t.TestA,test_x", "FAILED t.py::TestA::test_y - TypeError: any"),
    "another class": ("op_ut,t.TestA,test_x", "FAILED t.py::TestB::test_x - TypeError: any"),
    "other parameters": ("FAILED t.py::test_x[1] - TypeError: any", "FAILED t.py::test_x[2] - TypeError: any"),
    "listed test, but nothing imports": ("op_ut,t.TestA,test_x", "ERROR t.py - ImportError: no x"),
}


def only(log):
    (finding,) = read(log).findings
    return finding


@pytest.mark.parametrize(("reported", "seen"), SAME.values(), ids=SAME)
def test_same_failure_is_recognised(reported, seen):
    assert same_failure(only(reported), only(seen))
    assert same_failure(only(seen), only(reported))


@pytest.mark.parametrize(("reported", "seen"), DIFFERENT.values(), ids=DIFFERENT)
def test_unrelated_failure_is_not_counted(reported, seen):
    assert not same_failure(only(reported), only(seen))
    assert not same_failure(only(seen), only(reported))


def test_finding_made_by_hand_has_the_signature_of_one_that_is_read():
    made = finding_of(FailureKind.CRASH, "killed by SIGSEGV", Subject(model="dla102"))
    assert made.signature == only(CASE + "Segmentation fault (core dumped)").signature


def test_finding_survives_json():
    finding = only(CASE + '  File "a.py", line 3, in f\nTypeError: no aten::add\nfail_to_run')
    assert finding_from_json(json.loads(json.dumps(finding_as_json(finding)))) == finding


def test_real_import_error_is_one_failure_under_any_checkout(tmp_path):
    def failure(root):
        (root / "fw").mkdir(parents=True)
        (root / "fw" / "pool2d.py").touch()
        command = [sys.executable, "-c", "from fw.pool2d import Rotary"]
        return subprocess.run(command, cwd=root, capture_output=True, text=True).stderr

    here = failure(tmp_path / "slot")
    in_ci = only(here.replace(str(tmp_path), "/__w/fw"))
    assert in_ci.signature == only(here).signature
    assert same_failure(in_ci, only(failure(tmp_path / "a (b) c")))


def test_finding_that_a_release_stored_matches_a_new_reading():
    stored = {"kind": "crash", "cause": IMPORT.format("/ci/src/fw/a.py"), "signature": "369fea39eef9ddae"}
    seen = only(IMPORT.format("/tmp/home/fw/a.py"))
    assert same_failure(finding_from_json(stored), seen)
    assert seen.signature == stored["signature"]
