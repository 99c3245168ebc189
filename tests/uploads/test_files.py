"""A night's files, laid out as torch-xpu-ops's CI lays them out, on the config that `init` writes."""

import io
import json

import pytest

from lastgood.config.load import load_config
from lastgood.config.profiles.writing import write_profile
from lastgood.config.schema import Cases
from lastgood.errors import InputError
from lastgood.ledger.uploads.files import upload_of_files
from lastgood.ledger.uploads.requests import ResultFileFields
from tests.logs.packing import workbook, zipped
from tests.logs.test_json_results import record
from tests.support.project import failure_log

STEM = "inductor_timm_models_amp_bf16_training_xpu"
FOLDER = f"timm_models/amp_bf16/{STEM}"
ROWS = ["dev,name,batch_size,accuracy", "xpu,dla102,8,pass", "xpu,vgg16,8,pass", "xpu,moco,0,eager_fail_to_run"]
# CI appends the file's name to each line.
ACCURACY = "".join(f"{row},{STEM}_accuracy.csv\n" for row in ROWS)
PERFORMANCE = "dev,name,batch_size,speedup,abs_latency,compilation_latency\nxpu,dla102,8,2.0,10.0,70\nxpu,vgg16,0,0,0\n"
COMMAND = "++ python benchmarks/dynamo/timm_models.py --{} --amp -d xpu --amp-dtype bfloat16 --training --freezing\n"
DOWNLOAD = "huggingface_hub.errors.LocalEntryNotFoundError: Please check your connection"
NIGHT = {
    f"{FOLDER}_accuracy.csv": ACCURACY,
    f"{FOLDER}_accuracy.json": json.dumps(record("dla102", "accuracy", "pass")) + "\n",
    f"{FOLDER}_accuracy_card0.log": COMMAND.format("accuracy")
    + f"xpu  train dla102\npass\nxpu  train moco\n{DOWNLOAD}\neager_fail_to_run\n",
    f"{FOLDER}_performance.csv": PERFORMANCE,
    f"{FOLDER}_performance_compilation_metrics.csv": "dev,name,batch_size,Scheduler.codegen\nxpu,dla102,8,1.5\n",
    f"{FOLDER}_performance_all.log": COMMAND.format("performance")
    + "xpu  train dla102\n2.000x\nxpu  train vgg16\nTypeError: no layout\nwarmup_failed\n",
    "summary_accuracy.csv": ACCURACY,
    "Inductor_E2E_Test_Report.xlsx": workbook({"timm_models_amp_bf16_tra_acc": [row.split(",")[1:] for row in ROWS]}),
}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    write_profile("pytorch-xpu", folder)
    cases = Cases(hardware=["pvc", "bmg"], variants=["freezing"])
    return load_config(folder / "lastgood.toml").model_copy(update={"cases": cases})


def uploaded(config, body, **fields):
    body = io.BytesIO(body.encode() if isinstance(body, str) else body)
    return upload_of_files(config, ResultFileFields(commit=["pytorch=main"], **fields), body)


def said(upload):
    return {(case.model, case.test, case.variant): (it.passed, it.value) for case, it in upload.results.items()}


def test_each_run_of_an_artifact_is_one_case_of_the_right_test(config):
    upload = uploaded(config, zipped(NIGHT), name="Inductor-nightly-bmg.zip")
    assert said(upload) == {
        ("dla102", "accuracy", "freezing"): (True, None),
        ("vgg16", "accuracy", "freezing"): (True, None),
        ("dla102", "compiled-latency", "freezing"): (True, 10.0),
        ("dla102", "eager-latency", "eager+freezing"): (True, 20.0),
        ("vgg16", "compiled-latency", "freezing"): (False, None),
        ("vgg16", "eager-latency", "eager+freezing"): (False, None),
    }
    assert {(case.hardware, case.dtype, case.mode) for case in upload.results} == {("bmg", "amp_bf16", "training")}
    assert {it.finding["cause"] for it in upload.results.values() if it.finding} == {"TypeError: no layout"}
    assert upload.notes == [
        f"1 result left out. The machine is at fault, and no commit: {DOWNLOAD}",
        f"1 file gave no result: Inductor-nightly-bmg.zip/{FOLDER}_performance_compilation_metrics.csv.",
    ]
    assert upload.warning is None


def test_any_text_file_is_read_and_each_that_gave_nothing_is_named(config):
    files = {f"{FOLDER}_accuracy.stderr": "xpu  train vgg16\npass\n", "pip.freeze": "torch==2.9.0\n"}
    files |= {"run.py": "TypeError: source", "model.pt": zipped({"a.log": "xpu  train a\npass"}), ".git/HEAD": "main"}
    upload = uploaded(config, zipped(files))
    assert [case.model for case in upload.results] == ["vgg16"]
    assert (upload.notes, upload.warning) == (["3 files gave no result: run.py, model.pt, pip.freeze."], None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mocha.err", "  3 passing\n  1 failing\n"),
        ("cypress.json", '{"stats": {"failures": 3}}'),
        ("crash.log", "Segmentation fault (core dumped)\n"),
        ("scores.csv", "step,loss\n1,0.5\n"),
        ("junit.xml", '<testsuite><testcase classname="t" name="test_a"/><testc'),
    ],
)
def test_file_that_looks_like_results_and_is_not_read_is_a_warning(config, name, text):
    upload = uploaded(config, zipped({f"{FOLDER}_accuracy.csv": ACCURACY, name: text}))
    assert upload.warning.endswith(f": {name}.")


def test_a_failure_on_one_card_is_not_explained_by_the_other_cards_log(config):
    files = {f"pvc/{name}": text for name, text in NIGHT.items()} | {f"bmg/{FOLDER}_accuracy.csv": ACCURACY}
    moco = [case.hardware for case in uploaded(config, zipped(files)).results if case.model == "moco"]
    assert moco == ["bmg"]


def test_a_test_that_is_named_gets_its_own_latency(config):
    upload = uploaded(config, PERFORMANCE, name=f"{STEM}_performance.csv", test="eager-latency")
    assert said(upload)["dla102", "eager-latency", "eager"] == (True, 20.0)
    assert len(upload.results) == 2


def test_a_file_of_an_unknown_layout_is_named(config):
    with pytest.raises(InputError, match=r"a\.json is JSON of an unknown layout"):
        uploaded(config, zipped({"a.json": '{"tests": []}'}))


def test_a_zip_is_a_report_too_and_a_pdf_is_none(plain_project):
    api, good = plain_project.history().client(), {"good": f"core={plain_project.good['core']}"}
    answer = api.post("/api/v1/reports/file", params=good, content=zipped({"job/3_test.txt": failure_log()}))
    assert len(answer.json()["bisections"]) == 1
    for body, words in ((b"%PDF-1.7\n", ".pdf"), (b'{"tests": []}', "unknown layout")):
        refusal = api.post("/api/v1/reports/file", params=good, content=body)
        assert (refusal.status_code, words in refusal.json()["detail"]) == (422, True)
