"""Where messages go, and those that have not got through."""

from __future__ import annotations

from fastapi import Response

from lastgood.notify import failures, receivers
from lastgood.web.rendering import render
from lastgood.web.routing import page_router
from lastgood.web.visits import Reader

router = page_router()


@router.get("/notifications")
def notifications(visit: Reader) -> Response:
    config = visit.service.config
    with visit.service.database.read() as session:
        listed, failed = receivers(config, session), failures(config, session)
    return render(visit, "notifications.html", receivers=listed, failures=failed)
