"""From `lastgood init`, through two nights of torch-xpu-ops's CI, to an alert."""

import json
from itertools import product
from types import SimpleNamespace

import pytest

from tests.notify.stand_ins import HOOK_PATH, Clock, IncomingWebhook
from tests.profiles.stand_ins.logs import ACCURACY_COLUMNS, MISMATCH, SPEED_COLUMNS, WARNING, write_row
from tests.support.processes import Processes, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("profiles")]
CARDS, SHAPES, DTYPES = ("pvc", "bmg"), ("static", "dynamic"), ("amp_bf16", "float32")
MODELS = ("fussy_net", "steady_net")


def write_night(folder, is_red):
    """A folder for each job, with its artifact unpacked. On a red night one model fails on one card and variant."""
    for card, shape, dtype in product(CARDS, SHAPES, DTYPES):
        artifact = folder / card / shape / "Inductor-nightly-LTS2-XPU-E2E-Data-ab84f925-timm_models-1234-1"
        logs = artifact / "timm_models" / dtype
        logs.mkdir(parents=True)
        accuracy, speed = (
            logs / f"inductor_timm_models_{dtype}_training_xpu_{it}.csv" for it in ("accuracy", "performance")
        )
        log = ""
        for model in MODELS:
            fails = is_red and (card, shape, model) == ("bmg", "dynamic", "fussy_net")
            status = "fail_accuracy" if fails else "pass"
            write_row(accuracy, "xpu", model, ACCURACY_COLUMNS, status, 89, 1, 1, 5, 4)
            write_row(speed, "xpu", model, SPEED_COLUMNS, 1.5, 20.0, 12.5, 0.9, 0.5, 0.6)
            log += f"xpu  train {model:34} \n{MISMATCH if fails else WARNING}\n{status}\n"
        for ending in ("card0", "all"):
            (logs / f"{accuracy.stem}_{ending}.log").write_text(log)
        accuracy.write_text(accuracy.read_text().replace("\n", f",{accuracy.name}\n"))
        with (artifact / "summary_accuracy.csv").open("a") as summary:
            summary.write(accuracy.read_text())
    return folder


@pytest.fixture
def hook():
    webhook = IncomingWebhook(Clock())
    yield webhook
    webhook.close()


@pytest.fixture
def fleet(new_xpu, hook):
    machine = new_xpu()
    machine.configure('[[notify]]\nkind = "slack_webhook"\nurl_env = "HOOK_URL"')
    database = f"sqlite:///{machine.home / 'lastgood.db'}"
    fleet = Processes(SimpleNamespace(folder=machine.folder, home=machine.home, database_url=database))
    fleet.variables |= machine.variables | {"PIP_FIND_LINKS": None, "HOOK_URL": hook.url + HOOK_PATH}
    try:
        fleet.serve("--no-worker")
        token = machine.lastgood("token", "create", "cards", "--scope=work")["token"]
        for card in CARDS:
            fleet.worker("--url", fleet.url, "--hardware", card, ZE_CARD=card, LASTGOOD_TOKEN=token)
        yield fleet
    finally:
        fleet.close()


def test_red_night_on_one_card_and_variant_gives_one_verdict_and_one_alert(fleet, hook, upstream, tmp_path):
    def upload(name, pytorch, ops):
        night = write_night(tmp_path / name, name == "red")
        pair = f"--commit=pytorch={pytorch}", f"--commit=torch-xpu-ops={ops}"
        done = fleet.run("submit", night, *pair, "--url", fleet.url, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    green = upload("green", upstream.new_style, upstream.ops_pinned)
    assert (green["failed"], green["left_out"], green["bisections"]) == (0, 0, [])
    cases = fleet.http.get("/api/v1/last-known-good").json()["items"]
    assert sorted((case["test"], case["hardware"], case["variant"] or "") for case in cases) == sorted(
        (test, card, variant)
        for card, _, _ in product(CARDS, DTYPES, MODELS)
        for test, variants in {
            "accuracy": ("", "dynamic"),
            "compiled-latency": ("", "dynamic"),
            "eager-latency": ("eager", "dynamic+eager"),
        }.items()
        for variant in variants
    )

    red = upload("red", upstream.python_only, upstream.ops.git("rev-parse", "main"))
    assert red["failed"] == len(DTYPES)
    wait_for(lambda: hook.said, "the alert", seconds=600)
    ended = [fleet.ended(bisection["id"]) for bisection in red["bisections"]]
    assert {commit["sha"] for bisection in ended for commit in bisection["verdict"]["commits"]} == {upstream.ops_broken}
    (alert,) = hook.said
    assert f"torch-xpu-ops {upstream.ops_broken[:10]} broke fussy_net xpu bmg" in alert
    assert "dynamic" in alert
