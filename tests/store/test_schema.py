import subprocess
import sys
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from lastgood.errors import InputError
from lastgood.store.database import Database
from lastgood.store.schema import known_revisions, migrate, upgrade
from lastgood.store.tables import Table

# It imports everything first, and then waits, so that the processes really meet.
MIGRATE = """
import sys, alembic.command, lastgood.store.tables
from lastgood.store.database import Database
from lastgood.store.schema import migrate
database = Database(sys.argv[1])
print(flush=True)
sys.stdin.read()
migrate(database)
"""


@pytest.fixture
def database(database_url):
    opened = Database(database_url)
    yield opened
    opened.engine.dispose()


def indexes(connection):
    """With their conditions, which Alembic does not compare."""
    found = inspect(connection).get_multi_indexes().values()
    return {it["name"]: {k: str(v) for k, v in it.get("dialect_options", {}).items()} for some in found for it in some}


def test_migrations_give_exactly_the_schema_of_the_tables(database):
    with database.write() as session:
        upgrade(session)
    with database.engine.begin() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True, "compare_server_default": True})
        assert compare_metadata(context, Table.metadata) == []
        migrated = indexes(connection)
        Table.metadata.drop_all(connection)
        Table.metadata.create_all(connection)
        assert migrated == indexes(connection)


@pytest.mark.slow
def test_processes_that_start_together_migrate_once(database, database_url, pytestconfig):
    how = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": pytestconfig.rootpath}
    with ExitStack() as stack:
        command = [sys.executable, "-c", MIGRATE, database_url]
        racers = [stack.enter_context(subprocess.Popen(command, **how)) for _ in range(2)]
        for racer in racers:
            racer.stdout.readline()
        for racer in racers:
            racer.stdin.close()
    assert [racer.returncode for racer in racers] == [0, 0]
    with database.read() as session:
        assert session.scalars(text("SELECT version_num FROM alembic_version")).all() == known_revisions()[-1:]


def test_database_of_a_newer_release_is_refused(project):
    with project.service.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="schema 9999, from a newer release"):
        migrate(project.service.database)
