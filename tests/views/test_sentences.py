from types import SimpleNamespace

import pytest

from lastgood.config.schema import Config
from lastgood.search.records import Check, Goal
from lastgood.store.cases import Case
from lastgood.views.grounds import files_of, revert_command
from lastgood.views.summary import summarize
from lastgood.views.verdict import PinView
from tests.views.stored import blaming, commit

ROW = SimpleNamespace(edits=None, **vars(Case(test="train", model="resnet")), goal=Goal.BREAK, measures=False)


@pytest.mark.parametrize(
    ("case", "title"),
    [
        (Case(test="train", mode="training"), "train"),
        (Case(test="inference", device="xpu", mode="inference"), "inference xpu"),
        (Case(test="accuracy", mode="training"), "accuracy training"),
        (Case(test="train", model="t", mode="training"), "t training"),
    ],
)
def test_title_says_nothing_twice(case, title):
    assert case.title == title


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        ({"pattern": "^compiled latency: ([0-9.]+) ms$"}, ("compiled latency", "ms")),
        ({"pattern": r"throughput=\s*(\d+) img/s"}, ("throughput", "img/s")),
        ({"pattern": "^([0-9.]+)x$"}, ("speed metric", "x")),
        ({"pattern": r"\w+ (\d+)\b.*done"}, ("speed metric", "")),
        ({"pattern": "^([0-9.]+)x$", "name": "speedup", "unit": ""}, ("speedup", "")),
    ],
)
def test_metric_is_named_by_the_config_or_by_its_pattern(metric, words):
    tests = {"speed": {"command": "true", "metric": metric | {"better": "higher"}}}
    assert Config(repos=[{"name": "core", "url": "core.git"}], tests=tests).metric_of("speed") == words


@pytest.mark.parametrize(
    ("repo", "ops_after", "sentence"),
    [
        (None, "a", "only moves the pin ops.txt from a to b, so the fault lies in that range."),
        ("ops", "b", "only moves the pin ops.txt from a to b, so the fault lies in that range."),
        ("ops", "a", "but both sides of the proof have ops a, so the proof does not point into ops."),
    ],
)
def test_sentence_about_a_pin_agrees_with_the_proof(repo, ops_after, sentence):
    bump = commit("1", paths=["ops.txt"], pins=[PinView(file="ops.txt", old="a", new="b", repo=repo)])
    verdict = blaming(bump, before={"core": "0", "ops": "a"}, after={"core": bump.sha, "ops": ops_after})
    summarize(verdict, ROW)
    summary = verdict.summary
    assert sentence in summary
    assert ("in that range" in summary) == ("in that range" in sentence)


@pytest.mark.parametrize(
    ("culprit", "check", "command"),
    [
        (commit("1"), Check.FIXES, f"git revert {'1' * 40}"),
        (commit("1", is_merge=True), Check.FIXES, f"git revert -m 1 {'1' * 40}"),
        (commit("1", reverted_by="2" * 40), Check.FIXES, None),
        (commit("1"), Check.STILL_FAILS, None),
        (commit("1"), Check.NOT_CHECKED, None),
    ],
)
def test_revert_command_is_given_only_for_a_revert_that_worked_and_is_still_to_make(culprit, check, command):
    assert (revert_command(blaming(culprit, revert=check)) or [None])[-1] == command


def test_files_that_are_left_out_are_counted():
    stored = commit("1", paths=[str(place) for place in range(50)], path_count=70)
    assert (files_of(stored)[1], files_of(stored, 10)[1]) == ("and 20 more files", "and 60 more files")
