"""Whatever a bisection holds is said alike on its page, in Markdown, in the terminal and by every notifier."""

import json
import re
from types import SimpleNamespace

import pytest

from lastgood.notify.text import Text
from lastgood.views.markdown import as_markdown
from lastgood.views.plain import as_paragraphs
from lastgood.views.verdict import VerdictView
from tests.notify.office import Office
from tests.notify.stand_ins import Clock
from tests.views.stored import BAD_BUILDER, CONTROL, MISHAP, blaming, commit, confirming, drifting, inside_a_pin
from tests.web.visitor import Visitor

NOTIFIERS = """
[[notify]]
kind = "slack"
channel = "#ci"

[[notify]]
kind = "webhook"
url_env = "EVENTS_URL"

[github]
repos = "acme/ops"
"""


@pytest.fixture
def said(plain_project):
    """What each place says of one bisection. Messages are read in the outbox, and nothing is sent."""
    office = Office(plain_project, Clock()).configure(NOTIFIERS)

    def said(verdict=None, **columns):
        number = office.publish(verdict, source_url="https://github.com/acme/ops/issues/7", **columns)
        view, visitor = plain_project.view(number), Visitor(plain_project.service)
        bodies = {kind: [] for kind in ("slack", "github", "webhook")}
        for message in office.messages():
            bodies[message.notifier.split()[0]].append(message.body)
        written = {
            "page": visitor.read(view.url).partition("To take away")[0],
            "markdown": as_markdown(view).replace("\u200b", ""),
            "terminal": "\n".join(as_paragraphs(view)),
            "github": bodies["github"][0]["markdown"].replace("\u200b", ""),
            "slack": "\n".join(Text.model_validate(body).plain() for body in bodies["slack"]),
        }
        return SimpleNamespace(**written, everywhere=written, overview=visitor.read("/"), events=bodies["webhook"])

    return said


def lacking(places, *phrases):
    return [(place, phrase) for place, text in places.everywhere.items() for phrase in phrases if phrase not in text]


def test_commit_inside_a_pin_comes_with_its_bumps_its_control_its_mishap_and_its_diagnosis(said):
    places = said(inside_a_pin())
    assert not lacking(
        places,
        'onednn 1111111111 "Reorder the conv weights (#4410)" broke resnet xpu.',
        'It came in with ideep 2222222222 "Update oneDNN to 3.9", which came in with core 3333333333',
        "Grace Hopper",
        "Reverting core 3333333333 on the bad pair fixes the failure.",
        f"git revert {'3' * 40}",
        "Confirmed by a control: rack-1/build built both sides clean; rack-2/xpu:0 tested both sides by turns.",
        MISHAP.summary,
        "the inductor backend, in its decomposition stage, at aten.threshold_backward",
    )
    for text in (places.page, places.markdown, places.terminal):
        assert re.search(r"(?s)Held equal.*level-zero 25.13.*counts as no change.*temperature 61 C", text)
    assert re.search(
        f"{MISHAP.summary} Seen in bisection 1 .* brought in by core 3333333333 .* aten.threshold.* by a control",
        places.overview,
    )
    assert [event["event"] for event in places.events] == ["mishap", "verdict", "done"]
    sent = VerdictView.model_validate_json(json.dumps(places.events[-1]["bisection"]["verdict"]))
    assert sent.model_copy(update=dict.fromkeys(("summary", "lead", "rest"), "")) == inside_a_pin()


def test_changed_test_and_lasting_cache_are_said(said):
    control = CONTROL.model_copy(update={"build": "hermetic", "builder": None, "lasting_cache": True})
    places = said(blaming(commit("1"), changed_test=True, control=control))
    assert not lacking(places, "It changed the test itself", "builds are hermetic", "used the machine")
    assert "broke 1 case changed the test" in places.overview


def test_drift_names_every_step_with_the_metrics_name_and_unit(said):
    places = said(drifting())
    assert not lacking(
        places,
        "is the first of 2 steps that together slowed resnet xpu.",
        "The compiled latency went from 100 ms to 104 ms (+4.0%).",
        'Then came core 5555555555 "Log each launch" (+4.8%), for +9.0% in all.',
    )
    assert not any("second cause" in text.lower() for text in (*places.everywhere.values(), places.overview))
    assert re.search(r"drift slowed 1 case \(\+4.0%\) .* a further step slowed 1 case \(\+4.8%\)", places.overview)


def test_likely_commit_is_being_confirmed_and_blamed_nowhere(said):
    places = said(**confirming(commit("1")), mishaps=[BAD_BUILDER])
    assert not lacking(places, "likely, being confirmed", "core 1111111111", MISHAP.summary)
    assert re.search("Culprits 0 .* Under way likely, being confirmed", places.overview)
    assert not any(re.search("broke|culprit|at fault", text) for text in places.everywhere.values())
    assert [event["event"] for event in places.events] == ["mishap"]


def test_cut_list_of_files_says_how_many_are_left_out(said):
    places = said(blaming(commit("1", paths=[f"src/{place}.cpp" for place in range(50)], path_count=73)))
    assert "src/49.cpp and 23 more files" in places.page
    for text in (places.markdown, places.terminal, places.github):
        assert "src/9.cpp\n  - and 63 more files" in text


def test_hardware_and_variant_are_part_of_the_case(said):
    places = said(blaming(commit("1")), hardware="bmg-lts", variant="dynamic")
    assert not lacking(places, "resnet xpu bmg-lts dynamic")
    assert "Hardware bmg-lts Variant dynamic" in places.page
