"""Builds the sweep's missing and outdated cases with TensorFlow, in $SMELT_SWEEP_DIR or .deps/sweep.

usage: python -m tests.tensorflow.generate [NAME_PATTERN...]
"""

import gc
import shutil
import sys
import warnings
import zlib
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.cases import write_case
from tests.support.litert import Tensors
from tests.support.tensorflow import keras, randomize_weights, tf
from tests.tensorflow.inputs import DATA_SETS, Input, parse_inputs
from tests.tensorflow.table import Row, read_rows

Function = Callable[..., Any]


def evaluate(row: Row, random: np.random.Generator, names: dict[str, Any]) -> Any:
    def weights(*shape: int) -> Any:
        return tf.constant(random.uniform(-1, 1, shape), tf.float32)

    modules = {"np": np, "tf": tf, "nn": tf.nn, "image": tf.image, "v1": tf.compat.v1, "raw": tf.raw_ops}
    return eval(row.expression, modules | {"W": weights} | names)


def build_keras(package: Any, row: Row, inputs: list[Input], random: np.random.Generator) -> Any:
    package.utils.set_random_seed(int(random.integers(2**31)))
    tensors = {x.name: package.Input(batch_shape=x.shape, dtype=x.dtype, name=x.name) for x in inputs}
    outputs = evaluate(row, random, vars(package.layers) | {"keras": package} | tensors)
    model = package.Model(list(tensors.values()), outputs)
    randomize_weights(model, random)
    return model


def save_keras3(row: Row, inputs: list[Input], random: np.random.Generator, path: Path) -> Function:
    model = build_keras(keras, row, inputs, random)
    archive = keras.export.ExportArchive()
    archive.track(model)
    function = archive.add_endpoint("serving_default", serving(model, inputs), specs(inputs))
    archive.write_out(path, verbose=False)
    return function  # type: ignore[no-any-return]


def save_keras2(row: Row, inputs: list[Input], random: np.random.Generator, path: Path) -> Function:
    import tf_keras  # slow to import, and most runs do not need it

    model = build_keras(tf_keras, row, inputs, random)
    function: Function = tf.function(serving(model, inputs), input_signature=specs(inputs), autograph=False)
    model.save(path, signatures=function, save_traces=False)
    return function


def save_function(row: Row, inputs: list[Input], random: np.random.Generator, path: Path) -> Function:
    seed = random.integers(2**31)

    def body(*tensors: Any) -> Any:
        names = {x.name: tensor for x, tensor in zip(inputs, tensors, strict=True)}
        return tf.nest.flatten(evaluate(row, np.random.default_rng(seed), names))

    function: Function = tf.function(body, input_signature=specs(inputs), autograph=False)
    tf.saved_model.save(tf.Module(), path, signatures=function)
    return function


SAVERS = {"keras2": save_keras2, "keras3": save_keras3}


def specs(inputs: list[Input]) -> list[Any]:
    return [tf.TensorSpec(x.shape, x.dtype, x.name) for x in inputs]


def serving(model: Any, inputs: list[Input]) -> Function:
    return lambda *tensors: model(list(tensors) if len(inputs) > 1 else tensors[0], training=False)


def run(function: Function, inputs: Tensors) -> Tensors:
    try:
        results = function(*inputs.values())
    except (tf.errors.UnimplementedError, tf.errors.InvalidArgumentError, tf.errors.NotFoundError):
        # TensorFlow's own CPU kernels lack channels-first layouts and some dilations; XLA's have them.
        results = tf.function(function, jit_compile=True, autograph=False)(*inputs.values())
    return {f"output_{index}": np.asarray(y) for index, y in enumerate(tf.nest.flatten(results))}


def generate(row: Row) -> None:
    random = np.random.default_rng(zlib.crc32(row.name.encode()))
    inputs = parse_inputs(row.inputs)
    shutil.rmtree(row.folder, ignore_errors=True)
    function = SAVERS.get(row.table, save_function)(row, inputs, random, row.folder / "model")
    given = [{x.name: x.draw(random, index) for x in inputs} for index in range(DATA_SETS)]
    settings = {
        "model": "model",
        "about": f"{row.inputs} | {row.expression}",
        "dynamic": any(None in x.shape for x in inputs),
        "key": row.key,
    }
    write_case(row.folder, settings, [(values, run(function, values)) for values in given])


def main(patterns: list[str]) -> int:
    warnings.simplefilter("ignore")
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    gc.freeze()  # or every full collection walks all of TensorFlow
    failures = 0
    for row in read_rows():
        if any(fnmatch(row.name, pattern) for pattern in patterns) and not row.is_generated():
            try:
                generate(row)
            except Exception as error:
                failures += 1
                print(f"{row.name}: {type(error).__name__}: {' '.join(str(error).split())}", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["*"]))
