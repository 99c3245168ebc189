"""The failure is not the one that the report describes, or the report describes none."""

import pytest

from lastgood.bisections.corrections.actions import reopen
from lastgood.search.records import Kind, Outcome
from lastgood.store.tables import State
from tests.support.project import BROKEN, BUG, MASKED, READ, blamed
from tests.web.visitor import Visitor

UNMASKED = {"marks/masked": None}
SEEN = "ImportError: cannot import name 'layout'"
UNREADABLE = """
echo test >> calls
echo "checking the beam, $(date +%N)"
if [ -e "$LASTGOOD_BUILD/chatty" ]; then echo "using the new cache"; fi
if [ -e "$LASTGOOD_BUILD/masked" ]; then echo "no beam here"; exit {status}; fi
if [ -e "$LASTGOOD_BUILD/bug" ]; then echo "beam: tilted"; exit {status}; fi
echo "beam: level"
"""
UNREAD_LOG = "checking the beam, 1\nusing the new cache\nbeam: tilted\n"


def core_only(project, **marks):
    """Commits 0 to 12 of core, and the fields of a report over them."""
    project.history(core={int(place[1:]): files for place, files in marks.items()}, size=12)
    return {"good": {"core": project.core.line[0], "ops": project.ops.line[-1]}}


@pytest.mark.slow
@pytest.mark.parametrize("culprit", [2, 9])
def test_bad_pair_that_fails_otherwise_is_told_within_five_runs_and_searched_in_one_step(plain_project, culprit):
    project = plain_project
    stopped = project.bisect(**core_only(project, **{f"c{culprit}": MASKED}), bad=project.head)
    assert (stopped.state, stopped.mismatch.seen, len(stopped.steps) <= 5) == (State.ERROR, SEEN, True)
    assert all(part in stopped.error for part in ("Accuracy failed", SEEN, f"lastgood adopt {stopped.id}"))
    api = project.client()
    assert api.post(f"/api/v1/bisections/{stopped.id}/adopt").json()["mismatch"] is None
    project.drive()
    done = project.view(stopped.id)
    assert blamed(done) == (Kind.CULPRIT, [project.core.line[culprit]])
    assert [run.id for run in done.steps[: len(stopped.steps)]] == [run.id for run in stopped.steps]
    assert api.post(f"/api/v1/bisections/{stopped.id}/adopt").status_code == 409


@pytest.mark.slow
def test_both_errors_are_shown_when_the_good_pair_fails_that_way_too(plain_project):
    stopped = plain_project.bisect(**core_only(plain_project, c0=MASKED))
    assert (stopped.state, stopped.mismatch.seen, len(stopped.steps) <= 5) == (State.ERROR, SEEN, True)
    Visitor(plain_project.service).post(f"/bisections/{stopped.id}/adopt")
    plain_project.drive()
    assert plain_project.view(stopped.id).verdict.kind is Kind.ENVIRONMENT


@pytest.mark.slow
@pytest.mark.parametrize("script", ["exec no-such-program", "exec bash -c no-such-program", "echo done; exit"])
def test_command_that_works_at_neither_end_offers_no_failure_to_adopt(plain_project, script):
    plain_project.before("test.sh", script)
    stopped = plain_project.bisect(**core_only(plain_project))
    assert "the command is at fault" in stopped.error
    assert (stopped.mismatch, [note for note in stopped.assumed if "adopt" in note]) == (None, [])


@pytest.mark.slow
@pytest.mark.parametrize("marks", [{"c2": BUG, "c3": MASKED}, {"c7": BUG, "c8": MASKED, "c12": UNMASKED}])
def test_unrelated_failure_at_or_near_the_heads_does_not_hide_the_culprit(plain_project, marks):
    done = plain_project.bisect(**core_only(plain_project, **marks))
    culprit = plain_project.core.line[int(next(iter(marks))[1:])]
    assert (blamed(done), done.mismatch) == ((Kind.CULPRIT, [culprit]), None)


@pytest.mark.slow
def test_reopening_goes_on_with_the_reported_failure(plain_project):
    project = plain_project
    stopped = project.bisect(**core_only(project, c2=MASKED), bad=project.head)
    reopen(project.service, stopped.id)
    project.drive()
    done = project.view(stopped.id)
    assert (blamed(done), done.finding) == ((Kind.INCONCLUSIVE, []), stopped.finding)
    assert len(done.steps) > len(stopped.steps)


def unreadable(project, status, **marks):
    (project.folder / "test.sh").write_text(f"{READ}\n{UNREADABLE.format(status=status)}")
    return core_only(project.configure(test=""), **marks) | {"log": UNREAD_LOG, "failed": True}


@pytest.mark.slow
@pytest.mark.parametrize("status", [0, 3])
def test_senders_word_is_enough_for_a_failure_that_no_reader_knows(plain_project, status):
    marks = {"c3": BUG, "c5": MASKED, "c8": UNMASKED, "c10": {"marks/chatty": ""}}
    done = plain_project.bisect(**unreadable(plain_project, status, **marks))
    assert blamed(done) == (Kind.CULPRIT, [plain_project.core.line[3]])
    assert f'exits with {status} and prints "beam: tilted"' in done.assumed[-1]
    assert [run.outcome for run in done.steps[:4]] == [Outcome.FAIL] * 2 + [Outcome.PASS] * 2


@pytest.mark.slow
def test_senders_word_blames_nobody_when_the_ends_behave_alike_until_the_test_is_fixed(plain_project):
    project = plain_project
    first = project.bisect(**unreadable(project, 0, c12={"marks/late": ""}))
    assert first.verdict.kind is Kind.NOT_REPRODUCED
    project.before("test.sh", 'if [ -e "$LASTGOOD_BUILD/late" ]; then echo "beam: tilted"; exit; fi')
    reopen(project.service, first.id, afresh=True)
    project.drive(until=lambda: "beam: tilted" in project.view(first.id).assumed[-1])
    assert project.view(first.id).finding["cause"] == "beam: tilted"


@pytest.mark.slow
def test_flaky_failure_that_no_reader_knows_is_waited_for_on_the_bad_pair(plain_project):
    fields = unreadable(project := plain_project, 0, c3=BUG)
    project.before("test.sh", "echo >> turns; [ $(($(wc -l < turns) % 3)) = 0 ] || LASTGOOD_BUILD=nowhere")
    number = project.submit(**fields, rate=0.3)
    project.drive(until=lambda: project.view(number).finding["cause"])
    assert [run.outcome for run in project.view(number).steps] == ["pass"] * 4 + ["pass", "fail"]


@pytest.mark.slow
def test_run_that_only_lacks_the_line_of_a_pass_can_be_searched_for(plain_project):
    fields = core_only(project := plain_project, c5={"marks/odd": ""})
    project.before("test.sh", 'if [ -e "$LASTGOOD_BUILD/odd" ]; then echo "beam: tilted"; exit; fi')
    stopped = project.bisect(**fields, bad=project.head)
    assert project.client().post(f"/api/v1/bisections/{stopped.id}/adopt").is_success
    project.drive()
    assert blamed(project.view(stopped.id)) == (Kind.CULPRIT, [project.core.line[5]])


def test_bad_pair_that_does_not_build_is_not_taken_for_the_senders_failure(plain_project):
    stopped = plain_project.bisect(**unreadable(plain_project, 0, c4=BROKEN))
    assert (stopped.state, "cannot be run" in stopped.error, len(stopped.steps)) == (State.ERROR, True, 1)
