"""Which reports share a bisection, and what a correction does to it."""

import pytest
from sqlalchemy import event

from lastgood.bisections.corrections.actions import reopen
from lastgood.bisections.intake.accept import read_report
from lastgood.bisections.intake.ranges import find_ranges
from lastgood.bisections.intake.requests import ReportFields
from lastgood.bisections.intake.start import start_or_join
from lastgood.bisections.ranges.widening import step_back
from lastgood.history import mirror
from lastgood.search.records import Kind
from lastgood.store.tables import Bisection, State
from tests.support.project import BUG, blamed, failure_log

FIXED = {"marks/bug": None}


def between(project, good, bad=None):
    """A report's fields, for places on core's main line."""
    ends = {"good": good, "bad": bad}
    ops = project.ops.line[0]
    return {end: {"core": project.core.line[at], "ops": ops} for end, at in ends.items() if at is not None}


def branch(project, ref, at, *files):
    first = {"files": files[0], "parents": [project.core.line[at]], "ref": f"refs/heads/{ref}"}
    return project.core.commits([first, *({"files": more} for more in files[1:])])


def after_runs(project, count):
    project.drive(until=lambda: project.calls("test") >= count)


@pytest.mark.parametrize("finished", [True, False], ids=["after its verdict", "while it runs"])
@pytest.mark.slow
def test_report_from_a_branch_without_the_culprit_gets_a_search_of_its_own(plain_project, finished):
    project = plain_project.history(core={5: BUG}, size=7)
    release = branch(project, "release", 2, {"a": ""}, {"b": ""}, {"c": ""}, BUG, {"d": ""})
    first = project.submit(**between(project, 0, 7))
    if finished:
        project.drive()
    second = project.bisect(**between(project, 2), bad={"core": release[-1], "ops": project.ops.line[0]})
    assert (second.id != first, blamed(second)) == (True, (Kind.CULPRIT, [release[3]]))


@pytest.mark.slow
def test_report_from_a_branch_that_holds_the_culprit_is_answered_at_once(plain_project):
    project = plain_project.history(core={2: BUG}, size=4)
    release = branch(project, "release", 3, {"a": ""})
    first = project.bisect(**between(project, 0, 4))
    assert project.submit(**between(project, 1), bad={"core": release[-1]}) == first.id


@pytest.mark.slow
def test_report_after_a_force_push_is_not_given_the_commit_that_is_gone(plain_project):
    project = plain_project.history(core={2: BUG}, size=3)
    first = project.bisect()
    rewritten = branch(project, "main", 1, BUG | {"amended": ""}, {"a": ""})
    second = project.bisect()
    assert (second.id != first.id, blamed(second)) == (True, (Kind.CULPRIT, [rewritten[0]]))


@pytest.mark.slow
def test_older_good_commit_widens_the_running_search_which_keeps_its_id_and_runs(project, monkeypatch):
    project.history(core={2: BUG}, size=8)
    number = project.submit(**between(project, 4, 8))
    after_runs(project, 1)
    (run,) = project.view(number).steps

    writing, run_git = [], mirror.run_git
    engine = project.service.database.engine
    event.listen(engine, "begin", lambda it: writing.extend([it] if it.get_execution_options().get("writing") else []))

    def outside_transactions(*arguments, **how):
        assert all(connection.closed for connection in writing)
        return run_git(*arguments, **how)

    monkeypatch.setattr(mirror, "run_git", outside_transactions)
    done = project.bisect(**between(project, 0, 8))
    assert (done.id, done.steps[0], done.good["core"]) == (number, run, project.core.line[0])
    assert (blamed(done), len(writing) > 1) == ((Kind.CULPRIT, [project.core.line[2]]), True)
    assert project.submit(**between(project, 4, 8)) == number


@pytest.mark.parametrize(
    ("marks", "wrong", "right", "culprit"),
    [
        ({5: BUG}, (0, 3), (0, 6), 5),
        ({2: BUG, 4: FIXED}, (0, 6), (0, 3), 2),
        ({0: BUG, 3: FIXED, 6: BUG}, (0, 6), (4, 6), 6),
    ],
    ids=["newer bad", "older bad", "newer good"],
)
@pytest.mark.slow
def test_corrected_end_is_searched_before_no_commit_is_said_to_be_at_fault(plain_project, marks, wrong, right, culprit):
    project = plain_project.history(core=marks, size=6)
    number = project.submit(**between(project, *wrong))
    done = project.bisect(**between(project, *right))
    assert (done.id, blamed(done)) == (number, (Kind.CULPRIT, [project.core.line[culprit]]))


@pytest.mark.slow
def test_no_commit_is_at_fault_once_each_reported_bad_pair_has_passed(plain_project):
    project = plain_project.history(size=4)
    project.submit(**between(project, 0, 4))
    done = project.bisect(**between(project, 0, 2))
    assert done.verdict.kind is Kind.NOT_REPRODUCED
    assert {project.core.line[2], project.core.line[4]} <= {run.pair["core"] for run in done.steps}


@pytest.mark.slow
def test_report_that_joined_is_split_off_when_its_bad_pair_lacks_the_culprit(project):
    project.history(core={7: BUG}, size=8)
    number = project.submit(**between(project, 0, 8))
    done = project.bisect(**between(project, 0, 2))
    assert (done.id, f"see bisection {number + 1}" in done.assumed[-1]) == (number, True)
    assert project.view(number + 1).verdict.kind is Kind.NOT_REPRODUCED
    assert project.submit(**between(project, 0, 2)) == number + 1


def test_report_that_crossed_another_joins_it_in_its_first_step(plain_project, tmp_path):
    project, service = plain_project.history(size=8), plain_project.service
    (tmp_path / "log").write_text(failure_log())
    with (tmp_path / "log").open("rb") as log:
        requested = read_report(service, ReportFields(**between(project, 0, 8)), log, "")[1].requests
    ranges = find_ranges(service, requested, None)
    crossing = project.submit(**between(project, 4, 8))
    with service.database.write() as session:
        [(row, _)] = start_or_join(session, service.config, list(zip(requested, ranges, strict=True)))
    project.advance()
    assert (project.view(row.id).id, project.view(crossing).good["core"]) == (crossing, project.core.line[0])


@pytest.mark.slow
def test_culprit_supersedes_an_earlier_verdict_that_blamed_nobody_until_it_is_withdrawn(project):
    project.history(core={1: BUG}, size=3)
    first = project.bisect(**between(project, 2, 3))
    second = project.submit(**between(project, 0, 3))
    assert (first.verdict.kind, project.view(first.id).superseded_by) == (Kind.ENVIRONMENT, None)
    project.drive()
    assert project.view(first.id).superseded_by == second
    reopen(project.service, second, wrong=True)
    assert project.view(first.id).superseded_by is None


@pytest.mark.slow
def test_later_failure_supersedes_no_verdict_on_an_earlier_range(plain_project):
    project = plain_project.history(core={0: BUG, 2: FIXED, 3: BUG}, size=3)
    first, second = project.bisect(**between(project, 0, 1)), project.bisect(**between(project, 2, 3))
    assert (second.verdict.kind, project.view(first.id).superseded_by) == (Kind.CULPRIT, None)


def test_error_is_superseded_as_soon_as_its_failure_is_searched_again(plain_project):
    project = plain_project.history(size=2)
    project.before("test.sh", "exit 125")
    first = project.bisect(**between(project, 0, 2))
    assert (first.state, first.superseded_by) == (State.ERROR, None)
    second = project.submit(**between(project, 1, 2))
    assert project.view(first.id).superseded_by == second
    reopen(project.service, first.id)
    assert project.view(first.id).superseded_by is None


def test_good_commit_off_the_branch_is_kept_as_given_when_the_search_steps_back(plain_project):
    project = plain_project.history(size=8)
    (pinned,) = project.ops.commits(
        [{"files": {"a": ""}, "parents": project.ops.line[:1], "ref": "refs/heads/release"}]
    )
    given = {"core": branch(project, "release", 4, {"ops.txt": pinned})[0], "ops": pinned}
    number = project.submit(good={"core": given["core"]})
    view = project.view(number)
    assert (view.given_good, view.good["core"]) == (given, project.core.line[4])
    with project.service.database.read() as session:
        step = step_back(project.service, session.get(Bisection, number), view.good, "Stepping back.")
    with project.service.database.write() as session:
        step.apply(row := session.get(Bisection, number))
    assert (row.given_good, row.good, row.open_ended) == (given, project.good, True)
    assert step_back(project.service, row, row.good, "") is None
    assert project.submit(good={"core": given["core"]}) == number
