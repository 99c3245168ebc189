import json
import subprocess
import sys

import pytest

from lastgood.logs import read

SUITE = """
import pytest, unittest

@pytest.fixture
def broken():
    raise OSError("no fixture")

class TestOps(unittest.TestCase):
    def test_passes(self):
        print("RuntimeError: only printed")
    def test_compares(self):
        self.assertEqual(1, 2)
    @unittest.skip("no")
    def test_skipped(self):
        pass

@pytest.mark.parametrize("size", ["a b", "c.d"])
def test_crashes(size):
    if size == "a b":
        try:
            raise TypeError("inner")
        except TypeError as error:
            raise RuntimeError("outer") from error

def test_needs(broken):
    pass

@pytest.mark.xfail
def test_known():
    raise ValueError("known")
"""
FAILED = {
    "ops/test_ops.py::TestOps::test_compares": ("assertion", "AssertionError: 1 != 2"),
    "ops/test_ops.py::test_crashes[a b]": ("crash", "TypeError: inner"),
    "ops/test_ops.py::test_needs": ("crash", "OSError: no fixture"),
}
PASSED = {"ops/test_ops.py::TestOps::test_passes", "ops/test_ops.py::test_crashes[c.d]"}
ODD_SUITE = """
import os, pytest

def double(x):
    '''
    >>> double(2)
    5
    '''
    return 2 * x

def test_dies():
    os._exit(1)

@pytest.mark.xfail(strict=True)
def test_mended():
    pass
"""
ODD_FAILED = {
    "test_odd.py::test_odd.double": ("assertion", None),
    "test_odd.py::test_dies": ("crash", "worker crashed while running the test"),
    "test_odd.py::test_mended": ("assertion", "Unexpected success"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "ops").mkdir()
    (folder / "ops/test_ops.py").write_text(SUITE)
    return folder


def run(project, *command):
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "80"}
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=project, env=environment, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def failed(reading):
    return {finding.test_id: (finding.kind, finding.cause) for finding in reading.findings}


def passed(reading):
    return {result.test_id for result in reading.results if result.passed}


@pytest.mark.parametrize("options", ["-v --tb=long", "-rA --tb=native --color=yes"])
def test_pytests_text_and_xml_give_the_same_tests_and_causes(project, options):
    text = read(run(project, "pytest", *options.split(), "--junitxml=out.xml"))
    xml = read((project / "out.xml").read_text())
    assert failed(text) == failed(xml) == FAILED
    assert passed(text) == passed(xml) == PASSED


def test_unittests_text_gives_pytests_ids(project):
    reading = read(run(project, "unittest", "-v", "-b", "ops.test_ops"))
    assert failed(reading) == dict(list(FAILED.items())[:1])
    assert passed(reading) == {"ops/test_ops.py::TestOps::test_passes"}


def test_crashed_worker_blames_its_own_test_and_not_the_last_that_started():
    log = "[gw1] [ 10%] PASSED t.py::test_a\nt.py::test_c\n"
    log += "Fatal Python error: Aborted\n[gw0] [ 20%] FAILED t.py::test_b\n"
    (finding,) = read(log + "worker 'gw0' crashed while running 't.py::test_b'\n").findings
    assert (finding.test_id, finding.kind) == ("t.py::test_b", "crash")


def test_test_that_runs_out_of_time_is_a_timeout():
    (finding,) = read("t.py::test_a PASSED\nt.py::test_b +++++++++ Timeout +++++++++\n").findings
    assert (finding.test_id, finding.kind) == ("t.py::test_b", "timeout")


def test_module_that_cannot_be_collected_is_a_crash():
    log = "____ ERROR collecting t.py ____\nt.py:1: in <module>\n    import x\nE   ImportError: no x\nERROR t.py\n"
    assert failed(read(log)) == {"t.py": ("crash", "ImportError: no x")}


def test_traceback_takes_its_test_from_the_command_that_repeats_it():
    log = "AssertionError: Scalars are not close!\nTo execute this test, run:\n    python test/t.py TestA.test_b_cuda\n"
    (finding,) = read(log).findings
    assert (finding.test_id, finding.device) == ("test/t.py::TestA::test_b_cuda", "cuda")


def test_listed_tests_share_the_reports_only_error():
    reading = read("Cases:\nop_ut,t.TestA,test_a\nop_ut,t.TestA,test_b\n\nRuntimeError: no kernel\n")
    assert failed(reading) == dict.fromkeys(
        ["t.py::TestA::test_a", "t.py::TestA::test_b"], ("crash", "RuntimeError: no kernel")
    )


def test_struck_out_test_is_ignored_with_its_traceback():
    reading = read("Cases:\n~~op_ut,t.TestA,test_a~~\n\n____ TestA.test_a ____\nRuntimeError: no kernel\n")
    assert not reading.failed
    assert "struck out" in reading.why


def test_table_of_tests_gives_each_its_message():
    table = "| Category | Class name | Test name | Status | Message |\n|-|-|-|-|-|\n"
    table += "| ut | t.TestA | test_a | failed | OSError: no |"
    for text in (table, table.splitlines()[-1]):
        assert failed(read(text, name="failures.csv")) == {"t.py::TestA::test_a": ("crash", "OSError: no")}


def test_googletest_is_read():
    log = "[ RUN      ] Ops.Add\n[       OK ] Ops.Add (1 ms)\n[ RUN      ] Ops.Mul\na.cc:3: Failure\nValue of: ok\n"
    reading = read(log + "[  FAILED  ] Ops.Mul (1 ms)\n[  PASSED  ] 1 test.\n[  FAILED  ] Ops.Mul\n")
    assert (failed(reading), passed(reading)) == ({"Ops.Mul": ("assertion", "Value of: ok")}, {"Ops.Add"})


def test_googletests_xml_and_json_name_tests_and_causes_as_its_output_does():
    failure = "a.cc:3\nValue of: ok\n  Actual: false"
    escaped = failure.replace("\n", "&#10;")
    xml = f"""<testsuites name="AllTests"><testsuite name="Small/Ops">
    <testcase name="Add/0" status="run" result="completed" classname="Small/Ops"/>
    <testcase name="Off" status="run" result="skipped" classname="Small/Ops"/>
    <testcase name="Mul" status="run" classname="Small/Ops"><failure message="{escaped}"/>
    </testcase></testsuite></testsuites>"""
    tests = [
        {"name": "Add/0"},
        {"name": "Off", "result": "SKIPPED"},
        {"name": "Mul", "failures": [{"failure": failure}]},
    ]
    suite = {"name": "Small/Ops", "testsuite": [{"status": "RUN", **test} for test in tests]}
    for reading in map(read, (xml, json.dumps({"tests": 3, "testsuites": [suite]}))):
        assert failed(reading) == {"Small/Ops.Mul": ("assertion", "Value of: ok")}
        assert passed(reading) == {"Small/Ops.Add/0"}


@pytest.mark.parametrize("options", ["--output-on-failure", "--output-on-failure -j3"])
def test_ctest_gives_each_test_the_error_of_its_own_output(tmp_path, options):
    tests = {
        "ok": "echo TypeError: printed",
        "raises": "echo OSError: own; false",
        "dies": "kill -SEGV $$",
        "bare": "false",
    }
    lines = (f'add_test({name} sh -c "{command}")\n' for name, command in tests.items())
    (tmp_path / "CTestTestfile.cmake").write_text("".join(lines))
    command = ["ctest", *options.split(), "--output-junit", "out.xml"]
    text = read(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout)
    xml = read((tmp_path / "out.xml").read_text())
    causes = {test: cause for test, (_, cause) in failed(text).items()}
    assert causes == {"raises": "OSError: own", "dies": "killed by SIGSEGV", "bare": None}
    assert (failed(xml).keys(), passed(xml), passed(text)) == (causes.keys(), {"ok"}, {"ok"})


def test_ctests_last_test_log_gives_its_failures_and_no_skipped_test_as_a_pass(tmp_path):
    (tmp_path / "CTestTestfile.cmake").write_text(
        'add_test(ok sh -c "echo TypeError: printed")\n'
        'add_test(raises sh -c "echo OSError: own; false")\n'
        'add_test(skips sh -c "exit 77")\n'
        "set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)\n"
        "add_test(mismatch echo no)\n"
        "set_tests_properties(mismatch PROPERTIES PASS_REGULAR_EXPRESSION yes)\n"
        'add_test(bare sh -c "false # RuntimeError: in its command")\n'
    )
    subprocess.run(["ctest", "-j2"], cwd=tmp_path, capture_output=True)
    reading = read((tmp_path / "Testing/Temporary/LastTest.log").read_text())
    causes = {test: cause for test, (_, cause) in failed(reading).items()}
    assert (causes, passed(reading)) == ({"raises": "OSError: own", "mismatch": None, "bare": None}, set())


def test_benchdnns_problems_are_tests_named_by_their_arguments():
    log = "0:PASSED (2 ms) __REPRO: --sum 8\n1:SKIPPED (Invalid case) (0 ms) __REPRO: --sum 0\n"
    reading = read(log + "2:FAILED (errors:6 total:96) (3 ms) __REPRO: --sum --ddt=f16 96\n" * 2)
    assert (list(failed(reading)), passed(reading)) == (["--sum --ddt=f16 96"], {"--sum 8"})


def test_test_that_pytorchs_runner_saw_pass_on_another_try_has_not_failed():
    log = "FAILED [0.1s] t.py::T::test_a - OSError: once\n"
    log += "The following tests failed and then succeeded when run in a new process['test/t.py::T::test_a']\n"
    assert list(failed(read(log + "The following tests failed consistently: ['t.py::T::test_b']"))) == [
        "t.py::T::test_b"
    ]


@pytest.mark.slow
def test_doctests_crashes_and_unexpected_successes_under_xdist_read_alike_in_text_and_xml(tmp_path):
    (tmp_path / "test_odd.py").write_text(ODD_SUITE)
    text = read(run(tmp_path, "pytest", "-p", "xdist", "-n1", "-v", "--doctest-modules", "--junitxml=out.xml"))
    assert failed(text) == failed(read((tmp_path / "out.xml").read_text())) == ODD_FAILED


def test_xml_that_breaks_off_keeps_what_came_before_and_says_so():
    reading = read('<testsuite><testcase classname="t" name="test_a"><system-out>\x1b[0m</system-out></testcase><testc')
    assert passed(reading) == {"t.py::test_a"}
    assert "breaks off at line 1" in reading.why


def test_xml_entities_are_not_expanded():
    reading = read('<!DOCTYPE x [<!ENTITY e "test_a">]><testsuite><testcase classname="t" name="&e;"/></testsuite>')
    assert reading.results == ()


@pytest.mark.parametrize("form", ["{0} PASSED  [ 50%]\n", "{0} \n2026-01-02T03:04:05.6Z [gw1] [ 50%] PASSED {0} \n"])
def test_flood_of_passes_is_read_whole(form):
    tests = [f"test/test_ops.py::TestOps::test_loss_nan_{number}_xpu[a-1]" for number in range(1500)]
    reading = read("".join(map(form.format, tests)) + "FAILED t.py::test_last\n")
    assert [(result.test_id, result.device) for result in reading.results if result.passed] == [
        (test, "xpu") for test in tests
    ]
    assert [finding.test_id for finding in reading.findings] == ["t.py::test_last"]


@pytest.mark.parametrize(
    ("error", "below", "cause"),
    [
        ("AssertionError:", "Arrays are not equal", "AssertionError: Arrays are not equal"),
        ("torch._dynamo.exc.BackendCompilerFailed: backend='x' raised:", "KeyError: 'buf3'", "KeyError: 'buf3'"),
        ("AssertionError:", "=== 1 failed in 2.0s ===", "AssertionError:"),
    ],
)
def test_summary_whose_message_goes_on_below(error, below, cause):
    (finding,) = read(f"FAILED test_ops.py::test_add - {error}\n{below}\n").findings
    assert finding.cause == cause


def test_junit_without_a_final_newline_is_read():
    xml = """<?xml version='1.0' encoding='utf-8'?>\n<testsuite><testcase name="test_a"/></testsuite>"""
    assert [result.test_id for result in read(xml).results] == ["test_a"]


def test_junit_test_that_is_skipped_and_fails_has_failed():
    cases = '<testcase name="test_a"><skipped/><failure/></testcase><testcase name="test_b"><skipped/></testcase>'
    assert [(it.test_id, it.passed) for it in read(f"<testsuite>{cases}</testsuite>").results] == [("test_a", False)]
