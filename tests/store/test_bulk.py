from sqlalchemy import select

from lastgood.ledger.cases.places import Place, pair_at
from lastgood.store.bulk import insert_rows, one_of, update_rows
from lastgood.store.tables.ledger import Entry, LedgerCase, Mark, Status

AWKWARD = ['a "quoted", {braced} name', "back\\slash", "NULL", "模型 😀", "%(key)s :name ?", ""]


def test_rows_come_back_as_they_were_written(project):
    finding = {"cause": "nul \0 and 😀", "details": {"frames": [None, 0.1]}}
    with project.service.database.write() as session:
        insert_rows(session, LedgerCase, [{"key": name, "test": "train", "model": name} for name in AWKWARD])
        ids = session.scalars(select(LedgerCase.id).where(one_of(session, LedgerCase.key, AWKWARD))).all()
        pair = pair_at(session, Place({"core": "a"}, {"core": 1}, on_branch=True, time=0))
        common = {"pair_id": pair.id, "source": 0, "passed": True, "failed": False, "mark": Mark.GOOD}
        given = [(ids[0], 0.1 + 0.2, finding), (ids[1], None, None), (ids[2], 3, {})]
        insert_rows(session, Entry, [common | {"case_id": n, "value": v, "finding": f} for n, v, f in given])

    with project.service.database.read() as session:
        assert sorted(session.scalars(select(LedgerCase.model))) == sorted(AWKWARD)
        assert set(session.execute(select(LedgerCase.streak, LedgerCase.needs_bisection))) == {(0, False)}
        stored = session.execute(select(Entry.case_id, Entry.value, Entry.finding))
        assert sorted(stored) == sorted(given)
        assert session.scalars(select(Entry.case_id).where(Entry.finding.is_(None))).all() == [ids[1]]


def test_an_update_changes_only_its_own_rows(project):
    with project.service.database.write() as session:
        insert_rows(session, LedgerCase, [{"id": n, "key": str(n), "test": "train", "level": 1.5} for n in (1, 2, 3)])
        rows = [{"id": 1, "status": Status.FLAKY, "level": None}, {"id": 3, "status": None, "level": 1e-300}]
        update_rows(session, LedgerCase, rows, uploaded_at=7.0)

    with project.service.database.read() as session:
        stored = select(LedgerCase.status, LedgerCase.level, LedgerCase.uploaded_at).order_by(LedgerCase.id)
        assert session.execute(stored).all() == [(Status.FLAKY, None, 7.0), (None, 1.5, None), (None, 1e-300, 7.0)]


def test_one_of_takes_more_values_than_a_statement_has_parameters_or_none(project):
    with project.service.database.write() as session:
        insert_rows(session, LedgerCase, [{"id": n, "key": str(n), "test": "train"} for n in (5, 99_999, 100_000)])
        for values, found in ((range(100_000), {5, 99_999}), ((), set())):
            assert set(session.scalars(select(LedgerCase.id).where(one_of(session, LedgerCase.id, values)))) == found
