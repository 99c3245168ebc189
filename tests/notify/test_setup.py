import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from lastgood.cli.notify import app
from lastgood.config.load import load_config
from lastgood.config.notifiers import GitHub
from lastgood.errors import InputError
from lastgood.notify import check_notifiers


def config_with(project, tables):
    return load_config(project.configure(more=tables).folder / "lastgood.toml")


def notify_test(project, *arguments):
    return CliRunner().invoke(app, ["--config", str(project.folder / "lastgood.toml"), *arguments])


@pytest.mark.parametrize(
    ("tables", "error"),
    [
        ('[[notify]]\nkind = "teams"', 'notify[0].kind: "teams" is not known. Use one of: slack, slack_webhook'),
        ('[[notify]]\nkind = "Slack"', 'notify[0]: kind "slack" needs channel. Add channel = "#ci-alerts"'),
        ('[[notify]]\nkind = "webhook"', 'kind "webhook" needs url_env'),
        ('[[notify]]\nkind = "console"\nchannel = "#ci"', 'kind "console" has no use for channel. Remove it'),
        ('[[notify]]\nkind = "github"\ntoken_env = "TOKEN"', "Move it to [github]"),
        ('[[notify]]\nkind = "console"\nverdicts = ["guilty"]', 'notify[0].verdicts[0]: "guilty" is not known'),
        ('[[notify]]\nkind = "webhook"\nurl_env = "https://chat.test/s3cret"', "notify[0].url_env: write the name"),
        ('[github]\nrepos = "a/b"\ntoken_env = "ghp_s3cret"', "github.token_env: write the name"),
        ('[github]\nrepos = ["https://git.test/a/b"]', "github.repos[0]: write OWNER/NAME"),
        ('[github]\nrepos = "a/b"\napi_url = "https://me:s3cret@git.test"', "github.api_url: write a URL"),
    ],
)
def test_faulty_table_is_refused_by_key_without_repeating_a_secret(plain_project, tables, error):
    with pytest.raises(InputError) as refusal:
        config_with(plain_project, tables)
    assert error in str(refusal.value)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("api_url", ["https://api.git.test", "https://git.test/api/v3/"])
def test_issues_are_on_the_host_that_belongs_to_the_api(api_url):
    assert GitHub(repos=["a/b"], api_url=api_url).web_url == "https://git.test"


def test_check_names_each_missing_or_misshapen_variable(plain_project, slack, hook, monkeypatch):
    assert not check_notifiers(config_with(plain_project, f"{slack.table}\n{hook.table}"))
    monkeypatch.delenv("SLACK_BOT_TOKEN")
    monkeypatch.setenv("HOOK_URL", "hooks/abc")
    faults = check_notifiers(config_with(plain_project, f'{slack.table}\n{hook.table}\n[[notify]]\nkind = "github"'))
    assert [fault.partition(". ")[0] for fault in faults] == [
        'notify: kind "github" needs a [github] table',
        "slack #ci: SLACK_BOT_TOKEN is not set",
        "slack_webhook HOOK_URL: HOOK_URL holds no URL",
    ]


def test_notify_test_reaches_every_receiver_past_its_routes(office, slack, hook, receiver, github):
    office.configure(f'{slack.table}\ndevices = "cuda"', hook.table, receiver.table, github.table)
    done = notify_test(office.project)
    assert (done.exit_code, done.output.count(": ok\n")) == (0, 4)
    assert slack.roots[0]["text"] == hook.said[0].partition("\n")[0] == "lastgood can reach you from tests"
    assert receiver.events[0]["event"] == "test"
    assert [request.method for request in github.requests] == ["GET"]


def test_notify_test_fails_with_the_cause_and_still_tries_the_rest(office, slack, hook, github, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "another-token")
    monkeypatch.delenv("GITHUB_WEBHOOK_SECRET")
    office.configure(slack.table, hook.table, github.table.replace("acme/ops", "acme/hidden"))
    done = notify_test(office.project, "--json")
    result = json.loads(done.output)
    bot, webhook, issues = (item["error"] for item in result["items"])
    assert done.exit_code == 1
    assert "invalid_auth" in bot
    assert webhook is None
    assert "may write to the issues of acme/hidden" in issues
    assert result["faults"][0].startswith("github: GITHUB_WEBHOOK_SECRET is not set")


def test_notify_test_without_notifiers_says_what_to_add(plain_project):
    assert "Add a [[notify]] table" in str(notify_test(plain_project).exception)


@pytest.mark.slow
def test_importing_the_notifiers_loads_no_http_client():
    code = "import sys, lastgood.notify.notifiers.slack; sys.exit('httpx' in sys.modules or 'slack_sdk' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
