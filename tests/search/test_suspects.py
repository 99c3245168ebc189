import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastgood.search.suspects import Clues, Touch, weigh

USUAL = {str(n): Touch(f"Change {n}", [f"lib/part{n}.py"], diff={f"lib/part{n}.py": "+x = 1"}) for n in range(40)}


@pytest.mark.parametrize(
    ("clues", "touch", "reason"),
    [
        (
            Clues(files=["/ci/venv/lib/nn/conv.py"]),
            Touch("Tidy", ["nn/conv.py"]),
            "changes nn/conv.py, which is in the traceback",
        ),
        (Clues(names=["aten::layer_norm"]), Touch("Tidy", ["src/LayerNormKernels.cpp"]), 'a path has "norm"'),
        (Clues(names=["rmsnorm"]), Touch("Tidy", ["a.c"], diff={"a.c": "+case OP_RMS_NORM:"}), 'diff has "rmsnorm"'),
        (Clues(names=["group_norm"]), Touch("Tidy", ["src/GroupNorm.cpp"]), 'a file is named for "group_norm"'),
        (Clues(names=["swin_tiny"]), Touch("Speed up Swin", ["a.py"]), 'its subject has "swin"'),
        (
            Clues(text=["KeyError: 'rope_theta'"]),
            Touch("Tidy", ["a.py"], diff={"a.py": "-rope_theta"}),
            'its diff has "rope_theta"',
        ),
    ],
)
def test_commit_that_meets_the_log_is_the_top_suspect_and_says_why(clues, touch, reason):
    suspects = weigh(clues, USUAL | {"guilty": touch})
    assert max(suspects, key=lambda sha: suspects[sha].weight) == "guilty"
    assert reason in suspects["guilty"].reason
    assert suspects["0"].reason == ""


def test_prose_is_less_suspect_than_code_even_when_it_names_the_model():
    suspects = weigh(Clues(names=["resnet"]), USUAL | {"docs": Touch("Tidy", ["docs/resnet.md"])})
    assert 0 < suspects["docs"].weight < suspects["0"].weight


def test_clue_that_every_commit_meets_favours_none():
    assert [suspect.weight for suspect in weigh(Clues(names=["part"]), USUAL).values()] == pytest.approx(
        [1] * len(USUAL)
    )


@given(st.lists(st.text()), st.lists(st.tuples(st.text(), st.lists(st.text())), min_size=1, max_size=8))
def test_no_commit_is_ever_ruled_out(words, commits):
    suspects = weigh(Clues(words, words, words), {str(n): Touch(*commit) for n, commit in enumerate(commits)})
    assert all(suspect.weight > 0 for suspect in suspects.values())
    assert sum(suspect.weight for suspect in suspects.values()) == pytest.approx(len(commits))
