"""The pictures, the compared logs and the commands, held against what the runs showed."""

import re

import pytest

from lastgood.views.bisection import find_bisection
from lastgood.web.comparison import compare_logs, compared_runs
from lastgood.web.excerpts import excerpt_of
from lastgood.web.pictures.lanes import panels_of
from lastgood.web.pictures.layers import layers_plot
from lastgood.web.pictures.metric import metric_plot
from lastgood.web.pictures.plot import PLOT_HEIGHT, Axis
from lastgood.web.replay import moment_at
from tests.bisections.test_cheap_probes import BUILDS_KIT, OWN_BUILD, USES_KIT, bisected, package, repository
from tests.support.project import BUG
from tests.web.visitor import Visitor


def frame(scene, number, step=None):
    with scene.project.service.database.read() as session:
        row = find_bisection(session, number)
    return moment_at(scene.project.service, row, step).current


def test_the_replay_narrows_from_the_whole_range_to_the_culprit(scene):
    first, last = frame(scene, scene.culprit, 0), frame(scene, scene.culprit)
    culprit = scene.project.view(scene.culprit).verdict.commits[0].sha
    assert first.outlook.chances[culprit] < 0.6 < 0.99 < last.outlook.chances[culprit]
    assert [len(panel.cuts) for panel in panels_of(first)] == [0, 0]
    assert panels_of(first)[0].height == panels_of(last)[0].height
    assert first.notable == [culprit]


def test_in_the_close_up_the_culprit_lies_between_the_last_pass_and_the_first_failure(scene):
    cuts = panels_of(frame(scene, scene.culprit))[1].cuts
    last_pass = max(cut.x for cut in cuts if cut.tally.mark == "pass")
    first_failure = min(cut.x for cut in cuts if cut.tally.mark == "fail")
    assert (last_pass, first_failure) == pytest.approx((100 * 7 / 15, 100 * 8 / 15), abs=0.01)


def test_a_slowdown_is_plotted_as_one_step_down(scene):
    points = sorted(point[:2] for point in metric_plot(frame(scene, scene.slowdown)).points)
    is_low = [y > PLOT_HEIGHT / 2 for _, y in points]
    assert is_low == sorted(is_low)
    assert set(is_low) == {False, True}
    assert metric_plot(frame(scene, scene.culprit)) is None


def test_the_layers_plot_marks_the_jump_in_the_backward_pass(scene):
    plot = layers_plot(scene.project.view(scene.culprit).verdict.layers)
    x, y = plot.first
    assert plot.backward_x == 50 < x
    assert f"L{x} {y}" in plot.failing
    assert f"L{x} {y}" not in plot.passing


@pytest.mark.parametrize(("low", "high"), [(0, 0), (1.2, 1.42), (-3, 7e6), (5, 5)])
def test_an_axis_holds_its_values(low, high):
    axis = Axis.around(low, high, least_step=0.01)
    assert 0 <= axis.y(high) <= axis.y(low) <= PLOT_HEIGHT


def test_long_logs_differ_only_where_the_runs_did(scene):
    passing, failing = compared_runs(scene.project.view(scene.culprit))
    lines = compare_logs(scene.project.service, passing.id, failing.id).lines
    assert [(line.side, line.text, line.is_cause) for line in lines if line.side != "both"] == [
        ("passing", "pass", False),
        ("failing", "Accuracy failed for key name stem.weight.grad", True),
        ("failing", "fail_accuracy", False),
    ]


def test_what_only_the_passing_log_has_is_folded(scene):
    passing, _ = compared_runs(scene.project.view(scene.culprit))
    short = scene.project.view(scene.slowdown).steps[0]
    lines = compare_logs(scene.project.service, passing.id, short.id).lines
    assert [line.side for line in lines] == [*["passing"] * 4, "gap", *["passing"] * 4, "failing"]
    assert lines[4].text == "592 more lines of the good run"


def test_the_picture_does_not_ask_for_ready_builds(plain_project):
    number = plain_project.history(size=2).submit()
    plain_project.configure(more='[prebuilt]\nlist = "echo list >> calls"\nfetch = "true"')
    assert "Before any run" in Visitor(plain_project.service).read(f"/bisections/{number}/search")
    assert plain_project.calls("list") == 0


def test_a_log_is_shown_as_a_terminal_would():
    assert excerpt_of("\x1b[31mred\x1b[0m\r\n10%\r100%\n", None, 10).lines == ["red", "100%"]


def test_a_slowdowns_plot_and_verdict_name_the_metric_and_its_unit(scene):
    visitor, address = Visitor(scene.project.service), scene.addresses["slowdown"]
    assert "The speedup (x): every measurement" in visitor.read(f"{address}/search")
    assert re.search(r"The speedup went from 1\.4\d*x to 1\.2\d*x", visitor.read(address))


def test_the_good_side_of_the_layer_check_is_a_pass(scene):
    view = scene.project.view(scene.culprit)
    (good,) = (run for run in view.steps if run.purpose == "layers" and run.pair == view.verdict.before)
    assert (good.outcome, good.cause) == ("pass", None)
    assert f"Run {good.id} pass layer check" in Visitor(scene.project.service).read(f"/runs/{good.id}")


@pytest.mark.slow
@pytest.mark.parametrize(("build", "culprit"), [(OWN_BUILD, 2), ("", 3)], ids=["own build", "linked"])
def test_search_inside_a_pin_has_a_picture_of_its_own_that_agrees_with_the_verdict(plain_project, build, culprit):
    kit = repository(plain_project, size=3, special={culprit: BUG})
    project = plain_project.history(core={0: {"kit.txt": kit.line[0]}, 1: {"kit.txt": kit.line[3]}}, size=1)
    project.configure(more=package(more=build)).before(*("test.sh", USES_KIT) if build else ("build.sh", BUILDS_KIT))
    view = bisected(project)
    with project.service.database.read() as session:
        row = find_bisection(session, view.id)
    outer, inner = moment_at(project.service, row, None).frames
    assert not [run for run in outer.runs if "kit" in run.pair]
    (panel,) = panels_of(inner)
    last_pass = max(cut.x for cut in panel.cuts if cut.tally.mark == "pass")
    first_failure = min(cut.x for cut in panel.cuts if cut.tally.mark == "fail")
    assert (last_pass, first_failure) == pytest.approx((100 * (culprit - 1) / 3, 100 * culprit / 3), abs=0.01)
    visitor = Visitor(project.service)
    said = visitor.read(f"/bisections/{view.id}/search")
    assert f"Inside the pin that core {project.core.line[1][:10]} moves" in said
    assert re.search(f"1 of 3 candidates left inside the pin.* 9[0-9]% kit {kit.line[culprit][:10]}", said), said
    assert "left inside the pin" not in visitor.read(f"/bisections/{view.id}/search?step=0")
    assert ("framework build" in visitor.read(f"/bisections/{view.id}")) == bool(build)
