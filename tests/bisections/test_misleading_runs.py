"""Histories and machines on which a plain bisection blames the wrong commit, or none."""

import json
import sys

import pytest

from lastgood.search.records import Cause, Kind, Purpose
from tests.bisections.test_mishaps import FAIL, bisected, causes, one_repository
from tests.support.project import BUG, MOST_STEPS, advance_next, blamed
from tests.support.slots import slot_of

pytestmark = pytest.mark.slow

TRACEBACK = 'Traceback (most recent call last):\n  File "lib/core.py", line 4, in step\n    conv(x)\n{}\n'


def culprit_at(project, place):
    return Kind.CULPRIT, [project.core.line[place]]


@pytest.mark.parametrize("is_silent", [False, True])
def test_kernel_that_is_cached_in_the_home_gets_no_innocent_commit_blamed(plain_project, monkeypatch, is_silent):
    project = plain_project.history(core={0: {"ext.cpp": "old"}, 3: BUG, 6: {"ext.cpp": "new"}}, size=8)
    monkeypatch.setenv("HOME", str(project.folder))
    (project.folder / ".cache").mkdir()
    (project.folder / ".cache/old.so").write_text("sound")
    (project.folder / "test.sh").write_text(
        f"""mkdir -p ~/.cache; kernel=~/.cache/$(cat "$LASTGOOD_SRC_CORE/ext.cpp").so
        [ -e $kernel ] || ls "$LASTGOOD_BUILD" > $kernel
        grep -q bug $kernel && {"exit 1" if is_silent else FAIL}; echo pass"""
    )
    view = bisected(project, **{"log": "It broke.", "failed": True} if is_silent else {})
    assert (blamed(view), view.verdict.control.lasting_cache) == (culprit_at(project, 3), False)


@pytest.mark.parametrize("needing", ["[ -e ~/data ]", "cat ~/.cache/weights"])
def test_failure_with_only_a_status_is_told_from_a_missing_home(plain_project, monkeypatch, needing):
    project = plain_project.history(core={2: BUG}, size=3).configure(test="")
    monkeypatch.setenv("HOME", str(project.folder))
    (project.folder / ".cache").mkdir()
    for name in ("data", ".cache/weights"):
        (project.folder / name).touch()
    (project.folder / "test.sh").write_text(f'{needing} && [ ! -e "$LASTGOOD_BUILD/bug" ]')
    view = bisected(project, log="It broke.", failed=True)
    assert (blamed(view), view.verdict.control.lasting_cache) == (culprit_at(project, 2), True)


def test_commit_that_only_changes_line_ends_is_found(plain_project):
    project = plain_project.history(core={0: {"ops.yaml": "a\n"}, 3: {".gitattributes": "*.yaml eol=crlf"}}, size=5)
    project.before("test.sh", f'[ "$(cat "$LASTGOOD_SRC_CORE/ops.yaml")" = a ] || {FAIL}')
    assert blamed(bisected(project)) == culprit_at(project, 3)


def test_ready_build_that_is_stale_does_not_end_the_search(plain_project):
    project = plain_project.history(core={4: BUG}, size=4)
    project.configure(more='[prebuilt]\nlist = "cat nightlies"\nfetch = "true"\nminutes = 2')
    nightlies = (json.dumps(project.good | {"core": sha}) for sha in project.core.line[::2])
    (project.folder / "nightlies").write_text("\n".join(nightlies))
    view = bisected(project)
    assert (blamed(view), causes(view)) == (culprit_at(project, 4), [Cause.READY_BUILD])


def test_worker_that_never_fails_is_not_believed_for_passing(plain_project):
    project = plain_project.history(core={3: BUG}, size=4)
    project.before("test.sh", 'case "$LASTGOOD_BUILD" in */slots/0/*) echo "xpu  train resnet"; echo pass; exit;; esac')
    number = one_repository(project)
    with slot_of(project.service) as blind, slot_of(project.service) as sound:
        for _ in range(MOST_STEPS):
            sound.beat()
            if not (advance_next(project.service) or blind.step() or sound.step()):
                break
    assert blamed(project.view(number)) == culprit_at(project, 3)


def test_commit_that_enables_a_test_again_is_not_blamed(plain_project):
    test = "import os, unittest\nclass Conv(unittest.TestCase):\n    {}\n    def test_half(self):\n"
    test += "        assert not os.path.exists(os.environ['LASTGOOD_BUILD'] + '/bug'), 'tilted'\nunittest.main()"
    on, off = ({"test_conv.py": test.format(mark)} for mark in ("", "@unittest.skip('flaky')"))
    project = plain_project.history(core={0: on, 1: off, 2: BUG, 4: on}, size=4).configure(test="")
    (project.folder / "test.sh").write_text(f'{sys.executable} -S "$LASTGOOD_SRC_CORE/test_conv.py" -v')
    log = f"{'=' * 70}\nFAIL: test_half (__main__.Conv.test_half)\n{'-' * 70}\n"
    kind, commits = blamed(bisected(project, log=log + TRACEBACK.format("AssertionError: tilted")))
    assert kind is Kind.INCONCLUSIVE or project.core.line[2] in commits


def test_break_that_was_fixed_without_a_revert_is_not_blamed_for_a_later_one(plain_project):
    conv = {place: {"marks/conv.c": text} for place, text in ((0, "sound"), (2, "bad"), (6, "sound, fused"))}
    project = plain_project.history(core=conv | {8: BUG}, size=9)
    project.before("test.sh", f'grep -q bad "$LASTGOOD_BUILD/conv.c" && {FAIL}')
    assert blamed(bisected(project)) == culprit_at(project, 8)


def test_error_that_a_later_commit_rewords_is_blamed_on_its_first_commit(plain_project):
    errors = [f"AttributeError: '{name}' object has no attribute 'saved_modules'" for name in ("Config", "Model")]
    first, later = map(TRACEBACK.format, errors)
    project = plain_project.history(core={2: {"marks/first": first}, 5: {"marks/later": later}}, size=6)
    project.before(
        "test.sh", 'cd "$LASTGOOD_BUILD"; [ -e first ] && { cat later 2>/dev/null || cat first; exit 1; }; cd -'
    )
    view = bisected(project, log=later)
    assert (blamed(view), view.verdict.first_error) == (culprit_at(project, 2), errors[0])


def test_commit_that_used_up_the_tolerance_is_blamed_and_the_last_straw_is_named(plain_project):
    project = plain_project.history(
        core={at: {"marks/error": it} for at, it in ((0, "10"), (2, "98"), (5, "101"))}, size=6
    )
    line = "RMSE (res-fp64): 0.%05d, (ref-fp64): 0.00050 and shape=torch.Size([6]). multiplier: 2.000000, tol: 0.000000"
    project.before("test.sh", f'E=$(cat "$LASTGOOD_BUILD/error"); printf "{line}\\n" $E; [ $E -gt 100 ] && {FAIL}')
    view = bisected(project)
    assert (blamed(view), view.verdict.crossed_by.sha) == (culprit_at(project, 2), project.core.line[5])
    assert "from 10% to 98% of the tolerance" in view.verdict.summary


@pytest.mark.parametrize(
    ("limit", "size", "by_the_test", "swaps"), [(1, 2, True, 2), (4, 5, False, 1), (1, 5, False, 2)]
)
def test_commit_that_changes_test_and_code_changed_the_test_only_if_a_swap_shows_it(
    plain_project, limit, size, by_the_test, swaps
):
    def files(limit, size):
        return {"tests/check.sh": f"[ $(cat size.py) -gt {limit} ] && {FAIL}; echo pass", "size.py": f"{size}\n\n"}

    old = files(3, 2) | {"size.py": "2"}
    project = plain_project.history(core={0: old, 2: files(limit, size)}, size=2).configure(follow_up=True)
    config = project.folder / "lastgood.toml"
    config.write_text(config.read_text().replace('"sh test.sh"', """'cd "$LASTGOOD_SRC_CORE"; sh tests/check.sh'"""))
    view = bisected(project)
    assert (blamed(view), view.verdict.changed_test) == (culprit_at(project, 2), by_the_test)
    assert sum(run.purpose is Purpose.SWAP for run in view.steps) == swaps


def test_patch_that_conflicts_on_the_good_pair_still_serves_where_it_applies(plain_project):
    project = plain_project.configure(core='trust = ["fix"]')
    project.history(core={0: {"layout.h": "old\n"}, 2: {"layout.h": "broken\n"}, 5: BUG}, size=6)
    fix = project.core.commit({"layout.h": "fixed\n"}, ref="refs/heads/fix")
    project.before("build.sh", 'grep -q broken "$LASTGOOD_SRC_CORE/layout.h" && exit 1')
    assert blamed(bisected(project, patch=fix)) == culprit_at(project, 5)
