"""Who asks for a page, and whether they may."""

from __future__ import annotations

import hmac
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from starlette.datastructures import FormData

from lastgood.errors import ForbiddenError, TooLargeError
from lastgood.logs import MAX_LOG_BYTES
from lastgood.service import Service
from lastgood.service.callers import identify
from lastgood.store.tokens import Scope
from lastgood.web.sign_ins import find_sign_in, sealed

_SMALL_FORM_BYTES = 64 * 2**10
# A patch of the longest kind, with every character escaped.
_FIX_FORM_BYTES = 2**20
_MOST_FILES = 1000
_REPORT_FORM_BYTES = MAX_LOG_BYTES + _SMALL_FORM_BYTES


class SignInNeededError(Exception):
    pass


@dataclass(frozen=True)
class Visit:
    request: Request
    service: Service
    # None for somebody who may not even read.
    scope: Scope | None
    # Set once signed in.
    name: str | None = None
    cookie: str | None = field(default=None, repr=False)
    form: FormData = field(default_factory=FormData, repr=False)

    @property
    def base_url(self) -> str:
        return (self.service.config.project.url or str(self.request.base_url)).rstrip("/")

    @property
    def csrf_token(self) -> str:
        return sealed(self.cookie, "csrf") if self.cookie else ""

    def may(self, needed: str) -> bool:
        return self.scope is not None and self.scope.allows(Scope(needed))

    def entered(self, name: str) -> str:
        """The text of a form's field."""
        value = self.form.get(name)
        return value if isinstance(value, str) else ""


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, where the demo may run beside a real service."""
    return f"lastgood_{request.url.port}" if request.url.port else "lastgood"


def visit_of(request: Request) -> Visit:
    service: Service = request.app.state.service
    cookie = request.cookies.get(cookie_name(request))
    if cookie and (sign_in := find_sign_in(service, cookie)):
        return Visit(request, service, Scope(sign_in.scope), sign_in.name, cookie)
    # Whatever the API grants without a token, a page changes nothing without a cookie to tie its form to.
    return Visit(request, service, Scope.READ if identify(service, None) else None)


def _allowed(request: Request, needed: Scope | None) -> Visit:
    visit: Visit = request.state.visit
    if needed is None or visit.may(needed):
        return visit
    if not visit.cookie:
        raise SignInNeededError
    raise ForbiddenError(
        f'This needs a token of scope "{needed}", and yours has "{visit.scope}". Sign in with another.'
    )


def _looking(needed: Scope | None) -> Callable[[Request], Visit]:
    def looked(request: Request) -> Visit:
        return _allowed(request, needed)

    return looked


def _posting(needed: Scope | None, most_bytes: int) -> Callable[[Request], AsyncIterator[Visit]]:
    async def posted(request: Request) -> AsyncIterator[Visit]:
        visit = _allowed(request, needed)
        _refuse_other_sites(visit)
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > most_bytes:
            raise TooLargeError(f"This form takes up to {most_bytes // 2**10:,} KiB, of a stated length. Send less.")
        async with request.form(max_files=_MOST_FILES, max_part_size=most_bytes) as form:
            visit = replace(visit, form=form)
            if needed and not hmac.compare_digest(visit.entered("csrf").encode(), visit.csrf_token.encode()):
                raise ForbiddenError("This form is from an earlier sign-in. Reload the page, and try again.")
            yield visit

    return posted


def _refuse_other_sites(visit: Visit) -> None:
    """This alone guards the sign-in form, which has no cookie yet. Over plain HTTP, browsers send only Origin."""
    headers = visit.request.headers
    if site := headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        hosts = (headers.get("host"), urlsplit(visit.base_url).netloc)
        ours = "origin" not in headers or headers["origin"].partition("://")[2] in hosts
    if not ours:
        raise ForbiddenError("This form was sent from another site. Open the dashboard, and send it from there.")


Anyone = Annotated[Visit, Depends(_looking(None))]
Reader = Annotated[Visit, Depends(_looking(Scope.READ))]
Submitter = Annotated[Visit, Depends(_looking(Scope.SUBMIT))]
AnyonesForm = Annotated[Visit, Depends(_posting(None, _SMALL_FORM_BYTES))]
SubmittersForm = Annotated[Visit, Depends(_posting(Scope.SUBMIT, _SMALL_FORM_BYTES))]
ReportForm = Annotated[Visit, Depends(_posting(Scope.SUBMIT, _REPORT_FORM_BYTES))]
FixForm = Annotated[Visit, Depends(_posting(Scope.SUBMIT, _FIX_FORM_BYTES))]
AdminsForm = Annotated[Visit, Depends(_posting(Scope.ADMIN, _SMALL_FORM_BYTES))]
