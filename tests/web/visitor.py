"""Somebody at the dashboard, without a browser."""

import copy
import html
import re

import httpx
from starlette.datastructures import State
from starlette.middleware import Middleware

from lastgood.api.application import create_api
from lastgood.api.local import LocalTransport
from lastgood.service import Service
from tests.support.project import TOKEN

_first = []


def _api_of(service):
    """Making the routes takes longer than most of these tests, so each service gets a copy of the first one's API."""
    if not _first:
        _first.append(create_api(service))
    api = copy.copy(_first[0])

    def own(values):
        return {name: service if isinstance(value, Service) else value for name, value in values.items()}

    api.state = State(own(api.state._state))
    api.user_middleware = [Middleware(it.cls, *it.args, **own(it.kwargs)) for it in api.user_middleware]
    return api


class Visitor:
    def __init__(self, service, token=TOKEN):
        self.http = httpx.Client(transport=LocalTransport(_api_of(service)), base_url="http://lastgood.test")
        if token:
            self.http.post("/sign-in", data={"token": token})

    def get(self, path):
        return self.http.get(path, follow_redirects=True)

    def read(self, path):
        answer = self.get(path)
        assert (answer.status_code, answer.history) == (200, []), text_of(answer)
        return text_of(answer)

    def post(self, path, files=None, **fields):
        csrf = re.search(r'name="csrf" value="(\w+)"', self.get("/workers").text)[1]
        return self.http.post(path, data={"csrf": csrf, **fields}, files=files, follow_redirects=True)

    @property
    def is_signed_in(self):
        return "Sign out" in self.get("/workers").text


def text_of(answer):
    """What a page says, on one line."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", answer.text)).split())
