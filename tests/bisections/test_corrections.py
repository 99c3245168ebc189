"""Runs and what people have said are the only state, so a correction takes back all that rested on it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from random import Random
from time import sleep

import pytest

from lastgood.bisections.corrections import actions
from lastgood.bisections.intake import ranges
from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.requests import ReportFields
from lastgood.errors import ConflictError
from lastgood.search.records import Cause, Kind, Purpose
from lastgood.store.tables import State
from tests.bisections.test_cheap_probes import OWN_BUILD, USES_KIT, package, repository
from tests.bisections.test_joining import FIXED, between
from tests.bisections.test_mishaps import FAIL
from tests.ledger.nights import Nights
from tests.support.project import BUG, Project, blamed, failure_log

pytestmark = pytest.mark.slow


def report(project, model="resnet", git_timeout=None, corrects=None, **fields):
    return accept_report(project.service, ReportFields(**fields), failure_log(model), "", git_timeout, corrects)


def culprit(project, place):
    return Kind.CULPRIT, [project.core.line[place]]


def test_retracting_the_runs_that_showed_a_mishap_ends_it(plain_project):
    project = plain_project.history(core={6: BUG}, size=8)
    (project.home / "cache").mkdir(parents=True)
    (project.home / "cache/kernel").touch()
    project.before("test.sh", f'[ -e "$LASTGOOD_CACHE/kernel" ] && {FAIL}')
    number = project.submit(**between(project, 0, 8))
    project.drive(until=lambda: project.view(number).mishaps)
    [mishap] = project.view(number).mishaps
    assert mishap.kind is Cause.CACHE
    (project.home / "cache/kernel").unlink()
    for run in mishap.runs:
        actions.retract(project.service, run)
    project.drive()
    view = project.view(number)
    assert (blamed(view), view.mishaps, view.verdict.mishaps) == (culprit(project, 6), [], [])
    assert not any(run.set_aside for run in view.steps)


def test_after_a_wrong_verdict_no_old_run_counts_and_the_search_is_as_short_as_a_fresh_one(plain_project):
    project = plain_project.history(core={7: BUG}, size=8).configure(follow_up=True)
    (project.folder / "broken").touch()
    project.before("test.sh", f'[ -e broken ] && [ -e "$LASTGOOD_SRC_CORE/src/2.py" ] && {FAIL}')
    wrong = project.bisect(**between(project, 0, 8))
    assert blamed(wrong) == culprit(project, 2)
    (project.folder / "broken").unlink()
    actions.reopen(project.service, wrong.id, wrong=True)
    project.drive()
    view = project.view(wrong.id)
    assert (blamed(view), view.verdict.rate_before, view.verdict.second_causes) == (culprit(project, 7), 0, [])
    assert len(view.steps) - len(wrong.steps) <= 13


def test_a_side_of_the_control_that_is_skipped_is_never_run_again(plain_project):
    project = plain_project.history(core={3: BUG}, size=4)
    number, side = project.submit(**between(project, 0, 4)), project.core.line[2]
    project.drive(until=lambda: any(run.purpose is Purpose.CONTROL for run in project.view(number).steps))
    actions.skip(project.service, number, side)
    last = project.view(number).steps[-1].id
    project.drive()
    view = project.view(number)
    assert side not in {run.pair["core"] for run in view.steps if run.id > last}
    assert blamed(view) == (Kind.RANGE, project.core.line[2:4])
    assert "undoing that would narrow the range" in view.verdict.summary


def test_a_newer_good_commit_narrows_the_search_and_the_answer_says_so(project):
    project.history(core={2: BUG, 5: FIXED, 7: BUG}, size=8)
    number = project.submit(**between(project, 0, 8))
    answer = report(project, **between(project, 6, 8), rate=0.9)
    good = f"core {project.core.line[6][:10]}, ops {project.ops.line[0][:10]}"
    assert answer.notes == [f"This report gives bisection {number} the good pair {good} and the failure rate 0.9."]
    project.drive()
    assert blamed(project.view(number)) == culprit(project, 7)


def test_a_newer_good_commit_that_fails_gives_way_to_the_one_that_the_ledger_knows(plain_project):
    project, nights = plain_project.history(core={2: BUG}, size=6), Nights(plain_project)
    nights.upload(0, resnet="pass")
    [number] = nights.started(6, resnet={"status": "fail", "log": failure_log()})
    assert project.submit(**between(project, 4, 6)) == number
    project.drive()
    assert blamed(project.view(number)) == culprit(project, 2)


def test_a_corrected_model_replaces_the_search_that_is_under_way(plain_project):
    mistaken = plain_project.history(core={2: BUG}, size=4).submit("resnet")
    [right] = report(plain_project, "vit", corrects=mistaken, good=plain_project.good).bisections
    view = plain_project.view(mistaken)
    assert (view.state, view.superseded_by) == (State.CANCELLED, right.id)


def test_commits_inside_a_pin_can_be_suspected_and_skipped(plain_project):
    kit = repository(plain_project, size=8, special={5: BUG})
    project = plain_project.history(core={0: {"kit.txt": kit.line[0]}, 2: {"kit.txt": kit.line[8]}}, size=2)
    project.configure(more=package(more=OWN_BUILD)).before("test.sh", USES_KIT)
    number = project.submit(**between(project, 0, 2))
    actions.name_suspects(project.service, number, [kit.line[5]])
    actions.skip(project.service, number, kit.line[1], kit.line[3])
    project.drive()
    view = project.view(number)
    assert (blamed(view), [steer.kind for steer in view.steering]) == (
        (Kind.CULPRIT, [kit.line[5]]),
        ["suspect", "skip"],
    )
    tried = [run.pair["kit"] for run in view.steps if "kit" in run.pair]
    assert set(kit.line[1:4]).isdisjoint(tried)
    assert {*tried[:4]} & {*kit.line[4:6]}


def test_retracting_a_run_of_a_second_causes_proof_withdraws_the_verdict(plain_project):
    project = plain_project.history(core={2: BUG, 4: {"marks/bug-resnet": ""}}, size=4).configure(follow_up=True)
    view = project.bisect(**between(project, 0, 4))
    [second] = view.verdict.second_causes
    actions.retract(project.service, second.proof[0].run)
    assert project.view(view.id).verdict is None
    project.drive()
    [again] = project.view(view.id).verdict.second_causes
    assert (again.commits, again.rests_on(second.proof[0].run)) == (second.commits, False)


def test_equal_reports_all_get_a_red_nights_bisection_although_git_is_slow(project, monkeypatch):
    nights = Nights(project.history(core={2: BUG}, size=4))
    nights.upload(0, resnet="pass")
    [number] = nights.started(4, resnet={"status": "fail", "log": failure_log()})
    find_range = ranges.find_range
    monkeypatch.setattr(ranges, "find_range", lambda *arguments: sleep(2.1) or find_range(*arguments))
    fields = {"good": {"core": project.core.line[0][:9]}, "bad": {"core": "main"}, "git_timeout": 2}
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: report(project, **fields), range(20)))
    assert {row.id for answer in answers for row in answer.bisections} == {number}


@pytest.mark.parametrize("seed", range(4))
def test_after_any_corrections_the_verdict_is_that_of_a_service_that_heard_only_what_stands(tmp_path, seed):
    dice, size = Random(seed), 8
    guilty = dice.randint(3, size - 1)
    skipped, suspected = set(), set()
    with closing(_project(tmp_path / "corrected", guilty, size)) as project:
        good, line = dice.randrange(guilty), project.core.line
        number = project.submit(**between(project, 0, size))
        project.submit(**between(project, good, size))

        def toggle(named, action):
            place = dice.randrange(good + 1, size)
            action(line[place], undo=place in named)
            named ^= {place}

        def retract():
            if done := [run.id for run in project.view(number).steps if run.outcome]:
                actions.retract(project.service, dice.choice(done))

        events = [
            retract,
            lambda: toggle(skipped, lambda sha, undo: actions.skip(project.service, number, sha, undo=undo)),
            lambda: toggle(suspected, lambda sha, undo: actions.name_suspects(project.service, number, [sha], undo)),
            lambda: actions.reopen(project.service, number, wrong=dice.random() < 0.5),
            lambda: project.submit(**between(project, good, size)),
            # A restart.
            project.configure,
        ]
        for _ in range(8):
            tests = project.calls("test") + dice.choice([0, 1, 2, 9])
            project.drive(until=lambda tests=tests: project.calls("test") >= tests)
            with suppress(ConflictError):
                dice.choice(events)()
        project.drive()
        corrected = blamed(project.view(number))
    with closing(_project(tmp_path / "fresh", guilty, size)) as fresh:
        number = fresh.submit(**between(fresh, good, size))
        for place in skipped:
            actions.skip(fresh.service, number, line[place])
        fresh.drive()
        assert corrected == blamed(fresh.view(number))
    assert line[guilty] in corrected[1]


def _project(folder, guilty, size):
    folder.mkdir()
    return Project(folder).history(core={guilty: BUG}, size=size)
