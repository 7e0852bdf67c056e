"""SavedModels of each vintage, and how their entry points are chosen."""

import shutil

import pytest

from tests.support.cases import Case, assert_same_outputs, read_data
from tests.support.litert import LiteModel
from tests.support.paths import MODELS

TWO_SIGNATURES = MODELS / "two_signatures"


@pytest.fixture
def artifact(tmp_path):
    return tmp_path / "model.tflite"


@pytest.mark.parametrize(
    "name",
    [
        "dense",
        "convnet",
        "tf1",
        "no_signatures",
        "two_functions",
        "two_signatures/embed",
        "two_signatures/score",
    ],
)
def test_outputs_match_tensorflow(shared_smelt, artifact, name):
    case = Case(MODELS / name)
    shared_smelt.compile(case.model, artifact, *case.flags)
    case.check(artifact)


def test_the_interface_keeps_names_types_and_unknown_dimensions(shared_smelt, artifact):
    report = shared_smelt.compile(TWO_SIGNATURES / "model", artifact, "--signature", "score")
    assert report["inputs"] == [{"name": "x", "dtype": "float32", "shape": [-1, 48]}]
    assert report["outputs"] == [
        {"name": "best", "dtype": "int64", "shape": [-1]},
        {"name": "total", "dtype": "float32", "shape": [-1]},
    ]
    model = LiteModel(artifact)
    assert model.signatures == {"score": {"inputs": ["x"], "outputs": ["best", "total"]}}
    assert model.input_shapes() == {"x": [-1, 48]}


def test_serving_default_is_chosen_and_a_remark_names_the_rest(shared_smelt, artifact):
    report = shared_smelt.compile(MODELS / "convnet" / "model", artifact)
    assert list(LiteModel(artifact).signatures) == ["serving_default"]
    remarks = [row["message"] for row in report["diagnostics"] if row["severity"] == "remark"]
    assert any("serve" in remark for remark in remarks)


@pytest.mark.parametrize("flags", [["--all-signatures"], ["--signature", "score", "--signature", "embed"]])
def test_several_signatures_share_their_weights(shared_smelt, artifact, flags):
    report = shared_smelt.compile(TWO_SIGNATURES / "model", artifact, *flags)
    assert len(report["signatures"]) == 2
    assert sorted(LiteModel(artifact).signatures) == ["embed", "score"]
    for key in ("embed", "score"):
        Case(TWO_SIGNATURES / key).check(artifact, key)
    matrix_bytes = 48 * 32 * 4
    assert matrix_bytes < artifact.stat().st_size < 2 * matrix_bytes


@pytest.mark.parametrize("flags", [[], ["--signature", "classify"]])
@pytest.mark.parametrize(
    ("name", "choices"), [("two_signatures", ["embed", "score"]), ("two_functions", ["project", "rectify"])]
)
def test_an_unclear_choice_lists_the_candidates(shared_smelt, artifact, name, choices, flags):
    message = shared_smelt("compile", MODELS / name / "model", "-o", artifact, *flags, status=1).stderr
    for word in choices + (flags[1:] or ["--signature"]):
        assert word in message


def test_input_shape_fixes_the_batch(shared_smelt, artifact):
    report = shared_smelt.compile(MODELS / "dense" / "model", artifact, "--input-shape", "x=3,128")
    assert report["outputs"][0]["shape"] == [3, 64]
    model = LiteModel(artifact)
    assert model.input_shapes() == {"x": [3, 128]}
    inputs, expected = read_data(MODELS / "dense" / "data_1.npz")
    assert_same_outputs(model.run(inputs), expected)


@pytest.mark.parametrize(
    ("shape", "word"), [("x=3,127", "128"), ("x=128", "128"), ("pixels=3,128", "pixels")]
)
def test_an_input_shape_that_does_not_fit_is_rejected(shared_smelt, artifact, shape, word):
    done = shared_smelt(
        "compile", MODELS / "dense" / "model", "-o", artifact, "--input-shape", shape, status=1
    )
    assert word in done.stderr


def test_bias_and_activation_fuse_into_the_dense_layer(shared_smelt, artifact):
    shared_smelt.compile(MODELS / "dense" / "model", artifact)
    assert LiteModel(artifact).ops == ["FULLY_CONNECTED"]


def test_padding_and_batch_norm_fold_into_the_convolution(shared_smelt, artifact):
    shared_smelt.compile(MODELS / "convnet" / "model", artifact)
    assert LiteModel(artifact).ops == [
        "CONV_2D",
        "DEPTHWISE_CONV_2D",
        "MAX_POOL_2D",
        "RESHAPE",
        "FULLY_CONNECTED",
        "SOFTMAX",
    ]


@pytest.mark.parametrize("suffix", ["", "/", "/saved_model.pb"])
def test_a_saved_model_in_an_awkward_place_gives_the_same_bytes(shared_smelt, tmp_path, artifact, suffix):
    shared_smelt.compile(MODELS / "dense" / "model", artifact)
    copy = shutil.copytree(MODELS / "dense" / "model", tmp_path / "mes modèles" / "réseau v2")
    output = copy.parent / "réseau v2.TFLITE"
    shared_smelt("compile", f"{copy}{suffix}", "-o", output, "--no-cache")
    assert output.read_bytes() == artifact.read_bytes()
