"""What a report asks for."""

import pytest
from pydantic import ValidationError

from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.bisection_request import choose_test
from lastgood.bisections.intake.requests import ReportFields
from lastgood.errors import InputError, describe_faults
from lastgood.logs import FailureKind, Subject, finding_from_json
from lastgood.logs.symptoms import is_left_to_runs
from lastgood.store.tables import Bisection
from tests.support.project import failure_log
from tests.workers.runs import stored

TESTS = """
[tests.loss]
command = "true"
match = { kind = "divergence" }
[tests.accuracy]
command = "true"
[tests.compiled-latency]
command = "true"
match = { kind = "performance" }
metric = { pattern = '(.+) ms', better = "lower" }
[tests.eager-latency]
command = "true"
match = { kind = "performance" }
metric = { pattern = '(.+) ms', better = "lower" }
"""
DOWNLOAD = """\
xpu  train resnet
Traceback (most recent call last):
  File "timm/models/_hub.py", line 9, in load
requests.exceptions.ConnectionError: HTTPSConnectionPool(host='huggingface.co', port=443): Max retries exceeded
"""


def accept(project, log, **fields):
    return accept_report(project.service, ReportFields(good=project.good, **fields), log, git_timeout=None)


@pytest.mark.parametrize(
    ("kind", "variant", "test"),
    [
        (None, None, "accuracy"),
        (FailureKind.DIVERGENCE, None, "loss"),
        (FailureKind.PERFORMANCE, "dynamic", "compiled-latency"),
        (FailureKind.PERFORMANCE, "dynamic+eager", "eager-latency"),
    ],
)
def test_result_goes_to_the_test_that_fits_best(plain_project, kind, variant, test):
    config = plain_project.configure(test="match = { test_id = '*' }", more=TESTS).service.config
    assert choose_test(config, None, Subject(model="resnet", variant=variant), kind) == test


def test_model_that_is_none_of_the_logs_several_is_refused_but_renames_an_only_one(plain_project):
    project, log = plain_project.history(size=4), failure_log("vgg") + failure_log("resnet")
    with pytest.raises(InputError, match="no failure with the model 'resnte', only with vgg, resnet"):
        accept(project, log, model="resnte")
    assert [row.model for row in accept(project, log, model="VGG").bisections] == ["vgg"]
    assert [row.model for row in accept(project, failure_log("m"), model="mixnet").bisections] == ["mixnet"]


def test_failed_download_starts_nothing_unless_the_sender_insists(plain_project):
    project = plain_project.history(size=4)
    refused = accept(project, DOWNLOAD)
    assert (refused.bisections, "trouble with the machine" in refused.notes[0]) == ([], True)
    assert [row.model for row in accept(project, DOWNLOAD + failure_log("vgg")).bisections] == ["vgg"]
    assert len(accept(project, DOWNLOAD, failed=True).bisections) == 1


def test_unsure_report_gets_a_question_and_once_confirmed_is_defined_by_runs(plain_project):
    api = plain_project.history(size=4).client()
    report = plain_project.report() | {"log": "##[error]No artifact\n##[error]Process completed with exit code 1."}
    for route, started in (("plans", "plans"), ("reports", "bisections")):
        answer = api.post(f"/api/v1/{route}", json=report).json()
        assert (answer["sure"], "No artifact" in answer["question"], answer[started]) == (False, True, [])
    confirmed = api.post("/api/v1/reports", json=report | {"failed": True}).json()
    assert (confirmed["sure"], confirmed["question"], len(confirmed["bisections"])) == (True, None, 1)
    assert is_left_to_runs(finding_from_json(stored(plain_project, 1, Bisection).finding))


def test_good_version_answers_the_question_about_a_baseline(plain_project):
    metric = "metric = { pattern = '(.+)x', better = 'higher' }"
    project = plain_project.configure(test=metric).history(size=4)
    log = "It is slower than the 2.11 release.\n\nModel | Ratio\n-- | --\nresnet | 0.8\n"
    assert "2.11" in accept_report(project.service, ReportFields(), log).remarks.question
    assert len(accept(project, log).bisections) == 1


def test_ctest_test_is_not_bisected_beside_its_own_failing_test_unless_it_is_named(plain_project):
    project = plain_project.history(size=4)
    log = "1/1 Test #1: ops ....***Failed  0.1 sec\n[ RUN      ] Ops.Mul\n[  FAILED  ] Ops.Mul (0 ms)\n"
    assert [row.test_id for row in accept(project, log).bisections] == ["Ops.Mul"]
    assert [row.test_id for row in accept(project, log, test_id="ops").bisections] == ["ops"]


def test_file_of_an_unknown_format_is_refused_and_not_taken_for_a_healthy_log(plain_project):
    with pytest.raises(InputError, match=r"JSON.*--failed"):
        accept(plain_project.history(size=4), '{"beam": {"tilt": 3}}')


def test_unread_logs_share_a_bisection_only_when_they_end_alike(plain_project):
    project = plain_project.history(size=4)
    first, again, other = (
        accept(project, log, failed=True).bisections[0].id for log in ("tilted by 3", "tilted by 4", "no beam")
    )
    assert first == again != other


def test_known_report_and_known_failure_say_so(plain_project):
    api, report = plain_project.history(size=4).client(), plain_project.report()
    bodies = report, report, report | {"log": f"tonight\n{report['log']}"}
    answers = [api.post("/api/v1/reports", json=body).json() for body in bodies]
    assert [(answer["bisections"][0]["joined"], answer["notes"]) for answer in answers] == [
        (False, []),
        (True, ["This report is known already: see bisection 1."]),
        (True, ["This failure has been reported before: see bisection 1."]),
    ]


def test_numbered_device_is_its_kind(plain_project):
    assert plain_project.view(plain_project.history(size=4).submit(device="XPU:0")).device == "xpu"


@pytest.mark.parametrize("written", [0.3, "0.3", ".3", "0,3", "30%", " 30 % ", "3/10", "3 in 10", "3e-1"])
def test_rate_is_read_as_people_write_it(written):
    assert ReportFields(rate=written).rate == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        *(({"rate": rate}, "rate: write how often it fails as 0.3, 30% or 3/10") for rate in (30, "0%", "1/0", "nan")),
        ({"priority": "high"}, "priority: write a whole number."),
        ({"priority": 500}, "priority: it must be at most 100."),
        ({"source_url": "ci/7"}, "source_url: write a whole web address"),
        ({"model": "m" * 2000}, "model: it is longer than 1,000 characters."),
        ({"good": {"core": ""}}, "good.core: it is empty."),
        ({"good": "abc"}, "good: write an object of names and values."),
        ({"modle": "x"}, "modle: there is no such field."),
    ],
)
def test_field_error_is_in_our_own_words(fields, words):
    with pytest.raises(ValidationError) as refused:
        ReportFields(**fields)
    assert describe_faults(refused.value.errors()).startswith(words)
