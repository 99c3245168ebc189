import pytest

from lastgood.search.records import Check, Kind, Outcome, Purpose
from lastgood.store.tables import State
from lastgood.views.markdown import as_markdown
from tests.support.project import BROKEN, BUG, MASKED, blamed


@pytest.mark.slow
def test_culprit_is_named_with_the_runs_that_prove_it(project):
    view = project.history(core={11: BUG}).bisect()
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[11]])
    proof = {(run.pair["core"], run.outcome) for run in view.verdict.proof}
    assert {(project.core.line[11], Outcome.FAIL), (project.core.line[10], Outcome.PASS)} <= proof
    assert view.state is State.DONE
    assert view.verdict.confidence >= 0.99
    assert view.verdict.commits[0].pull_request == 111
    assert (view.spent.builds, view.spent.runs) == (project.calls("build"), project.calls("test"))
    # One pair is built again, clean, for the control.
    assert view.spent.pairs + 1 == view.spent.builds


@pytest.mark.slow
def test_culprit_in_the_second_repository_is_found(plain_project):
    view = plain_project.history(ops={2: BUG}).bisect()
    assert blamed(view) == (Kind.CULPRIT, [plain_project.ops.line[2]])


@pytest.mark.slow
@pytest.mark.parametrize(("mark", "outcome"), [(BROKEN, Outcome.UNBUILDABLE), (MASKED, Outcome.OTHER)])
def test_pairs_that_fail_otherwise_are_not_counted_as_the_failure(plain_project, mark, outcome):
    view = plain_project.history(core={4: mark, 12: dict.fromkeys(mark), 14: BUG}).bisect()
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[14]])
    assert outcome in {run.outcome for run in view.steps}


@pytest.mark.slow
def test_culprit_among_unbuildable_commits_is_found_with_a_patch(plain_project):
    view = plain_project.history(core={5: BROKEN, 6: BUG, 7: dict.fromkeys(BROKEN)}).bisect()
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[6]])
    assert f"Its proof was run with core {plain_project.core.line[5][:10]} reverted." in view.verdict.summary


@pytest.mark.slow
def test_exit_status_125_skips_a_pair(plain_project):
    plain_project.history(core={4: {"marks/skip": ""}, 12: {"marks/skip": None}, 14: BUG})
    plain_project.before("test.sh", '[ -e "$LASTGOOD_BUILD/skip" ] && exit 125')
    view = plain_project.bisect()
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[14]])
    assert Outcome.SKIP in {run.outcome for run in view.steps}


@pytest.mark.slow
def test_guilty_merge_is_searched_inside(plain_project):
    core = plain_project.history(size=8).core
    files = [{"src/a.py": "a"}, BUG, {"src/c.py": "c"}]
    side = core.commits([{"files": it, "parents": [core.line[5]], "ref": "refs/heads/side"} for it in files])
    merge = core.commit(
        files[0] | files[1] | files[2], "Merge pull request #7 from side", parents=[core.line[8], side[2]]
    )
    core.grow(3)
    view = plain_project.bisect()
    assert blamed(view) == (Kind.CULPRIT, [side[1]])
    assert (view.verdict.commits[0].merged_by, view.verdict.commits[0].pull_request) == (merge, 7)
    assert view.progress.candidates == len(core.line[1:] + side + plain_project.ops.line[1:])


@pytest.mark.slow
def test_bad_pair_that_passes_is_not_reproduced(plain_project):
    view = plain_project.history().bisect()
    assert blamed(view) == (Kind.NOT_REPRODUCED, [])
    assert f"{view.verdict.rate_ruled_out:.0%}" in view.verdict.summary


@pytest.mark.slow
def test_environment_verdict_shows_what_changed_on_the_machine(project):
    project.history(core={9: {"marks/bug-first": ""}}).configure(more='[environment]\ncommand = "cat driver; date +%N"')
    (project.folder / "driver").write_text("os 24\ndriver 803.61\n")
    project.bisect("first")
    (project.folder / "driver").write_text("os 24\ndriver 803.63\n")
    project.before("test.sh", 'touch "$LASTGOOD_BUILD/bug"')
    view = project.bisect("second")
    assert blamed(view) == (Kind.ENVIRONMENT, [])
    assert view.verdict.environment_changes == ["- driver 803.61", "+ driver 803.63"]
    assert view.verdict.summary.endswith('The machine has changed from "driver 803.61" to "driver 803.63".')


@pytest.mark.slow
def test_flaky_failure_is_blamed_with_its_rates(plain_project):
    plain_project.history(core={6: BUG}, size=8)
    plain_project.before("test.sh", '[ $(($(grep -c test calls) % 3)) = 0 ] || rm -f "$LASTGOOD_BUILD/bug"')
    view = plain_project.bisect(rate=0.3)
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[6]])
    assert view.verdict.rate_before < 0.1 < view.verdict.rate_after < 0.7
    assert "flaky" in view.verdict.summary


@pytest.mark.slow
def test_slowdown_is_blamed_with_the_size_of_its_step(project):
    project.history(core={6: BUG}, size=8).configure(
        test="""metric = { pattern = '^([0-9.]+)x$', better = "higher" }"""
    )
    (project.folder / "test.sh").write_text('if [ -e "$LASTGOOD_BUILD/bug" ]; then echo 1.200x; else echo 1.500x; fi')
    view = project.bisect(log="xpu  train resnet\n1.200x\n")
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[6]])
    assert view.verdict.step == pytest.approx(-0.2, abs=0.01)


@pytest.mark.slow
def test_fix_is_found_from_a_report_that_holds_no_log(plain_project):
    plain_project.history(core={0: BUG, 9: dict.fromkeys(BUG)})
    view = plain_project.bisect(log="Please backport the fix.", goal="fix", good={}, bad=plain_project.good)
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[9]])
    assert view.finding["kind"] == "accuracy"
    assert "fixed" in view.verdict.summary


@pytest.mark.slow
def test_broken_build_is_bisected_without_testing(plain_project):
    view = plain_project.history(core={9: BROKEN}).bisect(log="src/conv.cpp:9:4: error: no member named 'stride'")
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[9]])
    assert plain_project.calls("test") == 0


@pytest.mark.slow
def test_report_with_no_good_pair_steps_back(plain_project):
    view = plain_project.history(core={55: BUG}, size=64).bisect(good={})
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[55]])
    assert any("steps back" in note for note in view.assumed)


@pytest.mark.slow
def test_stepping_back_ends_at_its_limit(plain_project):
    view = plain_project.history(core={2: BUG}).configure(search="step_back = 6").bisect(good={})
    assert blamed(view) == (Kind.INCONCLUSIVE, [])
    assert "step_back" in view.verdict.summary


@pytest.mark.slow
def test_open_dtype_is_tried_on_the_bad_pair(project):
    project.history(core={3: BUG}, size=4).configure(test='try_values = { dtype = ["float32", "amp_fp16"] }')
    project.before("test.sh", '[ "$LASTGOOD_DTYPE" = amp_fp16 ] || rm -f "$LASTGOOD_BUILD/bug"')
    view = project.bisect()
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[3]])
    assert view.dtype == "amp_fp16"
    assert [run.trying["dtype"] for run in view.steps if run.purpose is Purpose.REPRODUCE] == ["float32", "amp_fp16"]


def test_budget_that_runs_out_says_what_is_left(plain_project):
    view = plain_project.history(core={11: BUG}).configure(search='budget = "2h"').bisect()
    assert blamed(view) == (Kind.INCONCLUSIVE, [])
    assert plain_project.core.line[11] in [commit.sha for commit in view.verdict.left]
    assert view.spent.builds <= 3


@pytest.mark.slow
@pytest.mark.parametrize("script", ["build.sh", "test.sh"])
def test_command_with_a_typo_is_an_early_error_that_shows_its_output(project, script):
    project.history(core={40: BUG}, size=64)
    sound = (project.folder / script).read_text()
    (project.folder / script).write_text("pyhton train.py")
    view = project.bisect()
    assert (view.state, view.verdict) == (State.ERROR, None)
    assert "pyhton" in view.error
    assert view.spent.pairs <= 4
    (project.folder / script).write_text(sound)
    again = project.bisect()
    assert blamed(again) == (Kind.CULPRIT, [project.core.line[40]])
    assert {run.outcome for run in again.steps} == {Outcome.PASS, Outcome.FAIL}


@pytest.mark.slow
def test_commit_that_only_moves_a_pin_names_the_pin_and_its_range(plain_project):
    core = plain_project.history(core={0: {"ci_commit_pins/triton.txt": "aaaa111\n"}}, size=4).core
    bump = core.commit({"ci_commit_pins/triton.txt": "bbbb222\n"}, "Update Triton")
    plain_project.before(
        "build.sh", 'grep -q bbbb "$LASTGOOD_SRC_CORE"/ci_commit_pins/* && touch "$LASTGOOD_BUILD/bug"'
    )
    view = plain_project.bisect()
    assert blamed(view) == (Kind.CULPRIT, [bump])
    assert "only moves the pin ci_commit_pins/triton.txt from aaaa111 to bbbb222" in view.verdict.summary


@pytest.mark.slow
def test_revert_check_confirms_a_single_cause(project):
    view = project.history(core={6: BUG}, size=8).configure(follow_up=True).bisect()
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[6]])
    assert view.verdict.revert is Check.FIXES


@pytest.mark.slow
def test_revert_that_conflicts_is_said_to_be_unchecked_and_costs_no_build(plain_project):
    plain_project.history(core={6: BUG, 7: {"src/6.py": "edited", "marks/bug": "edited"}}, size=8).configure(
        follow_up=True
    )
    view = plain_project.bisect()
    assert (view.state, view.verdict.revert) == (State.DONE, Check.NOT_CHECKED)
    (conflict,) = (run for run in view.steps if run.outcome is Outcome.SKIP)
    assert "conflicts in marks/bug" in conflict.cause
    assert conflict.seconds == 0


@pytest.mark.slow
@pytest.mark.parametrize("file", ["CHANGELOG.md", "tests/test_conv.py"])
def test_a_conflict_in_a_file_that_does_not_matter_does_not_stop_the_revert(plain_project, file):
    plain_project.history(core={6: BUG | {file: "one"}, 7: {file: "two"}}, size=8).configure(follow_up=True)
    verdict = plain_project.bisect().verdict
    assert (verdict.revert, verdict.unreverted) == (Check.FIXES, [file])
    assert f"except in {file} where it conflicts" in verdict.summary


@pytest.mark.slow
def test_a_revert_that_would_leave_code_as_it_is_is_not_run(plain_project):
    view = plain_project.history(core={6: BUG, 7: {"marks/bug": "edited"}}, size=8).configure(follow_up=True).bisect()
    assert (view.verdict.revert, view.verdict.second_causes) == (Check.NOT_CHECKED, [])
    assert [run.outcome for run in view.steps if "-" in run.pair["core"]] == [Outcome.SKIP]


@pytest.mark.slow
def test_second_cause_is_found_when_the_revert_still_fails(plain_project):
    view = plain_project.history(core={4: BUG, 11: {"marks/bug-resnet": ""}}).configure(follow_up=True).bisect()
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[4]])
    assert view.verdict.revert is Check.STILL_FAILS
    assert [commit.sha for commit in view.verdict.second_causes[0].commits] == [plain_project.core.line[11]]
    assert "A second cause" in as_markdown(view)


@pytest.mark.slow
def test_failure_that_needs_both_repositories_is_an_interaction(plain_project):
    plain_project.history(core={13: {"marks/one": ""}}, ops={2: {"marks/two": ""}}).configure(follow_up=True)
    plain_project.before("test.sh", '(cd "$LASTGOOD_BUILD"; [ -e one ] && [ -e two ] && touch bug)')
    kind, shas = blamed(plain_project.bisect())
    assert (kind, set(shas)) == (Kind.INTERACTION, {plain_project.core.line[13], plain_project.ops.line[2]})


@pytest.mark.slow
def test_verdict_tells_of_a_later_revert_and_reland(project):
    core = project.history(core={3: BUG}, size=4).core
    bad = project.head
    number = project.bisect().id
    revert = core.commit(dict.fromkeys(BUG), f'Revert "Change 3 (#103)"\n\nThis reverts commit {core.line[3]}.')
    reland = core.commit(BUG, "Reland: Change 3 (#140)")
    assert project.submit(bad={"core": bad["core"][:10]}) == number
    project.drive()
    (commit,) = project.view(number).verdict.commits
    assert (commit.reverted_by, commit.relanded_by) == (revert, reland)


@pytest.mark.slow
def test_break_that_is_still_in_force_is_blamed(plain_project):
    core = plain_project.history(core={2: BUG}, size=12).core
    core.commit(dict.fromkeys(BUG), f'Revert "Change 2 (#102)"\n\nThis reverts commit {core.line[2]}.')
    core.grow(4, {15: BUG})
    assert blamed(plain_project.bisect()) == (Kind.CULPRIT, [core.line[15]])


@pytest.mark.slow
def test_crash_reported_without_a_cause_is_the_one_that_the_bad_pair_shows(plain_project):
    plain_project.history(core={4: MASKED, 12: dict.fromkeys(MASKED), 14: {"marks/crash": ""}})
    plain_project.before("test.sh", '[ -e "$LASTGOOD_BUILD/crash" ] && echo "RuntimeError: no kernel" && exit 1')
    view = plain_project.bisect(log="xpu  train resnet\nfail_to_run\n")
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[14]])
    assert "no kernel" in view.finding["cause"]
