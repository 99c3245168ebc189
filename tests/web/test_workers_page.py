from lastgood.scheduling.scheduler import Scheduler
from tests.web.visitor import Visitor
from tests.workers.runs import XPU, heartbeat, queue_run


def test_paused_slot_says_why_and_does_not_serve_its_queue(plain_project):
    queue_run(plain_project, plain_project.history(size=2).submit(), queue="test:xpu")
    beat = heartbeat(plain_project, XPU, hardware="pvc")
    paused = beat.slots[0].model_copy(update={"trouble": "its health check fails (no card)."})
    Scheduler(plain_project.service).renew(beat.model_copy(update={"slots": [paused]}))
    page = Visitor(plain_project.service).read("/workers")
    assert "bench/0 paused: its health check fails (no card). bench (pvc)" in page
    assert "tests on xpu 1 run no worker" in page
