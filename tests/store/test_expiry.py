import pytest
from sqlalchemy import update

from lastgood.errors import NotFoundError
from lastgood.fleet.scheduling.expiry import expire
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
