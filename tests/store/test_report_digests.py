"""A report that an earlier release stored is still known when it is sent again."""

from alembic import command
from alembic.config import Config
from sqlalchemy import select

from lastgood.bisections.intake.requests import ReportFields
from lastgood.store.database import Database
from lastgood.store.schema import migrate
from lastgood.store.tables import Report
from lastgood.store.tables.base import digest

GIVEN = {"model": "vit", "hardware": "pvc", "goal": "fix", "rate": 0.3, "failed": True, "good": {"core": "abc"}}
# As 65efc70 stored them: with no field, with many, and with a script, which is not among the stored fields.
RELEASED = {
    "d182847a0a9d729029437da1d6759e77": {},
    "eb5a7f6ed61ca3dae1843cd24c4ce6cf": GIVEN | {"priority": 5},
    "66237ee270f073660f0adb97212c3318": {},
}


def test_stored_digests_become_those_of_the_same_reports_today(database_url):
    database = Database(database_url)
    with database.write() as session:
        config = Config(attributes={"connection": session.connection()})
        config.set_main_option("script_location", "lastgood_migrations:")
        command.upgrade(config, "0007")
        for old, fields in RELEASED.items():
            row = {"digest": old, "log": "reports/c0ffee.log", "fields": fields | {"name": "run.log"}}
            session.execute(Report.__table__.insert().values(**row, parsed={}, created_at=0))
    migrate(database)
    with database.read() as session:
        stored = session.scalars(select(Report.digest).order_by(Report.id)).all()
    database.engine.dispose()
    today = [digest("c0ffee", "run.log", ReportFields(**fields).identifying) for fields in ({}, GIVEN)]
    assert stored == [*today, list(RELEASED)[2]]
