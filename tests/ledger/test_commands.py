import json
import subprocess

import httpx
import pytest

from lastgood.api.application import LocalTransport
from tests.ledger.test_files import ACCURACY, SPEEDUPS, STATUSES
from tests.support.project import BUG, failure_log


@pytest.mark.slow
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


def test_uploads_are_listed_and_retracted_and_cases_retired(plain_nights, lastgood):
    plain_nights.project.history()
    plain_nights.upload(1, resnet="pass", bert="pass")
    plain_nights.upload(2, resnet="fail")
    assert lastgood("uploads", "retract", "2")[:2] == (0, "Upload 2 is retracted. Bisections cancelled: 1.\n")
    assert [line.split()[3] for line in lastgood("uploads", "list")[1].splitlines()[1:]] == ["retracted", "entered"]
    assert lastgood("uploads", "retract", "9")[0] == 2
    assert lastgood("cases", "retire", "1")[1] == "Case 1, resnet xpu training, is retired.\n"
    assert "resnet" not in lastgood("lkg")[1]
    lastgood("cases", "restore", "1")
    assert "resnet" in lastgood("lkg")[1]


def test_an_upload_whose_results_are_all_left_out_says_so_and_fails_if_strict(plain_nights, lastgood):
    folder = plain_nights.project.history().folder
    (folder / ACCURACY.replace("accuracy", "performance")).write_text(SPEEDUPS)
    arguments = "submit", ACCURACY.replace("accuracy", "performance"), "--commit=core=main", "--summary=job.md"
    code, _, remarks = lastgood(*arguments)
    assert (code, remarks.startswith("Warning: Nothing was entered")) == (0, True)
    assert "> [!WARNING]\n> Nothing was entered" in (folder / "job.md").read_text()
    assert lastgood(*arguments, "--strict")[0] == 1
    (folder / ACCURACY).write_text(STATUSES)
    assert lastgood(*arguments, ACCURACY, "--strict")[::2] == (0, "")


def test_submit_keeps_the_folders_that_tell_the_hardware(plain_nights, lastgood):
    project = plain_nights.project.configure(more='[cases]\nhardware = ["pvc", "bmg"]').history()
    for card in ("pvc", "bmg"):
        (folder := project.folder / "night" / card / "inductor_log/timm_models/amp_bf16").mkdir(parents=True)
        (folder / ACCURACY).write_text(STATUSES)
    assert lastgood("submit", "night", "--commit=core=main")[0] == 0
    assert [case["hardware"] for case in plain_nights.get(model="resnet")["items"]] == ["bmg", "pvc"]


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


@pytest.mark.slow
def test_submit_waits_for_the_verdict_with_no_server(plain_project, plain_processes):
    project = plain_project.history(core={2: BUG}, size=2)
    summary = project.folder / "job.md"
    good = f"--good=core={project.core.line[0]}"
    done = plain_processes.run("submit", "-", good, "--wait", stdin=failure_log(), GITHUB_STEP_SUMMARY=summary)
    assert done.returncode == 0, done.stderr
    assert project.core.line[2] in done.stdout
    assert project.core.line[2] in summary.read_text()
    assert all("lastgood reproduce 1\n" in text for text in (done.stdout, summary.read_text()))
