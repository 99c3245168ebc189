"""`lastgood run`, as people call it: in a clone, with no config."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import venv

import pytest

from tests.support.processes import LASTGOOD, wait_for
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

REPRO = "import lib\nassert lib.VALUE < 100, f'the loss is {lib.VALUE}'\n"
MAKEFILE = """
check: check.c libvalue.so
\tcc check.c -L. -lvalue "-Wl,-rpath,$(CURDIR)" -o $@
libvalue.so: value.c
\tcc -shared -fPIC $< -o $@
"""


class Clone:
    def __init__(self, folder, files, notes=True):
        """Without `notes`, each commit has a file of its own, so that any of them can be reverted."""
        self.origin, self.top = Repo(folder / "origin.git"), folder / "my project"
        self.line = self.origin.commits(
            [{"files": it | {"note" if notes else f"note{place}": str(place)}} for place, it in enumerate(files)]
        )
        subprocess.run(["git", "clone", "-q", self.origin.path, self.top], check=True)
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("LASTGOOD_")}
        self.variables["XDG_CACHE_HOME"] = str(folder / "cache")

    def git(self, *arguments):
        return subprocess.check_output(["git", "-C", self.top, *arguments], text=True)

    def start(self, *arguments, folder=".", **variables):
        command = [*LASTGOOD, "run", "--good", self.line[0], "--no-follow-up", *map(str, arguments)]
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.top / folder, env=self.variables | variables, text=True, **pipes)

    def run(self, *arguments, **how):
        process = self.start("--json", *arguments, **how)
        printed, self.told = process.communicate()
        self.status = process.returncode
        assert printed or self.status == 2, self.told
        return json.loads(printed)["bisections"][0] if printed else None

    def blamed(self, *arguments, **how):
        view = self.run(*arguments, **how)
        assert view["verdict"], view["error"]
        return [self.line.index(commit["sha"]) for commit in view["verdict"]["commits"]]

    def contents(self):
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in self.top.rglob("*") if path.is_file()}


def python_project(folder, size=8, guilty=5, **special):
    files = [{"src/lib/__init__.py": f"VALUE = {place + 100 * (place >= guilty)}\n"} for place in range(size + 1)]
    for name, text in special.items():
        files[int(name[1:])] = {"src/lib/__init__.py": text}
    clone = Clone(folder, files)
    (clone.top / "repro.py").write_text(REPRO)
    return clone


def test_an_untracked_script_imports_each_checkout_and_the_work_tree_is_left_alone(tmp_path):
    clone = python_project(tmp_path, c2="import missing\n", c3="import missing\n")
    clone.git("checkout", "-q", "--detach")
    clone.git("branch", "-qD", "main")
    (clone.top / "note").write_text("edited")
    before = clone.contents()
    installed = {"PYTHONPATH": str(clone.top / "src")}
    assert clone.blamed("--", sys.executable, clone.top / "repro.py", **installed) == [5]
    assert (clone.status, clone.contents()) == (0, before)
    assert "No checkout has your uncommitted changes to note." in clone.told
    assert 'searched for is the bad pair\'s: "AssertionError: the loss is 108"' in clone.told

    config = re.search(r"copy (.*) to lastgood.toml", clone.told)[1]
    status = subprocess.run([*LASTGOOD, "status", "--config", config], env=clone.variables, capture_output=True)
    assert clone.line[5][:10] in status.stdout.decode()
    (clone.top / "repro.py").write_text(REPRO.replace("100", "107"))
    assert clone.blamed("--", sys.executable, "repro.py") == [7]


def in_another_shell(clone, printed, verb):
    """Runs the command that was printed, without the variables that `run` had."""
    line = re.search(rf"(?m)(?:^ +|`)([^`\n]*)lastgood ({verb} [^`\n]*)", printed)
    command = f"{line[1]}{shlex.join(LASTGOOD)} {line[2]}"
    return subprocess.run(command, shell=True, cwd=clone.top, env=clone.variables, capture_output=True, text=True)


def test_the_printed_command_reproduces_a_wrong_output_in_a_shell_without_the_home(tmp_path):
    clone = python_project(tmp_path, 2, 1)
    (clone.top / "repro.py").write_text("import lib\nprint('the loss is', lib.VALUE)\nexit(lib.VALUE > 100)\n")
    printed, _ = clone.start("--", sys.executable, "repro.py", LASTGOOD_HOME=str(tmp_path / "my home")).communicate()
    again = in_another_shell(clone, printed, "reproduce")
    assert "Reproduced: both sides" in again.stdout, again.stderr
    assert "The failure:\n    the loss is 102" in printed


def test_the_command_that_a_mismatch_offers_finds_its_bisection(tmp_path):
    clone, log = python_project(tmp_path, 2, 1), tmp_path / "failure.log"
    log.write_text('Traceback (most recent call last):\n  File "repro.py", line 2, in <module>\nKeyError: 1\n')
    started = clone.start("--log", log, "--", sys.executable, "repro.py", LASTGOOD_HOME=str(tmp_path / "home"))
    adopted = in_another_shell(clone, started.communicate()[0], "adopt")
    assert f'{clone.line[1][:10]} "' in adopted.stdout, adopted.stderr


@pytest.mark.parametrize("wanted", [[], ["used"]])
def test_only_the_submodules_that_the_work_tree_has_are_cloned(tmp_path, wanted):
    inner = Repo(tmp_path / "inner.git")
    links = dict.fromkeys(("used", "unused"), (inner.commit({"file": "text"}),))
    listing = "".join(f'[submodule "{name}"]\npath = {name}\nurl = {inner.path}\n' for name in links)
    clone = Clone(tmp_path, [{".gitmodules": listing, **links}, {}, {"broken": ""}, {}])
    for name in wanted:
        clone.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "update", "--init", name)
    assert clone.blamed("--", f"dirname $(ls */file) >> {tmp_path}/seen; test ! -e broken") == [2]
    assert set((tmp_path / "seen").read_text().split()) == set(wanted)


def test_ctrl_c_and_the_same_command_goes_on(tmp_path):
    clone, calls = python_project(tmp_path), tmp_path / "calls"
    (clone.top / "tools").mkdir()
    (clone.top / "tools/check").write_text(
        f'#!/bin/sh\necho >> "$CALLS"\n[ $(wc -l < "$CALLS") = 3 ] && sleep 600\n{sys.executable} ../repro.py\n'
    )
    how = {"folder": "tools", "CALLS": str(calls), "LASTGOOD_HOME": str(tmp_path / "home")}
    first = clone.start("--", "./check", **how)
    wait_for(lambda: calls.exists() and len(calls.read_text()) == 3)
    first.send_signal(signal.SIGINT)
    assert ("Run the same command" in first.communicate()[1], first.returncode) == (True, 130)
    view = clone.run("--", "./check", **how)
    assert (view["verdict"]["commits"][0]["sha"], len(view["steps"])) == (clone.line[5], len(calls.read_text()) - 1)


@pytest.mark.parametrize("how", [("--build", "make", "--", "./check"), ("--", "make || exit 125; ./check")])
def test_a_build_may_be_apart_or_part_of_the_command(tmp_path, how):
    files = [{"value.c": f"int value(void) {{ return {int(place >= 4)}; }} // {place}\n"} for place in range(7)]
    files[0] |= {"Makefile": MAKEFILE, "check.c": "int value(void); int main(void) { return value(); }\n"}
    files[2] = {"value.c": "does not compile"}
    clone = Clone(tmp_path, files)
    subprocess.run(["make", "-s"], cwd=clone.top, check=True)
    view = clone.run(*how)
    assert ([it["sha"] for it in view["verdict"]["commits"]], view["mishaps"]) == ([clone.line[4]], [])


@pytest.mark.parametrize("edits", [(), ("--use", "data")], ids=["plain", "with an edit"])
def test_a_finished_search_does_not_answer_for_another_environment(tmp_path, edits):
    clone = Clone(tmp_path, [{"data": "old"}, *[{}] * 4, {"data": "new"}])
    how = *edits, "--build", 'echo "$LIMIT" > limit', "--", '[ "$(cat note)" -lt "$(cat limit)" ]'
    assert [clone.blamed(*how, LIMIT=limit) for limit in "24"] == [[2], [4]]


def c_project(folder, **special):
    """Its `make test` prints no error of its own."""
    files = [{"check.c": f"int main(void) {{ return {int(place >= 6)}; }} // {place}\n"} for place in range(8)]
    for name, text in special.items():
        files[int(name[1:])] = {"check.c": text}
    files[0]["Makefile"] = "test:\n\tcc check.c -o check\n\t./check\n"
    return Clone(folder, files)


BROKEN_C = "int main(void) { return undeclared; }\n"


@pytest.mark.parametrize(("special", "blamed"), [({}, [6]), ({"c5": BROKEN_C}, [5, 6])])
def test_a_failure_without_words_is_not_taken_for_a_compilers_error(tmp_path, special, blamed):
    assert c_project(tmp_path, **special).blamed("--", "make", "test") == blamed


@pytest.mark.parametrize(
    "how",
    [
        ("--", "cc", "-fsyntax-only", "check.c"),
        ("--build", "true", "--", "cc", "-fsyntax-only", "check.c"),
        ("--log", "../failure.log", "--", "cc", "-fsyntax-only", "check.c"),
        ("--build", "cc check.c", "--", "true"),
        ("--build", f"{sys.executable} -c \"assert 'undeclared' not in open('check.c').read(), 'no'\"", "--", "true"),
    ],
    ids=["test", "test after a build", "test with a log", "build", "build script"],
)
def test_a_commit_that_does_not_compile_is_found_whichever_command_compiles(tmp_path, how):
    clone = c_project(tmp_path, c6=BROKEN_C, c7=BROKEN_C)
    said = subprocess.run(["cc", "-fsyntax-only", "check.c"], cwd=clone.top, capture_output=True, check=False).stderr
    (tmp_path / "failure.log").write_bytes(said)
    assert clone.blamed(*how) == [6]


UNITTEST = """import unittest
class T(unittest.TestCase):
    def test(self):
        self.assertTrue(open("a").read() == "0")
        self.assertTrue(open("b").read() == "0")
"""


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"t.py": "assert open('a').read() == '0'\nassert open('b').read() == '0'\n"}, f"{sys.executable} t.py"),
        ({"test_x.py": UNITTEST}, f"{sys.executable} -m unittest"),
        ({}, "grep -q 0 a || exit 2; grep -q 0 b"),
        ({"gold": "0", "Makefile": "check:\n\tdiff gold a\n\tdiff gold b\n"}, "make check"),
    ],
    ids=["asserts", "unittest", "statuses", "make"],
)
def test_a_failure_of_another_check_that_reads_alike_is_not_blamed(tmp_path, files, command):
    """Check `a` breaks first, hides the break of `b`, and is mended."""
    history = [files | {"a": "0", "b": "0"}, {}, {"a": "1"}, {}, {"b": "1"}, {}, {"a": "0"}, {}]
    clone = Clone(tmp_path, history, notes=False)
    assert clone.blamed("--", command) == [4]


@pytest.mark.parametrize("line", ["echo new line", "od -An -N20 -c /dev/urandom"], ids=["added", "random"])
def test_other_lines_above_the_same_failure_do_not_hide_its_commit(tmp_path, line):
    history = [{"t.sh": "", "a": "0"}, {}, {"a": "1"}, {}, {"t.sh": line}, {}]
    clone = Clone(tmp_path, history, notes=False)
    verdict = clone.run("--", "sh t.sh; grep -q 0 a || { echo wrong sum; exit 1; }")["verdict"]
    assert ([it["sha"] for it in verdict["commits"]], verdict["first_error"]) == ([clone.line[2]], None)


def test_a_break_that_was_undone_without_a_word_and_made_again_is_blamed_on_the_later_commit(tmp_path):
    history = [{"a": "0"}, {"a": "1"}, *[{}] * 9, {"a": "0"}, {}, {"a": "1"}, {}]
    assert Clone(tmp_path, history, notes=False).blamed("--", "grep -q 0 a") == [13]


def test_a_commit_that_takes_a_program_away_is_found_by_status_127(tmp_path):
    clone = Clone(tmp_path, [{"t.sh": "true"}, {}, {"t.sh": "./gone"}, {}])
    assert clone.blamed("--", "sh", "t.sh") == [2]


def test_a_log_may_name_a_failure_that_leaves_the_status_at_0(tmp_path):
    clone, log = Clone(tmp_path, [{"loss": "0.5"}, {}, {"loss": "nan"}, {}]), tmp_path / "failure.log"
    log.write_text("step 0 loss 1.0\nstep 1 loss nan\n")
    assert clone.blamed("--log", log, "--", "echo step 0 loss 1.0; echo step 1 loss $(cat loss)") == [2]


def test_the_checkout_comes_before_an_editable_install_in_any_folder(tmp_path):
    clone = Clone(tmp_path, [{"code/lib/__init__.py": f"VALUE = {value}\n"} for value in (1, 2, 100, 101)])
    venv.create(tmp_path / "venv", symlinks=True)
    (next((tmp_path / "venv").glob("lib/*/site-packages")) / "lib.pth").write_text(str(clone.top / "code"))
    (clone.top / "repro.py").write_text(REPRO)
    assert clone.blamed("--", tmp_path / "venv/bin/python", "repro.py") == [2]


def test_a_build_that_fails_at_both_ends_is_the_commands_fault(tmp_path):
    view = c_project(tmp_path).run("--build", "cc missing.c", "--", "true")
    assert (view["verdict"], "At both ends of the range the build fails" in view["error"]) == (None, True)


def test_of_two_failing_tests_one_is_named_and_followed(tmp_path):
    tests = "note = int(open('note').read())\ndef test_a(): assert note < 5\ndef test_b(): assert note < 2\n"
    clone = Clone(tmp_path, [{"test_x.py": tests}, *[{}] * 6])
    view = clone.run("--", sys.executable, "-m", "pytest", "-q")
    assert [it["sha"] for it in view["verdict"]["commits"]] == [clone.line[5]]
    assert ", in test_x.py::test_a." in clone.told
    assert "other" not in {step["outcome"] for step in view["steps"]}


def test_a_range_says_what_keeps_its_commits_from_being_told_apart(tmp_path):
    clone = python_project(tmp_path, 4, 3, c2="VALUE = {}['key']\n")
    verdict = clone.run("--", sys.executable, "repro.py")["verdict"]
    assert [it["sha"] for it in verdict["commits"]] == clone.line[2:4]
    assert "ended with \"KeyError: 'key'\"" in verdict["summary"]


def test_a_shallow_clone_that_lacks_the_good_commit_is_told_how_to_get_it(tmp_path):
    clone = python_project(tmp_path, 2, 1)
    clone.git("clone", "-q", "--depth=1", f"file://{clone.origin.path}", "shallow")
    assert (clone.run("--", "true", folder="shallow"), "git fetch --unshallow" in clone.told) == (None, True)


def test_status_0_is_a_pass_whatever_is_printed_and_a_log_spares_the_first_run(tmp_path):
    clone = python_project(tmp_path)
    noise = "import traceback\ntry: {}['warm']\nexcept KeyError: traceback.print_exc()\n"
    (clone.top / "repro.py").write_text(REPRO + noise)
    log = (
        'Traceback (most recent call last):\n  File "repro.py", line 2, in <module>\nAssertionError: the loss is 108\n'
    )
    (tmp_path / "failure.log").write_text(log)
    view = clone.run("--log", tmp_path / "failure.log", "--", sys.executable, "-m", "repro")
    assert (view["verdict"]["commits"][0]["sha"], view["steps"][0]["purpose"]) == (clone.line[5], "search")


def test_the_command_does_not_inherit_the_limit_on_numpys_threads(tmp_path):
    clone = python_project(tmp_path, size=2, guilty=2)
    clone.variables.pop("OPENBLAS_NUM_THREADS", None)
    assert clone.blamed("--", f'[ -z "$OPENBLAS_NUM_THREADS" ] && {sys.executable} repro.py') == [2]


def test_a_slowdown_is_found_by_its_metric(tmp_path):
    measure = "import lib; print(f'step: {200 + lib.VALUE} ms')"
    assert python_project(tmp_path, 4, 3).blamed(
        "--metric", r"step: (\d+) ms", "--", sys.executable, "-c", measure
    ) == [3]


def test_a_metric_that_moves_the_other_way_is_shown_and_not_called_the_same(tmp_path):
    measure = "import lib; print(f'tokens: {3000 - 15 * lib.VALUE:,}')"
    view = python_project(tmp_path, 1, 1).run("--metric", r"tokens: (\S+)", "--", sys.executable, "-c", measure)
    assert view["verdict"]["kind"] == "not_reproduced"
    assert "went from 3,000 to 1,485 (-50.5%). If that is the change you meant" in view["verdict"]["summary"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--bad", "v9"), "--bad: "),
        (("--bad", "HEAD~8"), "the same commit"),
        (("--metric", "no group"), "--metric: it needs a group"),
        (("--rate", "often"), "--rate"),
    ],
)
def test_bad_input_names_its_option(tmp_path, arguments, words):
    clone = python_project(tmp_path)
    assert (clone.run(*arguments, "--", "true"), words in clone.told) == (None, True), clone.told
