"""Writes NAME.tflite for each model and mode with TensorFlow's own converter.

Usage: python -m tests.tensorflow.converted_models FOLDER [NAME...]
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tf_keras

from tests.support.tensorflow import randomize_weights, tf

layers = tf_keras.layers
Recipe = Callable[[Any], Any]
RECIPES: dict[str, tuple[Recipe, list[int], str]] = {}


def model(shape: list[int], modes: str) -> Callable[[Recipe], Recipe]:
    def register(recipe: Recipe) -> Recipe:
        RECIPES[recipe.__name__] = (recipe, shape, modes)
        return recipe

    return register


@model([1, 12, 10, 3], "float half hybrid int8 uint8 int16 sparse")
def convnet(x: Any) -> Any:
    x = layers.Conv2D(48, 3, strides=2, padding="same", activation="relu")(x)
    y = layers.DepthwiseConv2D(5, padding="same", activation=tf.nn.relu6)(x)
    x = layers.MaxPooling2D(2, 1)(x + layers.Conv2D(48, 1)(y))
    x = layers.Conv2D(8, 2, dilation_rate=2)(layers.ZeroPadding2D(((1, 0), (0, 2)))(x))
    x = layers.Concatenate()([x, layers.AveragePooling2D(3, 1, "same")(x)])
    return layers.Dense(16, activation="softmax")(layers.Flatten()(x))


@model([1, 4, 6, 4], "float int8")
def decoder(x: Any) -> Any:
    x = layers.LeakyReLU(0.2)(layers.Conv2DTranspose(8, 3, strides=2, padding="same")(x))
    x = tf.image.resize(tf.nn.depth_to_space(x, 2), [9, 11])
    x = tf.image.resize(layers.PReLU(shared_axes=[1, 2])(x), [12, 13], "nearest")
    x = tf.pad(x, [[0, 0], [2, 1], [1, 1], [0, 0]], "REFLECT")
    return tf.tanh(x) * tf.sigmoid(tf.reduce_mean(x, [1, 2], keepdims=True))


@model([2, 5, 32], "float hybrid int8")
def attention(x: Any) -> Any:
    query, key, value = tf.split(layers.Dense(96)(x), 3, -1)
    weights = tf.nn.softmax(tf.matmul(query, key, transpose_b=True) * 0.25)
    return tf.transpose(tf.nn.gelu(tf.matmul(weights, value) - x), [1, 0, 2])


@model([2, 5, 32], "float hybrid")
def lstm(x: Any) -> Any:
    x = layers.LSTM(40, return_sequences=True)(x)
    return layers.LSTM(6, go_backwards=True)(x)


@model([2, 5, 4], "float")
def gru(x: Any) -> Any:
    return layers.GRU(6, return_sequences=True)(x)


@model([2, 7], "float hybrid")
def embedding(x: Any) -> Any:
    return layers.Embedding(64, 32)(tf.cast(tf.abs(x) * 60, tf.int32))


@model([2, 64], "float")
def spectrum(x: Any) -> Any:
    bins = tf.signal.stft(x, 16, 8)
    return tf.abs(bins) + tf.math.real(bins) - 2 * tf.math.imag(bins)


@model([3, 4, 4], "float")
def tensor_ops(x: Any) -> Any:
    rows = tf.raw_ops.Select(condition=x[:, 0, 0] > 0, x=x, y=tf.add_n([x, x * x, -tf.abs(x)]))
    square = tf.linalg.set_diag(rows, x[..., 1]) + tf.linalg.diag(x[:, ::-1, 2])
    square = tf.reverse_sequence(square, [1, 4, 3], seq_axis=1, batch_axis=0)
    buckets = tf.cast(tf.raw_ops.Bucketize(input=x, boundaries=[-0.5, 0.1, 0.4]), tf.float32)
    places = tf.unique(tf.reshape(buckets, [-1]), tf.int64)[1]
    square += buckets + tf.cast(tf.reshape(places, [3, 4, 4]), tf.float32)
    return tf.math.segment_sum(square, [0, 0, 1]) + tf.math.unsorted_segment_sum(x, [1, 0, 1], 2)


def convert(recipe: Recipe, shape: list[int], mode: str) -> bytes:
    random = np.random.default_rng(1)
    tf_keras.utils.set_random_seed(1)
    x = layers.Input(batch_shape=shape, name="x")
    network = tf_keras.Model(x, layers.Lambda(recipe)(x) if recipe is tensor_ops else recipe(x))
    randomize_weights(network, random)
    converter = tf.lite.TFLiteConverter.from_keras_model(network)

    def samples() -> Iterator[list[Any]]:
        for _ in range(20):
            yield [random.uniform(-1, 1, shape).astype(np.float32)]

    if mode == "sparse":
        for weight in network.weights:
            blocks = random.random((*weight.shape[:-1], 1)) < 0.2
            weight.assign(weight * blocks if len(weight.shape) > 1 else weight)
        dense = network.weights[-2]
        dense.assign(dense * np.repeat(random.random((dense.shape[0] // 16, 16)) < 0.3, 16, 0))
        converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    elif mode != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "half":
        converter.target_spec.supported_types = [tf.float16]
    if mode in ("int8", "uint8", "int16"):
        converter.representative_dataset = samples
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(mode)
        wide = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [
            wide if mode == "int16" else tf.lite.OpsSet.TFLITE_BUILTINS_INT8
        ]
    return bytes(converter.convert())


class Stateful(tf.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        self.total = tf.Variable([1.0, 2.0, 3.0])

    def step(self, x: Any) -> Any:
        for _ in tf.range(tf.cast(tf.abs(x[0]) * 3, tf.int32) + 1):
            self.total.assign_add(x)
        return tf.cond(x[1] > 0, lambda: self.total * x, lambda: self.total - x)


def convert_stateful() -> bytes:
    module = Stateful()
    function = tf.function(module.step).get_concrete_function(tf.TensorSpec([3], name="x"))
    return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function], module).convert())


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, (recipe, shape, modes) in RECIPES.items():
        for mode in modes.split():
            if not names or f"{name}_{mode}" in names:
                (folder / f"{name}_{mode}.tflite").write_bytes(convert(recipe, shape, mode))
    if not names or "stateful_float" in names:
        (folder / "stateful_float.tflite").write_bytes(convert_stateful())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
