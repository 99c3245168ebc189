"""Ready builds from GitHub Actions, with no script."""

import json
import time

import pytest

from lastgood.bisections.snapshots.ready import list_ready
from lastgood.config.load import load_config
from lastgood.errors import InputError
from lastgood.fleet import artifacts
from lastgood.search.records import Kind, Source
from lastgood.store.tables import RunState
from lastgood.views.grounds import control_sentence
from tests.notify.stand_ins import GITHUB_TOKEN, Fault
from tests.support.actions import zipped
from tests.support.project import BUG, blamed
from tests.support.repos import EPOCH, HOUR
from tests.workers.runs import claimed_job, do_run, pass_time, queue_run, stored

CULPRIT = 5
SOURCE = '[[prebuilt]]\ngithub = "acme/{}"\nworkflow = "build.yml"\nartifact = "wheel-*"\nkeep = "36500d"\n'


class Ci:
    def __init__(self, project, actions):
        self.project, self.actions = project.history(core={CULPRIT: BUG}, size=8), actions
        self.configure()

    def configure(self, more="", repo="core"):
        self.project.configure(more=f'[github]\napi_url = "{self.actions.url}"\n{SOURCE.format(repo)}{more}')

    def wheel(self, place, **origin):
        origin = {"commits": {"core": self.project.core.line[place]}, "toolchain": "gcc 13.3\n"} | origin
        return zipped({"origin.json": json.dumps(origin), **({"bug": ""} if place >= CULPRIT else {})})

    def run(self, place, content=None, **how):
        files = {"log-1": b"", "wheel-1": content or self.wheel(place)}
        sha = self.project.core.line[place]
        return self.actions.add_run("acme/core", "build.yml", sha, EPOCH + place * HOUR + 60, files, **how)

    def run_all(self, but=()):
        for place in sorted({*range(9)} - {*but}):
            self.run(place)

    def listed(self):
        service = self.project.service
        service.mirrors.refresh_for()
        ends = (tuple(pair.values()) for pair in (self.project.good, self.project.head))
        return list_ready(service, service.config.prebuilt[0], *ends)

    def fetch(self, place=1):
        return do_run(self.project, self.project.submit(), place, source=Source.FETCHED)

    def verdict(self, **fields):
        view = self.project.bisect(**fields)
        assert blamed(view) == (Kind.CULPRIT, [self.project.core.line[CULPRIT]])
        return view.verdict


@pytest.fixture
def ci(plain_project, actions, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", GITHUB_TOKEN)
    monkeypatch.setattr(artifacts, "_not_before", {})
    return Ci(plain_project, actions)


@pytest.mark.slow
def test_culprit_is_proven_on_ci_s_builds_and_the_verdict_says_what_they_share(ci):
    ci.run_all()
    sentence = control_sentence(ci.verdict())
    assert "build.yml of acme/core built both sides with one toolchain (gcc 13.3)" in sentence
    assert ci.project.calls("build") == 0


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["toolchain", "mislabelled", "older binary", "expired", "no record"])
def test_control_is_built_when_the_parent_s_wheel_will_not_do(ci, fault):
    parent, line = CULPRIT - 1, ci.project.core.line
    wheels = {
        "toolchain": ci.wheel(parent, toolchain="gcc 14"),
        "mislabelled": ci.wheel(CULPRIT),
        "older binary": ci.wheel(parent, binary={"core": line[parent - 1]}),
        "no record": zipped({"lib": ""}),
    }
    ci.run_all(but=[parent])
    ci.run(parent, wheels.get(fault), expired=fault == "expired")
    assert ci.verdict().control.build == "clean"


@pytest.mark.slow
def test_pair_that_one_source_cannot_deliver_comes_from_the_next(ci):
    for place in range(9):
        ci.run(place, expired=True)
    (ci.project.folder / "ready").write_text("\n".join(json.dumps({"core": sha}) for sha in ci.project.core.line))
    ci.configure(
        """[[prebuilt]]\nlist = "cat ready"\nfetch = 'cp "$LASTGOOD_SRC_CORE"/marks/* "$LASTGOOD_BUILD"; true'"""
    )
    steps = ci.project.bisect().steps
    assert {run.source for run in steps if run.purpose == "search" and run.outcome} == {Source.FETCHED}


@pytest.mark.slow
def test_source_that_keeps_failing_is_given_up(ci):
    ci.project.core.grow(40)
    for place in range(49):
        ci.run(place, expired=True)
    ci.verdict()
    assert sum(request.path.endswith("/artifacts") for request in ci.actions.requests) == 5


@pytest.mark.slow
def test_builds_for_another_card_are_not_used_even_from_the_cache(ci):
    ci.run_all()
    ci.configure('hardware = "pvc*"')
    assert ci.verdict().control.build == "ci"
    number = ci.project.submit("other", hardware="bmg")
    ci.project.advance()
    assert {run.source for run in ci.project.view(number).steps} == {Source.BUILT}


@pytest.mark.parametrize(
    "untrusted",
    [
        {"fork": "stranger/core"},
        {"head_repository": None},
        {"event": "pull_request"},
        {"event": "pull_request_target"},
        {"event": "workflow_dispatch"},
        {"head_branch": "ciflow/xpu/123"},
    ],
)
def test_only_the_repository_s_own_runs_on_its_branch_count(ci, untrusted):
    ci.run(1, **untrusted)
    ci.run(2, event="schedule")
    assert ci.listed() == {(ci.project.core.line[2], ci.project.ops.line[0])}
    assert "has no artifact" in ci.fetch().cause
    assert not ci.actions.storage.requests


def test_listing_goes_past_a_thousand_runs_but_not_beyond_the_range(ci):
    ci.run(1)
    for number in range(1100):
        ci.actions.add_run("acme/core", "build.yml", "f" * 40, EPOCH + 2 * HOUR + number)
        ci.actions.add_run("acme/core", "build.yml", "e" * 40, EPOCH + (-1) ** number * (200 * HOUR + number))
    assert len(ci.listed()) == 1
    assert len(ci.actions.requests) == 12


def test_runs_older_than_their_artifacts_are_not_asked_for(ci):
    ci.run_all()
    config = ci.project.folder / "lastgood.toml"
    config.write_text(config.read_text().replace("36500d", "14d"))
    assert (ci.listed(), ci.actions.requests) == (set(), [])


def test_fetch_waits_for_the_rate_limit_without_asking_again(ci):
    ci.run(1)
    reset = int(time.time()) + 1800
    ci.actions.faults.append(Fault(403, "", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(reset)}))
    number = queue_run(ci.project, ci.project.submit(), source=Source.FETCHED)
    for _ in range(2):
        pass_time(ci.project)
        claimed_job(ci.project)
        run = stored(ci.project, number)
        assert (run.state, run.troubles, run.not_before) == (RunState.QUEUED, 0, pytest.approx(reset, abs=20))
    assert len(ci.actions.requests) == 1


def test_passing_faults_of_github_and_its_storage_are_sat_out(ci):
    ci.run(1)
    ci.actions.faults.append(Fault(502))
    ci.actions.storage.faults.append(Fault(503))
    assert ci.fetch().outcome == "pass"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "no sound zip file"),
        (zipped({"origin.json": "commit abc"}), "origin.json cannot be read"),
        (zipped({"origin.json": '{"commits": {"core": "abc1234"}}'}), "FULL SHA"),
        (zipped({"origin.json": json.dumps({"commits": {"torch": "a" * 40}})}), "Use: core, ops"),
        (zipped({"origin.json": "\ufeff" + json.dumps({"commits": {"core": "A" * 40}})}), "it is of core aaaaaaaaaa"),
    ],
    ids=range(5),
)
def test_artifact_that_cannot_be_used_is_refused_with_its_cause(ci, content, cause):
    ci.run(1, content)
    run = ci.fetch()
    assert (run.state, cause in run.cause) == (RunState.CANCELLED, True), run.cause


def test_artifact_writes_nothing_outside_its_folder(ci):
    ci.run(1, zipped({"../../escaped": ""}))
    assert ci.fetch().outcome == "pass"
    assert [path.parent.name for path in ci.project.folder.rglob("escaped")] == ["build"]


def test_zip_file_that_a_run_keeps_elsewhere_needs_no_token(ci, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    ci.actions.storage.files[f"/{ci.run(6)}/all.zip"] = ci.wheel(6), float("inf")
    config = ci.project.folder / "lastgood.toml"
    url = f'url = "{ci.actions.storage.url}/{{run}}/all.zip"'
    config.write_text(config.read_text().replace('artifact = "wheel-*"', url))
    assert ci.fetch(6).outcome == "fail"


def test_workflow_of_a_pinned_repository_offers_the_ends_and_must_show_the_other_commit(ci):
    ci.configure(repo="ops")
    core, ops = ci.project.core.line, ci.project.ops.line
    for sha, hour, wheel in ((ops[0], 0.5, ci.wheel(0)), (ops[0], 2.5, ci.wheel(2)), (ops[1], 5, b"")):
        ci.actions.add_run("acme/ops", "build.yml", sha, EPOCH + hour * HOUR, {"wheel-1": wheel}, event="schedule")
    ci.actions.add_run("acme/ops", "build.yml", ops[0], EPOCH + 4.5 * HOUR, {"wheel-1": zipped({"lib": ""})})
    assert ci.listed() == {(core[0], ops[0])}
    assert ci.fetch(2).outcome == "pass"
    assert "does not say which commit of core" in ci.fetch(4).cause


@pytest.mark.parametrize(
    "keys", ['list = "ls"', 'github = "a/b"\nworkflow = "c.yml"', 'fetch = "true"\nartifact = "a"']
)
def test_source_that_is_half_described_is_refused(plain_project, keys):
    plain_project.configure(more=f"[prebuilt]\n{keys}")
    with pytest.raises(InputError, match="give either list and fetch, or github"):
        load_config(plain_project.folder / "lastgood.toml")
