from lastgood.store.tables import State
from tests.notify.office import CULPRIT, PARTNER
from tests.notify.stand_ins import Fault


def test_each_change_is_one_signed_event_in_order_despite_failures(office, receiver):
    receiver.faults += [Fault(500), Fault(429, "", {"Retry-After": "20"})]
    number = office.configure(receiver.table).narrow(office.queue(), 8)
    office.conclude(number, CULPRIT, state=State.RUNNING)
    office.change(number)
    office.conclude(number, PARTNER, CULPRIT)
    office.change(number)
    office.withdraw(number)
    office.change(number, state=State.CANCELLED)
    office.wait()
    assert [event["event"] for event in receiver.events] == ["verdict", "verdict", "done", "withdrawn", "cancelled"]
    first = receiver.events[0]
    assert (first["project"], first["bisection"]["url"]) == ("tests", f"https://lastgood.test/bisections/{number}")
    assert [commit["sha"] for commit in first["bisection"]["verdict"]["commits"]] == [CULPRIT]


def test_search_that_is_reopened_and_ends_alike_is_told_again(office, receiver):
    number = office.configure(receiver.table).queue()
    for moment in (1, 2):
        office.change(number, state=State.ERROR, error="The build fails.", finished_at=moment)
        office.change(number, state=State.RUNNING, error=None, finished_at=None)
    office.wait()
    assert [event["event"] for event in receiver.events] == ["error", "error"]


def test_event_that_arrives_twice_has_the_same_id(office, receiver):
    receiver.faults.append(Fault(502, took_effect=True))
    office.configure(receiver.table).conclude(office.queue(), CULPRIT)
    office.wait()
    first, again, done = (event["id"] for event in receiver.events)
    assert first == again != done


def test_route_keeps_a_bisection_out_but_not_the_end_of_one_that_it_let_in(office, receiver):
    office.configure(f'{receiver.table}\nverdicts = "culprit"').change(office.queue(), state=State.CANCELLED)
    office.withdraw(office.conclude(office.queue(), CULPRIT, state=State.RUNNING))
    office.wait()
    assert [event["event"] for event in receiver.events] == ["verdict", "withdrawn"]
