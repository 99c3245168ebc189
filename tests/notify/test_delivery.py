import itertools
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from email.utils import formatdate
from functools import partial

import pytest

from lastgood.notify import announce, deliver_next, drain, due_notifiers, sending
from lastgood.notify.delivery import LEASE_SECONDS
from lastgood.notify.notifiers import slack_webhook
from lastgood.store.tables import Bisection, State
from tests.notify.office import CULPRIT, DAY, HOUR, OTHER
from tests.notify.stand_ins import HOOK_PATH, Fault, shown
from tests.support.processes import wait_for


@pytest.fixture
def senders():
    pool = ThreadPoolExecutor()
    yield pool
    pool.shutdown(wait=False)


def test_message_is_part_of_its_verdicts_transaction(office_on_each_database, receiver):
    office = office_on_each_database.configure(receiver.table)
    number = office.queue()
    with pytest.raises(InterruptedError), office.database.write() as session:
        row = session.get_one(Bisection, number)
        row.state = State.CANCELLED
        announce(office.project.service.config, session, row)
        raise InterruptedError
    assert not office.messages()
    office.change(number, state=State.CANCELLED)
    assert len(office.messages()) == 1


def test_fault_in_one_notifier_costs_neither_the_verdict_nor_the_others(
    office_on_each_database, hook, receiver, monkeypatch
):
    def stumble(outbox, row):
        outbox.post("half", "half a message", {})
        raise ValueError

    monkeypatch.setattr(slack_webhook, "announce", stumble)
    office = office_on_each_database.configure(hook.table, receiver.table)
    number = office.conclude(office.queue(), CULPRIT)
    assert office.project.view(number).verdict.commits[0].sha == CULPRIT
    assert {message.notifier for message in office.messages()} == {"webhook EVENTS_URL"}


def test_waits_double_and_the_failure_is_shown_until_the_message_arrives(office, hook):
    hook.faults += [Fault(500, "rollup_error")] * 5
    office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.send_due()
    (failure,) = office.failures()
    assert (failure.notifier, failure.about) == ("slack_webhook HOOK_URL", "the verdict of bisection 1")
    assert "HTTP 500 rollup_error" in failure.error
    assert failure.next_try_at > failure.tried_at
    office.wait(HOUR)
    waits = [later.at - earlier.at for earlier, later in itertools.pairwise(hook.requests)]
    assert all(wait >= least for wait, least in zip(waits, (1, 2, 4, 8, 16), strict=True))
    assert len(hook.posts) == 1
    assert not office.failures()


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_every_message_to_that_receiver(office, hook, as_date):
    hook.faults.append(
        Fault(429, "", {"Retry-After": formatdate(time.time() + 900, usegmt=True) if as_date else "900"})
    )
    office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.conclude(office.queue(), OTHER)
    office.wait(600)
    assert len(hook.requests) == 1
    office.wait(600)
    assert len(hook.posts) == 2


def test_refused_message_does_not_block_the_next(office, hook):
    hook.faults.append(Fault(400, "invalid_payload"))
    office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.conclude(office.queue(), OTHER)
    office.wait()
    assert [said[:15] for said in hook.said] == ["core eeeeeeeeee", "core cccccccccc"]


def test_message_is_given_up_after_three_days_and_shown_for_a_week(office, hook):
    hook.outage = Fault(410, "channel_is_archived")
    office.configure(hook.table).conclude(office.queue(), CULPRIT)
    for days, given_up in ((0, False), (2.9, False), (0.1, True)):
        office.skip(days * DAY)
        office.send_due()
        (failure,) = office.failures()
        assert (failure.next_try_at is None) is given_up
    office.skip(7 * DAY)
    assert not office.failures()


def test_stuck_correction_names_its_bisection(office, hook):
    number = office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.send_due()
    hook.outage = Fault(503)
    office.withdraw(number)
    office.wait(5)
    assert [(it.about, it.bisections) for it in office.failures()] == [("the correction of bisection 1", [number])]


def test_blame_withdrawn_during_an_outage_is_not_delivered_afterwards(office, hook):
    hook.outage = Fault(503)
    number = office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.wait(5)
    office.withdraw(number)
    hook.outage = None
    office.wait(HOUR)
    assert [said.partition(":")[0] for said in hook.said] == ["Withdrawn", "Correction"]


def test_receiver_that_hangs_holds_up_neither_bisections_nor_other_receivers(office, hook, slack, senders):
    hook.answering.clear()
    office.configure(hook.table, slack.table).conclude(office.queue(), CULPRIT)
    service = office.project.service
    sending = [senders.submit(deliver_next, service, name) for name in due_notifiers(service)]
    wait_for(lambda: slack.messages and hook.requests)
    office.conclude(office.queue(), OTHER)
    hanging = office.messages()[0]
    assert (hanging.attempts, hanging.error, hanging.receipt) == (1, None, None)
    hook.answering.set()
    wait(sending)
    office.wait()
    assert len(hook.posts) == 2


def send_one(office):
    [notifier] = due_notifiers(office.project.service)
    deliver_next(office.project.service, notifier)


def test_change_made_while_a_message_is_on_its_way_is_sent_after_it(office, slack, senders):
    slack.answering.clear()
    number = office.configure(slack.table).narrow(office.queue(), 32)
    sending = senders.submit(send_one, office)
    wait_for(lambda: slack.requests)
    office.narrow(number, 4)
    slack.answering.set()
    sending.result()
    office.wait()
    (root,) = slack.roots
    assert "4 of 64" in shown(root)


def test_sender_that_outlives_its_lease_does_not_undo_its_successors_work(office, slack, senders):
    slack.answering.clear()
    slack.faults.append(Fault(500))
    office.configure(slack.table).narrow(office.queue(), 32)
    late = senders.submit(send_one, office)
    wait_for(lambda: slack.requests)
    office.skip(LEASE_SECONDS)
    # The first attempt stays unanswered until the second has been recorded.
    first, slack.answering = slack.answering, threading.Event()
    slack.answering.set()
    send_one(office)
    wait_for(lambda: office.messages()[0].receipt)
    first.set()
    late.result()
    office.send_due()
    assert not office.failures()
    office.wait()
    assert len(slack.messages) == 1


def test_several_processes_send_each_message_once_and_in_order(office_on_each_database, receiver):
    office = office_on_each_database.configure(receiver.table)
    numbers = [office.conclude(office.queue(), CULPRIT) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        assert not any(pool.map(lambda service: drain(service, 60), [office.project.open() for _ in range(3)]))
    told = [(event["bisection"]["id"], event["event"]) for event in receiver.events]
    assert told == [(number, event) for number in numbers for event in ("verdict", "done")]


def test_drain_leaves_what_cannot_go_soon(office, hook):
    office.configure(hook.table).queue("still searching")
    office.conclude(office.queue(), CULPRIT)
    assert drain(office.project.service) == 1
    assert not hook.requests


def test_neither_errors_nor_logs_show_a_webhooks_url(office, hook, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("HOOK_URL", f"{hook.url}{HOOK_PATH}old")
    office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.send_due()
    (failure,) = office.failures()
    assert "Check that HOOK_URL holds its present URL. It answered: HTTP 404 Cannot POST /hooks/***" in failure.error
    assert "HTTP 404" in caplog.text
    assert HOOK_PATH not in caplog.text


def test_receiver_that_never_answers_is_a_failure(office, hook, monkeypatch):
    monkeypatch.setattr(sending, "request", partial(sending.request, timeout=0.01))
    hook.answering.clear()
    office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.send_due()
    assert office.failures()[0].error.startswith("No answer came within")


def test_redirect_is_not_followed(office, hook, receiver):
    hook.outage = Fault(307, "", {"Location": receiver.url})
    office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.send_due()
    assert "HTTP 307" in office.failures()[0].error
    assert not receiver.requests


def test_closed_port_and_unset_variable_are_failures_that_name_the_cause(office, hook, slack, receiver, monkeypatch):
    hook.close()
    slack.close()
    monkeypatch.delenv("EVENTS_SECRET")
    office.configure(hook.table, slack.table, receiver.table).conclude(office.queue(), CULPRIT, state=State.RUNNING)
    office.send_due()
    errors = {failure.notifier.split()[0]: failure.error for failure in office.failures()}
    assert "refused" in errors["slack"]
    assert "refused" in errors["slack_webhook"]
    assert errors["webhook"].startswith("EVENTS_SECRET is not set.")
    assert not receiver.requests


@pytest.mark.parametrize(
    "page",
    [
        "<!DOCTYPE html><html><head><title>502 Bad Gateway</title></head><body><h1>Oops</h1></body></html>",
        "<html><style>h1 { color: red }</style>\n<h1>502 Bad&#32;Gateway</h1></html>",
    ],
)
def test_receivers_page_of_html_is_told_in_its_words(office, hook, page):
    hook.outage = Fault(502, page)
    office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.send_due()
    assert office.failures()[0].error.strip().endswith("It answered: HTTP 502 Bad Gateway")
