"""An alert reaches whoever can act, with the next step, and does not outlive its truth."""

import pytest
from sqlalchemy import update

from lastgood.errors import InputError
from lastgood.search.records import Check, Goal, Kind
from lastgood.store.tables import State
from lastgood.store.tables.outbox import Message
from tests.notify.office import CULPRIT, HOUR, MINUTE
from tests.notify.stand_ins import shown
from tests.support.project import BUG
from tests.views.stored import BAD_BUILDER, MISHAP, blaming, commit, inside_a_pin

AUTHORS = """
[authors]
"ada lovelace" = { slack = "U0ADA", mattermost = "@ada", github = "ada-l" }
"Dev@example.com" = { slack = "W0DEV" }
"Grace Hopper" = { github = "grace" }
"""
REVERT = f"git revert {'1' * 40}"


def checked(office, number):
    verdict = office.project.view(number).verdict.model_copy(update={"revert": Check.FIXES})
    office.change(number, state=State.DONE, verdict=verdict.model_dump(mode="json"))


def test_authors_of_the_culprit_and_of_its_bump_are_mentioned_as_each_receiver_knows_them(office, slack, hook, github):
    office.configure(slack.table, hook.table, github.table, AUTHORS).publish(
        inside_a_pin(), source_url=github.issue_url
    )
    office.wait()
    for message in (slack.roots[-1], hook.posts[-1]):
        assert "onednn 1111111111 by Ada Lovelace <@U0ADA>, pull request 4410" in shown(message)
        assert "brought in by core 3333333333 by Grace Hopper, pull request 77" in shown(message)
    assert "by Ada Lovelace @ada," in hook.posts[-1]["text"]
    assert f"To revert it, in core: `git revert {'3' * 40}`" in hook.posts[-1]["text"]
    assert "\ncc @ada-l @grace\n" in github.on(7)[0]


@pytest.mark.slow
def test_author_is_known_by_the_address_in_a_real_commit(office, hook):
    office.configure(hook.table, AUTHORS).project.history(core={1: BUG}, size=1).bisect()
    office.wait()
    assert "by Dev <@W0DEV>" in hook.said[0]


def test_nobody_is_called_for_a_range_or_a_fix(office, hook, github):
    office.configure(hook.table, github.table, AUTHORS)
    office.publish(blaming(commit("1"), commit("2"), kind=Kind.RANGE), source_url=github.issue_url)
    office.publish(blaming(commit("3")), goal=Goal.FIX, source_url=github.issue_url)
    office.wait()
    assert len(hook.posts) == 2
    assert not any("@" in text for text in (*hook.said, *github.on(7)))


@pytest.mark.parametrize(
    ("names", "advice"),
    [('slack = "@ada"', "member ID"), ('mattermost = "Channel"', "one person"), ('github = "a @b"', "one person")],
)
def test_name_that_would_reach_nobody_or_everybody_is_refused(office, names, advice):
    with pytest.raises(InputError, match=advice):
        office.configure(f"[authors]\nAda = {{ {names} }}").project.open()


def test_alert_that_cannot_be_edited_waits_for_a_quick_revert_check(office, hook, slack):
    office.configure(hook.table, slack.table, follow_up=True)
    number = office.publish(blaming(commit("1")), state=State.RUNNING)
    office.wait()
    assert (len(hook.posts), len(slack.messages)) == (0, 1)
    checked(office, number)
    office.wait(HOUR)
    for (alert,) in (hook.said, map(shown, slack.messages.values())):
        assert REVERT in alert


def test_slow_revert_check_holds_no_alert_for_long_and_its_command_follows_once(office, hook):
    office.configure(hook.table, follow_up=True)
    numbers = [office.publish(blaming(commit("1")), model, state=State.RUNNING) for model in "ab"]
    office.wait(11 * MINUTE)
    assert len(hook.posts) == 1
    for number in numbers:
        checked(office, number)
    office.wait()
    (later,) = hook.said[1:]
    assert later.startswith(f"Update: a revert fixes a xpu\nTo revert it, in core: {REVERT}")


def test_revert_that_fixes_only_some_cases_says_so(office, slack):
    office.configure(slack.table)
    for model, check in (("a", Check.STILL_FAILS), ("b", Check.FIXES)):
        office.publish(blaming(commit("1"), revert=check), model)
    office.wait()
    assert f"{REVERT} (seen to fix 1 of the 2 cases)" in shown(slack.roots[0])


def test_mishap_is_told_at_once_and_once_for_the_whole_night(office, hook, receiver):
    office.configure(f'{hook.table}\nverdicts = "mishap"', receiver.table)
    for model in "aab":
        number = office.change(office.queue(model), state=State.RUNNING, mishaps=[BAD_BUILDER])
        office.narrow(number, 4)
        office.wait()
    (told,) = hook.said
    assert f"{MISHAP.summary} 2 runs were set aside." in told
    assert [event["event"] for event in receiver.events] == ["mishap"] * 3


def test_superseded_verdict_is_marked_wherever_it_was_told(office, slack, hook, receiver, github):
    office.configure(slack.table, hook.table, receiver.table, github.table)
    number = office.conclude(office.narrow(office.queue(source_url=github.issue_url), 8), kind=Kind.ENVIRONMENT)
    office.wait()
    office.change(number, superseded_by=9)
    office.wait()
    progress, alert = map(shown, slack.messages.values())
    assert progress.endswith("superseded by bisection 9")
    assert alert.startswith("Superseded: No commit is at fault")
    assert alert.endswith("superseded by bisection 9")
    assert [said.partition(":")[0] for said in hook.said] == ["No commit is at fault", "Superseded"]
    assert "resnet xpu: superseded\n\nBisection 9 answers for this failure now." in github.on(7)[0]
    assert receiver.events[-1]["event"] == "superseded"


def test_versions_that_come_to_no_range_are_told_to_their_issue_and_to_no_channel(office, slack, hook, github):
    office.configure(slack.table, hook.table, github.table)
    number = office.queue(source_url=github.issue_url, span=None, start=None, end=None)
    office.change(number, state=State.ERROR, error="core has no commit abc1234.")
    office.wait()
    assert not slack.requests + hook.requests
    assert "core has no commit abc1234." in github.on(7)[0]


def test_fields_that_an_upgrade_adds_are_no_new_event(office, receiver):
    number = office.configure(receiver.table).conclude(office.queue(), CULPRIT)
    office.wait()
    released = office.messages()[-1].body
    for name in ("control", "mishaps", "drift"):
        del released["bisection"]["verdict"][name]
    del released["bisection"]["hardware"]
    with office.database.write() as session:
        session.execute(update(Message).values(body=released))
    office.change(number)
    assert len(office.messages()) == 2
