"""A pass needs evidence that the test ran. The runners here are the real ones."""

import subprocess
import sys

import pytest

from lastgood.config import schema
from lastgood.fleet.commands.shell import Ending
from lastgood.logs import Rules, Subject, read
from lastgood.search.records import Outcome
from lastgood_workers.judge import judge_test
from lastgood_workers.workspace import Output

SUITE = """
import unittest
class TestConv(unittest.TestCase):
    {mark}
    def {name}(self):
        assert {holds}, "half is wrong"
    def test_other(self):
        pass
    @unittest.skip("needs a card")
    def test_card(self):
        pass
"""
CTEST = 'add_test(other true)\nadd_test({name} sh -c "exit {status}")\nset_tests_properties({name} PROPERTIES {more})\n'
GTEST = "[ RUN      ] Ops.{0}\n[{1}] Ops.{0} (0 ms)\n[==========] 1 test from 1 test suite ran.\n[  PASSED  ] {2}.\n"
STATES = {
    "passes": {},
    "skipped": {"mark": "@unittest.skip('flaky')"},
    "expected to fail": {"mark": "@unittest.expectedFailure", "holds": False},
    "renamed": {"name": "test_another"},
}


def run(folder, command):
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1", "PATH": "/usr/bin:/bin"}
    line = f"{command} 2>&1 | tee".replace("python", sys.executable)
    return subprocess.run(line, shell=True, cwd=folder, env=environment, capture_output=True, text=True).stdout


def judge(report, text, status=0, **rule):
    reported = read(report).findings[0]
    case = Subject(model=reported.model, test_id=reported.test_id)
    return judge_test(
        Output(Ending(status, 1.0, False), text), schema.TestRule(command="t", **rule), Rules(), case, reported
    )


def outcomes(folder, command, states):
    def output(mark="", name="test_half", holds=True):
        (folder / "test_conv.py").write_text(SUITE.format(mark=mark, name=name, holds=holds))
        return run(folder, command)

    report = output(holds=False)
    return [judge(report, output(**STATES[state])).outcome for state in states]


@pytest.mark.parametrize(
    "command",
    [
        "python -m unittest -v",
        "python -m unittest -k test_half",
        *(
            pytest.param(f"python -m pytest {flags}", marks=pytest.mark.slow)
            for flags in ("-v", "-q -k test_half", "-q -rfEpxX", "-q test_conv.py::TestConv::test_half")
        ),
    ],
)
def test_python_test_that_does_not_run_is_no_pass(tmp_path, command):
    assert outcomes(tmp_path, command, STATES) == [Outcome.PASS, Outcome.SKIP, Outcome.SKIP, Outcome.SKIP]


@pytest.mark.parametrize("command", ["python -m unittest -v", "python -m unittest -k test_half"])
def test_failing_as_expected_is_the_pass_of_an_unexpected_success(tmp_path, command):
    def output(holds):
        suite = SUITE.format(mark="@unittest.expectedFailure", name="test_half", holds=holds)
        (tmp_path / "test_conv.py").write_text(suite)
        return run(tmp_path, command)

    report = output(True)
    assert [judge(report, report, 1).outcome, judge(report, output(False)).outcome] == [Outcome.FAIL, Outcome.PASS]


def test_runner_that_names_no_test_passes_unless_it_skips_more_than_the_report_did(tmp_path):
    assert outcomes(tmp_path, "python -m unittest", ["passes", "skipped"]) == [Outcome.PASS, Outcome.SKIP]


@pytest.mark.parametrize("command", ["ctest", "ctest -R half"])
def test_ctest_test_that_does_not_run_is_no_pass(tmp_path, command):
    def output(name="half", status=0, more="SKIP_RETURN_CODE 77"):
        (tmp_path / "CTestTestfile.cmake").write_text(CTEST.format(name=name, status=status, more=more))
        return run(tmp_path, command)

    report = output(status=1)
    runs = [output(), output(status=77), output(more="DISABLED 1"), output(name="another")]
    assert [judge(report, text).outcome for text in runs] == [Outcome.PASS, *[Outcome.SKIP] * 3]
    assert judge(report, report, 8).outcome is Outcome.FAIL
    assert judge(report, output(name="half2", status=1), 8).outcome is Outcome.OTHER
    unrelated = judge("TypeError: any", report, 8)
    assert (unrelated.outcome, unrelated.cause, unrelated.finding.test_id) == (Outcome.OTHER, "half failed.", "half")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GTEST.format("Mul", "       OK ", "1 test"), None),
        ("1/1 Test #1: ops ....   Passed    0.00 sec\n100% tests passed out of 1\n", None),
        (GTEST.format("Mul", "  SKIPPED ", "0 tests"), "was skipped"),
        (GTEST.format("Add", "       OK ", "1 test"), "not found"),
        ("[==========] 0 tests from 0 test suites ran.\n[  PASSED  ] 0 tests.\n", "not found"),
    ],
)
def test_googletest_that_does_not_run_says_why(text, cause):
    judgement = judge(GTEST.format("Mul", "  FAILED  ", "0 tests"), text)
    assert judgement.outcome is (Outcome.SKIP if cause else Outcome.PASS)
    assert (cause or "") in (judgement.cause or "")


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("xpu  train dla102\npass\n", Outcome.PASS),
        ("xpu  train dla102\npass_due_to_skip\n", Outcome.SKIP),
        ("xpu  train dla102\n", Outcome.SKIP),
        ("xpu  train vgg16\npass\n", Outcome.SKIP),
        ("sh: 1: nvidia-smi: not found\nall is well\n", Outcome.PASS),
        ("", Outcome.PASS),
    ],
)
def test_benchmark_passes_only_with_its_own_status(text, outcome):
    assert judge("xpu  train dla102\nfail_accuracy\n", text).outcome is outcome


@pytest.mark.parametrize(
    "command", ["pytst t.py", "bash -c pytst", "./gone.sh", "python gone.py", "python -m pytst", "timeout 5 pytst"]
)
def test_missing_command_behind_a_pipe_is_no_pass(tmp_path, command):
    judgement = judge("TypeError: any", run(tmp_path, command))
    assert (judgement.outcome, "did not start" in judgement.cause) == (Outcome.SKIP, True)


@pytest.mark.parametrize("line", ["Errors while running CTest", "FAIL", "make: *** [Makefile:3: test] Error 1", "bye"])
def test_line_that_any_failure_may_end_with_is_neither_the_reported_failure_nor_one_to_adopt(line):
    judgement = judge("TypeError: any", f"working\n{line}\n", 2)
    assert (judgement.outcome, judgement.finding) == (Outcome.OTHER, None)


def test_module_that_could_not_be_imported_has_run_when_its_tests_have():
    assert judge("ERROR t.py - ImportError: no x", "t.py::test_a PASSED\n1 passed in 1.0s\n").outcome is Outcome.PASS
