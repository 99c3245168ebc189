from types import SimpleNamespace

import pytest
from sqlalchemy import update

from lastgood.errors import NotFoundError
from lastgood.fleet.scheduling.expiry import expire, make_room
from lastgood.store.tables import Bisection, Report
from lastgood.views.logs import run_log
from tests.support.project import BUG
from tests.workers.runs import builds, do_run, stored


@pytest.mark.slow
def test_old_logs_go_but_the_proof_and_its_builds_logs_stay(project):
    project.history(core={3: BUG}, size=4)
    # Another bisection, which ends without a proof, makes the build that the proof uses.
    maker = project.submit("other")
    made = do_run(project, maker, 3)
    with project.client() as client:
        client.post(f"/api/v1/bisections/{maker}/cancel")
    # So the proof may rest on a build that another bisection made.
    view = project.configure(build="hermetic = true").bisect()
    proof = {it.run for it in view.verdict.proof}
    others = {made.id, *(run.id for run in view.steps if run.outcome)} - proof

    expire(project.service)
    assert all(run_log(project.service, stored(project, run)) for run in proof | others)

    with project.service.database.write() as session:
        session.execute(update(Bisection).values(finished_at=0))
        session.execute(update(Report).values(created_at=0))
    expire(project.service)
    assert project.view(view.id).verdict == view.verdict
    assert all(run_log(project.service, stored(project, run)) for run in proof)
    for run in others:
        with pytest.raises(NotFoundError, match="expired"):
            run_log(project.service, stored(project, run))
    store = project.home / "store"
    assert set((store / "build-logs").iterdir()) == {store / stored(project, run).build_log for run in proof}
    assert (store / made.build_log).exists()
    assert not list((store / "reports").iterdir())


@pytest.mark.slow
def test_lowered_cache_size_takes_effect_without_a_build(plain_project):
    do_run(plain_project, plain_project.history(size=2).submit())
    expire(plain_project.configure(more="[store]\ncache_size = 1").service)
    assert (builds(plain_project), list((plain_project.home / "store/builds").iterdir())) == ([], [])


@pytest.mark.slow
def test_oldest_builds_give_way_before_the_disk_is_full_whatever_fills_it(plain_project, monkeypatch):
    project, megabyte = plain_project.history(size=6), 2**20
    project.before("build.sh", f'head -c {megabyte} /dev/zero > "$LASTGOOD_BUILD/library"')
    others = [48 * megabyte]

    def small_disk(_):
        used = sum(others) + sum(path.stat().st_size for path in project.home.glob("store/builds/*"))
        return SimpleNamespace(total=60 * megabyte, free=60 * megabyte - used)

    monkeypatch.setattr("shutil.disk_usage", small_disk)
    monkeypatch.setattr("lastgood_workers.slot_context._LEAST_FREE_BYTES", megabyte)
    bisection = project.submit()
    assert all(do_run(project, bisection, place).outcome for place in range(1, 7))
    assert [build.pair["core"] for build in builds(project)] == project.core.line[5:7]
    others.append(megabyte)
    make_room(project.service)
    assert [build.pair["core"] for build in builds(project)] == project.core.line[6:7]
    assert len(list(project.home.glob("store/builds/*"))) == 1
