import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastgood.api import middleware
from lastgood.api.long_logs import shorten
from lastgood.store.tokens import Scope, create_token
from tests.support.project import failure_log

REPORTS = "/api/v1/reports"
JSON = {"Content-Type": "application/json"}
CHATTER = 'step 1 "loss" 0.5 \\ é \U0001f525\n' * 3000


@given(st.text('a"\\\n\0é€\U0001f525u', min_size=1, max_size=12), st.booleans())
def test_long_string_is_decoded_in_pieces_to_the_same_text(unit, ascii_only):
    text, whole = (unit + "\n") * 2500, io.BytesIO()
    report = {"model": 'a"log', "good": {"log": "abc"}, "script": text, "log": text}
    short = json.loads(shorten(json.dumps(report, ensure_ascii=ascii_only).encode(), whole))
    assert whole.getvalue().decode() == text
    assert short | {"log": text} == report
    assert len(short["log"]) < len(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_long_json_log_is_read_and_kept_whole(plain_project, encoding):
    api, log = plain_project.history(size=4).client(), CHATTER + failure_log()
    body = json.dumps(plain_project.report(log="\udc80" + log)).encode(encoding)
    answer = api.post(REPORTS, content=body, headers=JSON).json()
    assert answer["parsed"]["findings"][0]["model"] == "resnet"
    assert api.get(f"{REPORTS}/{answer['id']}/log").text[1:] == log


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (json.dumps({"model": 'a"' * 5000, "log": "x"}), "model"),
        (json.dumps({"log": CHATTER})[:-2], "JSON object"),
        (json.dumps({"log": CHATTER})[:-2] + '\\x"}', "no JSON string"),
    ],
    ids=["other field", "cut off", "bad escape"],
)
def test_long_string_that_is_no_whole_log_is_refused(plain_project, body, cause):
    answer = plain_project.client().post(REPORTS, content=body, headers=JSON)
    assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text


def test_body_past_the_limit_is_refused_declared_or_packed(plain_project, monkeypatch):
    api = plain_project.client()
    assert api.post(REPORTS, content=b"", headers={"Content-Length": str(257 * 2**20)}).status_code == 413
    monkeypatch.setattr(middleware, "MAX_BODY_BYTES", 1000)

    def post(body):
        return api.post(REPORTS, content=body, headers=JSON | {"Content-Encoding": "gzip"}).status_code

    small, large = (gzip.compress(json.dumps({"log": "x" * size}).encode()) for size in (900, 2000))
    assert [post(small), post(large), post(small[:-4]), post(b"{}")] == [201, 413, 400, 400]


def test_only_workers_on_their_own_routes_are_free_of_the_limits(plain_project):
    project = plain_project.configure(more="[limits]\nrequests_per_minute = 1")
    with project.service.database.write() as session:
        sender, worker = (create_token(session, scope, scope) for scope in (Scope.SUBMIT, Scope.WORK))

    def twice(token, path):
        api = project.client(token)
        return [api.put(path, headers={"Content-Length": str(2**32)}).status_code for _ in range(2)]

    assert twice(worker, f"{middleware.WORKER_ROUTES}nothing") == [404, 404]
    assert twice(sender, f"{middleware.WORKER_ROUTES}nothing") == [413, 429]
    assert twice(worker, "/api/v1/nothing") == [413, 429]
