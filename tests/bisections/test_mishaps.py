"""Accidents of real machines, from a report to its verdict."""

import pytest
from sqlalchemy import select

from lastgood.bisections.corrections import actions
from lastgood.fleet.jobs.slots import SlotRole
from lastgood.search.records import Cause, Kind, Purpose
from lastgood.store.tables import Bisection, Build, BuildState
from tests.support.project import BUG, MOST_STEPS, READ, advance_next, blamed
from tests.support.slots import slot_of
from tests.workers.runs import XPU, pass_time

pytestmark = pytest.mark.slow

FAIL = f"{{ {READ}; echo 'Accuracy failed for key name stem.weight.grad'; echo fail_accuracy; exit; }}"


def one_repository(project, **fields):
    return project.submit(bad=project.good | {"core": project.head["core"]}, **fields)


def bisected(project, **fields):
    number = one_repository(project, **fields)
    project.drive()
    return project.view(number)


def causes(view):
    return [mishap.kind for mishap in view.verdict.mishaps]


def test_nothing_is_blamed_before_the_control_which_then_says_what_it_held_equal(project):
    project.history(core={3: BUG}, size=4).configure(more="[environment]\ncommand = 'echo driver 7; date +%N'")
    number = one_repository(project)
    project.drive(until=lambda: (progress := project.view(number).progress) and progress.likely)
    view = project.view(number)
    assert ([it.sha for it in view.progress.likely], view.verdict) == ([project.core.line[3]], None)
    with project.client() as client:
        assert (
            client.get("/api/v1/culprits").json()["items"]
            == client.get("/api/v1/last-known-good").json()["items"]
            == []
        )
    project.drive()
    view = project.view(number)
    control = view.verdict.control
    assert (control.build, control.device, control.environment, len(control.unsteady)) == (
        "clean",
        "xpu",
        ["driver 7"],
        1,
    )
    assert control.builder == control.tester == view.steps[-1].worker
    assert (view.progress.likely, view.steps[-1].purpose, view.verdict.mishaps) == ([], Purpose.CONTROL, [])


def test_a_control_sees_nothing_of_earlier_runs_but_the_kept_folders(plain_project):
    project = plain_project.history(core={2: BUG}, size=2)
    places = '"$LASTGOOD_SRC_CORE" "$LASTGOOD_CACHE" "$TMPDIR" "$TORCHINDUCTOR_CACHE_DIR" "$TRITON_CACHE_DIR"'
    for script in ("build.sh", "test.sh"):
        project.before(
            script,
            f"""if [ -n "$TRITON_CACHE_DIR" ]; then for place in {places}; do
            [ -e "$place/left" ] && echo "$place" >> dirty; touch "$place/left"; done
            echo >> "$LASTGOOD_CACHE/ccache/hits"; fi""",
        )
    assert blamed(bisected(project)) == (Kind.CULPRIT, [project.core.line[2]])
    assert not (project.folder / "dirty").exists()
    assert len((project.home / "cache/ccache/hits").read_text()) >= 2 + 4
    assert not (project.home / "cache/left").exists()


def test_a_command_that_needs_the_lasting_cache_gets_it_and_the_verdict_says_so(plain_project):
    project = plain_project.history(core={2: BUG}, size=2)
    (project.home / "cache/weights").mkdir(parents=True)
    project.before("test.sh", '[ -d "$LASTGOOD_CACHE/weights" ] || { echo "KeyError: weights"; exit 1; }')
    view = bisected(project)
    assert (blamed(view), view.verdict.control.lasting_cache) == ((Kind.CULPRIT, [project.core.line[2]]), True)


def test_a_build_that_misses_a_change_is_found_out(plain_project):
    project = plain_project.history(core={10: BUG})
    # It keeps what it first made of the marks, as with a header that nothing depends on.
    (project.folder / "build.sh").write_text(
        'cd "$LASTGOOD_SRC_CORE"; [ -d made ] || { mkdir made; cp marks/* made; }; cp -R made/. "$LASTGOOD_BUILD"'
    )
    view = bisected(project)
    assert (blamed(view), causes(view)) == ((Kind.CULPRIT, [project.core.line[10]]), [Cause.INCREMENTAL])
    assert any(run.set_aside == "Incremental builds differ from clean ones here." for run in view.steps)


def test_a_poisoned_cache_is_found_out(plain_project):
    project = plain_project.history(core={6: BUG}, size=8)
    (project.home / "cache").mkdir()
    (project.home / "cache/kernel").touch()
    project.before("test.sh", f'[ -e "$LASTGOOD_CACHE/kernel" ] && {FAIL}')
    view = bisected(project)
    assert (blamed(view), causes(view)) == ((Kind.CULPRIT, [project.core.line[6]]), [Cause.CACHE])


def test_a_build_that_a_full_disk_cut_off_is_found_out(plain_project):
    project = plain_project.history(core={7: BUG}, size=8)
    project.before(
        "build.sh",
        '''mkdir once 2>/dev/null && { touch "$LASTGOOD_SRC_CORE/cut"; echo "No space left on device"; exit 1; }
        [ -e "$LASTGOOD_SRC_CORE/cut" ] && touch "$LASTGOOD_BUILD/bug"''',
    )
    number = one_repository(project)
    project.drive()
    pass_time(project)
    project.drive()
    view = project.view(number)
    assert (blamed(view), causes(view)) == ((Kind.CULPRIT, [project.core.line[7]]), [Cause.INCREMENTAL])


def test_a_culprit_in_an_ignored_path_is_found(plain_project):
    project = plain_project.history(size=2)
    culprit = project.core.commit({"docs/ops.yaml": ""})
    project.core.grow(2)
    project.before("test.sh", f'[ -e "$LASTGOOD_SRC_CORE/docs/ops.yaml" ] && {FAIL}')
    view = bisected(project)
    assert (blamed(view), causes(view)) == ((Kind.CULPRIT, [culprit]), [Cause.IGNORED])


def test_a_builder_that_miscompiles_is_paused_and_its_builds_are_dropped(project):
    project.history(core={7: BUG}, size=8).before(
        "build.sh", 'case "$LASTGOOD_BUILD" in */slots/0/*) touch "$LASTGOOD_BUILD/bug";; esac'
    )
    number = one_repository(project)
    with slot_of(project.service) as bad, slot_of(project.service) as sound:
        for _ in range(MOST_STEPS):
            sound.beat()
            if not (advance_next(project.service) or bad.step() or sound.step()):
                break
        view = project.view(number)
        assert blamed(view) == (Kind.CULPRIT, [project.core.line[7]])
        assert (
            f"Builds of worker {bad.name} fail where those of worker {sound.name} pass"
            in view.verdict.mishaps[0].summary
        )
        with project.client() as client:
            troubles = {it["name"]: it["trouble"] for it in client.get("/api/v1/workers").json()["workers"]}
        assert ("its clean build fails" in troubles[bad.name], troubles[sound.name]) == (True, None)
    with project.service.database.read() as session:
        builds = session.scalars(select(Build).where(Build.state == BuildState.READY))
        assert {build.provenance.builder for build in builds} == {sound.name}


def test_builders_that_come_for_one_build_and_go_still_finish_a_control(plain_project):
    project = plain_project.history(core={2: BUG}, size=2).configure(more='[store]\nurl = "store"')
    number = one_repository(project)
    with slot_of(project.service, XPU) as tester:
        for generation in range(20):
            with slot_of(project.open(home=project.folder / f"job-{generation}"), SlotRole.builds()) as builder:
                builder.beat()
                with project.service.database.write() as session:
                    session.get(Bisection, number).due_at = 0
                while advance_next(project.service) or builder.step():
                    pass
            while advance_next(project.service) or tester.step():
                pass
            if project.view(number).verdict:
                break
    assert blamed(project.view(number)) == (Kind.CULPRIT, [project.core.line[2]])


def test_a_driver_update_in_mid_search_is_named(plain_project):
    project = plain_project.history(core={6: BUG}, size=8).configure(more="[environment]\ncommand = 'cat driver'")
    (project.folder / "driver").write_text("driver 1.0")
    project.before(
        "test.sh", f'grep -q 2.0 driver && {FAIL}; [ "$(grep -c test calls)" -ge 3 ] && echo driver 2.0 > driver'
    )
    verdict = bisected(project).verdict
    assert (verdict.kind, verdict.environment_changes) == (Kind.ENVIRONMENT, ["- driver 1.0", "+ driver 2.0"])
    assert verdict.mishaps[0].summary == 'The environment changed from "driver 1.0" to "driver 2.0" during the search.'


def test_a_good_commit_that_passes_only_on_its_branch_sends_the_search_back(plain_project):
    project = plain_project.history(core={2: BUG}, size=6)
    release = project.core.commit({"marks/bug": None}, parents=[project.core.line[4]], ref="refs/heads/release")
    view = bisected(project, good=project.good | {"core": release})
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[2]])
    assert any(run.pair["core"] == release for run in view.steps)


@pytest.mark.parametrize("how", ["wrong", "afresh"])
def test_reopening_drops_the_builds_of_the_proof(plain_project, how):
    project = plain_project.history(core={4: BUG}, size=4)
    (project.folder / "broken").touch()
    project.before("build.sh", '[ -e broken ] && [ -e "$LASTGOOD_SRC_CORE/src/2.py" ] && touch "$LASTGOOD_BUILD/bug"')
    view = bisected(project)
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[2]])
    (project.folder / "broken").unlink()
    actions.reopen(project.service, view.id, **{how: True})
    project.drive()
    assert blamed(project.view(view.id)) == (Kind.CULPRIT, [project.core.line[4]])


@pytest.mark.parametrize(
    ("before", "kind"), [("echo pass", Kind.CULPRIT), ("echo KeyError: x; exit 1", Kind.INCONCLUSIVE)]
)
def test_a_commit_that_changes_the_test_is_said_to(plain_project, before, kind):
    project = plain_project.history(core={0: {"tests/check.sh": before}}, size=10)
    project.core.commit({"tests/check.sh": FAIL})
    project.core.grow(5)
    config = project.folder / "lastgood.toml"
    config.write_text(config.read_text().replace('"sh test.sh"', """'sh "$LASTGOOD_SRC_CORE/tests/check.sh"'"""))
    view = bisected(project)
    assert (view.verdict.kind, view.verdict.changed_test) == (kind, True)
    assert project.core.line[11][:10] in view.verdict.summary and "changed the test itself" in view.verdict.summary
    assert view.spent.runs <= 14
