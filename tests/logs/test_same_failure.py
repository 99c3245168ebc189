import json

import pytest

from lastgood.logs import FailureKind, Subject, finding_as_json, finding_from_json, finding_of, read, same_failure

CASE = "xpu  train dla102\n"
MISMATCH = CASE + "Accuracy failed for key name {}\nfail_accuracy"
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
