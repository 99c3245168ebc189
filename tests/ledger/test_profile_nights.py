"""torch-xpu-ops's nights, on the config that `init --profile pytorch-xpu` writes."""

import re

import pytest

from lastgood.config.profiles.writing import write_profile
from tests.ledger.test_files import ACCURACY, PERFORMANCE, packed

ACCURACIES = "dev,name,batch_size,accuracy\nxpu,dla102,8,pass\nxpu,resnet,8,{}\n"
LATENCIES = "dev,name,batch_size,speedup,abs_latency\nxpu,dla102,8,{}\nxpu,resnet,8,2.0,20.0\n"


@pytest.fixture
def send(plain_nights):
    project = plain_nights.project.history()
    config = project.folder / "lastgood.toml"
    config.unlink()
    write_profile("pytorch-xpu", project.folder)
    local = re.sub(r'(?m)^url = ".*/pytorch"', 'url = "core.git"', config.read_text())
    config.write_text(re.sub(r'(?m)^url = ".*/torch-xpu-ops"', 'url = "ops.git"', local))

    def night(number, card, accuracy, timing):
        files = {ACCURACY: ACCURACIES.format(accuracy), PERFORMANCE: LATENCIES.format(timing)}
        body = packed({f"inductor_log/timm_models/amp_bf16/{name}": text for name, text in files.items()})
        query = {"commit": [f"pytorch={project.core.line[number]}", f"torch-xpu-ops={project.ops.line[0]}"]}
        answer = plain_nights.http.post("/api/v1/results/file", params=query | {"hardware": card}, content=body)
        views = [project.view(it["id"]) for it in answer.raise_for_status().json()["bisections"]]
        return {(view.model, view.hardware, view.test) for view in views}

    return night


def test_each_result_lands_on_its_test_and_its_card(plain_nights, send):
    assert send(1, "pvc", "pass", "1.5,10.0") == send(1, "bmg", "pass", "1.5,30.0") == set()
    cases = plain_nights.get(model="dla102", hardware="pvc")["items"]
    assert [(case["test"], case["value"], case["unit"]) for case in cases] == [
        ("accuracy", None, None),
        ("compiled-latency", 10, "ms"),
        ("eager-latency", 15, "ms"),
    ]
    assert send(2, "pvc", "fail_accuracy", "1.0,15.0") == {
        ("resnet", "pvc", "accuracy"),
        ("dla102", "pvc", "compiled-latency"),
    }
    assert send(2, "bmg", "pass", "0.0,0.0") == {
        ("dla102", "bmg", "compiled-latency"),
        ("dla102", "bmg", "eager-latency"),
    }
