"""The buttons of a bisection's page."""

from __future__ import annotations

from fastapi import Response

from lastgood.bisections.corrections import actions
from lastgood.errors import InputError
from lastgood.notify import open_revert
from lastgood.web.pages.bisection import bisection_page
from lastgood.web.routing import go_to, page_router
from lastgood.web.visits import AdminsForm, SubmittersForm

router = page_router()


@router.post("/bisections/{number}/cancel")
def cancel(visit: SubmittersForm, number: int) -> Response:
    actions.cancel(visit.service, number)
    return _back_to(number)


@router.post("/bisections/{number}/reopen")
def reopen(visit: AdminsForm, number: int) -> Response:
    actions.reopen(visit.service, number)
    return _back_to(number)


@router.post("/bisections/{number}/wrong")
def doubt(visit: AdminsForm, number: int) -> Response:
    actions.reopen(visit.service, number, wrong=True)
    return _back_to(number)


@router.post("/bisections/{number}/suspects")
def name_suspects(visit: AdminsForm, number: int) -> Response:
    try:
        actions.name_suspects(visit.service, number, [visit.entered("shas")], bool(visit.entered("undo")))
    except InputError as error:
        return bisection_page(visit, number, error)
    return _back_to(number)


@router.post("/bisections/{number}/skip")
def skip(visit: AdminsForm, number: int) -> Response:
    try:
        actions.skip(visit.service, number, visit.entered("first"), visit.entered("last"), bool(visit.entered("undo")))
    except InputError as error:
        return bisection_page(visit, number, error)
    return _back_to(number)


@router.post("/bisections/{number}/revert")
def revert(visit: AdminsForm, number: int) -> Response:
    open_revert(visit.service, number)
    return go_to(f"/bisections/{number}#recovery")


@router.post("/runs/{number}/retract")
def retract(visit: AdminsForm, number: int) -> Response:
    return _back_to(actions.retract(visit.service, number))


def _back_to(number: int) -> Response:
    return go_to(f"/bisections/{number}")
