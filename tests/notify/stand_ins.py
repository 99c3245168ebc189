"""Slack, Mattermost, GitHub and a webhook's receiver on loopback. Each refuses what the real one documents refusing."""

import hmac
import json
import os
import re
import subprocess
import threading
import time
from base64 import b64decode
from collections import deque
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

from tests.notify.github_app import GitHubApp

SLACK_TOKEN, GITHUB_TOKEN = "bot-token-of-the-tests", "github-token-of-the-tests"
SIGNING_SECRET = "It's a Secret to Everybody"
HOOK_PATH = "/hooks/k3yofthehook8w1x5"
REPO = "acme/ops"


class Clock:
    """The time, plus what the test has skipped."""

    skipped = 0.0

    def now(self):
        return time.time() + self.skipped


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    raw: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.raw)


@dataclass
class Fault:
    """An answer in place of the usual one. With `took_effect`, the request is carried out all the same."""

    status: int
    body: object = ""
    headers: dict | None = None
    took_effect: bool = False


class StandIn:
    def __init__(self, clock):
        self.clock = clock
        self.requests = []
        # The next requests get these answers (None is the usual one), and after them all get `outage` if it is set.
        self.faults = deque()
        self.outage = None
        # Requests that broke a documented limit. No test may leave any.
        self.breaches = []
        # Cleared, it keeps each answer back.
        self.answering = threading.Event()
        self.answering.set()
        self._not_before = self._last_write = 0.0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_of(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            if request.at < self._not_before:
                return self.breach("came before Retry-After had passed", 429, "", {"Retry-After": "1"})
            if not (fault := self.faults.popleft() if self.faults else self.outage):
                return self.serve(request)
            if fault.took_effect:
                self.serve(request)
            wait = (fault.headers or {}).get("Retry-After", "")
            self._not_before = request.at + int(wait) if wait.isdigit() else 0.0
            return fault.status, fault.body, fault.headers

    def breach(self, rule, *answer):
        self.breaches.append(rule)
        return answer

    def too_soon(self, request):
        """Slack and GitHub both take one write a second."""
        last, self._last_write = self._last_write, request.at
        return request.at - last < 1


def _handler_of(stand_in):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, raw = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, url.path, parse_qs(url.query), self.headers, raw, stand_in.clock.now())
            status, body, *headers = stand_in.answer(request)
            content = (
                body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
            )
            stand_in.answering.wait()
            try:
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **((headers and headers[0]) or {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)
            except ConnectionError:
                pass  # the sender was killed, or gave up

        do_GET = do_POST = do_PATCH = respond  # noqa: N815

        def log_message(self, *_):
            pass

    return Handler


def elements_of(message):
    return [[it for section in block["elements"] for it in section["elements"]] for block in message["blocks"]]


def _words(element):
    return f"<@{element['user_id']}>" if element["type"] == "user" else element["text"]


def shown(message):
    """The words that Slack shows for a message."""
    return "\n".join("".join(map(_words, line)) for line in elements_of(message))


def _block_fault(message):
    lines = elements_of(message)
    if not 0 < len(lines) <= 50 or not all(line and all(0 < len(_words(it)) <= 3000 for it in line) for line in lines):
        return "invalid_blocks"
    return "msg_blocks_too_long" if len(json.dumps(message["blocks"], ensure_ascii=False)) > 13_000 else None


class SlackApi(StandIn):
    def __init__(self, clock):
        super().__init__(clock)
        # By ts, as they stand after all edits.
        self.messages = {}
        self._edited_at = []

    @property
    def roots(self):
        return [message for message in self.messages.values() if "thread_ts" not in message]

    def thread(self, root):
        return [message for message in self.messages.values() if message.get("thread_ts") == root["ts"]]

    def serve(self, request):
        message = request.json
        if request.headers["Authorization"] != f"Bearer {SLACK_TOKEN}":
            return 200, {"ok": False, "error": "invalid_auth"}
        if error := _block_fault(message) or (len(message["text"]) > 4000 and "msg_too_long"):
            return self.breach(error, 200, {"ok": False, "error": error})
        return {"/api/chat.postMessage": self._post, "/api/chat.update": self._update}[request.path](request, message)

    def _post(self, request, message):
        if self.too_soon(request):
            return self.breach("two posts in a second", 429, {"ok": False, "error": "ratelimited"})
        if message["channel"] not in ("#ci", "C1"):
            return 200, {"ok": False, "error": "channel_not_found"}
        if "thread_ts" in message:
            if not (parent := self.messages.get(message["thread_ts"])):
                return 200, {"ok": False, "error": "thread_not_found"}
            if "thread_ts" in parent:
                return self.breach("a reply to a reply", 200, {"ok": False, "error": "cannot_reply_to_message"})
        ts = f"1700000000.{len(self.requests):05}0"
        self.messages[ts] = message | {"ts": ts}
        return 200, {"ok": True, "channel": "C1", "ts": ts}

    def _update(self, request, message):
        self._edited_at.append(request.at)
        if sum(at > request.at - 60 for at in self._edited_at) > 50:
            return self.breach("over 50 edits a minute", 429, {"ok": False, "error": "ratelimited"})
        if message["channel"] != "C1":
            return self.breach("an edit by the channel's name", 200, {"ok": False, "error": "channel_not_found"})
        if message["ts"] not in self.messages:
            return 200, {"ok": False, "error": "message_not_found"}
        self.messages[message["ts"]] |= message
        return 200, {"ok": True, "channel": "C1", "ts": message["ts"]}


class IncomingWebhook(StandIn):
    """Holds a post to the limits of both Slack, which shows its blocks, and Mattermost, which shows its text."""

    def __init__(self, clock):
        super().__init__(clock)
        self.posts = []

    @property
    def said(self):
        return [shown(post) for post in self.posts]

    def serve(self, request):
        if request.path != HOOK_PATH:
            return 404, f"Cannot POST {request.path}"
        if self.too_soon(request):
            return self.breach("two posts in a second", 429, "rate_limited")
        if error := _block_fault(request.json) or (not 0 < len(request.json["text"]) <= 16_383 and "invalid_payload"):
            return self.breach(error, 400, error)
        self.posts.append(request.json)
        return 200, "ok"


class Receiver(StandIn):
    """Checks signatures as docs/notifications.md tells a receiver to."""

    def __init__(self, clock):
        super().__init__(clock)
        self.events = []

    def serve(self, request):
        moment = request.headers["X-Lastgood-Timestamp"]
        expected = hmac.new(SIGNING_SECRET.encode(), f"{moment}.".encode() + request.raw, "sha256").hexdigest()
        if request.headers["X-Lastgood-Signature"] != f"sha256={expected}" or abs(time.time() - int(moment)) > 300:
            return 401, "bad signature"
        self.events.append(request.json)
        return 204, ""


class GitHubApi(StandIn):
    def __init__(self, clock):
        super().__init__(clock)
        self.comments = {}
        # Issues and pull requests share their numbers.
        self.opened = {}
        # The bare repository behind REPO, for pushes.
        self.repository = None
        self.app = GitHubApp({REPO})
        self.permissions = {"maintainer": "write", "passer-by": "read"}
        # What the token may do. GitHub hides the rest behind a 404.
        self.methods = {"GET", "POST", "PATCH"}
        self._written_at = []

    def is_signed_in(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return token == GITHUB_TOKEN or request.at < self.app.tokens.get(token, 0)

    def on(self, issue):
        return [comment["body"] for comment in self.comments.values() if comment["issue"] == issue]

    @property
    def issues(self):
        return [it for it in self.opened.values() if "pull_request" not in it]

    @property
    def pulls(self):
        return [it for it in self.opened.values() if "pull_request" in it]

    def open(self, body, labels=(), by="maintainer", **more):
        number = 100 + len(self.opened)
        kind = "pull" if "pull_request" in more else "issues"
        self.opened[number] = {"number": number, "state": "open", "body": body, "labels": list(labels), **more}
        self.opened[number] |= {"user": {"login": by}, "html_url": f"{self.url}/{REPO}/{kind}/{number}"}
        self.opened[number]["created_at"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return self.opened[number]

    def _git(self, request):
        """Git's own server, behind the sign-in that GitHub documents for a token."""
        login = b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if login.removeprefix("x-access-token:") not in (GITHUB_TOKEN, *self.app.tokens):
            return 403, "Write access to repository not granted."
        variables = {
            "GIT_PROJECT_ROOT": str(self.repository),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "lastgood",
            "PATH_INFO": request.path.removeprefix(f"/{REPO}.git"),
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": urlencode(request.query, doseq=True),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        served = subprocess.run(
            ["git", "http-backend"], input=request.raw, env=os.environ | variables, capture_output=True, check=True
        )
        head, _, body = served.stdout.partition(b"\r\n\r\n")
        return 200, body, dict(line.split(": ", 1) for line in head.decode().splitlines())

    def serve(self, request):
        if request.path.startswith(f"/{REPO}.git/"):
            return self._git(request)
        if self.app.serves(request):
            return self.app.serve(request)
        if not self.is_signed_in(request):
            return 401, {"message": "Bad credentials"}
        if not request.path.startswith(f"/repos/{REPO}/") or request.method not in self.methods:
            return 404, {"message": "Not Found"}
        path = request.path.removeprefix(f"/repos/{REPO}")
        return self._read(request, path) if request.method == "GET" else self._write(request, path)

    def _read(self, request, path):
        query = {name: values[0] for name, values in request.query.items()}
        size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
        if path in ("/issues", "/pulls"):
            listed = [
                it
                for it in reversed(self.pulls if path == "/pulls" else self.opened.values())
                if query.get("state", "open") in ("all", it["state"])
                if set(filter(None, query.get("labels", "").split(","))) <= set(it["labels"])
                if query.get("head") in (None, f"{REPO.partition('/')[0]}:{it.get('head')}")
            ]
            return 200, listed[(page - 1) * size : page * size]
        if found := re.fullmatch(r"/(?:issues|pulls)/(\d+)", path):
            return 200, self.opened.get(int(found[1]), {"number": int(found[1])})
        if found := re.fullmatch(r"/issues/comments/(\d+)", path):
            comment = self.comments.get(int(found[1]))
            return (200, comment) if comment else (404, {"message": "Not Found"})
        if found := re.fullmatch(r"/issues/(\d+)/comments", path):
            listed = [comment for comment in self.comments.values() if comment["issue"] == int(found[1])]
            return 200, listed[(page - 1) * size : page * size]
        permission = self.permissions.get(re.fullmatch(r"/collaborators/([^/]+)/permission", path)[1])
        return (200, {"permission": permission}) if permission else (404, {"message": "Not Found"})

    def _write(self, request, path):
        if self.too_soon(request):
            return self.breach("two writes in a second", 403, {"message": "You have exceeded a secondary rate limit"})
        self._written_at.append(request.at)
        if sum(at > request.at - 3600 for at in self._written_at) > 500:
            return self.breach("over 500 writes an hour", 403, {"message": "You have exceeded a secondary rate limit"})
        if not 0 < len(body := request.json["body"]) <= 65_536:
            return self.breach("a comment's length", 422, {"message": "Validation Failed"})
        if "/comments" not in path:
            return self._write_issue(request, path)
        if request.method == "POST":
            number, issue = 10**10 + len(self.requests), int(re.fullmatch(r"/issues/(\d+)/comments", path)[1])
            self.comments[number] = {"id": number, "issue": issue, "body": body}
            return 201, self.comments[number]
        if not (comment := self.comments.get(int(re.fullmatch(r"/issues/comments/(\d+)", path)[1]))):
            return 404, {"message": "Not Found"}
        comment["body"] = body
        return 200, comment

    def _write_issue(self, request, path):
        """Or a pull request."""
        fields, refusal = request.json, (422, {"message": "Validation Failed"})
        if (request.method == "POST" or "title" in fields) and not 0 < len(fields.get("title", "")) <= 256:
            return self.breach("a title's length", *refusal)
        if (request.method, path) == ("POST", "/issues"):
            return 201, self.open(**fields)
        if (request.method, path) == ("POST", "/pulls"):
            if not all((self.repository / "refs/heads" / fields[end]).exists() for end in ("head", "base")):
                return self.breach("a pull request of a branch that is not there", *refusal)
            if any(it["head"] == fields["head"] and it["state"] == "open" for it in self.pulls):
                return self.breach("a second pull request of one branch", *refusal)
            return 201, self.open(pull_request={}, **fields)
        if not (found := re.fullmatch(r"/(?:issues|pulls)/(\d+)", path)) or request.method != "PATCH":
            return self.breach(f"{request.method} {path}, which lastgood must never send", *refusal)
        opened = self.opened[int(found[1])]
        if opened.get("merged") and "state" in fields:
            return self.breach("a change to the state of a merged pull request", *refusal)
        opened |= fields
        return 200, opened
