"""What builds and tests are seen to read and run steers the search, and keeps it from judging a pair never tested."""

import re
import sys

import pytest

from lastgood.bisections.snapshots import suspects
from lastgood.bisections.snapshots.snapshot import snapshot_of
from lastgood.history.changes import read_changes
from lastgood.search.records import Kind
from lastgood.store.cases import Case
from lastgood.store.tables import State
from lastgood.views.bisection import find_bisection
from tests.support.project import blamed
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

FAIL = "{ echo 'Accuracy failed for key name stem.weight.grad'; echo fail_accuracy; exit; }"
MODULE = (
    "def used(x):\n    return x + {}  # what the test runs\n\n\ndef unused(x):\n    return x - {}  # what it does not\n"
)


def configured(project, test, build=None):
    table = f"[build]\ncommand = '''cd \"$LASTGOOD_SRC_CORE\"; {build}'''\n" if build else ""
    (project.folder / "lastgood.toml").write_text(
        f'[[repos]]\nname = "core"\nurl = "core.git"\n{table}[search]\nfollow_up = false\n'
        f"[tests.train]\ncommand = '''echo xpu  train resnet; ({test}) || {FAIL}; echo pass'''\n"
    )


def bisected(project):
    number = project.submit(good={"core": project.core.line[0]})
    left = []
    project.drive(until=lambda: left.append(project.view(number).progress))
    return project.view(number), [progress.commits_left for progress in left if progress]


@pytest.fixture
def bare(plain_project):
    plain_project.ops = Repo(plain_project.folder / "other.git")
    plain_project.ops.grow(1)
    return plain_project


def commits_of(project, view):
    with project.service.database.read() as session:
        return snapshot_of(project.service, find_bisection(session, view.id)).candidates.commit_range.timeline


def test_commits_that_the_build_does_not_read_cost_no_builds(bare):
    files = [{"cpu.c": "0", "gpu.c": "0", "cpu.h": "0"}, *({"gpu.c": str(place)} for place in range(1, 65))]
    files[20], files[45], files[60] = {"cpu.c": "1"}, {"cpu.c": "bug", "gpu.c": "x"}, {"cpu.h": "1"}
    bare.core.commits([{"files": it} for it in files])
    configured(bare, '! grep -q bug "$LASTGOOD_BUILD/lib"', build='cat cpu.h cpu.c > "$LASTGOOD_BUILD/lib"')
    view, left = bisected(bare)
    assert blamed(view) == (Kind.CULPRIT, [bare.core.line[45]])
    assert len({run.pair["core"] for run in view.steps}) <= 5
    assert left == sorted(left, reverse=True)
    read = {place: commit.recompiles for place, commit in enumerate(commits_of(bare, view), 1) if not commit.is_unread}
    assert read == {20: 1, 45: 1, 60: 0.5}


def test_a_culprit_that_nothing_was_seen_to_read_is_still_found(bare):
    files = [{"a.c": "0", "size.txt": ""}, *({"a.c": str(place)} for place in range(1, 17))]
    files[11] = {"size.txt": "grown"}
    bare.core.commits([{"files": it} for it in files])
    configured(bare, 'cd "$LASTGOOD_SRC_CORE"; cat a.c > /dev/null; [ ! -s size.txt ]')
    assert blamed(bisected(bare)[0]) == (Kind.CULPRIT, [bare.core.line[11]])


@pytest.mark.parametrize("folder", ["", "src/"])
def test_commits_that_change_functions_which_ran_come_first(bare, folder):
    first = {f"{folder}lib/__init__.py": "", "README.md": ""}
    files = [
        {f"{folder}lib/ops.py": MODULE.format(int(place >= 41), place), "README.md": str(place)} for place in range(65)
    ]
    bare.core.commits([{"files": first | it} for it in files])
    check = "from lib.ops import used; raise SystemExit(used(1) != 1)"
    configured(bare, f'PYTHONPATH="$LASTGOOD_SRC_CORE/{folder}" {sys.executable} -c "{check}"')
    view, _ = bisected(bare)
    assert blamed(view) == (Kind.CULPRIT, [bare.core.line[41]])
    weights = [commit.weight for commit in commits_of(bare, view)]
    assert weights[40] > 2 * max(weights[:40] + weights[41:])
    assert view.verdict.commits[0].paths == [f"{folder}lib/ops.py", "README.md"]
    assert not list(bare.home.glob("slots/**/sitecustomize.py"))


@pytest.mark.parametrize(
    ("test", "build"), [("true", None), ("false", None), ("[ ! -e installed/bug ]", 'cp -r . "$OLDPWD/installed"')]
)
def test_a_test_that_reads_nothing_of_the_pair_gets_no_verdict(bare, test, build):
    bare.core.grow(17, {9: {"bug": ""}})
    configured(bare, test, build and f'rm -rf "$OLDPWD/installed"; {build}')
    view, _ = bisected(bare)
    assert (view.state, "installed copy" in view.error, len(view.steps) < 40) == (State.ERROR, True, True)


def test_a_test_that_reads_nothing_and_follows_the_pair_gets_its_culprit(bare):
    bare.core.grow(9, {5: {"bug": ""}})
    configured(bare, '[ ! -e "$LASTGOOD_SRC_CORE/bug" ]')
    assert blamed(bisected(bare)[0]) == (Kind.CULPRIT, [bare.core.line[5]])


def test_diffs_of_code_are_read_once_and_only_for_a_failure_with_words(bare, monkeypatch):
    line = bare.core.commits([{"files": {name: "stride"}} for name in ("a.py", "b.py", "README.md")])
    configured(bare, "true")
    bare.service.mirrors.refresh_for()
    changes, read = read_changes(bare.service.mirrors["core"], f"{line[0]}..{line[2]}"), []
    monkeypatch.setattr(suspects, "read_diffs", lambda _, shas: read.append(shas) or {})
    suspects.rank_suspects(bare.service, changes, Case(test="train"), None)
    assert read == []
    for said in ("bad stride", "bad shape"):
        suspects.rank_suspects(bare.service, changes, Case(test="train"), None, [said])
    assert read == [[line[1]]]


def test_only_the_first_pass_and_the_first_failure_are_recorded(bare):
    bare.core.grow(33, {11: {"bug": ""}})
    configured(bare, 'echo "${LASTGOOD_EXECUTED:+recorded}"; [ ! -e "$LASTGOOD_SRC_CORE/bug" ]')
    view, _ = bisected(bare)
    with bare.client() as client:
        recorded = [run for run in view.steps if "recorded" in client.get(f"/api/v1/runs/{run.id}/log").text]
    outcomes = [run.outcome for run in recorded]
    assert (set(outcomes), outcomes.count(outcomes[-1])) == ({"pass", "fail"}, 1)


def test_a_control_leaves_unchanged_files_alone_once_the_test_has_read_one(bare):
    bare.core.grow(9, {0: {"same": "text"}, 5: {"bug": ""}})
    stamp = "import os; print('changed at', os.stat('same').st_ctime_ns)"
    configured(bare, f'cd "$LASTGOOD_SRC_CORE"; cat same; {sys.executable} -c "{stamp}"; [ ! -e bug ]')
    view, _ = bisected(bare)
    with bare.client() as client:
        logs = [client.get(f"/api/v1/runs/{run.run}/log").text for run in view.verdict.proof]
    assert len({re.search(r"changed at \d+", log)[0] for log in logs[-2:]}) == 1


def test_clean_runs_compile_nothing_that_has_been_compiled(bare):
    source = "int value(void) {{ return {}; }}\n"
    files = [
        {"a.c": source.format(int(place >= 3)), "b.c": "int b;\n", "m.py": f"V = {int(place >= 3)}\n"}
        for place in range(5)
    ]
    bare.core.commits([{"files": it | {"note": str(place)}} for place, it in enumerate(files)])
    spy = "import sys; sys.addaudithook(lambda do, on: do == 'compile' and 'm.py' in str(on[1]) and print('compiling'))"
    test = f'cd "$LASTGOOD_SRC_CORE"; {sys.executable} -c "{spy}; import m; raise SystemExit(m.V)"'
    configured(bare, test, build='cc -c "$PWD/a.c" && cc -c "$PWD/b.c" && cp a.o "$LASTGOOD_BUILD"')
    view, _ = bisected(bare)
    assert blamed(view) == (Kind.CULPRIT, [bare.core.line[3]])
    assert len(list(bare.home.glob("cache/ccache/?/?/*R"))) == 3
    with bare.client() as client:
        compiles = ["compiling" in client.get(f"/api/v1/runs/{run.run}/log").text for run in view.verdict.proof]
    assert not any(compiles[2:])
