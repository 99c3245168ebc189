"""The wheels of PyTorch's CI and of torch-xpu-ops's, as ready builds."""

import json
from types import SimpleNamespace

import pytest

from tests.notify.github_app import private_key
from tests.profiles.machine import NO_EVIDENCE
from tests.profiles.stand_ins.wheels import write_wheel
from tests.profiles.test_nights import write_night
from tests.profiles.upstream import TORCH_FILES
from tests.support.actions import zipped
from tests.support.processes import Processes

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("profiles")]
FETCH_COMMIT, FETCH_NIGHT = (f"lastgood_profile/run fetch-{what}" for what in ("commit", "night"))


def ci_wheel(folder, commit, made_from=None, is_broken=False, requires=(), **files):
    version = f"2.9.0a0+git{commit[:7]}"
    contents = TORCH_FILES | {
        "torch/version.py": f"__version__ = {version!r}\ngit_version = {made_from or commit!r}\nxpu = '20260000'",
        "torch/__config__.py": "show = lambda: 'PyTorch built with:\\n  - GCC 13.3\\n  - C++ Version: 201703'",
        "torch/kernels.py": f"SUM = {'half' if is_broken else 'float'!r}",
        "torch/lib/libtorch_xpu.so": "",
    }
    contents |= {f"torch/{name}.py": text for name, text in files.items()}
    return folder / write_wheel(folder, "torch", version, contents, ["filelock", *requires])


@pytest.fixture
def fetch(xpu, upstream, tmp_path):
    def fetch(command=FETCH_COMMIT, **variables):
        build = xpu.new_folder()
        done = xpu.run(command, (upstream.week[1], upstream.ops_pinned), build, LASTGOOD_ARTIFACT=tmp_path, **variables)
        origin = build / "origin.json"
        return done, build, origin.exists() and json.loads(origin.read_text())

    return fetch


def test_reused_wheel_names_its_binary_and_gets_torchvision_built_against_it(fetch, upstream, tmp_path):
    ci_wheel(tmp_path / "dist", upstream.week[1], made_from=upstream.week[0])
    done, build, origin = fetch(WITH_COMPANIONS="vision")
    assert done.status == 0, done.log
    image = upstream.pytorch.git("rev-parse", f"{upstream.week[1]}:.ci/docker")[:12]
    assert origin == {
        "commits": {"pytorch": upstream.week[1]},
        "binary": {"pytorch": upstream.week[0]},
        "toolchain": f"GCC 13.3, xpu 20260000, image {image}",
    }
    assert ((build / "site/torchvision.py").exists(), (build / "nightly.txt").exists()) == (True, False)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("commit", "was made from"), ("python", "cannot install"), ("card", "is for dg2"), ("image", "does not import")],
)
def test_wheel_for_another_commit_python_card_or_image_is_refused(fetch, upstream, tmp_path, fault, cause):
    files = {"__init__": "raise OSError('libsycl.so.9')"} if fault == "image" else {}
    wheel = ci_wheel(tmp_path, upstream.week[0 if fault == "commit" else 1], **files)
    if fault == "python":
        wheel.rename(wheel.with_name(wheel.name.replace("py3-none-any", "cp27-cp27m-linux_x86_64")))
    done, _, origin = fetch(WHEEL_CARDS="dg2" if fault == "card" else "pvc")
    assert (done.status, cause in done.log, origin) == (NO_EVIDENCE, True, False), done.log


def test_wheel_of_a_night_brings_its_companions_and_runtime_and_claims_no_toolchain(fetch, upstream, tmp_path):
    ci_wheel(tmp_path, upstream.week[1], requires=["intel-sycl-rt"])
    write_wheel(tmp_path, "torchvision", "0.9", {"torchvision.py": ""})
    done, build, origin = fetch(FETCH_NIGHT, WITH_COMPANIONS="vision", XPU_ONEAPI_PATH="nowhere")
    assert origin == {"commits": {"pytorch": upstream.week[1]}}, done.log
    assert ((build / "site/torchvision.py").exists(), (build / "nightly.txt").exists()) == (True, True)


def publish_week(actions, upstream, folder, culprit):
    """Returns the artifacts that must not be downloaded. Each would put the break elsewhere."""

    def run(commit, content, minutes=1, **how):
        at = int(upstream.pytorch.git("log", "-1", "--format=%ct", commit)) + 60 * minutes
        number = actions.add_run("pytorch/pytorch", "pull.yml", commit, at, **how)
        path = f"/pytorch/pytorch/{number}/linux-noble-xpu-n-py3.10/artifacts.zip"
        actions.storage.files[path] = content, float("inf")
        return at

    def artifact(commit, is_broken):
        wheel = ci_wheel(folder, commit, is_broken=is_broken)
        return zipped({f"dist/{wheel.name}": wheel.read_bytes()})

    wrong = []
    for place, commit in enumerate(upstream.week):
        wrong.append(artifact(commit, place < culprit))
        at = run(commit, wrong[-1], minutes=2, fork="stranger/pytorch", event="pull_request")
        run(commit, artifact(commit, place >= culprit))
        for how in ({"expired": True, "event": "schedule"}, {"fork": "stranger/torch-xpu-ops"}):
            files = {"Torch-XPU-Wheel-1": wrong[-1]}
            actions.add_run("intel/torch-xpu-ops", "nightly_ondemand.yml", upstream.ops_pinned, at, files, **how)
        if place in (5, 6, 7):
            # The wheels that the search asks for first have expired.
            actions.storage.files.popitem()
    return wrong


def test_red_night_gets_its_verdict_from_ci_s_wheels_with_no_build(new_xpu, upstream, actions, tmp_path):
    culprit, machine = 9, new_xpu(actions=actions).configure("[search]\nfollow_up = false")
    wrong = publish_week(actions, upstream, tmp_path / "wheels", culprit)
    actions.app.installed_on = {"intel/torch-xpu-ops"}
    database = f"sqlite:///{machine.home / 'lastgood.db'}"
    fleet = Processes(SimpleNamespace(folder=machine.folder, home=machine.home, database_url=database))
    fleet.variables |= machine.variables | {"PIP_FIND_LINKS": None, "no_proxy": "127.0.0.1"}
    try:
        fleet.variables["GITHUB_APP_KEY"] = private_key()
        fleet.serve("--no-worker")
        fleet.variables["GITHUB_APP_KEY"] = None
        token = machine.lastgood("token", "create", "cards", "--scope=work")["token"]
        fleet.worker("--url", fleet.url, "--hardware", "pvc", ZE_CARD="bmg", LASTGOOD_TOKEN=token)
        for name, commit in (("green", upstream.week[0]), ("red", upstream.week[-1])):
            night = write_night(tmp_path / name, name == "red") / "bmg"
            night = night.rename(tmp_path / f"{name}-night")
            done = fleet.run(
                "submit", night, f"--commit=pytorch={commit}", "--hardware=pvc", "--url", fleet.url, "--json"
            )
            assert done.returncode == 0, done.stderr
        ended = [fleet.ended(bisection["id"]) for bisection in json.loads(done.stdout)["bisections"]]
    finally:
        fleet.close()
    verdicts = {(it["verdict"]["commits"][0]["sha"], it["verdict"]["control"]["workflow"]) for it in ended}
    assert verdicts == {(upstream.week[culprit], "pull.yml of pytorch/pytorch")}
    assert not [run for it in ended for run in it["steps"] if "build" in run["how"]]
    assert not {*wrong} & {*actions.storage.served}
    assert len(actions.storage.requests) > len(actions.storage.served), "no expired wheel was met"
