import pytest

from lastgood.logs.margins import margin_in

LINE = "E0602 utils.py:3706] RMSE (res-fp64): {}, (ref-fp64): 0.25000 and shape=torch.Size([6]). {}\n"
LIMITS = "res.dtype: torch.float32, multiplier: 2.000000, tol: 5.000000, use_larger_multiplier_for_smaller_tensor: 0"


@pytest.mark.parametrize(
    ("text", "margin"),
    [
        (LINE.format("1.02000", LIMITS), 1.02),
        (LINE.format("0,50000", LIMITS) + LINE.format("0.25000", LIMITS), 0.5),
        (LINE.format("1.50000", LIMITS) + "accuracy margin: 1.25 of the tolerance\n", 1.25),
        ("accuracy margin: 0.2 of the tolerance\nAccuracy margin: 0.1 of the tolerance", 0.2),
        (LINE.format("nan", LIMITS), None),
        (LINE.format("0.50000", "") + LIMITS, None),
        ("pass", None),
    ],
)
def test_margin_is_the_largest_share_of_the_tolerance_if_that_can_be_told(text, margin):
    assert margin_in(text) == margin
