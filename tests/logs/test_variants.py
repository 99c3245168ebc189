import pytest

from lastgood.logs import Rules, read

WORDS = ("dynamic", "cpp_wrapper", "cudagraphs", "no_cudagraphs", "freezing", "backend-*", "batch-*")
LISTED = Rules(hardware=("pvc", "bmg", "bmg-lts"), variants=WORDS)
CSV = "dev,name,batch_size,accuracy\nxpu,dla102,8,fail_accuracy\n"
RUN = "python timm_models.py --accuracy -d xpu {} --only dla102\nxpu  train dla102\nfail_accuracy\n"


def places(text, rules=LISTED, name=""):
    reading = read(text, rules, name)
    found = [(result.hardware, result.variant) for result in reading.results]
    assert found == [(finding.hardware, finding.variant) for finding in reading.findings]
    return found


@pytest.mark.parametrize(
    ("name", "hardware", "variant"),
    [
        ("night/PVC/dynamic/a.csv", "pvc", "dynamic"),
        ("lts/bmg/inductor_cpp_wrapper_freezing_timm_models.csv", "bmg-lts", "cpp_wrapper+freezing"),
        ("Inductor-nightly-LTS2-bmg/inductor_no_cudagraphs_bs16.csv", "bmg", "batch-16+no_cudagraphs"),
        ("inductor_with_cudagraphs_aot_eager.csv", None, "backend-aot_eager+cudagraphs"),
        ("pvc-against-bmg/aerodynamic.csv", None, None),
    ],
)
def test_path_tells_what_the_config_lists(name, hardware, variant):
    assert places(CSV, name=name) == [(hardware, variant)]
    assert places(CSV, Rules(), name) == [(None, None)]


@pytest.mark.parametrize(
    ("flags", "variant"),
    [
        ("--backend=inductor --batch-size 8", None),
        ("--dynamic-shapes --dynamic-batch-only --freezing", "dynamic+freezing"),
        ("--backend aot_eager --batch-size 4", "backend-aot_eager+batch-4"),
        ("--disable-cudagraphs --inductor-config cpp_wrapper=True", "cpp_wrapper+no_cudagraphs"),
    ],
)
def test_command_tells_the_variant(flags, variant):
    assert places(RUN.format(flags)) == [(None, variant)]
    assert places(RUN.format(flags), Rules(variants=("other",))) == [(None, None)]


def test_benchmark_on_cuda_uses_cuda_graphs_and_its_environment_counts():
    log = "TORCHINDUCTOR_CPP_WRAPPER=1 " + RUN.format("--output=/ci/pvc/a.csv").replace("xpu", "cuda")
    assert places(log) == [("pvc", "cpp_wrapper+cudagraphs")]


def test_two_variants_in_one_log_are_two_cases():
    assert places(RUN.format("") + RUN.format("--dynamic-shapes")) == [(None, None), (None, "dynamic")]


def test_command_below_its_log_tells_the_variant_too():
    assert places("xpu  train dla102\nfail_accuracy\n" + RUN.format("--freezing")) == [(None, "freezing")]


def test_unit_test_has_hardware_but_no_variant():
    assert places("FAILED t.py::test_a\n", name="pvc/test_dynamic_shapes.log") == [("pvc", None)]
