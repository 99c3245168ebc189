"""Fixtures for all tests. Tests use databases and Redis prefixes of their own, and remove them."""

import gc
import os
import secrets
import shutil

import psycopg
import pytest
import redis
from hypothesis import settings
from sqlalchemy import make_url

from lastgood.store.database import Database
from lastgood.store.schema import migrate
from tests.notify.stand_ins import Clock
from tests.support.actions import Actions, Storage
from tests.support.processes import Processes
from tests.support.project import Project

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL", "postgresql://postgres@127.0.0.1:5432/postgres")
REDIS_URL = os.environ.get("TEST_REDIS_URL", "redis://127.0.0.1:6379/0")
DATABASES = ("sqlite", "postgresql")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--database", action="append", choices=DATABASES, help="run on this database (default: both)")
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_collection_finish():
    # All that is imported by now lasts, and the collector would look it over again and again.
    gc.freeze()


def pytest_generate_tests(metafunc):
    if "database_url" in metafunc.fixturenames:
        metafunc.parametrize("database_url", metafunc.config.getoption("database") or DATABASES, indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _refusing_skips((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refusing_skips((yield), collector.config)


def _refusing_skips(report, config):
    if report.skipped and config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", f"No skip is allowed: {report.longrepr}"
    return report


@pytest.fixture
def postgres_url():
    """An empty PostgreSQL database."""
    name = f"lastgood_test_{secrets.token_hex(6)}"
    try:
        server = psycopg.connect(POSTGRES_URL, autocommit=True, connect_timeout=20)
    except psycopg.OperationalError:
        pytest.skip("no PostgreSQL server answers; start one, or set TEST_POSTGRES_URL")
    with server:
        server.execute(f"CREATE DATABASE {name}")
        yield make_url(POSTGRES_URL).set(database=name).render_as_string(hide_password=False)
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def redis_broker():
    """The variables that put a process on Redis, under a prefix of its own."""
    prefix = f"lastgood-test-{secrets.token_hex(6)}"
    with redis.Redis.from_url(REDIS_URL) as server:
        try:
            server.ping()
        except redis.ConnectionError:
            pytest.skip("no Redis server answers; start one, or set TEST_REDIS_URL")
        yield {"LASTGOOD_BROKER_URL": REDIS_URL, "LASTGOOD_BROKER_PREFIX": prefix}
        for key in server.scan_iter(f"{prefix}*"):
            server.delete(key)


@pytest.fixture
def database_url(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path / 'lastgood.db'}"


@pytest.fixture
def project(tmp_path, database_url, migrated_sqlite):
    """A project with no commits yet, once on each database."""
    if database_url.startswith("sqlite"):
        shutil.copy(migrated_sqlite, tmp_path)
    made = Project(tmp_path, database_url)
    yield made
    made.close()


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """Copied for each test, since migrating takes longer than most of them."""
    path = tmp_path_factory.mktemp("migrated") / "lastgood.db"
    database = Database(f"sqlite:///{path}")
    migrate(database)
    database.engine.dispose()
    return path


@pytest.fixture
def plain_project(tmp_path, migrated_sqlite):
    """The same on SQLite alone, for tests that have nothing to do with the database."""
    made = Project(tmp_path)
    made.home.mkdir()
    shutil.copy(migrated_sqlite, made.home)
    yield made
    made.close()


@pytest.fixture
def processes(project):
    started = Processes(project)
    yield started
    started.close()


@pytest.fixture
def plain_processes(plain_project):
    started = Processes(plain_project)
    yield started
    started.close()


@pytest.fixture
def actions(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    api = Actions(clock := Clock(), Storage(clock))
    yield api
    for server in (api, api.storage):
        server.close()
    assert not api.breaches + api.storage.breaches
