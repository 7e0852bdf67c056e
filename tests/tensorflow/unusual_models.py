"""Writes models that are saved in unusual ways: python -m tests.tensorflow.unusual_models FOLDER."""

import collections
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format

from tests.support.cases import write_case
from tests.support.tensorflow import tf

v1 = tf.compat.v1
RANDOM = np.random.default_rng(5)
X = RANDOM.normal(size=(2, 3)).astype(np.float32)
W = RANDOM.normal(size=(3, 4)).astype(np.float32)
SPEC = tf.TensorSpec([None, 3])
WRITERS: list[Callable[[Path], None]] = []


def model(write: Callable[[Path], None]) -> Callable[[Path], None]:
    WRITERS.append(write)
    return write


def expect(folder: Path, inputs: dict[str, Any], outputs: dict[str, Any], **settings: Any) -> None:
    write_case(folder, {"model": "model"} | settings, [(inputs, outputs)])


def module(function: Callable[..., Any] | None = None, *specs: Any) -> Any:
    root = tf.Module()
    root.w = tf.Variable(W)
    if function:
        root.f = tf.function(lambda *arguments: function(root.w, *arguments), input_signature=specs or [SPEC])
    return root


def save_signature(folder: Path, root: Any, function: Callable[..., Any], **options: Any) -> None:
    trace = tf.function(function).get_concrete_function(SPEC)
    tf.saved_model.save(root, str(folder / "model"), trace, tf.saved_model.SaveOptions(**options))


def rewrite_as_text(path: Path) -> None:
    from tensorflow.core.protobuf import saved_model_pb2

    message = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
    (path / "saved_model.pbtxt").write_text(text_format.MessageToString(message))
    (path / "saved_model.pb").unlink()


@contextmanager
def session() -> Iterator[tuple[Any, Any]]:
    with tf.Graph().as_default(), v1.Session() as opened:
        yield opened, v1.placeholder(tf.float32, [None, 3], "input")


def signature(x: Any, y: Any) -> dict[str, Any]:
    return {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}


def save_session(folder: Path, opened: Any, x: Any, y: Any, as_text: bool = False, **options: Any) -> None:
    builder = v1.saved_model.Builder(str(folder / "model"))
    builder.add_meta_graph_and_variables(opened, ["serve"], signature(x, y), **options)
    builder.save(as_text)
    expect(folder, {"x": X}, {"y": opened.run(y, {x: X})})


@model
def nested_arguments_and_captures(folder: Path) -> None:
    root, offset = module(), tf.constant(RANDOM.normal(size=(200, 4)), tf.float32)
    root.f = tf.function(
        lambda pair, *, scale: {"z": pair["b"] @ root.w + offset[7], "a": [pair["a"] * scale, -pair["a"]]}
    )
    specs = {"b": tf.TensorSpec([None, 3], name="left"), "a": tf.TensorSpec([3], name="right")}
    root.f.get_concrete_function(specs, scale=tf.TensorSpec([]))
    tf.saved_model.save(root, str(folder / "model"), signatures={})
    inputs = {"left": X, "right": X[0], "scale": np.float32(3)}
    expect(folder, inputs, {"z": X @ W + offset[7], "a_0": X[0] * 3, "a_1": -X[0]})


@model
def many_results_as_text(folder: Path) -> None:
    root = module(lambda w, x: [x @ w + index for index in range(12)], tf.TensorSpec([2, 3], name="x"))
    tf.saved_model.save(root, str(folder / "model"), signatures={})
    rewrite_as_text(folder / "model")
    expect(folder, {"x": X}, {f"output_{index}": X @ W + index for index in range(12)})


@model
def named_tuple_in_a_child(folder: Path) -> None:
    pair = collections.namedtuple("pair", ["second", "first"])
    root = tf.Module()
    root.child = module(lambda w, x: pair(x @ w, -x), tf.TensorSpec([2, 3], name="x"))
    tf.saved_model.save(root, str(folder / "model"), signatures={})
    expect(folder, {"x": X}, {"second": X @ W, "first": -X}, signature="child.f")


@model
def two_traces(folder: Path) -> None:
    root = module()
    root.f = tf.function(lambda x: tf.reduce_sum(x * root.w[0, 0], -1))
    root.f(X)
    root.f(X[0])
    tf.saved_model.save(root, str(folder / "model"), signatures={})
    expect(folder, {"x": X[0]}, {"output_0": (X[0] * W[0, 0]).sum()}, signature="f:1")


@model
def defaulted_input(folder: Path) -> None:
    root, two = module(), tf.constant(2.0)
    root.f = tf.function(lambda x, scale=two: x @ root.w * scale, input_signature=[SPEC, tf.TensorSpec([])])
    tf.saved_model.save(root, str(folder / "model"), root.f)
    expect(folder, {"x": X, "scale": np.float32(5)}, {"output_0": X @ W * 5})


@model
def assertions_and_prints(folder: Path) -> None:
    root = module()

    def function(x: Any) -> Any:
        tf.print("the mean is", tf.strings.as_string(tf.reduce_mean(x)))
        tf.debugging.assert_less(tf.linalg.det(x[:2, :2]), 1e9)
        tf.debugging.assert_positive(tf.shape(x)[0])
        return x @ root.w

    save_signature(folder, root, function)
    expect(folder, {"x": X}, {"output_0": X @ W})


@model
def several_shards(folder: Path) -> None:
    root = module()
    root.b = tf.Variable(W[0])
    policy = tf.train.experimental.ShardByTaskPolicy
    one_each = type(
        "OneEach",
        (policy,),
        {"__call__": lambda _, items: [{t.checkpoint_key: {t.slice_spec: t.tensor}} for t in items]},
    )
    save_signature(folder, root, lambda x: x @ root.w + root.b, experimental_sharding_callback=one_each())
    assert len(list(folder.glob("model/variables/*.data-*"))) > 1
    expect(folder, {"x": X}, {"output_0": X @ W + W[0]})


@model
def tensors_split_over_shards(folder: Path) -> None:
    root = module()
    table = RANDOM.normal(size=(3, 50, 70)).astype(np.float32)
    root.table = tf.Variable(table)
    policy = tf.train.experimental.MaxShardSizePolicy(5000)
    save_signature(
        folder, root, lambda x: tf.tensordot(x, root.table, 1), experimental_sharding_callback=policy
    )
    expect(folder, {"x": X}, {"output_0": np.tensordot(X, table, 1)})


@model
def loaded_and_saved_again(folder: Path) -> None:
    tf.saved_model.save(module(lambda w, x: x @ w), str(folder / "inner"))
    root = module()
    root.inner = tf.saved_model.load(str(folder / "inner"))
    root.inner.w.assign(W * 2)
    save_signature(folder, root, lambda x: root.inner.f(x) + tf.gather(root.w, 1))
    expect(folder, {"x": X}, {"output_0": X @ W * 2 + W[1]})


@model
def partitioned_variables(folder: Path) -> None:
    with session() as (opened, x):
        rows = v1.get_variable("rows", [3, 200], partitioner=v1.fixed_size_partitioner(2))
        columns = v1.get_variable("columns", [200, 9000], partitioner=v1.fixed_size_partitioner(11, axis=1))
        whole = v1.get_variable("whole", [9000], partitioner=v1.fixed_size_partitioner(1))
        y = x @ tf.convert_to_tensor(rows) @ tf.convert_to_tensor(columns) + tf.convert_to_tensor(whole)
        opened.run(v1.global_variables_initializer())
        save_session(folder, opened, x, y)


@model
def renaming_saver_as_text(folder: Path) -> None:
    with session() as (opened, x):
        a, b = (v1.Variable(tf.zeros([3]), name=name, use_resource=name == "a") for name in "ab")
        local = v1.Variable([1.0, 2, 3], collections=[v1.GraphKeys.LOCAL_VARIABLES], use_resource=False)
        opened.run([a.assign(X[0]), b.assign(X[1]), local.initializer])
        v1.train.Saver()
        saver = v1.train.Saver({"b": a, "a": b}, sharded=True)
        y = v1.Print(x * a - b + local, [tf.strings.as_string(x)]) * v1.placeholder_with_default(2.0, [])
        save_session(folder, opened, x, y, as_text=True, saver=saver, main_op=local.initializer)


@model
def several_meta_graphs(folder: Path) -> None:
    with session() as (opened, x):
        y = x @ v1.Variable(W)
        opened.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder / "model"))
        builder.add_meta_graph_and_variables(opened, ["train"], signature(x, y + 1))
        builder.add_meta_graph(["serve", "gpu"], signature(x, y + 2))
        builder.add_meta_graph(["serve"], signature(x, y))
        builder.save()
    expect(folder, {"x": X}, {"y": X @ W})


def reference_assignments(folder: Path) -> None:
    with session() as (opened, x):
        total = v1.Variable([1.0, 2, 3], name="total", use_resource=False)
        opened.run(total.initializer)
        with tf.control_dependencies([v1.assign_add(total, tf.reduce_sum(x, 0))]):
            doubled = v1.assign(total, total * 2)
        save_session(folder, opened, x, x - doubled)


@model
def frozen_function(folder: Path) -> None:
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    root = module(
        lambda w, x: (tf.math.top_k(x @ w, 2).indices, tf.constant([4, 5])), tf.TensorSpec([2, 3], name="x")
    )
    frozen = convert_variables_to_constants_v2(root.f.get_concrete_function())
    tf.io.write_graph(frozen.graph, str(folder), "model", as_text=False)
    expect(folder, {"x": X}, dict(zip(["Identity", "Identity_1"], root.f(X), strict=True)))


@model
def function_as_an_op(folder: Path) -> None:
    from tensorflow.python.framework.function import Defun

    with session() as (opened, x):
        define = Defun(tf.float32, func_name="pair")
        _, second = define(lambda value: (value + 1, tf.unstack(value * 2, 3, axis=1)[2]))(x)
        y = tf.identity(second, "y")
        tf.io.write_graph(opened.graph, str(folder), "model", as_text=True)
        expect(folder, {"input": X}, {"y": opened.run(y, {x: X})})


if __name__ == "__main__":
    for writer in WRITERS:
        writer(Path(sys.argv[1]) / writer.__name__)
    reference_assignments(Path(sys.argv[1]) / "reference_assignments")
