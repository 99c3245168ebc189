import pytest

from lastgood.search.records import Check, Kind
from lastgood.store.statuses import Stop, StopKind
from lastgood.store.tables import State
from lastgood.views.verdict import Fixed, GuiltyPart
from tests.notify.office import CULPRIT, DAY, HOUR, MINUTE, OTHER, PARTNER
from tests.notify.stand_ins import shown


def test_lone_verdict_goes_at_once_with_its_links_and_no_progress(office, hook):
    number = office.configure(hook.table).narrow(office.queue(), 8)
    office.conclude(number, CULPRIT)
    office.send_due()
    (post,) = hook.posts
    assert hook.said[0].startswith("core cccccccccc broke resnet xpu\n")
    assert f"(https://lastgood.test/bisections/{number})" in post["text"]
    assert f"[core cccccccccc](https://git.test/{CULPRIT})" in post["text"]


def test_twelve_models_that_end_together_make_one_alert_that_names_them_all(office_on_each_database, hook):
    office = office_on_each_database.configure(hook.table)
    for number in [office.queue(f"model{place}") for place in range(12)]:
        assert not hook.posts
        office.conclude(number, CULPRIT)
        office.wait(30)
    office.wait(DAY)
    (said,) = hook.said
    assert all(f"model{place} xpu" in said for place in range(12))
    assert "still searching" not in said


def test_slow_followers_neither_hold_the_alert_for_long_nor_repeat_it(office, hook):
    office.configure(hook.table)
    leader, *followers = (office.queue(f"model{place}") for place in range(12))
    office.conclude(leader, CULPRIT)
    office.wait(11 * MINUTE)
    assert "11 more bisections are still searching" in hook.said[0]
    for number in followers:
        office.conclude(number, CULPRIT)
        office.wait(HOUR)
    assert len(hook.posts) == 1


def test_alert_is_released_when_the_last_of_its_range_ends_otherwise(office, hook):
    office.configure(hook.table)
    first, second, third = office.queue("a"), office.queue("b"), office.queue("c")
    office.conclude(first, CULPRIT)
    office.conclude(second, OTHER)
    office.wait(MINUTE)
    assert not hook.posts
    office.change(third, state=State.CANCELLED)
    office.wait(5)
    assert [said.partition("\n")[0] for said in hook.said] == [
        "core cccccccccc broke a xpu",
        "core eeeeeeeeee broke b xpu",
    ]


@pytest.mark.parametrize(("later", "alerts"), [(HOUR, 1), (DAY, 2)])
def test_culprit_found_again_is_news_only_on_another_day(office, hook, later, alerts):
    office.configure(hook.table).conclude(office.queue("a"), CULPRIT)
    office.wait(later)
    office.conclude(office.queue("b", range_key="another"), CULPRIT)
    office.wait()
    assert len(hook.posts) == alerts


def test_verdicts_without_a_culprit_and_errors_are_gathered_by_range(office, hook):
    office.configure(hook.table)
    numbers = [office.queue(f"model{place}") for place in range(4)]
    for number in numbers[:2]:
        office.conclude(number, kind=Kind.ENVIRONMENT)
    for number in numbers[2:]:
        office.change(number, state=State.ERROR, stop=Stop(StopKind.BUILD_FAILS, number, {}, "long output"))
    office.conclude(office.queue("apart", range_key="another"), kind=Kind.ENVIRONMENT)
    office.wait()
    assert [said.partition("\n")[0] for said in hook.said] == [
        "No commit is at fault: model0 xpu and 1 more",
        "The search stopped with an error: model2 xpu and 1 more",
        "No commit is at fault: apart xpu",
    ]
    assert "long output" not in hook.said[1]


def test_reopened_error_needs_no_correction(office, hook):
    number = office.configure(hook.table).change(office.queue(), state=State.ERROR, error="The build fails.")
    office.wait()
    office.change(number, state=State.RUNNING, error=None)
    office.wait()
    assert len(hook.posts) == 1


def test_revert_check_is_no_new_alert_and_a_partner_is_one_update(office, hook):
    office.configure(hook.table)
    numbers = [office.conclude(office.queue(model), CULPRIT, state=State.RUNNING) for model in "abc"]
    office.wait()
    office.conclude(numbers[0], CULPRIT, summary="Reverting it fixes the failure.")
    office.wait()
    assert len(hook.posts) == 1
    for number in numbers[1:]:
        office.conclude(number, PARTNER, CULPRIT)
        office.wait()
    (update,) = hook.said[1:]
    assert update.startswith("Update: core dddddddddd with core cccccccccc broke b")


def test_partner_that_is_no_longer_blamed_is_cleared_by_name(office, hook):
    number = office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.conclude(number, PARTNER, CULPRIT)
    office.wait()
    office.conclude(number, CULPRIT)
    office.wait()
    assert "dddddddddd" in hook.said[0]
    assert "No longer blamed: dddddddddd." in hook.said[1]


def test_withdrawn_verdict_is_corrected_once_and_its_successor_announced(office, hook):
    number = office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.wait()
    office.withdraw(number)
    office.narrow(number, 2)
    office.conclude(number, OTHER)
    office.wait()
    _, correction, successor = hook.said
    assert correction.startswith("Correction: the verdict on resnet xpu is withdrawn\nIt said: core cccccccccc")
    assert "Do not act on it." in correction
    assert successor.startswith("core eeeeeeeeee broke")


def test_verdict_replaced_in_one_step_is_corrected_too(office, hook):
    number = office.configure(hook.table).conclude(office.queue(), CULPRIT)
    office.wait()
    office.conclude(number, kind=Kind.FLAKY)
    office.wait()
    assert [said.partition(":")[0] for said in hook.said[1:]] == ["Correction", "Flaky at both ends"]


def test_one_of_several_withdrawn_leaves_the_rest_standing_and_can_be_confirmed_again(office, hook):
    office.configure(hook.table)
    numbers = [office.conclude(office.queue(model), CULPRIT) for model in "abc"]
    office.wait()
    office.withdraw(numbers[1])
    office.conclude(numbers[1], CULPRIT)
    office.wait()
    _, correction, confirmation = hook.said
    assert "It still stands for 2 other bisections." in correction
    assert confirmation.startswith("Confirmed again: core cccccccccc broke b")


def test_verdict_withdrawn_before_anyone_heard_it_is_never_told(office_on_each_database, hook):
    office = office_on_each_database.configure(hook.table)
    office.withdraw(office.conclude(office.queue(), CULPRIT))
    office.wait(DAY)
    assert not hook.requests


def test_bisection_that_joined_another_is_not_announced(office, hook, slack, receiver):
    office.configure(hook.table, slack.table, receiver.table)
    office.change(office.queue(), state=State.CANCELLED, joined_id=office.queue())
    assert not office.messages()


@pytest.mark.parametrize(
    ("route", "told"),
    [
        ('devices = "XPU"', ["a", "c"]),
        ('suites = ["hugging*"]', ["b", "c"]),
        ('verdicts = ["flaky", "error"]', ["c", "d"]),
        ('devices = ["xpu"]\nverdicts = ["culprit"]', ["a"]),
        ('devices = ["cuda"]\n[[notify]]\nkind = "slack_webhook"\nurl_env = "HOOK_URL"\nsuites = "*face"', ["b", "c"]),
    ],
)
def test_routes_choose_what_is_told(office, hook, route, told):
    office.configure(f"{hook.table}\n{route}")
    office.conclude(office.queue("a"), CULPRIT)
    office.conclude(office.queue("b", device="cuda", suite="huggingface"), OTHER)
    office.conclude(office.queue("c", suite="huggingface"), kind=Kind.FLAKY)
    office.change(office.queue("d", device="cpu", suite=None), state=State.ERROR, error="The build fails.")
    office.wait()
    assert [said.partition("\n")[0].split()[-2] for said in hook.said] == told


def test_correction_passes_a_route_that_only_its_verdict_fits(office, hook):
    number = office.configure(f'{hook.table}\nverdicts = ["culprit"]').conclude(office.queue(), CULPRIT)
    office.wait()
    office.withdraw(number)
    office.wait()
    assert hook.said[1].startswith("Correction")


def test_a_fix_is_told_once_and_takes_the_revert_out_of_the_alert(office, slack):
    office.configure(slack.table)
    numbers = [office.conclude(office.queue(model), CULPRIT, revert=Check.FIXES) for model in ("a", "b")]
    office.wait()
    assert "git revert" in shown(*slack.roots)
    for number in numbers:
        office.conclude(number, CULPRIT, revert=Check.FIXES, fixed=Fixed(commits={"core": OTHER}, seen_by="head", at=0))
        office.wait()
    (alert,) = slack.roots
    assert shown(alert).startswith("Fixed: core cccccccccc broke a xpu and 1 more")
    assert "git revert" not in shown(alert)
    assert shown(*slack.thread(alert)).startswith("Green again: a xpu\nIt is fixed: the test passes on the branch's")


def test_the_guilty_lines_are_in_the_alert_as_text(office, hook):
    diff = "--- a/x.py\n+++ b/x.py\n@@ -1,2 +1,2 @@\n same\n-old()\n+new(`<!channel>`)"
    part = GuiltyPart(files=["x.py"], hunks=1, of_hunks=9, diff=diff)
    office.configure(hook.table).conclude(office.queue(), CULPRIT, part=part)
    office.wait()
    assert hook.said[0].endswith("in x.py. The rest of the commit passes.\n- old()\n+ new(`<!channel>`)")
    assert "<!channel>" not in hook.posts[0]["text"]
