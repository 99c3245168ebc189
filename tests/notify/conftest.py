"""Each stand-in comes with `table`, the config that points a notifier at it and nowhere else."""

from functools import partial

import pytest

from lastgood.notify import sending
from tests.notify import stand_ins
from tests.notify.office import Office
from tests.support.processes import PATIENCE_SECONDS


@pytest.fixture
def clock():
    return stand_ins.Clock()


@pytest.fixture
def office(plain_project, clock):
    return Office(plain_project, clock)


@pytest.fixture
def office_on_each_database(project, clock):
    return Office(project, clock)


@pytest.fixture
def start(clock, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # A stand-in that holds its answer back decides when the request ends, however slow the machine is.
    monkeypatch.setattr(sending, "request", partial(sending.request, timeout=PATIENCE_SECONDS))
    monkeypatch.setattr("lastgood.notify.notifiers.slack.TIMEOUT_SECONDS", PATIENCE_SECONDS)
    started = []

    def start(kind):
        started.append(kind(clock))
        return started[-1]

    yield start
    for stand_in in started:
        stand_in.close()
    assert not [rule for stand_in in started for rule in stand_in.breaches]


@pytest.fixture
def slack(start, monkeypatch):
    api = start(stand_ins.SlackApi)
    monkeypatch.setenv("SLACK_BOT_TOKEN", stand_ins.SLACK_TOKEN)
    api.table = f'[[notify]]\nkind = "slack"\nchannel = "#ci"\napi_url = "{api.url}/api"'
    return api


@pytest.fixture
def hook(start, monkeypatch):
    webhook = start(stand_ins.IncomingWebhook)
    monkeypatch.setenv("HOOK_URL", webhook.url + stand_ins.HOOK_PATH)
    webhook.table = '[[notify]]\nkind = "slack_webhook"\nurl_env = "HOOK_URL"'
    return webhook


@pytest.fixture
def receiver(start, monkeypatch):
    program = start(stand_ins.Receiver)
    monkeypatch.setenv("EVENTS_URL", f"{program.url}/events")
    monkeypatch.setenv("EVENTS_SECRET", stand_ins.SIGNING_SECRET)
    program.table = '[[notify]]\nkind = "webhook"\nurl_env = "EVENTS_URL"\nsecret_env = "EVENTS_SECRET"'
    return program


@pytest.fixture
def github(start, monkeypatch):
    api = start(stand_ins.GitHubApi)
    monkeypatch.setenv("GITHUB_TOKEN", stand_ins.GITHUB_TOKEN)
    monkeypatch.setenv("GITHUB_WEBHOOK_SECRET", stand_ins.SIGNING_SECRET)
    api.table = f'[github]\nrepos = ["{stand_ins.REPO}"]\napi_url = "{api.url}"'
    api.issue_url = f"{api.url}/{stand_ins.REPO}/issues/7"
    return api
