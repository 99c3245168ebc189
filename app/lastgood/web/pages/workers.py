"""The workers and their queues."""

from __future__ import annotations

from fastapi import Response

from lastgood.views.workers import fleet_view
from lastgood.web.rendering import render
from lastgood.web.routing import page_router
from lastgood.web.visits import Reader

router = page_router()


@router.get("/workers")
def workers(visit: Reader) -> Response:
    with visit.service.database.read() as session:
        fleet = fleet_view(session)
    return render(visit, "workers.html", fleet=fleet)
