"""Mixes, pinned packages and submodules, from a report to its verdict."""

import json

import pytest

from lastgood.bisections.snapshots.candidates import candidates_of
from lastgood.bisections.snapshots.snapshot import snapshot_of
from lastgood.search.records import Check, Kind
from lastgood.store.tables import Bisection
from tests.support.project import BUG, blamed
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

LAYERS = 'no_rebuild = ["*.py", "marks/**"]'
MIX = (
    """overlay = 'rm -f "$LASTGOOD_BUILD"/bug; cp "$LASTGOOD_SRC_CORE"/marks/* "$LASTGOOD_BUILD" || true'\nmix = true"""
)
READY = """[prebuilt]\nlist = "cat ready"\nfetch = 'cp "$LASTGOOD_SRC_CORE"/marks/* "$LASTGOOD_BUILD" || true'\n"""
BUILDS_KIT = 'cp "$LASTGOOD_SRC_KIT"/marks/* "$LASTGOOD_BUILD" || true'
OWN_BUILD = f"build = {{ command = '{BUILDS_KIT}', minutes = 10 }}"
USES_KIT = 'cp "$LASTGOOD_BUILD_KIT"/* "$LASTGOOD_BUILD" 2>/dev/null'


def package(name="kit", holder="core", file="kit.txt", more=""):
    pin = f'pinned_by = {{ repo = "{holder}", file = "{file}" }}'
    return f'[[repos]]\nname = "{name}"\nurl = "{name}.git"\n{pin}\nonly_pinned = true\n{more}\n'


def repository(project, name="kit", size=8, special=None):
    repo = Repo(project.folder / f"{name}.git")
    repo.grow(size + 1, special)
    return repo


def offer_ready(project, *places):
    pairs = (json.dumps(project.good | {"core": project.core.line[place]}) for place in places)
    (project.folder / "ready").write_text("\n".join(pairs))


def bisected(project):
    return project.bisect(bad=project.good | {"core": project.head["core"]})


def test_python_is_laid_over_ready_builds_and_only_the_control_is_built(plain_project):
    compiled = {place: {f"{place}.cpp": ""} for place in range(2, 17, 3)}
    project = plain_project.history(core=compiled | {10: BUG}).configure(
        core=LAYERS, build=MIX, more=READY, follow_up=True
    )
    offer_ready(project, 0, 16)
    view = bisected(project)
    built = [run.purpose for run in view.steps if run.how.endswith("build") and run.purpose != "fix"]
    assert (blamed(view), built) == ((Kind.CULPRIT, [project.core.line[10]]), ["control"])
    mixes = {run.id for run in view.steps if run.how == "mix" and run.binary}
    assert mixes and mixes.isdisjoint(it.run for it in view.verdict.proof)
    assert (view.verdict.control.build, view.verdict.revert, view.steps[-2].how) == ("shared", Check.FIXES, "overlay")


def test_a_commit_inside_a_pin_is_named_with_its_bump_and_takes_no_framework_build(project):
    kit = repository(project, size=10, special={5: BUG})
    project.history(core={0: {"kit.txt": kit.line[0]}, 3: {"kit.txt": kit.line[8]}}, size=4)
    project.configure(core=LAYERS, build=MIX, more=READY + package(more=OWN_BUILD)).before("test.sh", USES_KIT)
    offer_ready(project, 0, 4)
    view = bisected(project)
    assert (blamed(view), project.calls("build")) == ((Kind.CULPRIT, [kit.line[5]]), 0)
    assert [bump.sha for bump in view.verdict.commits[0].brought_in_by] == [project.core.line[3]]
    assert (view.verdict.before, view.verdict.after) == tuple(
        project.good | {"core": project.core.line[4], "kit": kit.line[n]} for n in (4, 5)
    )
    assert {run.pair.get("kit") for run in view.steps}.isdisjoint(kit.line[9:])
    assert f"came in with core {project.core.line[3][:10]}" in view.verdict.summary
    with project.configure(
        core=LAYERS, build=MIX, more=READY + package(more=OWN_BUILD) + "[access]\nanonymous_read = true"
    ).client(None) as client:
        page = client.get(f"/bisections/{view.id}").text
    assert kit.line[5][:10] in page and project.core.line[3][:10] in page


@pytest.mark.parametrize("is_decided", [False, True])
def test_another_report_joins_a_search_whose_culprit_is_inside_a_pin(plain_project, is_decided):
    kit = repository(plain_project, size=2, special={2: BUG})
    project = plain_project.history(core={0: {"kit.txt": kit.line[0]}, 2: {"kit.txt": kit.line[2]}}, size=2)
    project.configure(more=package(more=OWN_BUILD)).before("test.sh", USES_KIT)
    bad = project.good | {"core": project.head["core"]}
    number = project.submit(bad=bad)
    project.drive(until=lambda: not is_decided)
    assert project.submit(good=project.good | {"core": project.core.line[1]}, bad=bad) == number
    project.drive()
    assert blamed(project.view(number)) == (Kind.CULPRIT, [kit.line[2]])


def test_the_revert_of_a_bump_takes_the_old_pin(plain_project):
    kit = repository(plain_project, size=2, special={2: BUG})
    project = plain_project.history(core={0: {"kit.txt": kit.line[0]}, 1: {"kit.txt": kit.line[2]}}, size=2)
    project.configure(more=package(more=OWN_BUILD), follow_up=True).before("test.sh", USES_KIT)
    view = bisected(project)
    assert (blamed(view), view.verdict.revert) == ((Kind.CULPRIT, [kit.line[2]]), Check.FIXES)


@pytest.mark.parametrize("lazy", ["true", "false"])
def test_a_package_that_cannot_be_reached_stops_no_search(plain_project, lazy):
    project = plain_project.history(core={0: {"kit.txt": "1" * 40}, 2: {"kit.txt": "2" * 40}, 4: BUG}, size=4)
    assert blamed(bisected(project.configure(more=package(more=f"lazy = {lazy}")))) == (
        Kind.CULPRIT,
        [project.core.line[4]],
    )


def test_a_lazy_package_is_not_cloned_unless_its_bump_is_suspected(plain_project):
    kit = repository(plain_project, size=2)
    project = plain_project.history(core={0: {"kit.txt": kit.line[0]}, 1: {"kit.txt": kit.line[2]}, 4: BUG}, size=4)
    assert blamed(bisected(project.configure(more=package(more="lazy = true"))))[1] == [project.core.line[4]]
    assert not list((project.home / "mirrors").glob("kit-*"))


def test_nested_submodules_are_searched_in_place_from_their_configured_urls(plain_project):
    def modules(path):
        return {".gitmodules": f'[submodule "{path}"]\npath = {path}\nurl = ../nowhere.git\n'}

    dnn = repository(plain_project, "dnn", 4, {3: BUG})
    ideep = repository(
        plain_project, "ideep", 2, {0: modules("dnn") | {"dnn": (dnn.line[0],)}, 1: {"dnn": (dnn.line[4],)}}
    )
    project = plain_project.history(
        core={0: modules("ideep") | {"ideep": (ideep.line[0],)}, 2: {"ideep": (ideep.line[2],)}}, size=2
    )
    project.configure(
        more=package("ideep", file="ideep", more="lazy = true") + package("dnn", "ideep", "dnn", "lazy = true")
    )
    project.before("build.sh", 'cp "$LASTGOOD_SRC_CORE"/ideep/dnn/marks/* "$LASTGOOD_BUILD"')
    view = bisected(project)
    assert blamed(view) == (Kind.CULPRIT, [dnn.line[3]])
    assert [bump.sha for bump in view.verdict.commits[0].brought_in_by] == [ideep.line[1], project.core.line[2]]


def test_a_pin_that_moves_to_another_branch_is_searched_through_the_fork(plain_project):
    kit = repository(plain_project, size=3)
    *_, culprit, tip = kit.commits(
        [
            {"files": files, **how}
            for files, how in (({"a": ""}, {"parents": [kit.line[1]]}), (BUG, {}), ({"b": ""}, {}))
        ],
        "refs/heads/next",
    )
    project = plain_project.history(core={0: {"kit.txt": kit.line[3]}, 1: {"kit.txt": tip}}, size=1)
    project.configure(more=package(more=OWN_BUILD)).before("test.sh", USES_KIT)
    assert blamed(bisected(project)) == (Kind.CULPRIT, [culprit])


def test_a_pin_that_moves_back_past_a_fix_is_the_culprit(plain_project):
    kit = repository(plain_project, size=4, special={0: BUG, 3: {"marks/bug": None}})
    project = plain_project.history(core={0: {"kit.txt": kit.line[4]}, 1: {"kit.txt": kit.line[1]}}, size=1)
    project.configure(more=package(more=OWN_BUILD)).before("test.sh", USES_KIT)
    view = bisected(project)
    assert (blamed(view), view.verdict.dropped.sha) == ((Kind.CULPRIT, [project.core.line[1]]), kit.line[3])


def test_what_the_test_used_makes_the_commits_that_touch_it_likelier(plain_project):
    project = plain_project.history(core={3: BUG | {"native/SiluKernels.cpp": ""}}, size=16)
    project.before("test.sh", 'printf "aten::silu_backward\\nsrc/9.py\\n" > "$LASTGOOD_USED"')
    number = project.submit()
    project.drive(until=lambda: project.view(number).spent.runs)
    with project.service.database.read() as session:
        row = session.get(Bisection, number)
    plain, informed = (
        {commit.sha: commit.weight for commit in candidates.commit_range.timeline}
        for candidates in (candidates_of(project.service, row), snapshot_of(project.service, row).candidates)
    )
    gains = {place: informed[sha] / plain[sha] for place, sha in enumerate(project.core.line) if place}
    assert [place for place, gain in gains.items() if gain > 2 * min(gains.values())] == [3, 9]


def test_the_stage_of_the_compiler_is_asked_for_on_the_failing_side(plain_project):
    answer = json.dumps({"backend": "inductor", "stage": "lowerings", "operator": "aten.silu"})
    (plain_project.folder / "answer").write_text(answer)
    diagnose = """diagnose = '[ -e "$LASTGOOD_BUILD/bug" ] && cp answer "$LASTGOOD_OUT/diagnosis.json"'"""
    verdict = bisected(plain_project.history(core={2: BUG}, size=2).configure(follow_up=True, test=diagnose)).verdict
    assert "inductor backend, in its lowerings stage, at aten.silu" in verdict.summary
