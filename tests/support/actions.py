"""GitHub Actions on loopback, with the rules that GitHub documents, and the storage that its downloads come from."""

import io
import re
import secrets
from datetime import UTC, datetime
from zipfile import ZipFile

from tests.notify.github_app import GitHubApp
from tests.notify.stand_ins import GITHUB_TOKEN, StandIn

NOT_FOUND = 404, {"message": "Not Found"}
MOST_FOUND = 1000


def stamp(moment):
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def zipped(files):
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


class Storage(StandIn):
    def __init__(self, clock):
        super().__init__(clock)
        # By path: the bytes, and until when they are served.
        self.files = {}
        self.served = []

    def serve(self, request):
        if "Authorization" in request.headers:
            return self.breach("a token was sent to the storage", 400, "")
        content, until = self.files.get(request.path, (None, 0))
        if request.at > until:
            return 403, "AccessDenied"
        self.served.append(content)
        return 200, content


class Actions(StandIn):
    def __init__(self, clock, storage):
        super().__init__(clock)
        self.storage, self.app = storage, GitHubApp(set())
        self.runs, self.artifacts = [], {}

    def add_run(self, repo, workflow, sha, at, artifacts=(), *, expired=False, fork=None, **fields):
        """`artifacts` has the bytes of each by its name. Returns the run's id."""
        run = {"id": 10**10 + len(self.runs), "head_sha": sha, "head_branch": "main", "event": "push"}
        run |= {"created_at": stamp(at), "head_repository": {"full_name": fork or repo}, **fields}
        self.runs.append((repo, workflow, run))
        for name, content in dict(artifacts).items():
            number = len(self.artifacts) + 1
            listed = {"id": number, "name": name, "expired": expired, "created_at": stamp(at + 3600)}
            self.artifacts[number] = run["id"], listed, content
        return run["id"]

    def serve(self, request):
        if self.app.serves(request):
            return self.app.serve(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token and token != GITHUB_TOKEN and request.at >= self.app.tokens.get(token, 0):
            return 401, {"message": "Bad credentials"}
        if found := re.fullmatch(r"/repos/([^/]+/[^/]+)/actions/workflows/([^/]+)/runs", request.path):
            return self._runs(request, *found.groups())
        if found := re.fullmatch(r"/repos/[^/]+/[^/]+/actions/runs/(\d+)/artifacts", request.path):
            listed = [it for run, it, _ in self.artifacts.values() if run == int(found[1])]
            return self._page(request, "artifacts", listed, len(listed))
        if found := re.fullmatch(r"/repos/[^/]+/[^/]+/actions/artifacts/(\d+)/zip", request.path):
            return self._redirect(request, int(found[1])) if token else (401, {"message": "Requires authentication"})
        return NOT_FOUND

    def _runs(self, request, repo, workflow):
        runs = [run for *where, run in self.runs if where == [repo, workflow]]
        if not runs:
            return NOT_FOUND
        for key, field in {"branch": "head_branch", "head_sha": "head_sha", "event": "event"}.items():
            runs = [run for run in runs if run[field] == request.query.get(key, [run[field]])[0]]
        if "created" in request.query:
            since, until = request.query["created"][0].split("..")
            runs = [run for run in runs if since <= run["created_at"] <= until]
        runs.sort(key=lambda run: run["created_at"], reverse=True)
        return self._page(request, "workflow_runs", runs[:MOST_FOUND], len(runs))

    def _page(self, request, key, items, total):
        size, page = min(100, int(request.query.get("per_page", [30])[0])), int(request.query.get("page", [1])[0])
        link = {"Link": f'<{self.url}{request.path}?page={page + 1}>; rel="next"'} if page * size < len(items) else {}
        return 200, {"total_count": total, key: items[(page - 1) * size : page * size]}, link

    def _redirect(self, request, number):
        _, listed, content = self.artifacts[number]
        if listed["expired"]:
            return 410, {"message": "Artifact has expired"}
        path = f"/{secrets.token_hex()}"
        self.storage.files[path] = content, request.at + 60
        return 302, "", {"Location": f"{self.storage.url}{path}?sig=signed-for-a-minute"}
