"""Branches, loops and state in LiteRT, from nn text."""

import numpy as np
import pytest

from tests.support.litert import LiteModel

PAIR, ROWS, FLAG, INDEX = "tensor<2xf32>", "tensor<?xf32>", "tensor<i1>", "tensor<i32>"

STATE = f"""
"nn.global"() {{sym_name = "total", value = dense<[1.0, 2.0]> : {PAIR}}} : () -> ()
func.func @add(%x: {PAIR}, %really: {FLAG}) -> {PAIR} {{
  %before = "nn.load"() {{global = @total}} : () -> {PAIR}
  "nn.if"(%really) ({{
    %sum = "nn.add"(%before, %x) : ({PAIR}, {PAIR}) -> {PAIR}
    "nn.store"(%sum) {{global = @total}} : ({PAIR}) -> ()
    "nn.yield"() : () -> ()
  }}, {{
    "nn.yield"() : () -> ()
  }}) : ({FLAG}) -> ()
  %after = "nn.load"() {{global = @total}} : () -> {PAIR}
  %change = "nn.sub"(%after, %before) : ({PAIR}, {PAIR}) -> {PAIR}
  return %change : {PAIR}
}}
func.func @scaled(%x: {PAIR}) -> {PAIR} {{
  %total = "nn.load"() {{global = @total}} : () -> {PAIR}
  %y = "nn.mul"(%total, %x) : ({PAIR}, {PAIR}) -> {PAIR}
  return %y : {PAIR}
}}"""

GROWING = f"""
func.func @main(%x: {ROWS}, %rounds: {INDEX}) -> ({ROWS}, {ROWS}) {{
  %zero = "nn.constant"() {{value = dense<0> : {INDEX}}} : () -> {INDEX}
  %one = "nn.constant"() {{value = dense<1> : {INDEX}}} : () -> {INDEX}
  %count, %grown, %behind = "nn.while"(%zero, %x, %x) ({{
  ^bb0(%i: {INDEX}, %a: {ROWS}, %b: {ROWS}):
    %go = "nn.less"(%i, %rounds) : ({INDEX}, {INDEX}) -> {FLAG}
    "nn.yield"(%go) : ({FLAG}) -> ()
  }}, {{
  ^bb0(%k: {INDEX}, %p: {ROWS}, %q: {ROWS}):
    %next = "nn.add"(%k, %one) : ({INDEX}, {INDEX}) -> {INDEX}
    %longer = "nn.concat"(%p, %x) {{axis = 0}} : ({ROWS}, {ROWS}) -> {ROWS}
    "nn.yield"(%next, %longer, %p) : ({INDEX}, {ROWS}, {ROWS}) -> ()
  }}) : ({INDEX}, {ROWS}, {ROWS}) -> ({INDEX}, {ROWS}, {ROWS})
  return %grown, %behind : {ROWS}, {ROWS}
}}"""


@pytest.fixture(params=[False, True], ids=["builtin", "xnnpack"])
def load(request, shared_smelt, tmp_path):
    def compile_text(text, *flags):
        (tmp_path / "model.mlir").write_text(text)
        shared_smelt.compile(tmp_path / "model.mlir", tmp_path / "model.tflite", *flags)
        return LiteModel(tmp_path / "model.tflite", request.param)

    return compile_text


def test_signatures_share_a_variable_that_is_initialised_once(load):
    model, x = load(STATE, "--all-signatures"), np.float32([10, -20])

    def add(really):
        return model.run({"arg0": x, "arg1": np.array(really)}, "add")["result0"].tolist()

    def scaled():
        return model.run({"arg0": np.float32([1, 2])}, "scaled")["result0"].tolist()

    assert [scaled(), add(True), add(False), add(True), scaled()] == [
        [1, 4],
        [10, -20],
        [0, 0],
        [10, -20],
        [21, -76],
    ]


def test_carried_values_change_their_sizes(load):
    model = load(GROWING)
    for x, rounds in [([1, -2], 3), ([5, 6, 7], 0), ([4], 1)]:
        results = model.run({"arg0": np.float32(x), "arg1": np.array(rounds, np.int32)})
        assert results["result0"].tolist() == x * (rounds + 1)
        assert results["result1"].tolist() == x * max(rounds, 1)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("dense<1.0> : tensor<3xf32>", "gives tensor<3xf32>"),
        ("dense<1> : tensor<2xi32>", "gives tensor<2xi32>"),
    ],
)
def test_a_load_must_have_the_type_of_its_global(shared_smelt, tmp_path, value, message):
    (tmp_path / "model.mlir").write_text(STATE.replace(f"dense<[1.0, 2.0]> : {PAIR}", value))
    done = shared_smelt("compile", tmp_path / "model.mlir", "--all-signatures", "-o", "-", status=1)
    assert f"'nn.load' {message}" in done.stderr
