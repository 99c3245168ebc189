"""The `cmake` profile, with the real CMake, Ninja and GoogleTest."""

import shutil

import pytest

from tests.profiles.machine import NO_EVIDENCE, Machine
from tests.profiles.upstream import Repository

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("profiles")]
LISTS = """
cmake_minimum_required(VERSION 3.20)
project(sums {languages})
option(EXACT "Sum exactly" {exact})
add_library(sums SHARED sum.c other.c)
set_target_properties(sums PROPERTIES LIBRARY_OUTPUT_DIRECTORY {folder})
set_source_files_properties(sum.c PROPERTIES COMPILE_DEFINITIONS EXACT=$<BOOL:${{EXACT}}>)
enable_testing()
add_executable(check check.c)
target_link_libraries(check sums)
add_test(NAME "sum (1+1)" COMMAND check ${{CMAKE_SOURCE_DIR}}/sum.c)
add_test(NAME refuses COMMAND check /nowhere)
set_tests_properties(refuses PROPERTIES WILL_FAIL ON)
"""
GOOGLETEST = """
find_package(GTest REQUIRED)
add_executable(suite suite.cc)
target_link_libraries(suite sums GTest::gtest_main)
add_test(NAME suite COMMAND suite)
set_tests_properties(suite PROPERTIES ENVIRONMENT WANTED=2)
"""
SUITE = """
#include <gtest/gtest.h>
extern "C" int sum(int, int);
struct Sums : testing::TestWithParam<int> {};
TEST_P(Sums, Add) { EXPECT_EQ(sum(GetParam(), 1), atoi(getenv("WANTED"))); }
INSTANTIATE_TEST_SUITE_P(Small, Sums, testing::Values(1, 5));
"""
FILES = {
    "sum.c": "int sum(int a, int b) { return a + b + !EXACT; }",
    "other.c": "int other;",
    "check.c": '#include <stdio.h>\nint sum(int, int);\nint main(int n, char **v) { return !fopen(v[1], "r") '
    '|| (sum(1, 1) != 2 && puts("error: the sum is wrong")); }',
}
BUG = {"sum.c": "int sum(int a, int b) { return a + b + 1; }"}


def lists(exact="ON", folder="lib", languages="C", more=""):
    return {"CMakeLists.txt": LISTS.format(exact=exact, folder=folder, languages=languages) + more}


@pytest.fixture
def project(tmp_path):
    return Repository(tmp_path / "project")


@pytest.fixture
def machine(tmp_path, upstream, project):
    return Machine(tmp_path / "machine", "cmake", upstream, [project])


def statuses(builds, test_id="sum (1+1)"):
    return [build.test("unit", test_id=test_id).status for build in builds]


def test_build_recompiles_only_what_changed_and_each_copy_works_without_the_tree(machine, project):
    good = machine.build([project.commit("Start", FILES | lists())])
    checkout = machine.folder / "checkouts/project"
    [untouched] = checkout.rglob("other.c.o")
    compiled_at = untouched.stat().st_mtime_ns
    bad = machine.build([project.commit("Oops", BUG)])
    assert untouched.stat().st_mtime_ns == compiled_at
    assert not list(bad.folder.rglob("*.o"))
    assert statuses([good, bad]) == [0, 8]
    # As on another machine.
    machine.folder = machine.folder.rename(machine.folder.with_name("elsewhere"))
    shutil.rmtree(machine.folder / "checkouts")
    good.folder = machine.folder / good.folder.name
    assert [statuses([good], name)[0] for name in ("sum (1+1)", "refuses", "sum")] == [0, 0, NO_EVIDENCE]


def test_build_keeps_neither_an_old_default_nor_a_library_that_has_moved(machine, project):
    commits = [project.commit("Start", FILES | lists()), project.commit("Round", lists("OFF", folder="new"))]
    assert statuses([machine.build([commit]) for commit in (*commits, commits[0])]) == [0, 8, 0]


def test_one_case_of_a_googletest_program_is_run_as_ctest_would(machine, project):
    start = project.commit("Start", FILES | lists(languages="C CXX", more=GOOGLETEST) | {"suite.cc": SUITE})
    builds = [machine.build([commit]) for commit in (start, project.commit("Oops", BUG))]
    assert statuses(builds, "Small/Sums.Add/0") == [0, 1]
    assert statuses(builds[:1], "Small/Sums.Gone/0") == [NO_EVIDENCE]


def test_ctest_s_log_leads_to_the_culprit(machine, project):
    good = project.commit("Start", FILES | lists())
    culprit = project.commit("Oops", BUG)
    bad = project.commit("More", {"other.c": "int more;"})
    machine.config_file.write_text(machine.config_file.read_text().replace('url = "."', f'url = "{project.path}"'))
    log = machine.build([bad]).test("unit", test_id="sum (1+1)").log
    answer = machine.lastgood("bisect", "-", "--good", f"project={good}", stdin=log)
    assert [commit["sha"] for commit in answer["bisections"][0]["verdict"]["commits"]] == [culprit]
