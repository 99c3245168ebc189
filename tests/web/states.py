"""A bisection in each state and with each kind of verdict, reached by real runs on the shortest history."""

from sqlalchemy import update

from lastgood.bisections.corrections import actions
from lastgood.search.records import Kind
from lastgood.store.tables import Bisection, State
from lastgood.views.verdict import VerdictView
from tests.support.project import BROKEN, BUG, MASKED
from tests.views.stored import commit, confirming

ALTERNATING = """
cd "$LASTGOOD_BUILD"; turn="$OLDPWD/turn-$LASTGOOD_COMMIT_CORE"; rm -f bug; rm "$turn" || touch "$turn" bug
"""


def changed(project, number, **columns):
    with project.service.database.write() as session:
        session.execute(update(Bisection).filter_by(id=number).values(columns))
    return number


def queued(project):
    return project.history(core={1: BUG}, size=2).submit()


def waiting(project):
    number = queued(project)
    project.advance()
    return number


def searching(project):
    number = queued(project)
    project.drive(until=lambda: project.view(number).spent.runs)
    return changed(project, number, wait=None, stalled=False)


def being_confirmed(project):
    return changed(project, searching(project), **confirming(commit("1")))


def following_up(project):
    number = queued(project.configure(follow_up=True))
    project.drive(until=lambda: project.view(number).verdict)
    return number


def cancelled(project):
    actions.cancel(project.service, number := searching(project))
    return number


def superseded(project):
    number = cancelled(project)
    project.submit()
    return number


def refused(project):
    no_range = dict.fromkeys(("span", "start", "end", "due_at"))
    return changed(project, queued(project), state=State.ERROR, error="core has no commit abc1234.", **no_range)


def failed(project):
    project.before("test.sh", "[ -e repaired ] || { echo '<b>run 7</b>'; pyhton train.py; exit; }")
    return ended(project, {1: BUG})


def ended(project, core=None, size=1):
    return project.history(core=core, size=size).bisect().id


def fixed(project):
    project.history(core={0: BUG, 1: dict.fromkeys(BUG)}, size=1)
    return project.bisect(goal="fix", good={}, bad=project.good).id


def interaction(project):
    project.configure(follow_up=True)
    project.ops.commits([{"files": {"a": ""}, "time": 0}, {"files": {"marks/two": ""}, "time": 1}])
    project.core.commits([{"files": {"ops.txt": project.ops.line[0]}}, {"files": {"marks/one": ""}}])
    project.before("test.sh", '(cd "$LASTGOOD_BUILD"; [ -e one ] && [ -e two ] && touch bug)')
    return project.bisect().id


def flaky(project):
    project.before("test.sh", ALTERNATING)
    return ended(project)


def out_of_budget(project):
    return ended(project.configure(search='budget = "1h"'), {2: BUG}, size=3)


def mismatched(project):
    project.history(core={1: MASKED}, size=4)
    return project.bisect(bad=project.head).id


def culprit(project):
    return ended(project, {2: BUG}, size=4)


def unbuildable_range(project):
    # No patch applies, as each commit changes the file that breaks the build.
    return ended(project, {1: BROKEN, 2: BUG | dict.fromkeys(BROKEN, "still"), 3: dict.fromkeys(BROKEN)}, size=3)


def environment(project):
    return ended(project, {0: BUG})


def not_reproduced(project):
    # A lower confidence takes fewer runs.
    return ended(project.configure(search="confidence = 0.8"))


def untestable(project):
    return _inconclusive(project, failed(project), "untestable")


def under_the_tolerance(project):
    return _inconclusive(project, cancelled(project), "tolerance")


def _inconclusive(project, number, stopped_by):
    verdict = VerdictView(kind=Kind.INCONCLUSIVE, commits=[], confidence=0, summary="It ended.", stopped_by=stopped_by)
    columns = {"verdict": verdict.model_dump(mode="json"), "verdict_kind": verdict.kind, "error": None}
    return changed(project, number, state=State.DONE, **columns)
