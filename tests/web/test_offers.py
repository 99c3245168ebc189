"""Every state and kind of verdict: which buttons its page offers, and that each does what it promises."""

import html
import re
import sqlite3
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from lastgood.search.records import Kind
from lastgood.store.tables import State
from lastgood.views.standing import Phase, phase_of
from tests.support.project import failure_log
from tests.web import states
from tests.web.visitor import Visitor

WRONG, STEERING, RESENDING = {"This is wrong"}, {"Name as suspects", "Skip these commits"}, {"Correct the report"}
CORRECTING = {"Retract", *STEERING}
REOPENING = {"Reopen", *RESENDING, *CORRECTING}
BLAMING = {"Verify", *WRONG, *CORRECTING}
ADOPT = "Search for the failure that was seen"
# By state: its phase, its kind of verdict, and all the buttons of its page.
TABLE = {
    states.queued: (Phase.QUEUED, None, {"Cancel", *RESENDING, *STEERING}),
    states.waiting: (Phase.WAITING, None, {"Cancel", *RESENDING, *STEERING}),
    states.searching: (Phase.SEARCHING, None, {"Cancel", *RESENDING, *CORRECTING}),
    states.being_confirmed: (Phase.CONFIRMING, None, {"Cancel", *RESENDING, *CORRECTING}),
    states.following_up: (Phase.FOLLOWING_UP, Kind.CULPRIT, {"Stop follow-ups", *BLAMING}),
    states.cancelled: (Phase.CANCELLED, None, {"Reopen", *CORRECTING}),
    states.superseded: (Phase.SUPERSEDED, None, set()),
    states.refused: (Phase.REFUSED, None, RESENDING),
    states.failed: (Phase.FAILED, None, REOPENING),
    states.mismatched: (Phase.FAILED, None, {ADOPT, *REOPENING}),
    states.culprit: (Phase.CONCLUDED, Kind.CULPRIT, BLAMING),
    states.fixed: (Phase.CONCLUDED, Kind.CULPRIT, WRONG | CORRECTING),
    states.unbuildable_range: (Phase.CONCLUDED, Kind.RANGE, BLAMING),
    states.interaction: (Phase.CONCLUDED, Kind.INTERACTION, BLAMING),
    states.environment: (Phase.CONCLUDED, Kind.ENVIRONMENT, WRONG | RESENDING | CORRECTING),
    states.not_reproduced: (Phase.CONCLUDED, Kind.NOT_REPRODUCED, WRONG | RESENDING | CORRECTING),
    states.flaky: (Phase.CONCLUDED, Kind.FLAKY, WRONG | RESENDING | CORRECTING),
    states.out_of_budget: (Phase.CONCLUDED, Kind.INCONCLUSIVE, REOPENING),
    states.untestable: (Phase.CONCLUDED, Kind.INCONCLUSIVE, REOPENING),
    states.under_the_tolerance: (Phase.CONCLUDED, Kind.INCONCLUSIVE, REOPENING),
}


def counting(view):
    return {run.id for run in view.steps if run.outcome and not run.retracted}


def runs_again(it):
    """Once advanced, it has a run to make."""
    it.project.advance()
    return any(run.state == "queued" for run in it.project.view(it.after.id).steps)


def goes_on(it):
    return it.after.state.is_active and not it.after.verdict


def stands_unless_searching(it):
    it.project.advance()
    later = it.project.view(it.after.id)
    searches = any(run.state == "queued" and run.purpose in ("search", "control") for run in later.steps)
    return it.after.verdict == it.before.verdict and searches == (later.verdict is None)


PROMISES = {
    "Its runs are kept, and an admin can reopen it.": lambda it: (
        it.after.state is State.CANCELLED
        and counting(it.after) == counting(it.before)
        and it.visitor.post(f"{it.after.url}/reopen").is_success
    ),
    "The verdict stands as it is, without the checks still to come.": lambda it: (
        (it.after.state, it.after.verdict) == (State.DONE, it.before.verdict) and not runs_again(it)
    ),
    "The search goes on, and only new runs can prove it again.": lambda it: (
        goes_on(it) and counting(it.after) == counting(it.before) and runs_again(it)
    ),
    "All its runs are retracted, and the search starts over.": lambda it: (
        goes_on(it) and not counting(it.after) and runs_again(it)
    ),
    "The search goes on from its runs, with a new budget.": lambda it: (
        goes_on(it) and counting(it.after) == counting(it.before) and runs_again(it)
    ),
    "The search goes on, and tries again what could not be built or tested.": lambda it: (
        goes_on(it) and not counting(it.after) and runs_again(it)
    ),
    "The search goes on under the present config. Change that first, or it will end as before.": lambda it: (
        goes_on(it) and counting(it.after) == counting(it.before)
    ),
    "The verdict rests on it, so it is withdrawn, and the search goes on.": goes_on,
    "The verdict stands, unless the search now needs more runs.": stands_unless_searching,
    "The search stays cancelled until it is reopened.": lambda it: (
        it.after.state is State.CANCELLED and not runs_again(it)
    ),
    "The search goes on.": goes_on,
    "It goes on in this bisection, over the same range.": lambda it: (
        goes_on(it) and it.after.sides == it.before.sides and it.after.finding != it.before.finding
    ),
    "It is tried on every case that this culprit broke, beside the bad pair.": lambda it: (
        it.after.verdict == it.before.verdict and it.visitor.get("/tryouts/1").is_success
    ),
    "Opens the report as it was sent.": lambda it: failure_log() in it.answer.text and it.after == it.before,
}


def buttons_of(page):
    """The address of each form and button link of the page's main part, by its label and its promise."""
    main = html.unescape(page.partition("<main")[2])
    links = re.findall(r'<a [^>]*class="button" href="([^"]*)" title="([^"]*)">([^<]*)', main)
    found = {(label, promise): path for path, promise, label in links}
    forms = r'(?s)<form[^>]* action="([^"#]*)([^>]*)>.*?<button([^>]*)>([^<]*)(?=(?:.*?<p [^>]*"quiet">([^<]*))?)'
    for path, form, button, label, note_below in re.findall(forms, main):
        promise = title[1] if (title := re.search(r'title="([^"]*)"', button)) else note_below
        question = re.search(r'data-confirm="([^"]+)"', form)
        assert not question or question[1].endswith(promise)
        found[label, promise] = path
    return found


@contextmanager
def undone(project):
    with closing(sqlite3.connect(project.home / "lastgood.db")) as live, closing(sqlite3.connect(":memory:")) as kept:
        live.backup(kept)
        yield
        kept.backup(live)


def test_table_has_every_phase_and_kind():
    assert {row[0] for row in TABLE.values()} == set(Phase)
    assert {row[1] for row in TABLE.values()} == {None, *Kind}


@pytest.mark.slow
@pytest.mark.parametrize("state", TABLE)
def test_page_offers_what_fits_its_state_and_each_button_keeps_its_promise(reached, state):
    (project, before), (phase, kind, labels) = reached(state), TABLE[state]
    assert (phase_of(before), before.verdict and before.verdict.kind) == (phase, kind)
    visitor, steered = Visitor(project.service), project.core.line[1]
    buttons = buttons_of(visitor.get(before.url).text)
    assert {label for label, _ in buttons} == labels

    for (label, promise), path in buttons.items():
        with undone(project):
            fields = {"shas": steered, "first": steered, "repo": "core", "rev": "main"}
            answer = visitor.get(path) if label in RESENDING else visitor.post(path, **fields)
            assert answer.is_success, label
            after = project.view(before.id)
            if label == "Retract":
                assert int(path.split("/")[2]) in counting(before) - counting(after)
            if label in STEERING:
                assert [steer.first for steer in after.steering] == [steered]
            outcome = SimpleNamespace(project=project, visitor=visitor, before=before, after=after, answer=answer)
            assert PROMISES[promise](outcome), (label, promise)


@pytest.mark.slow
def test_error_that_is_repaired_and_reopened_ends_in_its_culprit(plain_project):
    number = states.failed(plain_project)
    (plain_project.folder / "repaired").touch()
    Visitor(plain_project.service).post(f"/bisections/{number}/reopen")
    plain_project.drive()
    assert plain_project.view(number).verdict.commits[0].sha == plain_project.core.line[1]
