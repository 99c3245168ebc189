import json

import pytest

from lastgood.errors import InputError
from lastgood.views.layers import compare


def recording(**errors):
    described = {"type": "Conv2d", "phase": "backward", "tensor": "weight.grad", "shape": [4, 3], "dtype": "float16"}
    layers = [
        {"module": module, "error": error, "handed_on": module == "parent", **described}
        for module, error in errors.items()
    ]
    return json.dumps({"layers": layers}).encode()


def test_first_jump_is_named_though_a_later_one_is_larger():
    report = compare(recording(stem=1e-3, conv=1e-3, head=1e-3), recording(stem=2e-3, conv=2e-2, head=0.5))
    assert [layer.module for layer in report.layers] == ["stem", "conv", "head"]
    assert report.sentence() == (
        "The numbers first go wrong in the backward pass of conv (Conv2d): the error of its weight.grad "
        "(float16, shape [4, 3]) against float64 was 1.0e-03 and rises to 2.0e-02."
    )


@pytest.mark.parametrize(("before", "after"), [(0.9, 0.9), (0.0, 2e-7), (0.1, 1e-3), (None, None)])
def test_error_that_is_old_tiny_or_shrinking_is_no_jump(before, after):
    report = compare(recording(conv=before), recording(conv=after))
    assert report.first is None
    assert report.sentence().startswith("No module")


def test_nan_is_a_jump_and_stays_a_json_number():
    report = compare(recording(conv=1.9), recording(conv=None))
    assert "NaN" in report.sentence()
    assert json.loads(report.model_dump_json())["first"]["after"] > 2


def test_module_that_only_one_side_has_is_left_out():
    assert compare(recording(conv=1e-3), recording(added=0.5, conv=1e-3)).first is None


def test_tensor_that_is_handed_on_shows_only_when_it_jumps():
    before = recording(parent=1e-3, conv=1e-3)
    assert [layer.module for layer in compare(before, before).layers] == ["conv"]
    assert compare(before, recording(parent=0.1, conv=1e-3)).first.module == "parent"


@pytest.mark.parametrize(
    "after", [b"", b"\xff", b"[]", recording(conv=float("nan")), recording(conv=-1), recording(other=0)]
)
def test_unreadable_or_unrelated_recording_is_bad_input(after):
    with pytest.raises(InputError, match=r"layers\.json"):
        compare(recording(conv=1e-3), after)
