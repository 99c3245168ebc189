"""What a bisection's page says for the endings that the shared scene lacks, each from the shortest history."""

import re

from tests.support.project import BUG
from tests.web.visitor import Visitor


def test_an_interaction_proves_each_of_its_commits(plain_project):
    project = plain_project.configure(follow_up=True)
    project.ops.commits([{"files": {"a": ""}, "time": 0}, {"files": {"marks/two": ""}, "time": 1}])
    project.core.commits([{"files": {"ops.txt": project.ops.line[0]}}, {"files": {"marks/one": ""}}])
    project.before("test.sh", '(cd "$LASTGOOD_BUILD"; [ -e one ] && [ -e two ] && touch bug)')
    view, visitor = project.bisect(), Visitor(project.service)
    core, ops = f"core {project.head['core'][:10]}", f"ops {project.head['ops'][:10]}"
    said = visitor.read(view.url)
    assert "broke resnet xpu training together: it takes all of them." in said
    assert re.search(f"Just before {core} pass in .* With {core} fail in .* With it, just before {ops} pass in", said)
    assert "Another pair" not in said
    assert re.search(f"interaction broke 1 case .* {core} .* with Change {ops}", visitor.read("/"))


def test_a_fix_fails_before_and_passes_after(plain_project):
    project = plain_project.history(core={0: BUG, 1: dict.fromkeys(BUG)}, size=1)
    view, visitor = project.bisect(goal="fix", good={}, bad=project.good), Visitor(project.service)
    said = visitor.read(view.url)
    assert re.search(r'fix [\d.]+% confidence core \w+ "Change 1 \(#101\)" fixed resnet', said)
    assert re.search("Just before it fail in .* With it pass in .* First passing log against last failing", said)
    assert "### resnet xpu training: fix" in said
    assert re.search("fix fixed 1 case .* Before: fail in .* After: pass in", visitor.read("/"))


def test_a_flaky_failure_shows_both_ends_failing_at_times(plain_project):
    project = plain_project.history(size=1)
    project.before(
        "test.sh",
        'cd "$LASTGOOD_BUILD"; turn="$OLDPWD/turn-$LASTGOOD_COMMIT_CORE"; rm -f bug; rm "$turn" || touch "$turn" bug',
    )
    view, visitor = project.bisect(), Visitor(project.service)
    said = visitor.read(view.url)
    assert "No commit is at fault: resnet xpu training fails at random at both ends" in said
    tallies = re.findall(r"The (?:good|bad) pair fail in (\d+) of (\d+) runs", said)
    assert [int(failed) < int(runs) for failed, runs in tallies] == [True, True]
    assert "passes and fails" in visitor.read(f"{view.url}/search")
    assert "No commit at fault flaky resnet" in visitor.read("/")


def test_an_inconclusive_search_blames_nothing_and_offers_to_go_on(plain_project):
    project = plain_project.history(core={2: BUG}, size=3).configure(search='budget = "1h"')
    view, visitor = project.bisect(), Visitor(project.service)
    said = visitor.read(view.url).partition("The search Replay")[0]
    assert re.search("Reopen inconclusive .* its budget ran out. .* none of them proven .*Change 2", said)
    assert not re.search("confidence|This is wrong|above all", said)
    assert "Need attention inconclusive resnet" in visitor.read("/")


def test_an_error_shows_the_commands_output_and_leads_to_its_run(plain_project):
    project = plain_project.history(size=1)
    (project.folder / "test.sh").write_text("echo '<b>run 7</b>'; pyhton train.py")
    view, visitor = project.bisect(), Visitor(project.service)
    page = visitor.get(view.url).text
    assert re.search("Reopen error The search could not go on. .* the command is at fault", visitor.read(view.url))
    assert re.search(r'<a href="/runs/(\d+)">Run \1</a>, on core', page)
    assert re.search(r'id="output" class="cause">&lt;b&gt;run 7&lt;/b&gt;\n.*pyhton', page)
    assert "Need attention error resnet" in visitor.read("/")
