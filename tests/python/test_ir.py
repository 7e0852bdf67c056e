"""smelt.ir."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import smelt as client
from smelt import ir
from tests.support.cases import assert_same_outputs, read_data
from tests.support.litert import LiteModel
from tests.support.paths import BUILD, MODELS

pytestmark = pytest.mark.skipif(
    "SMELT_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text(),
    reason="Python cannot load a sanitized library",
)

ADD = MODELS / "add" / "add.pbtxt"


class AddToMul(ir.Visitor):
    def visit_add(self, op, b):
        return b.mul(*op.operands)


def small_module():
    module = ir.Module()
    main = module.add_function("main")
    b = ir.Builder(main)
    x = main.add_input("tensor<?x2xf32>", "x")
    main.add_output(b.clamp(b.add(x, b.constant([1.0, 2.0])), min=-np.inf, max=4.5), "y")
    return module


def test_a_visitor_turns_add_into_mul():
    module = AddToMul().run(ir.load(ADD))
    assert [op.name for op in module.walk()] == ["nn.mul", "func.return", "func.func"]
    a = np.arange(4, dtype=np.int32)
    job = client.compile(module, target="tflite")
    assert [tensor.name for tensor in job.outputs] == ["Add"]
    assert client.run(module, {"input0": a, "input1": a + 1})["Add"].tolist() == [0, 2, 6, 12]


def test_a_module_rebuilt_from_its_nodes_compiles_to_the_same_model(tmp_path):
    old = ir.load(MODELS / "convnet" / "model").main
    module = ir.Module()
    main = module.add_function("main")
    values = {value: main.add_input(value.type, name) for name, value in old.inputs.items()}
    for op in old.walk():
        if op.parent == old and op.name != "func.return":
            ir.Builder(main).copy(op, values)
    for name, value in old.outputs.items():
        main.add_output(values[value], name)
    client.compile(module, output=tmp_path / "m.tflite")
    inputs, expected = read_data(MODELS / "convnet" / "data_0.npz")
    assert_same_outputs(LiteModel(tmp_path / "m.tflite", False).run(inputs), expected)


def test_building_and_reading():
    module = small_module()
    constant, add, clamp, *_ = module.walk()
    assert clamp.attributes == {"min": -np.inf, "max": 4.5}
    assert (add.result.shape, add.result.dtype, add.result.use_count) == ((-1, 2), "float32", 1)
    assert [value.producer for value in add.operands] == [None, constant]
    assert constant.result.constant.tolist() == [1, 2]
    assert add.result.constant is None
    clamp.set_attribute("max", np.float32(3.5))
    assert client.run(pickle.loads(pickle.dumps(module)), np.float32([[1, 2]]))["y"].tolist() == [[2, 3.5]]


def test_attributes_come_back_as_they_were_given():
    main = small_module()["main"]
    given = {
        "text": 'a"\\\0é',
        "empty": "",
        "flag": False,
        "zero": 0,
        "list": [1, -2],
        "none": [],
        "real": 0.25,
    }
    given["element"] = ir.Mlir("f16")
    assert ir.Builder(main).build("acme.op", [], given, types=[]).attributes == given


def test_a_second_main_is_an_error_with_the_ways_out():
    module, other = small_module(), ir.load(ADD)
    with pytest.raises(ir.IrError, match=r"'main' is taken.*rename.*replace"):
        module.clone_function(other["main"])
    module["main"].rename("first")
    module.clone_function(other["main"])
    AddToMul().run(other)
    module.clone_function(other["main"], "third")
    assert [function.walk()[0].name for function in module.functions.values()] == [
        "nn.constant",
        "nn.add",
        "nn.mul",
    ]
    assert len(client.compile(module).signatures) == 3


def test_misuse_raises():
    module = small_module()
    _, add, *_ = module.walk()
    x, b = add.operands[0], ir.Builder(add)
    with pytest.raises(ir.IrError, match="another module"):
        b.neg(small_module()["main"].inputs["x"])
    with pytest.raises(ir.IrError, match=r"did you mean 'nn\.mul'"):
        b.mull(x, x)
    with pytest.raises(TypeError, match="expected a Value"):
        b.mul(x, 2)
    with pytest.raises(client.RejectedError, match="<text>:1:"):
        ir.Module("nonsense")
    AddToMul().run(module)
    with pytest.raises(ir.IrError, match="was erased"):
        b.neg(x)
    assert repr(add) == "<erased Op>"


def test_threads_may_share_a_module():
    module = small_module()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: bytes(module), range(200))) == {bytes(module)}


def test_an_integer_serves_as_a_float_attribute():
    module = ir.Module()
    main = module.add_function("main")
    y = ir.Builder(main).clamp(main.add_input("tensor<3xf32>", "x"), min=-1, max=6)
    y.producer.set_attribute("max", 2)
    main.add_output(y, "y")
    assert client.run(module, {"x": np.float32([-3, 0.5, 3])})["y"].tolist() == [-1, 0.5, 2]


def test_a_visitor_keeps_an_op_by_returning_its_results():
    class Keep(ir.Visitor):
        def visit(self, op, b):
            return op.results

    assert str(Keep().run(small_module())) == str(small_module())
