import io

import pytest

from lastgood.cli.main import main
from tests.ledger.nights import Nights


@pytest.fixture
def nights(project):
    return Nights(project)


@pytest.fixture
def plain_nights(plain_project):
    return Nights(plain_project)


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
