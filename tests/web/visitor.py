"""Somebody at the dashboard, without a browser."""

import html
import re

import httpx

from lastgood.api.application import LocalTransport
from tests.support.api import api_of
from tests.support.project import TOKEN


class Visitor:
    def __init__(self, service, token=TOKEN):
        self.http = httpx.Client(transport=LocalTransport(api_of(service)), base_url="http://lastgood.test")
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
