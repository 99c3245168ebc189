import gzip
import io
import tarfile

import pytest

from tests.ledger.nights import METRIC

ACCURACY = "inductor_timm_models_amp_bf16_training_xpu_accuracy.csv"
PERFORMANCE = ACCURACY.replace("accuracy", "performance")
STATUSES = "dev,name,batch_size,accuracy\nxpu,dla102,8,pass\nxpu,resnet,8,fail_accuracy\nxpu,vgg,8,pass_due_to_skip\n"
SPEEDUPS = "dev,name,batch_size,speedup,abs_latency\nxpu,dla102,8,0.0000,0\nxpu,resnet,8,1.5,20.1\n"
JUNIT = """<testsuite><testcase classname="test_ops.TestXPU" name="test_add"/>
<testcase classname="test_ops.TestXPU" name="test_mul"><failure message="RuntimeError: no kernel"/></testcase>
<testcase classname="test_ops.TestXPU" name="test_div"><skipped/></testcase></testsuite>"""
SPEED_TEST = f'[tests.speed]\ncommand = "true"\n{METRIC}'


def packed(files):
    body = io.BytesIO()
    with tarfile.open(fileobj=body, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return body.getvalue()


def send(nights, body, night=1, headers=None, **query):
    query["commit"] = [f"{repo}={sha}" for repo, sha in nights.pair(night).items()]
    return nights.http.post("/api/v1/results/file", params=query, content=body, headers=headers)


def statuses(nights):
    return {(case["model"] or case["test_id"][-8:], case["test"]): case["status"] for case in nights.get()["items"]}


def test_a_sentence_in_a_log_fails_no_case(plain_nights):
    plain_nights.project.history()
    answer = send(plain_nights, "Checking that case: the job hangs after the first step\n", model="resnet")
    assert (answer.status_code, "No result was found" in answer.text, statuses(plain_nights)) == (422, True, {})


def test_a_folder_of_every_kind_is_one_upload(plain_nights):
    plain_nights.project.configure(more=SPEED_TEST).history()
    files = {f"night/{ACCURACY}": STATUSES, PERFORMANCE: SPEEDUPS, "ut/ops.xml": JUNIT, "a.py": "xpu  train a\npass\n"}
    assert send(plain_nights, packed(files)).is_success
    assert statuses(plain_nights) == {
        ("dla102", "train"): "passing",
        ("resnet", "train"): "failing",
        ("dla102", "speed"): "failing",
        ("resnet", "speed"): "passing",
        ("test_add", "train"): "passing",
        ("test_mul", "train"): "failing",
    }
    assert plain_nights.get(suite="timm_models", dtype="amp_bf16", mode="training")["total"] == 4


def test_an_unreadable_row_is_named_and_costs_no_other(plain_nights):
    plain_nights.project.history()
    answer = send(plain_nights, STATUSES.replace("dla102", "<b>dla</b> & 102").encode(), name=ACCURACY).json()
    assert (answer["failed"], f"{ACCURACY} was not read whole. Line 2" in answer["notes"][0]) == (1, True), answer


def test_a_speed_up_never_vouches_for_accuracy(plain_nights):
    plain_nights.project.history()
    answer = send(plain_nights, gzip.compress(SPEEDUPS.encode()), name=PERFORMANCE).json()
    assert answer["notes"][0].startswith("2 results left out. A speed-up needs a test")
    assert statuses(plain_nights) == {}


def test_the_sender_names_the_case_of_a_log_that_does_not(plain_nights):
    plain_nights.project.configure(test=METRIC).history()
    assert "names no model" in send(plain_nights, b"1.50x\n").json()["notes"][0]
    send(plain_nights, b"1.50x\n", model="resnet")
    [started] = send(plain_nights, b"RuntimeError: no kernel\n", night=2, model="resnet").json()["bisections"]
    assert plain_nights.case()["value"] == 1.5
    assert plain_nights.project.view(started["id"]).finding["cause"] == "RuntimeError: no kernel"


def test_the_job_summary_keeps_a_name_as_text(plain_nights):
    plain_nights.project.history()
    send(plain_nights, b"xpu  train resnet\npass\n", device="<b>@all|")
    log = b"xpu  train resnet\nfail_accuracy\n"
    summary = send(plain_nights, log, night=2, headers={"Accept": "text/markdown"}, device="<b>@all|").text
    assert "| resnet \\<b\\>@\N{ZERO WIDTH SPACE}all\\| training | queued |" in summary


@pytest.mark.parametrize(
    ("body", "words"),
    [(b"", "No result was found"), (packed({"a.log": "".join(map(str, range(10**5)))})[:-5000], "is damaged")],
    ids=["empty", "cut"],
)
def test_a_body_without_results_is_refused(plain_nights, body, words):
    plain_nights.project.history()
    answer = send(plain_nights, body)
    assert (answer.status_code, words in answer.json()["detail"]) == (422, True), answer.text
