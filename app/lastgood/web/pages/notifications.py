"""Messages that have not got through."""

from __future__ import annotations

from fastapi import Response

from lastgood.notify import failures
from lastgood.web.rendering import render
from lastgood.web.routing import page_router
from lastgood.web.visits import Reader

router = page_router()


@router.get("/notifications")
def notifications(visit: Reader) -> Response:
    with visit.service.database.read() as session:
        return render(visit, "notifications.html", failures=failures(session))
