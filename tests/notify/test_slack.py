from lastgood.store.tables import State
from tests.notify.office import CULPRIT, HOUR, OTHER
from tests.notify.stand_ins import Fault, shown


def test_one_message_is_edited_as_the_search_narrows_and_the_verdict_goes_in_its_thread(office, slack):
    number = office.configure(slack.table).queue()
    for left in (64, 9, 2):
        office.narrow(number, left)
        office.wait()
        (root,) = slack.roots
        assert f"{left} of 64 commits left" in shown(root)
    office.conclude(number, CULPRIT)
    office.wait()
    (verdict,) = slack.thread(root)
    assert shown(root).startswith("Bisected resnet xpu")
    assert shown(root).endswith("culprit core cccccccccc")
    assert verdict["text"] == "core cccccccccc broke resnet xpu"
    assert verdict["reply_broadcast"]


def test_nothing_is_sent_when_nothing_is_new(office, slack):
    number = office.configure(slack.table).narrow(office.queue(), 8)
    office.conclude(number, CULPRIT)
    office.wait()
    sent = len(slack.requests)
    office.change(number)
    office.wait()
    assert len(slack.requests) == sent == 2


def test_twelve_models_share_one_progress_message_and_one_growing_verdict(office_on_each_database, slack):
    office = office_on_each_database.configure(slack.table)
    numbers = [office.queue(f"model{place}") for place in range(12)]
    office.narrow(numbers[0], 64)
    office.send_due()
    assert shown(slack.roots[0]).count(": queued") == 11
    office.conclude(numbers[0], CULPRIT)
    office.wait(5)
    assert len(slack.messages) == 2
    for number in numbers[1:]:
        office.conclude(office.narrow(number, 2), CULPRIT)
    office.wait()
    root, verdict = slack.messages.values()
    assert shown(root).startswith("Bisected 12 failures")
    assert verdict["text"] == "core cccccccccc broke model0 xpu and 11 more"


def test_search_from_another_bad_pair_has_its_own_message(office, slack):
    office.configure(slack.table).narrow(office.queue("a"), 8)
    office.narrow(office.queue("b", range_key="from further back"), 8)
    office.narrow(office.queue("c", range_key="another", end={"core": OTHER}), 8)
    office.wait()
    assert [root["text"] for root in slack.roots] == ["Bisecting 2 failures", "Bisecting c xpu"]


def test_cancelled_search_says_so_without_an_alert(office, slack):
    office.configure(slack.table).change(office.narrow(office.queue(), 8), state=State.CANCELLED)
    office.wait()
    (root,) = slack.messages.values()
    assert shown(root).endswith("resnet xpu: cancelled")


def test_withdrawn_verdict_is_taken_out_and_corrected_in_the_same_thread(office, slack):
    number = office.configure(slack.table).conclude(office.narrow(office.queue(), 8), CULPRIT)
    office.wait()
    office.withdraw(number)
    office.wait()
    (root,) = slack.roots
    verdict, correction = slack.thread(root)
    assert "cccccccccc" not in shown(root) + shown(verdict)
    assert shown(verdict).startswith("Withdrawn")
    assert shown(correction).startswith("Correction")


def test_route_by_verdict_posts_no_progress_and_corrects_under_the_verdict(office, slack):
    number = office.configure(f'{slack.table}\nverdicts = ["culprit"]').narrow(office.queue(), 8)
    office.conclude(number, CULPRIT)
    office.wait()
    office.withdraw(number)
    office.wait()
    (verdict,) = slack.roots
    assert [reply["text"] for reply in slack.thread(verdict)] == ["Correction: the verdict on resnet xpu is withdrawn"]


def test_verdict_waits_for_its_thread_through_429_500_and_ok_false(office, slack):
    slack.faults += [
        Fault(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "30"}),
        Fault(500, "<html>Server error</html>"),
    ]
    slack.outage = Fault(200, {"ok": False, "error": "not_in_channel"})
    office.configure(slack.table).conclude(office.narrow(office.queue(), 8), CULPRIT)
    office.wait()
    (failure,) = office.failures()
    assert failure.error == "Slack answered not_in_channel. Invite the bot to the channel with /invite."
    slack.outage = None
    office.wait(HOUR)
    (root,) = slack.roots
    assert len(slack.thread(root)) == 1
    assert not office.failures()


def test_deleted_message_is_posted_again_and_the_verdict_still_arrives(office, slack):
    number = office.configure(slack.table).narrow(office.queue(), 8)
    office.wait()
    slack.messages.clear()
    office.conclude(number, CULPRIT)
    office.wait()
    (root,) = slack.roots
    assert [reply["text"] for reply in slack.thread(root)] == ["core cccccccccc broke resnet xpu"]


def test_reply_that_slack_will_not_thread_goes_to_the_channel(office, slack):
    number = office.configure(slack.table).narrow(office.queue(), 8)
    office.wait()
    office.conclude(number, CULPRIT)
    slack.faults += [None, Fault(200, {"ok": False, "error": "cannot_reply_to_message"})]
    office.wait()
    assert [root["text"] for root in slack.roots] == ["Bisected resnet xpu", "core cccccccccc broke resnet xpu"]
