"""smelt.lite.TFLiteConverter on live models."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from smelt import UsageError
from smelt.lite import TFLiteConverter
from tests.support.cases import assert_close
from tests.support.litert import LiteModel
from tests.support.tensorflow import keras, randomize_weights, tf

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _same_weights():
    """The error of quantization depends on them."""
    keras.utils.set_random_seed(1)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def load(converter, folder):
    (folder / "model.tflite").write_bytes(converter.convert())
    return LiteModel(folder / "model.tflite")


def subclassed_model():
    class MyModel(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(64, activation="relu")

        def call(self, x):
            return self.dense(x)

    model = MyModel()
    model(floats(1, 128))
    randomize_weights(model, RANDOM)
    return model


def test_a_subclassed_model_from_its_concrete_function(tmp_path):
    model = subclassed_model()
    function = tf.function(model.call).get_concrete_function(tf.TensorSpec([None, 128], tf.float32))
    converter = TFLiteConverter([function])
    converter.ir_dump_dir = str(tmp_path / "ir")
    lite = load(converter, tmp_path)

    assert lite.ops == ["FULLY_CONNECTED"]
    for x in floats(1, 128), floats(5, 128):
        assert_close(lite.run({"x": x})["output_0"], model(x).numpy())
    dumps = sorted((tmp_path / "ir").iterdir())
    assert [path.stem[4:] for path in dumps] == [step.name for step in converter.job.passes]
    assert "tf.MatMul" in dumps[0].read_text()
    assert "tfl.fully_connected" in dumps[-1].read_text()

    lite = load(TFLiteConverter.from_keras_model(model), tmp_path)
    assert_close(*lite.run(dict.fromkeys(lite.input_shapes(), x)).values(), model(x).numpy())


def test_functions_keep_their_arguments_order_and_may_nest(tmp_path):
    weight = tf.Variable(3.0)

    @tf.function
    def first(z, a, scale):
        return z - a * scale, [z * weight, {"k": a + 1}]

    @tf.function
    def second(x):
        return {"y": x + weight}

    spec = tf.TensorSpec([2])
    functions = [first.get_concrete_function(spec, spec, 2.0), second.get_concrete_function(spec)]
    converter = TFLiteConverter.from_concrete_functions(functions)
    lite = load(converter, tmp_path)
    signature = converter.job.signatures["first"]
    z, a = floats(2), floats(2)
    outputs = lite.run({"z": z, "a": a}, "first")
    assert_close(
        np.stack([outputs[tensor.name] for tensor in signature.outputs]), np.stack([z - 2 * a, 3 * z, a + 1])
    )
    assert_close(lite.run({"x": z}, "second")["y"], z + 3)

    interpreter = Interpreter(model_content=TFLiteConverter(functions[:1]).convert())
    interpreter.allocate_tensors()
    for detail, value in zip(interpreter.get_input_details(), [z, a], strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    assert_close(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]), z - 2 * a)
    with pytest.raises(UsageError, match="get_concrete_function"):
        TFLiteConverter([first])


def test_frozen_and_loaded_functions(tmp_path):
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    module = tf.Module()
    module.weight = tf.Variable(3.0)
    function = tf.function(lambda z, a: z * module.weight - a).get_concrete_function(
        *[tf.TensorSpec([2])] * 2
    )
    tf.saved_model.save(module, tmp_path / "saved", function)
    loaded = tf.saved_model.load(tmp_path / "saved")
    z, a = floats(2), floats(2)
    for variant in convert_variables_to_constants_v2(function), loaded.signatures["serving_default"]:
        assert_close(*load(TFLiteConverter([variant]), tmp_path).run({"z": z, "a": a}).values(), 3 * z - a)


def two_input_model(keras):
    z, a = keras.Input((6,), name="z"), keras.Input((6,), name="a")
    return keras.Model(
        [z, a], keras.layers.Dense(4)(keras.layers.Subtract()([z, keras.layers.Dropout(0.5)(a)]))
    )


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_keras_models(tmp_path, capsys, package):
    model = two_input_model(pytest.importorskip(package))
    z, a = floats(3, 6), floats(3, 6)
    lite = load(TFLiteConverter.from_keras_model(model), tmp_path)
    assert_close(*lite.run({"z": z, "a": a}).values(), model([z, a]).numpy())
    assert capsys.readouterr().out == ""


def test_quantizing_with_tensorflows_own_settings(tmp_path):
    """The inputs' ranges are far apart, so samples that went to the wrong one would show."""
    model = two_input_model(keras)
    converter = TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec = tf.lite.TargetSpec([tf.lite.OpsSet.TFLITE_BUILTINS_INT8])
    converter.inference_input_type = converter.inference_output_type = tf.float32
    z, a = 100 * floats(30, 6), floats(30, 6)
    converter.representative_dataset = lambda: tf.data.Dataset.from_tensor_slices((z, a)).batch(1)
    lite = load(converter, tmp_path)
    assert "QUANTIZE" in lite.ops
    expected = model([z, a]).numpy()
    np.testing.assert_allclose(
        *lite.run({"z": z, "a": a}).values(), expected, atol=0.03 * np.abs(expected).max()
    )


def test_any_input_names_will_do(tmp_path):
    specs = [tf.TensorSpec([1], name=name) for name in ("My/in:0", "in", "1st", "My_in_0")]
    function = tf.function(lambda *x: tf.concat(x, 0)).get_concrete_function(*specs)
    names = ["My_in_0", "in_1", "arg_1st", "My_in_0_1"]
    outputs = load(TFLiteConverter([function]), tmp_path).run(
        {name: np.float32([i]) for i, name in enumerate(names)}
    )
    assert outputs["output_0"].tolist() == [0, 1, 2, 3]
