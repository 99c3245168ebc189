"""Each report in samples/ against its model-labelled reading. A key that a label leaves out is not judged.

Where a label has `may_ask`, a question to the sender is as good as the right reading.
"""

import json
from pathlib import Path

import pytest

from lastgood.logs import read

SAMPLES = Path(__file__).with_name("samples")
PAIRS = json.loads((SAMPLES / "pairs.json").read_text())


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.txt")), ids=lambda sample: sample.stem)
def test_sample_is_read_as_labelled(sample):
    reading = read(sample.read_text())

    def values(field):
        return {getattr(finding, field) for finding in reading.findings} - {None}

    labels = json.loads(sample.with_suffix(".json").read_text())
    assert labels.pop("may_ask", False) or reading.is_sure
    for key, label in labels.items() if reading.is_sure else ():
        if key in ("failed", "good", "bad"):
            assert getattr(reading, key) == label
        elif key == "models":
            assert values("model") == set(label)
        elif key == "tests":
            assert {test_id.split("::")[-1].split(".")[-1] for test_id in values("test_id")} == set(label)
        elif key == "cause_contains":
            assert any(label in cause for cause in values("cause"))
        else:
            assert values(key) == {label}


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair["why"])
def test_signatures_are_equal_only_for_the_same_failure(pair):
    (one,), (other,) = read(pair["a"]).findings, read(pair["b"]).findings
    assert (one.signature == other.signature) is pair["same"]
