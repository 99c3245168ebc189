import pytest

from lastgood.config.load import load_config
from lastgood.fleet.commands.shell import CommandError, Shell

NOTIFIERS = """
[[notify]]
kind = "webhook"
url_env = "HOOK_URL"
secret_env = "HOOK_SECRET"

[github]
repos = ["example/core"]
"""
SECRETS = ("LASTGOOD_TOKEN", "LASTGOOD_DATABASE_URL", "PGPASSWORD", "HOOK_URL", "HOOK_SECRET", "GITHUB_TOKEN")


def shell(project, /, **lines):
    return Shell(load_config(project.configure(**lines).folder / "lastgood.toml"), {})


def test_commands_get_only_the_variables_that_are_listed(plain_project, monkeypatch):
    for name in ("HF_HOME", "CUDA_VISIBLE_DEVICES", "LC_TIME", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "C")
    seen = shell(plain_project, project='pass_env = ["HF_*"]').ask("env", "env").splitlines()
    assert {"HF_HOME=C", "CUDA_VISIBLE_DEVICES=C", "LC_TIME=C"} <= set(seen)
    assert "AWS_SECRET_ACCESS_KEY=C" not in seen


def test_no_pattern_lets_the_secrets_of_the_service_through(plain_project, monkeypatch):
    for name in SECRETS:
        monkeypatch.setenv(name, "not-for-commands")
    monkeypatch.setenv("ANYTHING", "else")
    seen = shell(plain_project, project='pass_env = ["*"]', more=NOTIFIERS).ask("env", "env")
    assert "ANYTHING=else" in seen
    assert "not-for-commands" not in seen


def test_answer_leaves_out_warnings(plain_project):
    assert shell(plain_project).ask("build.fingerprint", "echo deprecated >&2; echo gcc 12") == "gcc 12\n"


def test_failed_question_names_its_key_and_hides_passwords(plain_project):
    with pytest.raises(CommandError, match=r"prebuilt\.list exited with 7: cannot reach https://") as failure:
        shell(plain_project).ask("prebuilt.list", "echo cannot reach https://ci:hunter2hunter2@example.com >&2; exit 7")
    assert "hunter2" not in str(failure.value)
