"""Writes models with state or TensorFlow 1 control flow: python -m tests.tensorflow.flow_models FOLDER."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.cases import write_case
from tests.support.tensorflow import tf

v1 = tf.compat.v1
RANDOM = np.random.default_rng(7)
INPUTS = [
    sign * RANDOM.uniform(0.1, 1, (rows, 3)).astype(np.float32) for sign, rows in [(1, 2), (-1, 4), (1, 5)]
]
W = RANDOM.normal(size=(3, 3)).astype(np.float32)
Function = Callable[..., Any]
GRAPHS: list[Function] = []
STATEFUL: list[Function] = []


def graph(build: Function) -> Function:
    GRAPHS.append(build)
    return build


def stateful(run: Function) -> Function:
    STATEFUL.append(run)
    return run


@graph
def cond(x: Any) -> Any:
    first, second = tf.cond(x[0, 0] > 0, lambda: (x @ W, 2.0), lambda: (tf.tanh(x), -3.0))
    return first * second


@graph
def nested_conds(x: Any) -> Any:
    def positive() -> Any:
        return tf.cond(tf.shape(x)[0] > 2, lambda: x * x, lambda: x @ W) + 1

    is_positive = x[0, 0] > 0
    y = tf.cond(is_positive, positive, lambda: -x)
    return tf.cond(is_positive, lambda: y * 2, lambda: y + x)


@graph
def training_flag(x: Any) -> Any:
    is_training = v1.placeholder_with_default(False, [])
    mean = v1.Variable([1.0, 2.0, 3.0])

    def train() -> Any:
        with tf.control_dependencies([mean.assign(x[0])]):
            return tf.nn.dropout(x, v1.placeholder(tf.float32, []))

    return tf.cond(is_training, train, lambda: x - mean)


@graph
def loop(x: Any) -> Any:
    weights = v1.Variable(W)
    count, y, total = tf.while_loop(
        lambda i, _y, _total: i < tf.shape(x)[0],
        lambda i, y, total: (i + 1, tf.tanh(y @ weights), total + x[i]),
        (0, x, tf.sin(x[0])),
    )
    return y * tf.cast(count, tf.float32) + total


@graph
def nested_loops_and_conds(x: Any) -> Any:
    def step(i: Any, y: Any) -> Any:
        def inner() -> Any:
            return tf.while_loop(lambda k, _: k <= i, lambda k, z: (k + 1, tf.sin(z) + x), (0, y))[1]

        return i + 1, tf.cond(tf.equal(i % 2, 0), inner, lambda: y * 2)

    return tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]


@graph
def arrays(x: Any) -> Any:
    return tf.scan(lambda total, row: total * 0.5 + row, tf.map_fn(tf.nn.softmax, x))


@graph
def growing_array(x: Any) -> Any:
    rows = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    rows = tf.while_loop(lambda i, _: i < 3, lambda i, a: (i + 1, a.write(i, x + x[0, i])), (0, rows))[1]
    return rows.concat()


@graph
def counts_in_a_loop(x: Any) -> Any:
    count = v1.Variable(1.0)

    def step(i: Any) -> Any:
        with tf.control_dependencies([count.assign_add(x[i, 0])]):
            return [i + 1]

    with tf.control_dependencies(tf.nest.flatten(tf.while_loop(lambda i: i < 2, step, [0]))):
        return x * count.read_value()


@stateful
def accumulates(state: Any, x: Any) -> Any:
    before = state.total.read_value()
    state.total.assign_add(tf.reduce_sum(x, 0))
    return before - 2 * state.total


@stateful
def assigns_in_a_branch(state: Any, x: Any) -> Any:
    def assign() -> None:
        state.total.assign(state.total * x[0])

    tf.cond(x[0, 0] > 0, assign, lambda: None)
    return x + state.total


@stateful
def assigns_in_a_loop(state: Any, x: Any) -> Any:
    def step(i: Any) -> Any:
        state.total.assign_sub(x[i])
        state.calls.assign_add(1)
        return [i + 1]

    tf.while_loop(lambda i: i < tf.shape(x)[0], step, [0])
    return state.total * tf.cast(state.calls, tf.float32)


@stateful
def keeps_a_history(state: Any, x: Any) -> Any:
    state.history.assign(tf.concat([state.history, x], 0))
    return state.history * 2


def write_graph(build: Function, folder: Path) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        y = build(x)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder / "model"), {"x": x}, {"y": y})
        write_case(folder, {"model": "model"}, [({"x": a}, {"y": session.run(y, {x: a})}) for a in INPUTS])


def write_stateful(run: Function, folder: Path) -> None:
    state = tf.Module()
    state.total = tf.Variable([1.0, 2.0, 3.0])
    state.calls = tf.Variable(0)
    state.history = tf.Variable(W[:1], shape=[None, 3])
    serve = tf.function(lambda x: {"y": run(state, x)}, [tf.TensorSpec([None, 3], name="x")], autograph=False)
    tf.saved_model.save(state, str(folder / "model"), serve)
    write_case(folder, {"model": "model"}, [({"x": a}, {"y": serve(a)["y"].numpy()}) for a in INPUTS])


def main(folder: Path) -> None:
    for run in STATEFUL:
        write_stateful(run, folder / run.__name__)
    v1.disable_control_flow_v2()
    for build in GRAPHS:
        write_graph(build, folder / build.__name__)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
