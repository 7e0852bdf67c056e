"""Rewrites the models in this folder, with TensorFlow's outputs for them.

usage: python -m tests.models.generate
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx.parser

from tests.support.cases import write_case
from tests.support.litert import Tensors
from tests.support.paths import MODELS
from tests.support.tensorflow import keras, randomize_weights, tf

v1 = tf.compat.v1
random = np.random.default_rng(1)


def floats(*shape: int) -> Any:
    return random.uniform(-1, 1, shape).astype(np.float32)


def batches(name: str, *shape: int) -> list[Tensors]:
    return [{name: floats(batch, *shape)} for batch in (1, 3)]


def record(folder: Path, function: Any, inputs: list[Tensors], **settings: Any) -> None:
    """Writes the case of a function that returns a dictionary of tensors."""
    data = [(given, {name: np.asarray(y) for name, y in function(**given).items()}) for given in inputs]
    write_case(folder, {"model": "model"} | settings, data)


def in_session(session: Any, outputs: dict[str, Any]) -> Callable[..., Any]:
    return lambda **inputs: session.run(outputs, {f"{name}:0": value for name, value in inputs.items()})


def dense(folder: Path) -> None:
    """A subclassed Keras model, whose variables can be bound only through the object graph."""

    class Classifier(keras.Model):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.layer = keras.layers.Dense(64, activation="relu")

        def call(self, x: Any) -> Any:
            return self.layer(x)

    model = Classifier()
    model(floats(1, 128))
    randomize_weights(model, random)
    serve = tf.function(lambda x: model(x), input_signature=[tf.TensorSpec([None, 128], name="x")])
    tf.saved_model.save(model, folder / "model", signatures=serve)
    record(folder, lambda x: {"output_0": model(x)}, batches("x", 128))


def convnet(folder: Path) -> None:
    """A Keras 3 export with padding, batch normalisation and activations to fold."""
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((12, 10, 3), name="image"),
            layers.ZeroPadding2D(((0, 1), (0, 1))),
            layers.Conv2D(8, 3, strides=2, use_bias=False),
            layers.BatchNormalization(),
            layers.ReLU(6.0),
            layers.DepthwiseConv2D(3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(5, activation="softmax"),
        ]
    )
    randomize_weights(model, random)
    model.export(folder / "model", verbose=False)
    record(folder, lambda image: {"output_0": model(image)}, batches("image", 12, 10, 3))


def two_signatures(folder: Path) -> None:
    """Both signatures multiply by one matrix, and neither is called serving_default."""
    root = tf.Module()
    root.matrix = tf.Variable(floats(48, 32))
    root.bias = tf.Variable(floats(32))
    functions = {
        "embed": lambda x: {"embedding": tf.tanh(x @ root.matrix + root.bias)},
        "score": lambda x: {
            "total": tf.reduce_sum(x @ root.matrix, 1),
            "best": tf.argmax(x @ root.matrix, 1),
        },
    }
    spec = tf.TensorSpec([None, 48], name="x")
    signatures = {key: tf.function(body).get_concrete_function(spec) for key, body in functions.items()}
    tf.saved_model.save(root, folder / "model", signatures=signatures)
    for key, body in functions.items():
        record(folder / key, body, batches("x", 48), model="../model", signature=key)


def save_functions(folder: Path, bodies: dict[str, Callable[[Any, Any], Any]]) -> Any:
    root = tf.Module()
    root.matrix = tf.Variable(floats(6, 4))

    def bound(body: Callable[[Any, Any], Any]) -> Any:
        return tf.function(
            lambda x: body(x, root.matrix), input_signature=[tf.TensorSpec([None, 6], name="x")]
        )

    for name, body in bodies.items():
        setattr(root, name, bound(body))
    tf.saved_model.save(root, folder / "model", signatures={})
    return root


def no_signatures(folder: Path) -> None:
    """Holds one tf.function and no signature."""
    root = save_functions(folder, {"predict": lambda x, matrix: tf.sigmoid(x @ matrix)})
    record(folder, lambda x: {"output_0": root.predict(x)}, batches("x", 6))


def two_functions(folder: Path) -> None:
    """Holds two tf.functions and no signature."""
    root = save_functions(folder, {"project": tf.matmul, "rectify": lambda x, matrix: tf.nn.relu(x @ matrix)})
    record(folder, lambda x: {"output_0": root.rectify(x)}, batches("x", 6), signature="rectify")


def tf1(folder: Path) -> None:
    """Both kinds of variable, a training op, and a checkpoint that differs from the initialisers."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 7], "x")
        kernel = v1.get_variable("kernel", initializer=floats(7, 3), use_resource=False)
        bias = v1.get_variable("bias", initializer=floats(3), use_resource=True)
        outputs = {"scores": tf.tanh(x @ kernel + bias)}
        train = v1.train.GradientDescentOptimizer(0.5).minimize(tf.reduce_mean(outputs["scores"]))
        session.run(v1.global_variables_initializer())
        session.run(train, {x: floats(4, 7)})
        v1.saved_model.simple_save(session, str(folder / "model"), {"x": x}, outputs)
        record(folder, in_session(session, outputs), batches("x", 7))


def add(folder: Path) -> None:
    """A text GraphDef that adds two vectors of integers."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        left, right = (v1.placeholder(tf.int32, [4], name) for name in ("input0", "input1"))
        outputs = {"Add": tf.raw_ops.Add(x=left, y=right, name="Add")}
        tf.io.write_graph(graph, str(folder), "add.pbtxt")
        inputs = {name: random.integers(-99, 99, 4, np.int32) for name in ("input0", "input1")}
        record(folder, in_session(session, outputs), [inputs], model="add.pbtxt")


def frozen(folder: Path) -> None:
    """A binary GraphDef with two outputs, and a second case that cuts it in the middle."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        image = v1.placeholder(tf.float32, [None, 6, 5, 2], "image")
        features = tf.nn.relu(tf.nn.conv2d(image, floats(3, 2, 2, 4), 1, "SAME"), "features")
        logits = tf.matmul(tf.reduce_mean(features, [1, 2]), floats(4, 3), name="logits")
        outputs = {
            "label": tf.argmax(logits, 1, name="label"),
            "scores": tf.nn.softmax(logits, name="scores"),
        }
        tf.io.write_graph(graph, str(folder), "model.pb", as_text=False)
        record(folder, in_session(session, outputs), batches("image", 6, 5, 2), model="model.pb")
        cut = {"model": "../model.pb", "input_arrays": ["features"], "output_arrays": ["logits"]}
        record(folder / "cut", in_session(session, {"logits": logits}), batches("features", 6, 5, 4), **cut)


def unexported(folder: Path) -> None:
    """Keras's own formats, which hold no graph."""
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    folder.mkdir()
    for name in ("model.keras", "model.h5"):
        model.save(folder / name)


def tiny(folder: Path) -> None:
    """For tests in C, which cannot make ONNX or npz."""
    text = """<ir_version: 10, opset_import: ["": 21]>
        tiny (float[1, 2] x) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
            product = MatMul(x, w)
            y = Relu(product)
        }"""
    folder.mkdir()
    (folder / "model.onnx").write_bytes(onnx.parser.parse_model(text).SerializeToString())
    np.savez_compressed(folder / "inputs.npz", x=np.ones((1, 2), np.float32))


def main() -> None:
    keras.utils.set_random_seed(1)
    for build in (
        dense,
        convnet,
        two_signatures,
        no_signatures,
        two_functions,
        tf1,
        add,
        frozen,
        unexported,
        tiny,
    ):
        shutil.rmtree(MODELS / build.__name__, ignore_errors=True)
        build(MODELS / build.__name__)


if __name__ == "__main__":
    main()
