"""CI's side of the ledger."""

import httpx

from lastgood.api.application import LocalTransport, create_api
from lastgood.ledger.cases.verdicts import take_verdict, verdict_places
from lastgood.ledger.uploads.backlog import catch_up
from lastgood.store.tables import Bisection, State
from lastgood.views.verdict import CommitView, VerdictView

METRIC = "metric = { pattern = '^([0-9.]+)x$', better = 'higher', tolerance = 0.05 }"


class Nights:
    """A night is named by its place in core's history; ops stays at its first commit unless told."""

    _api = None

    def __init__(self, project):
        self.project = project
        self.git_timeout = None

    @property
    def api(self):
        """All tests share one, because making it takes longer than most of them."""
        Nights._api = Nights._api or create_api(self.project.service, local=True)
        Nights._api.state.service, Nights._api.state.git_timeout = self.project.service, self.git_timeout
        return Nights._api

    @property
    def http(self):
        return httpx.Client(transport=LocalTransport(self.api), base_url="http://lastgood.test")

    def pair(self, core, ops=0):
        return {"core": self.project.core.line[core], "ops": self.project.ops.line[ops]}

    def post(self, night, results):
        commits = night if isinstance(night, dict) else self.pair(night)
        return self.http.post("/api/v1/results", json={"commits": commits, "results": results})

    def upload(self, night, **models):
        """Each model has a status, the value that it passed with, or a result's fields."""
        answer = self.post(night, [result(model, said) for model, said in models.items()])
        assert answer.status_code == 200, answer.text
        return answer.json()

    def started(self, night, **models):
        return [bisection["id"] for bisection in self.upload(night, **models)["bisections"]]

    def retract(self, number):
        return self.http.post(f"/api/v1/uploads/{number}/retract").raise_for_status().json()

    def uploads(self):
        return self.http.get("/api/v1/uploads").json()["items"]

    def get(self, path="", **query):
        answer = self.http.get(f"/api/v1/last-known-good{path}", params=query)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def case(self, model="resnet"):
        [item] = self.get(model=model)["items"]
        return item

    def standing(self, model="resnet"):
        """Its status, and the nights of its last known good and first known bad."""
        case = self.case(model)
        return case["status"], self.night_of(case["commits"]), self.night_of(case["first_bad"])

    def night_of(self, pair):
        return pair and self.project.core.line.index(pair["core"])

    def marks(self, model="resnet"):
        return [entry["mark"] for entry in reversed(self.get(f"/{self.case(model)['id']}/history")["items"])]

    def bisections(self, model="resnet"):
        """The case's, the oldest first."""
        listed = self.get(f"/{self.case(model)['id']}/history")["bisections"]
        return [self.project.view(it["id"]) for it in reversed(listed)]

    def searched(self, model="resnet"):
        """The nights between which each of them searches."""
        return [(self.night_of(it.good), self.night_of(it.bad)) for it in self.bisections(model)]

    def catch_up(self):
        while catch_up(self.project.service):
            pass

    def settle(self):
        """Do all that a service would."""
        self.project.drive()
        while catch_up(self.project.service):
            self.catch_up()
            self.project.drive()


def result(model, said):
    if not isinstance(said, dict):
        said = {"status": said} if isinstance(said, str) else {"status": "pass", "value": said}
    return {"model": model, "device": "xpu", "mode": "training", **said}


def conclude(project, number, kind="culprit", **fields):
    """Ends a bisection with a verdict that real runs would take long to reach. A culprit is core's commit `after`."""
    service, sha = project.service, kind == "culprit" and fields["after"]["core"]
    commits = [CommitView(repo="core", sha=sha, subject="", author="", time=0)] if sha else []
    verdict = VerdictView(kind=kind, commits=commits, confidence=1, summary="", **fields)
    with service.database.read() as session:
        places = verdict_places(service.mirrors, session.get(Bisection, number), verdict)
    depth = sha and service.mirrors["core"].depth(sha)
    with service.database.write() as session:
        row = session.get(Bisection, number)
        row.verdict, row.verdict_kind, row.culprit = verdict.model_dump(mode="json"), verdict.kind, sha or None
        row.state, row.due_at, row.blamed_span = State.DONE, None, {"core": [depth - 1, depth]} if sha else None
        take_verdict(session, row, verdict, places)
