"""What a bisection's page says for the endings that the shared scene lacks."""

import re

from tests.web import states
from tests.web.visitor import Visitor


def test_an_interaction_proves_each_of_its_commits(reached):
    project, view = reached(states.interaction)
    visitor = Visitor(project.service)
    core, ops = f"core {project.head['core'][:10]}", f"ops {project.head['ops'][:10]}"
    said = visitor.read(view.url)
    assert "broke resnet xpu training together: it takes all of them." in said
    assert re.search(f"Just before {core} pass in .* With {core} fail in .* With it, just before {ops} pass in", said)
    assert "Another pair" not in said
    assert re.search(f"interaction broke 1 case .* {core} .* with Change {ops}", visitor.read("/"))


def test_a_fix_fails_before_and_passes_after(reached):
    project, view = reached(states.fixed)
    visitor = Visitor(project.service)
    said = visitor.read(view.url)
    assert re.search(r'fix [\d.]+% confidence core \w+ "Change 1 \(#101\)" fixed resnet', said)
    assert re.search("Just before it fail in .* With it pass in .* First passing log against last failing", said)
    assert "### resnet xpu training: fix" in said
    assert re.search("fix fixed 1 case .* Before: fail in .* After: pass in", visitor.read("/"))


def test_a_flaky_failure_shows_both_ends_failing_at_times(reached):
    project, view = reached(states.flaky)
    visitor = Visitor(project.service)
    said = visitor.read(view.url)
    assert "No commit is at fault: resnet xpu training fails at random at both ends" in said
    tallies = re.findall(r"The (?:good|bad) pair fail in (\d+) of (\d+) runs", said)
    assert [int(failed) < int(runs) for failed, runs in tallies] == [True, True]
    assert "passes and fails" in visitor.read(f"{view.url}/search")
    assert "No commit at fault flaky resnet" in visitor.read("/")


def test_an_inconclusive_search_blames_nothing_and_offers_to_go_on(reached):
    project, view = reached(states.out_of_budget)
    visitor = Visitor(project.service)
    said = visitor.read(view.url).partition("The search Replay")[0]
    assert re.search(
        "Reopen Correct the report inconclusive .* its budget ran out. .* none of them proven .*Change 2", said
    )
    assert not re.search("confidence|This is wrong|above all", said)
    assert "Need attention inconclusive resnet" in visitor.read("/")


def test_an_error_shows_the_commands_output_and_leads_to_its_run(reached):
    project, view = reached(states.failed)
    visitor = Visitor(project.service)
    page = visitor.get(view.url).text
    assert re.search("report error The search could not go on. .* the command is at fault", visitor.read(view.url))
    assert re.search(r'<a href="/runs/(\d+)">Run \1</a>, on core', page)
    assert re.search(r'id="output" class="cause">&lt;b&gt;run 7&lt;/b&gt;\n.*pyhton', page)
    assert "Need attention error resnet" in visitor.read("/")


def test_commits_that_cannot_be_built_are_all_listed(reached):
    project, view = reached(states.unbuildable_range)
    visitor = Visitor(project.service)
    said = visitor.read(f"/bisections/{view.id}")
    assert view.verdict.kind == "range"
    assert all(commit.subject in said.partition("The search")[0] for commit in view.verdict.commits)
    assert "cannot be tested apart" in visitor.read("/")
    assert "unbuildable" in visitor.read(f"/bisections/{view.id}/search")
    unbuilt = next(run for run in view.steps if run.outcome == "unbuildable")
    assert "no member named" in visitor.read(f"/runs/{unbuilt.id}")


def test_a_failure_other_than_the_reported_one_is_set_beside_it_once(reached):
    project, view = reached(states.mismatched)
    said = Visitor(project.service).read(view.url).partition("To take away")[0]
    assert re.search("not as reported Reported .* Seen, in run .* cannot import name", said)
    assert said.count("not as reported") == 1
