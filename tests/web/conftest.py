import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import api_of
from tests.support.processes import PATIENCE_SECONDS
from tests.support.project import Project
from tests.web.scenes import stage

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def pytest_itemcollected(item):
    # Or else each process of a parallel run would stage the scene.
    for shared in {"scene", "reached"}.intersection(item.fixturenames):
        item.add_marker(pytest.mark.xdist_group(shared))
    if "browser" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Shared, so only for tests that change nothing but who is signed in."""
    project = Project(tmp_path_factory.mktemp("scene"))
    yield stage(project, commits=50, models=8, log_lines=1200)
    project.close()


@pytest.fixture(scope="session")
def reached(tmp_path_factory, migrated_sqlite):
    """The project and the view of a state of `states.py`. Shared, so a test undoes what it changes."""
    made = {}

    def reached(state):
        if state not in made:
            project = Project(tmp_path_factory.mktemp(state.__name__))
            project.home.mkdir()
            shutil.copy(migrated_sqlite, project.home)
            made[state] = project, project.view(state(project))
        return made[state]

    yield reached
    for project, _ in made.values():
        project.close()


# Playwright keeps an event loop running in this thread, in which no other module's API client could start its own.
@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)):
        pytest.skip("no Chromium on PATH; install it, as with `apt-get install chromium`")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=OFFLINE) as launched:
        yield launched


@pytest.fixture(autouse=True)
def quick_servers(monkeypatch):
    monkeypatch.setattr("lastgood.api.server.create_api", api_of)


@pytest.fixture
def page(browser):
    """Fails the test on any console error, which a breach of the content security policy is too."""
    with browser.new_context(permissions=["clipboard-read"]) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        opened, errors = context.new_page(), []
        opened.on("console", lambda message: message.type == "error" and errors.append(message.text))
        opened.on("pageerror", lambda error: errors.append(str(error)))
        yield opened
        assert not errors
