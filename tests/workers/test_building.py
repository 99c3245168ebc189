import json
import secrets
from pathlib import Path

import fsspec
import pytest

from lastgood.fleet.jobs.slots import SlotRole
from lastgood.search.records import Kind, Outcome, Source
from lastgood.store.tables import RunState
from tests.support.project import BROKEN, BUG, blamed
from tests.workers.runs import builds, do_run, queue_run, stored, work

PREBUILT = """
[prebuilt]
list = "cat ready"
fetch = 'echo fetch >> calls; touch "$LASTGOOD_BUILD/bug"; [ ! -e expired ]'
"""
# The smallest archive there is.
BUILD_BYTES = 10240


def test_build_is_shared_until_its_fingerprint_changes(plain_project):
    compiler = plain_project.folder / "compiler"
    bisection = plain_project.history(size=2).configure(build='fingerprint = "cat compiler"').submit()
    made = []
    for version in ("12", "12", "13"):
        compiler.write_text(version)
        made.append(do_run(plain_project, bisection).builds)
    assert made == [1, 0, 1]


def test_failed_build_is_not_made_again(plain_project):
    bisection = plain_project.history(core={1: BROKEN}, size=2).submit()
    runs = [do_run(plain_project, bisection) for _ in range(2)]
    assert [run.outcome for run in runs] == [Outcome.UNBUILDABLE] * 2
    assert "no member named 'stride'" in runs[1].cause
    assert plain_project.calls("build") == 1


def test_build_that_fails_on_leftovers_is_cleaned_and_made_again(plain_project):
    plain_project.history(size=2).configure(build='clean = "rm leftover"').before(
        "build.sh", "[ -e leftover ] && exit 1"
    )
    (plain_project.folder / "leftover").touch()
    run = do_run(plain_project, plain_project.submit())
    assert run.outcome is Outcome.PASS
    assert b"cleaned and built again" in plain_project.service.files.read(run.build_log)


@pytest.mark.slow
def test_cache_drops_the_least_recently_used_but_no_build_in_use(project):
    bisection = project.history(size=4).configure(more=f"[store]\ncache_size = {2 * BUILD_BYTES}").submit()

    def cached():
        assert len(list((project.home / "store/builds").iterdir())) == len(builds(project))
        return {project.core.line.index(build.pair["core"]) for build in builds(project)}

    runs = [queue_run(project, bisection, place) for place in (1, 2, 3)]
    work(project, SlotRole.builds())
    assert cached() == {1, 2, 3}
    work(project)
    assert [stored(project, run).builds for run in runs] == [1, 1, 1]
    do_run(project, bisection, 1)
    do_run(project, bisection, 4)
    assert cached() == {1, 4}


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda file: file.unlink(), id="missing"),
        pytest.param(lambda file: file.write_bytes(file.read_bytes()[:700]), id="cut short"),
        pytest.param(lambda file: file.write_bytes(file.read_bytes().replace(b"weights", b"wrights")), id="flipped"),
    ],
)
def test_spoilt_build_is_made_again_and_never_tested(plain_project, spoil):
    plain_project.history(core={1: {"marks/bug": "weights"}}, size=2)
    run = queue_run(plain_project, plain_project.submit())
    work(plain_project, SlotRole.builds())
    spoil(plain_project.home / "store" / builds(plain_project)[0].file)
    work(plain_project)
    assert stored(plain_project, run).outcome is Outcome.FAIL
    assert (plain_project.calls("build"), plain_project.calls("test")) == (2, 1)


def test_build_keeps_its_programs_links_and_read_only_folders(plain_project):
    plain_project.history(size=2).before(
        "build.sh",
        '(cd "$LASTGOOD_BUILD"; mkdir bin; ln -s /bin/sh bin/sh; echo true > bin/run; chmod 555 bin/run bin)',
    )
    plain_project.before("test.sh", '"$LASTGOOD_BUILD/bin/sh" -c "$LASTGOOD_BUILD/bin/run" || exit 1')
    assert do_run(plain_project, plain_project.submit()).outcome is Outcome.PASS


def test_builds_and_logs_travel_through_a_store_named_by_a_url(plain_project):
    url = f"memory://{secrets.token_hex(4)}"
    plain_project.history(core={1: BUG}, size=2).configure(more=f'[store]\nurl = "{url}"')
    run = do_run(plain_project, plain_project.submit())
    assert run.outcome is Outcome.FAIL
    assert b"fail_accuracy" in fsspec.filesystem("memory").cat(f"{url}/{run.test_log}")
    assert not (plain_project.home / "store").exists()


def test_ready_build_is_fetched_and_not_built(plain_project):
    bisection = plain_project.history(size=2).configure(more=PREBUILT).submit()
    run = do_run(plain_project, bisection, source=Source.FETCHED)
    assert (run.outcome, run.source, run.fetches, plain_project.calls("build")) == (Outcome.FAIL, Source.FETCHED, 1, 0)


def test_failed_fetch_is_left_to_the_search_and_is_not_repeated(plain_project):
    bisection = plain_project.history(size=2).configure(more=PREBUILT).submit()
    (plain_project.folder / "expired").touch()
    runs = [do_run(plain_project, bisection, source=Source.FETCHED) for _ in range(2)]
    assert [run.state for run in runs] == [RunState.CANCELLED] * 2
    assert (plain_project.calls("fetch"), plain_project.calls("build")) == (1, 0)


@pytest.mark.slow
def test_search_ends_right_when_every_listed_build_is_gone(plain_project):
    plain_project.history(core={3: BUG}, size=4).configure(more=PREBUILT)
    ready = (json.dumps(plain_project.good | {"core": sha}) for sha in plain_project.core.line)
    (plain_project.folder / "ready").write_text("\n".join(ready))
    (plain_project.folder / "expired").touch()
    assert blamed(plain_project.bisect()) == (Kind.CULPRIT, [plain_project.core.line[3]])
    assert plain_project.calls("fetch") > 0


@pytest.mark.slow
@pytest.mark.parametrize(("hermetic", "whole_builds"), [("true", 1), ("false", 2)])
def test_overlays_give_the_same_verdict_with_one_build_and_its_controls(plain_project, hermetic, whole_builds):
    overlay = """overlay = 'rm -f "$LASTGOOD_BUILD"/*; cp "$LASTGOOD_SRC_CORE"/marks/* "$LASTGOOD_BUILD" || true'"""
    plain_project.history(core={5: BUG}, size=8).configure(
        core='no_rebuild = ["*.py", "marks/**"]', build=f"{overlay}\nhermetic = {hermetic}"
    )
    view = plain_project.bisect(bad=plain_project.good | {"core": plain_project.core.line[8]})
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[5]])
    assert view.spent.pairs > view.spent.builds == plain_project.calls("build") == whole_builds


@pytest.mark.slow
def test_overlay_is_told_what_changed_and_is_never_laid_across_a_compiled_file(plain_project):
    # The culprit needs no compiling, so however the search goes, it lays one commit over another's build.
    plain_project.history(core={3: {"conv.cpp": ""}, 5: BUG, 7: {"norm.cpp": ""}}, size=8)
    marks = 'rm -f "$LASTGOOD_BUILD"/*; cp "$LASTGOOD_SRC_CORE"/marks/* "$LASTGOOD_BUILD" || true'
    overlay = f"""overlay = 'cat "$LASTGOOD_CHANGED_CORE" >> laid; {marks}'"""
    plain_project.configure(core='no_rebuild = ["*.py", "marks/**"]', build=overlay)
    view = plain_project.bisect(bad=plain_project.good | {"core": plain_project.head["core"]})
    assert blamed(view)[1] == [plain_project.core.line[5]]
    laid = set((plain_project.folder / "laid").read_text().split())
    assert {"src/5.py", "marks/bug"} <= laid
    assert ".cpp" not in {Path(path).suffix for path in laid}


@pytest.mark.slow
def test_parallel_search_cancels_runs_that_can_tell_nothing_more(plain_project):
    view = plain_project.history(core={2: BUG}, size=8).configure(search="parallel = 3").bisect()
    assert blamed(view) == (Kind.CULPRIT, [plain_project.core.line[2]])
    assert {run.state for run in view.steps} == {RunState.DONE, RunState.CANCELLED}
    assert view.spent.runs == plain_project.calls("test")
