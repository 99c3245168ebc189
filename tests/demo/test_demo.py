import shutil
import subprocess
import sys

import pytest

from lastgood.cli.demo.repositories import SOURCES, git, write_repositories
from lastgood.cli.demo.world import FLAKY_MODEL, Build, Training, built, create, run_ci
from lastgood.errors import InputError
from lastgood.logs import Rules, read
from lastgood.views.layers import compare
from lastgood_workers import train_check

REPOS = ("ember", "ember-ops")


@pytest.fixture
def warm_torch(monkeypatch, capsys):
    """Trains in this process, to save importing torch for each run. The flaky model needs a new process each time."""
    in_new_process = Build.train

    def train(build, model):
        if model == FLAKY_MODEL:
            return in_new_process(build, model)
        options = build.test_command.partition('"$LASTGOOD_TRAIN_CHECK"')[2].split()
        with monkeypatch.context() as patch:
            patch.chdir(build.folder)
            patch.syspath_prepend(build.variables["LASTGOOD_BUILD"])
            status = train_check.main([model, *options])
        for name in [name for name in sys.modules if name.startswith("ember")]:
            del sys.modules[name]
        return Training(model, status == 0, capsys.readouterr().out)

    monkeypatch.setattr(Build, "train", train)


def subjects(repository, *options):
    return git(repository, "log", "--format=%s", *options).splitlines()


def test_seed_moves_the_culprit_and_repeats(tmp_path):
    first, again, other = (write_repositories(tmp_path / str(place), seed) for place, seed in enumerate([1, 1, 5]))
    assert first == again
    assert (first.culprit != other.culprit, first.spoiled_layer != other.spoiled_layer) == (True, True)


def test_history_has_200_real_changes_and_some_do_not_build(tmp_path):
    write_repositories(tmp_path / "repos", seed=2)
    framework, ops = (tmp_path / "repos" / name for name in REPOS)
    assert len(subjects(framework)) + len(subjects(ops)) >= 200
    assert all(subjects(repo, "--", ".") == subjects(repo) for repo in (framework, ops))
    config = shutil.copy(SOURCES / "lastgood.toml", tmp_path / "lastgood.toml")
    unmended = {"ember": "main", "ember-ops": git(ops, "rev-parse", ":/Fix the build").strip() + "~"}
    with pytest.raises(subprocess.CalledProcessError) as failure, built(config, unmended):
        pass
    assert "there is no kernel" in failure.value.stdout


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "layer"), [(0, "LayerNorm"), (1, "Linear"), (5, "ChannelScale")])
@pytest.mark.usefixtures("warm_torch")
def test_planted_commit_spoils_the_gradient_of_the_planted_layer(tmp_path, monkeypatch, seed, layer):
    monkeypatch.setenv("LASTGOOD_LAYERS", "1")
    monkeypatch.setenv("LASTGOOD_OUT", str(tmp_path))
    history = write_repositories(tmp_path / "repos", seed)
    config = shutil.copy(SOURCES / "lastgood.toml", tmp_path / "lastgood.toml")
    repo, sha = history.culprit
    after = next(pair for pair in history.pairs if pair[repo] == sha)
    passed, recordings = [], []
    for pair in (after | {repo: f"{sha}~"}, after):
        with built(config, pair) as build:
            passed.append(build.train("mixer_long").passed)
        recordings.append((tmp_path / "layers.json").read_bytes())
    first = compare(*recordings).first
    assert (passed, history.spoiled_layer, first.type, first.phase) == ([True, False], layer, layer, "backward")


@pytest.mark.slow
@pytest.mark.usefixtures("warm_torch")
def test_full_demo_has_real_failures_of_each_kind_after_a_green_night(tmp_path):
    world = create(tmp_path, seed=3)
    demo = run_ci(world, full=True)
    readings = [read(report.log, Rules(repos=REPOS)) for report in demo.reports]
    assert [
        (report.expected, reading.findings[0].kind) for report, reading in zip(demo.reports, readings, strict=True)
    ] == [
        *[("culprit", "accuracy")] * 3,
        ("environment", "crash"),
        ("flaky", "accuracy"),
    ]
    statuses = [{result["status"] for result in night["results"]} for night in demo.nights]
    assert (statuses[0], statuses[-1]) == ({"pass"}, {"fail"})
    assert all(demo.nights[0]["commits"][repo].startswith(readings[0].good[repo]) for repo in REPOS)
    assert demo.reports[0].planted[1][:7] not in world.config.read_text() + demo.reports[0].log


def test_demo_overwrites_nothing(tmp_path):
    (tmp_path / "lastgood.toml").write_text("mine")
    with pytest.raises(InputError, match="empty folder"):
        create(tmp_path, seed=0)
