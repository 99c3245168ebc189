"""Ways in which a run can seem to test its pair, and test another."""

import subprocess
import sys

import pytest

from lastgood.search.records import Outcome
from tests.support.project import BUG, TEST
from tests.workers.runs import do_run, queue_run, stored, work

PASS, FAIL, SKIP = Outcome.PASS, Outcome.FAIL, Outcome.SKIP


@pytest.fixture
def project(plain_project):
    return plain_project.history(core={0: {"marks/sound": ""}, 2: BUG}, size=2)


def runs_at(project, *places):
    """One slot makes all the builds, and then all the tests."""
    bisection = project.submit()
    numbers = [queue_run(project, bisection, place) for place in places]
    work(project)
    return [stored(project, number) for number in numbers]


@pytest.mark.parametrize(("script", "place"), [("build.sh", 1), ("build.sh", 2), ("test.sh", 1)])
def test_command_that_checks_out_another_commit_is_no_evidence(project, script, place):
    other = project.core.line[3 - place]
    project.before(script, f'git -C "$LASTGOOD_SRC_CORE" checkout -q {other}')
    [run] = runs_at(project, place)
    assert (run.outcome, f"moved core from {run.pair['core'][:10]} to {other[:10]}" in run.cause) == (SKIP, True)


def test_build_that_resets_a_submodule_to_its_pin_is_no_evidence(plain_project):
    project, config = plain_project, plain_project.folder / "lastgood.toml"
    pinned = project.ops.commit({"a": ""})
    project.ops.line[:] = [project.ops.commit(BUG)]
    project.core.commit({".gitmodules": '[submodule "ops"]\npath = ops\nurl = ../ops.git\n', "ops": (pinned,)})
    project.core.grow(1)
    config.write_text(config.read_text().replace('"ops.txt"', '"ops"'))
    project.before("build.sh", 'git -C "$LASTGOOD_SRC_CORE" submodule update --init')
    run = do_run(project, project.submit())
    assert (run.outcome, "moved ops from" in run.cause) == (SKIP, True)


def test_build_may_commit_on_top_of_its_pair(project):
    project.before("build.sh", 'git -C "$LASTGOOD_SRC_CORE" -c user.name=a -c user.email=a@b commit --allow-empty -mx')
    assert runs_at(project, 2)[0].outcome is FAIL


@pytest.mark.parametrize("linked", ["out", "out/result"])
def test_build_that_links_to_its_checkout_keeps_what_it_made(project, linked):
    made = f'cd "$LASTGOOD_SRC_CORE"; mkdir -p out "$LASTGOOD_BUILD/$(dirname {linked})"; ls marks > out/result'
    (project.folder / "build.sh").write_text(f'{made}; ln -s "$PWD/{linked}" "$LASTGOOD_BUILD/{linked}"')
    project.before("test.sh", 'grep -q bug "$LASTGOOD_BUILD/out/result" && touch "$LASTGOOD_BUILD/bug"')
    assert [run.outcome for run in runs_at(project, 1, 2, 1)] == [PASS, FAIL, PASS]


@pytest.mark.parametrize(
    ("printing", "places", "outcomes"),
    [
        ("sh check.sh >> results/all; cat results/all", (2, 1, 2), [FAIL, PASS, FAIL]),
        ("[ -e kept ] || sh check.sh > kept; cat kept", (1, 2), [PASS, SKIP]),
        ("sh check.sh > new; grep -q fail new && cp new failure; cat failure; echo pass", (2, 1), [FAIL, SKIP]),
        # These three print nothing that an earlier run has found.
        ("sh check.sh | tee -a all", (2, 2, 1, 1), [FAIL, FAIL, PASS, PASS]),
        ("sh check.sh | tee last", (2, 2, 1), [FAIL, FAIL, PASS]),
        ("[ -e versions ] || echo torch 2 > versions; cat versions; sh check.sh", (1, 2), [PASS, FAIL]),
    ],
)
def test_result_that_an_earlier_run_left_does_not_count(project, printing, places, outcomes):
    (project.folder / "results").mkdir()
    (project.folder / "check.sh").write_text(TEST)
    (project.folder / "test.sh").write_text(f"exec 2>/dev/null; {printing}")
    assert [run.outcome for run in runs_at(project, *places)] == outcomes


def test_server_that_a_test_leaves_running_does_not_answer_for_the_next_pair(project):
    serve = "while :; do sh check.sh > answer.new; mv answer.new .answer; sleep 0.05; done"
    (project.folder / "check.sh").write_text(TEST.replace("$LASTGOOD_BUILD/bug", "loaded-$PAIR"))
    (project.folder / "test.sh").write_text(
        f"""rm -f .answer; export PAIR=$LASTGOOD_COMMIT_CORE; cp "$LASTGOOD_BUILD/bug" loaded-$PAIR 2>/dev/null
        kill -0 "$(cat .pid)" 2>/dev/null || {{ setsid sh -c '{serve}' >/dev/null 2>&1 & echo $! > .pid; }}
        until cat .answer 2>/dev/null; do sleep 0.05; done"""
    )
    assert [run.outcome for run in runs_at(project, 2, 1)] == [FAIL, PASS]


def test_looking_for_results_leaves_the_locks_on_a_database_in_the_config_s_folder(project):
    runs_at(project, 0)
    # Another process that found no lock there would empty the file under this one, which has it mapped.
    lock = "import fcntl; fcntl.lockf(open('lastgood.db-shm', 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    other = subprocess.run([sys.executable, "-c", lock], cwd=project.home, capture_output=True, text=True, check=False)
    assert "BlockingIOError" in other.stderr
