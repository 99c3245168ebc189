import io
import json
import subprocess

import httpx
import pytest

from lastgood.api.local import LocalTransport
from lastgood.cli.main import main
from tests.ledger.test_files import ACCURACY, STATUSES
from tests.support.project import BUG, failure_log


@pytest.fixture
def lastgood(plain_project, plain_nights, monkeypatch, capsys):
    """Runs the command in this process. Returns its exit code, output and remarks."""
    monkeypatch.chdir(plain_project.folder)
    monkeypatch.setattr("lastgood.service.open_service", lambda _: plain_project.service)
    monkeypatch.setattr("lastgood.api.application.create_api", lambda *_, **__: plain_nights.api)
    for variable in ("LASTGOOD_URL", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(variable, raising=False)

    def run(*arguments, stdin=""):
        monkeypatch.setattr("sys.argv", ["lastgood", *arguments])
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_a_night_goes_in_and_the_pair_to_pin_comes_out(plain_nights, lastgood):
    project = plain_nights.project.history()
    assert lastgood("lkg", "--format", "env")[:2] == (1, "")
    (project.folder / "night").mkdir()
    for night, text in [(1, STATUSES.replace("fail_accuracy", "pass")), (2, STATUSES)]:
        (project.folder / "night" / ACCURACY).write_text(text)
        code, out, _ = lastgood("submit", "night", f"--commit=core={project.core.line[night]}", "--summary=job.md")
    assert (code, "1 passed, 1 failed" in out) == (0, True)
    assert "| resnet xpu training amp_bf16 | queued |" in (project.folder / "job.md").read_text()

    assert "A newer pair is held back by resnet xpu training amp_bf16." in lastgood("lkg")[1]
    assert json.loads(lastgood("lkg", "--model=dla102", "--json")[1])["all_green"]["commits"] == plain_nights.pair(2)
    script = f'{lastgood("lkg", "--device=xpu", "--format=env")[1]}echo "$LASTGOOD_COMMIT_CORE $LASTGOOD_COMMIT_OPS"'
    assert subprocess.check_output(["sh", "-c", script], text=True).split() == list(plain_nights.pair(1).values())


def test_submit_sends_the_whole_of_standard_input_again_when_the_service_was_away(plain_nights, lastgood, monkeypatch):
    project = plain_nights.project.history()
    service, troubles = LocalTransport(plain_nights.api), [httpx.ConnectError("refused"), httpx.ReadError("reset")]

    def handle(_, request):
        answer = service.handle_request(request) if len(troubles) < 2 else None
        if troubles:
            raise troubles.pop(0)
        return answer

    monkeypatch.setattr("httpx.HTTPTransport.handle_request", handle)
    monkeypatch.setattr("lastgood.cli.client._RETRY_WAITS", (0, 0))
    arguments = "submit", "-", f"--good=core={project.core.line[0]}", "--url=http://127.0.0.1", "--json"
    code, out, remarks = lastgood(*arguments, stdin=failure_log())
    assert (code, remarks.count("Trying again")) == (0, 2)
    assert [(it["id"], it["title"]) for it in json.loads(out)["bisections"]] == [(1, "resnet xpu training")]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["."], "Say which pair"),
        (["test.sh", "--commit=core=main", "--good=core=main~1"], "Drop one"),
        (["missing.csv", "--commit=core=main"], "Cannot read missing.csv"),
    ],
)
def test_submit_names_what_is_wrong(lastgood, arguments, words):
    code, _, remarks = lastgood("submit", *arguments)
    assert (code, words in remarks) == (2, True), remarks


def test_submit_waits_for_the_verdict_with_no_server(plain_project, plain_processes):
    project = plain_project.history(core={2: BUG}, size=2)
    summary = project.folder / "job.md"
    good = f"--good=core={project.core.line[0]}"
    done = plain_processes.run("submit", "-", good, "--wait", stdin=failure_log(), GITHUB_STEP_SUMMARY=summary)
    assert done.returncode == 0, done.stderr
    assert project.core.line[2] in done.stdout
    assert project.core.line[2] in summary.read_text()
