import pytest

from lastgood.config import schema
from lastgood.fleet.commands.shell import Ending
from lastgood.fleet.jobs.outcomes import Troubled
from lastgood.logs import FailureKind, Rules, Subject, finding_of, read, same_failure
from lastgood.search.records import Outcome
from lastgood_workers.judge import judge_test
from lastgood_workers.workspace import Output
from tests.support.project import failure_log

CRASH = 'Traceback (most recent call last):\n  File "/a/b.py", line 3, in f\nRuntimeError: no kernel for aten::{}\n'
FULL_DISK = (
    'Traceback (most recent call last):\n  File "/a/b.py", line 3, in f\nOSError: [Errno 28] No space left on device\n'
)
SCRIPT = 'Traceback (most recent call last):\n  File "repro.py", line 2, in <module>\n'
NO_SYMBOL = "python: symbol lookup error: /lib/libops.so: undefined symbol: {}\n"
HANG = "RuntimeError: Process 1 terminated or timed out after 300.04 seconds\n"
SENTENCE = "Checking that case: the job hangs after the first step\n"


def judge(reported, text, status=0, timed_out=False, **rule):
    output = Output(Ending(status, 1.0, timed_out), text)
    finding = read(reported).findings[0] if reported else None
    return judge_test(output, schema.TestRule(command="test", **rule), Rules(), Subject(model="resnet"), finding)


@pytest.mark.parametrize(
    ("reported", "text", "status", "outcome"),
    [
        (failure_log(), failure_log(), 0, Outcome.FAIL),
        (failure_log(), failure_log().replace("stem", "head"), 0, Outcome.FAIL),
        (failure_log(), failure_log("vgg"), 0, Outcome.OTHER),
        (failure_log("resnet50"), failure_log("resnet50"), 0, Outcome.FAIL),
        (failure_log("resnet50"), failure_log(), 0, Outcome.FAIL),
        (failure_log(), CRASH.format("add"), 1, Outcome.OTHER),
        (failure_log(), CRASH.format("add"), 0, Outcome.OTHER),
        (failure_log(), f"xpu  train resnet\n{CRASH.format('add')}pass\n", 0, Outcome.PASS),
        (failure_log(), "xpu  train resnet\npass_due_to_skip\n", 0, Outcome.SKIP),
        (failure_log(), failure_log(), 125, Outcome.SKIP),
        (failure_log(), "", 1, Outcome.OTHER),
        (failure_log(), "", 0, Outcome.PASS),
        (CRASH.format("add"), CRASH.format("add"), 1, Outcome.FAIL),
        (CRASH.format("add"), CRASH.format("mul"), 1, Outcome.OTHER),
        (failure_log(), SENTENCE, 0, Outcome.PASS),
        (HANG, SENTENCE, 0, Outcome.PASS),
        (None, SENTENCE, 0, Outcome.PASS),
        (None, CRASH.format("mul"), 1, Outcome.FAIL),
        (None, "sh: 1: pyhton: not found", 127, Outcome.OTHER),
        (NO_SYMBOL.format("conv"), NO_SYMBOL.format("conv"), 127, Outcome.FAIL),
        (NO_SYMBOL.format("conv"), NO_SYMBOL.format("pool"), 127, Outcome.OTHER),
    ],
)
def test_only_the_reported_failure_counts(reported, text, status, outcome):
    assert judge(reported, text, status).outcome is outcome


@pytest.mark.parametrize(
    ("text", "status", "kind"),
    [
        ("the sum is 43\n", 1, "failure"),
        ("the sum is 43\n", 255, "failure"),
        ("loading the weights\n", 139, "crash"),
        (CRASH.format("add"), 1, "crash"),
        (SCRIPT + '  File "/lib/conv.py", line 3, in f\nAssertionError: no stride\n', 1, "crash"),
    ],
)
def test_only_a_signal_or_an_exception_is_called_a_crash(text, status, kind):
    assert judge(None, text, status).finding.kind == kind


def test_a_crash_that_was_stored_for_a_last_line_is_still_reproduced():
    stored = finding_of(FailureKind.CRASH, "the sum is 43", Subject())
    assert same_failure(stored, judge(None, "the sum is 43\n", 1).finding)


def test_there_is_no_pass_without_the_pass_pattern():
    assert judge(failure_log(), "done\n", pass_pattern="^pass$").outcome is Outcome.OTHER
    assert judge(failure_log(), "start\npass\ndone\n", pass_pattern="^pass$").outcome is Outcome.PASS


def test_timeout_is_the_failure_only_if_a_hang_was_reported():
    assert judge(HANG, "step 1\n", 143, timed_out=True).outcome is Outcome.FAIL
    assert judge(failure_log(), "step 1\npass\n", 143, timed_out=True).outcome is Outcome.OTHER


@pytest.mark.parametrize("reported", [failure_log(), "xpu  train resnet\nfail_to_run\n", None])
def test_full_disk_is_no_evidence(reported):
    assert isinstance(judge(reported, FULL_DISK, 1), Troubled)


def pytest_failure(statement, error="assert 2 == 1"):
    return f"____ test_x ____\n\n>       {statement}\nE       {error}\n\ntest_t.py:4: AssertionError\n"


def gtest_failure(expression):
    values = f"Expected equality of these values:\n  {expression}\n    Which is: 5\n  6\n"
    return f"[ RUN      ] Ops.All\nt.cc:4: Failure\n{values}[  FAILED  ] Ops.All (0 ms)\n"


@pytest.mark.parametrize(
    ("reported", "text", "outcome"),
    [
        (pytest_failure("assert mul(2, 3) == 1"), pytest_failure("assert mul(2, 4) == 1"), Outcome.FAIL),
        (pytest_failure("assert mul(2, 3) == 1"), pytest_failure("assert add(2, 3) == 1"), Outcome.OTHER),
        ("FAILED test_t.py::test_x - assert 2 == 1\n", pytest_failure("assert add(2, 3) == 1"), Outcome.FAIL),
        (
            pytest_failure("assert mul()", "KeyError: 'k'"),
            pytest_failure("assert add()", "KeyError: 'k'"),
            Outcome.FAIL,
        ),
        (gtest_failure("mul(2, 3)"), gtest_failure("mul(2, 3)"), Outcome.FAIL),
        (gtest_failure("mul(2, 3)"), gtest_failure("add(2, 3)"), Outcome.OTHER),
        (gtest_failure("mul(2, 3)").replace("\n", "  \n"), gtest_failure("add(2, 3)"), Outcome.OTHER),
        (gtest_failure("mul(2, 3)").partition("  mul")[0], gtest_failure("add(2, 3)"), Outcome.FAIL),
    ],
)
def test_another_assertion_of_the_same_test_is_another_failure_where_both_are_shown(reported, text, outcome):
    assert judge(reported, text, 1).outcome is outcome


def test_adopted_test_is_not_reproduced_by_another_though_the_case_names_none():
    listed = "The following tests FAILED:\n  1 - {} (Failed)\n".format
    assert [judge(listed("conv"), listed(name), 8).outcome for name in ("conv", "other")] == [
        Outcome.FAIL,
        Outcome.OTHER,
    ]


def test_reported_test_that_passes_beside_another_that_fails_has_passed():
    report, other = "FAILED t.py::test_a - TypeError: x", "t.py::test_b FAILED\n"
    runs = (
        other + "t.py::test_a PASSED\n",
        other,
        other + "t.py::test_a[1] PASSED\nFAILED t.py::test_a[2] - OSError: y",
    )
    assert [judge(report, text, 1).outcome for text in runs] == [Outcome.PASS, Outcome.OTHER, Outcome.OTHER]
