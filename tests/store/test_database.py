from concurrent.futures import ThreadPoolExecutor

import pytest

from lastgood.errors import InputError
from lastgood.store.database import Database
from lastgood.store.tables import Token


def test_writers_of_separate_processes_never_overlap(project):
    with project.service.database.write() as session:
        session.add(Token(name="count", sha256="", scope="read", created_at=0))

    def count(service):
        for _ in range(20):
            with service.database.write() as session:
                session.get_one(Token, "count").created_at += 1

    with ThreadPoolExecutor() as pool:
        list(pool.map(count, [project.open() for _ in range(3)]))
    with project.service.database.read() as session:
        assert session.get_one(Token, "count").created_at == 60


def test_failed_write_leaves_nothing(project):
    def fail():
        with project.service.database.write() as session:
            session.add(Token(name="half", sha256="", scope="read", created_at=0))
            session.flush()
            raise ValueError("after the insert")

    with pytest.raises(ValueError, match="after the insert"):
        fail()
    with project.service.database.read() as session:
        assert session.get(Token, "half") is None


@pytest.mark.parametrize("url", ["mysql://db/lastgood", "lastgood.db", "postgresql://db:port/x"])
def test_unusable_url_is_refused_with_an_example(url):
    with pytest.raises(InputError, match="postgresql://USER@HOST/NAME"):
        Database(url)
