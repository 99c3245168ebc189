import pytest

from lastgood.config.notifiers import GitHub
from lastgood.fleet.commands.shell import allowed_environment
from lastgood.notify import github_sign_in
from lastgood.notify.checks import check_notifiers
from lastgood.notify.github_api import call
from lastgood.notify.sending import DeliveryError
from tests.notify.github_app import APP_ID, private_key
from tests.notify.stand_ins import REPO


@pytest.fixture
def app(github, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("GITHUB_APP_KEY", private_key())
    monkeypatch.setattr(github_sign_in, "_tokens", {})
    return GitHub(repos=[REPO], app_id=APP_ID, api_url=github.url)


def reads(app):
    return call(app, "GET", REPO, "/issues").is_success


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n"])
def test_one_token_serves_many_calls_however_the_key_was_saved(github, app, monkeypatch, line_break):
    monkeypatch.setenv("GITHUB_APP_KEY", private_key().replace("\n", line_break))
    assert [reads(app), reads(app), len(github.app.tokens)] == [True, True, 1]


def test_token_is_renewed_shortly_before_it_expires(github, app):
    github.app.lifetime = 200
    assert [reads(app), reads(app), len(github.app.tokens)] == [True, True, 2]


def test_token_that_github_no_longer_takes_is_replaced_within_the_call(github, app, clock):
    assert reads(app)
    clock.skipped += 3601
    assert reads(app)


def test_repository_without_the_app_can_be_read_but_is_not_written_to(github, app):
    github.app.installed_on = {"acme/other"}
    assert github_sign_in.token_for(app, "public/framework") in github.app.tokens
    with pytest.raises(DeliveryError, match=f"not installed on {REPO}"):
        reads(app)


def test_key_of_another_app_is_named_as_the_cause(app, monkeypatch):
    monkeypatch.setenv("GITHUB_APP_KEY", private_key("another's"))
    with pytest.raises(DeliveryError, match="GITHUB_APP_KEY holds that App's key"):
        reads(app)


@pytest.mark.parametrize("key", ["", "app.pem", "-----BEGIN RSA PRIVATE KEY-----\nAAAA"])
def test_doctor_finds_a_missing_key_and_commands_never_get_it(github, app, plain_project, monkeypatch, key):
    plain_project.configure(more=f"{github.table}\napp_id = {APP_ID}")
    config = plain_project.service.config
    assert check_notifiers(config) == []
    passing_all = config.model_copy(update={"project": config.project.model_copy(update={"pass_env": ["*"]})})
    assert "GITHUB_APP_KEY" not in allowed_environment(passing_all)
    monkeypatch.setenv("GITHUB_APP_KEY", key)
    assert ["holds no private key" in fault for fault in check_notifiers(config)] == [True]
