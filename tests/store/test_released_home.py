"""`released/` holds a project's folder as a release of each schema left it, with resnet bisected.

0001 has a `submit` token. 0007 has a ledger, and a search for vit that has found a poisoned cache and is under way.
"""

import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from lastgood.config.load import load_config
from lastgood.history.mirror import Mirror
from tests.ledger.nights import Nights
from tests.support.project import BUG, Project, blamed

MADE_IN = "/tmp/project"


@pytest.fixture
def upgraded(tmp_path, request):
    schema = getattr(request, "param", "0001")
    with closing(Project(tmp_path).history(core={5: BUG}, size=8)) as project:
        with tarfile.open(Path(__file__).with_name("released") / f"home-{schema}.tar.gz") as files:
            files.extractall(tmp_path, filter="data")
        as_if_made_here(project)
        yield project


def as_if_made_here(project):
    """Git records absolute paths, and a mirror is named after its source's."""
    moves = {}
    for repo in load_config(project.folder / "lastgood.toml").repos:
        old, new = (Mirror(repo, folder, project.home).path for folder in (Path(MADE_IN), project.folder))
        moves[old.name] = old.rename(new).name
    for path in (*project.home.glob("**/*.git/config"), *project.home.glob("**/objects/info/alternates")):
        text = path.read_text().replace(MADE_IN, str(project.folder))
        for old, new in moves.items():
            text = text.replace(old, new)
        path.write_text(text)


def test_verdict_logs_and_token_are_still_there(upgraded):
    with upgraded.client((upgraded.folder / "token").read_text()) as client:
        verdict = client.get("/api/v1/bisections/1").json()["verdict"]
        assert [commit["sha"] for commit in verdict["commits"]] == [upgraded.core.line[5]]
        assert "fail_accuracy" in client.get("/api/v1/runs/8/log").text


@pytest.mark.slow
def test_next_search_uses_the_stored_builds_mirrors_and_checkouts(upgraded):
    mirrors = set(upgraded.home.glob("mirrors/*.git"))
    untracked = upgraded.home / "slots/0/src/core/conv.o"
    untracked.touch()
    assert blamed(upgraded.bisect("vit")) == ("culprit", [upgraded.core.line[5]])
    # Only the control's two sides: the release's builds were not made clean.
    assert upgraded.calls("build") == 2
    assert set(upgraded.home.glob("mirrors/*.git")) == mirrors
    assert untracked.exists()


@pytest.mark.slow
@pytest.mark.parametrize("upgraded", ["0007"], indirect=True)
def test_a_search_in_mid_course_keeps_its_mishap_and_its_skip_and_goes_on(upgraded):
    before = upgraded.view(2)
    assert Nights(upgraded).standing() == ("failing", 4, 5)
    upgraded.drive()
    view = upgraded.view(2)
    assert blamed(view) == blamed(upgraded.view(1)) == ("culprit", [upgraded.core.line[5]])
    assert (view.verdict.mishaps, view.steering) == (before.mishaps, before.steering)
    assert [mishap.kind for mishap in before.mishaps] == ["cache"]
    assert [run.set_aside for run in view.steps[: len(before.steps)]] == [run.set_aside for run in before.steps]
    assert len(view.steps) - len(before.steps) <= 8
