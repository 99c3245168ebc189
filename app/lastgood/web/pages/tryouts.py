"""The form that verifies a fix, and the page of a verification or a round."""

from __future__ import annotations

from fastapi import Response
from pydantic import ValidationError

from lastgood.bisections.intake.requests import is_patch_file
from lastgood.bisections.verifying import Fix, cancel_tryout, verify_fix
from lastgood.errors import InputError, describe_faults
from lastgood.views.tryouts import tryout_view
from lastgood.web.pages.bisection import bisection_page
from lastgood.web.rendering import render
from lastgood.web.routing import go_to, page_router
from lastgood.web.visits import FixForm, Reader, SubmittersForm

router = page_router()

_ONE_LINE = 'The patch is a single line, and so no diff. Paste what git diff prints, or put a revision in "The fix".'


@router.post("/bisections/{number}/verify")
def verify(visit: FixForm, number: int) -> Response:
    repo, revision, patch = map(visit.entered, ("repo", "rev", "patch"))
    try:
        if patch.strip() and not is_patch_file(patch.strip()):
            raise InputError(_ONE_LINE)
        fix = Fix(rev={repo: revision} if revision.strip() else {}, patch=[f"{repo}={patch}"] if patch.strip() else [])
        return go_to(f"/tryouts/{verify_fix(visit.service, number, fix, visit.may('admin'))}")
    except ValidationError as error:
        return bisection_page(visit, number, fix_problem=InputError(describe_faults(error.errors())))
    except InputError as error:
        return bisection_page(visit, number, fix_problem=error)


@router.get("/tryouts/{number}")
def tryout_page(visit: Reader, number: int) -> Response:
    with visit.service.database.read() as session:
        return render(visit, "tryout.html", tryout=tryout_view(session, number, visit.base_url))


@router.post("/tryouts/{number}/cancel")
def cancel(visit: SubmittersForm, number: int) -> Response:
    cancel_tryout(visit.service, number)
    return go_to(f"/tryouts/{number}")
