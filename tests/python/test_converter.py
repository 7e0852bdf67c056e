"""smelt.lite.TFLiteConverter on SavedModels, which needs no TensorFlow."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from smelt import UsageError, lite, run
from tests.support.cases import Case, read_data
from tests.support.litert import LiteModel
from tests.support.paths import MODELS

DENSE = Case(MODELS / "dense")
DEFAULT = [lite.Optimize.DEFAULT]


def samples():
    random = np.random.default_rng(0)
    for rows in (1, 3, 20):
        yield [random.uniform(-1, 1, (rows, 128))]


def converter_with(**settings):
    converter = lite.TFLiteConverter.from_saved_model(DENSE.model)
    for name, value in settings.items():
        setattr(converter.target_spec if name.startswith("supported") else converter, name, value)
    return converter


def convert(converter, folder):
    (folder / "model.tflite").write_bytes(converter.convert())
    return folder / "model.tflite"


def test_the_dump_folder_tells_of_the_last_conversion(tmp_path):
    converter = converter_with(ir_dump_dir=tmp_path / "ir", experimental_new_converter=True)
    DENSE.check(convert(converter, tmp_path))
    assert len(list((tmp_path / "ir").iterdir())) == len(converter.job.passes)
    (tmp_path / "ir" / "notes.mlir").touch()
    converter.ir_dump_pass_regex = "^import$"
    converter.convert()
    assert sorted(path.name for path in (tmp_path / "ir").iterdir()) == ["000-import.mlir", "notes.mlir"]


def test_a_failed_conversion_dumps_up_to_the_failure(tmp_path):
    converter = converter_with(ir_dump_dir=tmp_path)
    converter.smelt_options["input_shape"] = {converter_input(): [1, 5]}
    with pytest.raises(lite.ConverterError):
        converter.convert()
    assert len(list(tmp_path.iterdir())) == len([step for step in converter.job.passes if not step.failed])


def converter_input():
    converter = converter_with()
    converter.convert()
    return converter.job.inputs[0].name


@pytest.mark.parametrize(("keys", "expected"), [(None, ["embed", "score"]), (["score"], ["score"])])
def test_signatures(tmp_path, keys, expected):
    converter = lite.TFLiteConverter.from_saved_model(MODELS / "two_signatures" / "model", keys, {"serve"})
    assert sorted(LiteModel(convert(converter, tmp_path)).signatures) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimisations": DEFAULT}, "did you mean optimizations"),
        ({"enable_timing": True}, "no setting enable_timing"),
        ({"experimental_new_converter": False}, "does not honour experimental_new_converter"),
        ({"supported_backends": ["GPU"]}, "no setting supported_backends"),
        ({"supported_ops": [lite.OpsSet.TFLITE_BUILTINS, lite.OpsSet.SELECT_TF_OPS]}, "SELECT_TF_OPS"),
        ({"optimizations": ["EXPERIMENTAL_SPARSITY"]}, "EXPERIMENTAL_SPARSITY"),
        ({"optimizations": DEFAULT, "inference_input_type": np.int16}, "int16 in inference_input_type"),
        ({"representative_dataset": samples}, "no effect without optimizations"),
        ({"supported_types": [np.float16]}, "no effect without optimizations"),
        ({"inference_output_type": np.int8}, "no effect without optimizations"),
        ({"ir_dump_pass_regex": "x"}, "no effect without ir_dump_dir"),
        (
            {"optimizations": DEFAULT, "representative_dataset": samples, "supported_types": ["float16"]},
            "rules out",
        ),
    ],
)
def test_no_setting_is_ignored(settings, message):
    with pytest.raises(UsageError, match=message):
        converter_with(**settings).convert()


def test_other_tags_are_refused():
    with pytest.raises(lite.UnsupportedSettingError, match="tags"):
        lite.TFLiteConverter.from_saved_model(DENSE.model, tags=["train"])


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (samples(), "do not call it"),
        (list, "gave no sample"),
        (lambda: [[np.zeros(128)]], r"sample 0 .* has the shape \[128\], but the model takes \[-1, 128\]"),
        (lambda: [{"wrong": np.zeros((1, 128))}], "an array for each of"),
        (lambda: [("other", {})], "the signature 'other'"),
    ],
)
def test_a_bad_dataset_is_explained(dataset, message):
    with pytest.raises(UsageError, match=message):
        converter_with(optimizations=DEFAULT, representative_dataset=dataset).convert()


def run_with_float_edges(artifact, x):
    """Returns the input's and the output's types, and the output's real values."""
    interpreter = Interpreter(model_content=artifact)
    interpreter.allocate_tensors()
    (entering,), (leaving,) = interpreter.get_input_details(), interpreter.get_output_details()
    scale, zero = entering["quantization"]
    interpreter.set_tensor(
        entering["index"], (np.round(x / scale) + zero if scale else x).astype(entering["dtype"])
    )
    interpreter.invoke()
    y = interpreter.get_tensor(leaving["index"]).astype(np.float32)
    scale, zero = leaving["quantization"]
    return entering["dtype"], leaving["dtype"], (y - zero) * scale if scale else y


INT8 = {"representative_dataset": samples, "supported_ops": [lite.OpsSet.TFLITE_BUILTINS_INT8]}


@pytest.mark.parametrize(
    ("settings", "largest_share"),
    [
        ({}, 0.35),
        ({"supported_types": [np.float16]}, 0.55),
        ({"representative_dataset": lite.RepresentativeDataset(samples)}, 0.35),
        (INT8 | {"inference_input_type": np.int8, "inference_output_type": np.int8}, 0.35),
        (INT8 | {"inference_input_type": np.uint8}, 0.35),
        (INT8 | {"inference_output_type": np.int8}, 0.35),
        (INT8 | {"inference_input_type": np.int8, "inference_output_type": np.uint8}, 0.35),
    ],
)
def test_quantization(settings, largest_share):
    artifact = converter_with(optimizations=DEFAULT, **settings).convert()
    assert len(artifact) < largest_share * len(converter_with().convert())
    x = np.random.default_rng(1).uniform(-0.9, 0.9, (1, 128))
    *types, y = run_with_float_edges(artifact, x)
    assert types == [settings.get(f"inference_{side}_type", np.float32) for side in ("input", "output")]
    (expected,) = run(DENSE.model, x).values()
    np.testing.assert_allclose(y, expected, atol=0.03 * expected.max())


def test_each_signature_has_its_own_samples(tmp_path):
    cases = {key: Case(MODELS / "two_signatures" / key) for key in ("embed", "score")}
    data = {key: read_data(case.folder / "data_0.npz") for key, case in cases.items()}
    converter = lite.TFLiteConverter.from_saved_model(MODELS / "two_signatures" / "model")
    converter.optimizations = DEFAULT
    converter.representative_dataset = lambda: [(key, data[key][0]) for key in ("embed", "score", "score")]
    model = LiteModel(convert(converter, tmp_path))
    assert "QUANTIZE" in model.ops
    for key, (inputs, expected) in data.items():
        for name, value in model.run(inputs, key).items():
            np.testing.assert_allclose(value, expected[name], atol=0.05 * np.abs(expected[name]).max())

    converter.representative_dataset = lambda: [("embed", data["embed"][0])]
    with pytest.raises(UsageError, match="no sample for the signature 'score'"):
        converter.convert()
