"""What ONNX files hold, and what is said of bad ones."""

import random
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support.litert import LiteModel
from tests.support.onnx_models import assert_same, check, floats, interpret, node, parse, save

X, FIRST, SECOND = floats(2, 40), floats(40, 30), floats(30, 20)


def two_layers():
    example = parse(
        "g (float[2, 40] x) => (float[2, 20] y) { h = MatMul(x, first) y = MatMul(h, second) }", [X]
    )
    example.model.graph.initializer.extend(
        [numpy_helper.from_array(FIRST, "first"), numpy_helper.from_array(SECOND, "second")]
    )
    return example


def with_external_data(folder, locations, **entries):
    example = two_layers()
    for tensor, location in zip(example.model.graph.initializer, locations, strict=False):
        tensor.ClearField("raw_data")
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": location, **entries}.items():
            tensor.external_data.add(key=key, value=str(value))
    return save(example, folder)


def error_of(smelt, model):
    return smelt("compile", model, "-o", model.parent / "out.tflite", status=1).stderr


FUNCTIONS = """g (float[2, 40] x) => (float[2, 40] y) {
    a = local.Outer<slope = 0.5>(x)
    b = local.Outer(a)
    y = local.Inner(b, x)
}
<domain: "local", opset_import: ["": 18, "local": 1]>
Outer <slope: float = 3.0> (x) => (y) { y = local.Inner<factor: float = @slope>(x, x) }
<domain: "local", opset_import: ["": 18]>
Inner <factor> (x, z) => (y) { t = LeakyRelu<alpha: float = @factor>(x) y = Add(t, z) }"""


def test_functions_take_attributes_from_their_calls_and_defaults(shared_smelt, tmp_path):
    a = X + np.where(X > 0, X, 0.5 * X)
    b = a + np.where(a > 0, a, 3 * a)
    check(shared_smelt, tmp_path, parse(FUNCTIONS, [X]).giving(X + np.where(b > 0, b, 0.01 * b)))


def test_the_interface_keeps_names_and_order_and_leaves_out_initializers(shared_smelt, tmp_path):
    example = parse(
        """g (float[n] z, float[1] w, int64[n] unused, float[n] a)
        => (float[7, 7] second, float[n] first, float[n] z)
        <float[1] w = {2}> { first = Mul(z, w) second = Sub(first, a) }"""
    )
    report = shared_smelt.compile(save(example, tmp_path), tmp_path / "out.tflite")
    assert [(x["name"], x["dtype"]) for x in report["inputs"]] == [
        ("z", "float32"),
        ("unused", "int64"),
        ("a", "float32"),
    ]
    assert [(y["name"], y["shape"]) for y in report["outputs"]] == [
        ("second", [-1]),
        ("first", [-1]),
        ("z", [-1]),
    ]


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("raw", [False, True])
def test_tensors_in_typed_fields_and_raw_data(shared_smelt, tmp_path, dtype, raw):
    values = (np.arange(40) * 3 - 50).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = helper.make_tensor("t", code, [40], values.tobytes() if raw else values, raw)
    check(shared_smelt, tmp_path, node("Constant", value=tensor).giving(values), litert=False)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(shared_smelt, tmp_path, indices):
    example = parse("g (float[2, 3] x) => (float[2, 3] y) { y = Add(x, w) }", [floats(2, 3)])
    values = numpy_helper.from_array(np.float32([4, -2]), "w")
    example.model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    )
    check(shared_smelt, tmp_path, example.giving(floats(2, 3) + np.float32([[0, 4, 0], [0, 0, -2]])))


def test_a_long_chain_listed_backwards(shared_smelt, tmp_path):
    example = parse("g (int32 v0) => (int32 v20000) <int32 one = {1}> {}", [np.int32(5)])
    example.model.graph.node.extend(
        helper.make_node("Add", [f"v{i}", "one"], [f"v{i + 1}"]) for i in reversed(range(20000))
    )
    check(shared_smelt, tmp_path, example.giving(np.array(20005, np.int32)), litert=False)


def test_a_subgraph_may_use_a_value_that_is_listed_after_it(shared_smelt, tmp_path):
    example = parse(
        """g (float[2, 40] x, bool c) => (float[2, 40] y) {
            y = If(c) <then_branch = t () => (float[] r) { r = Neg(late) },
                       else_branch = e () => (float[] x) {}>
            late = Abs(x)
        }""",
        [X, True],
    )
    check(shared_smelt, tmp_path, example.giving(-np.abs(X)), litert=False)


def test_external_data_in_several_files_is_part_of_the_job(shared_smelt, tmp_path):
    model = with_external_data(tmp_path, ["./first é.bin", "weights/second"], offset=3)
    (tmp_path / "weights").mkdir()
    (tmp_path / "first é.bin").write_bytes(b"odd" + FIRST.tobytes())
    for second in [SECOND, -SECOND]:
        (tmp_path / "weights/second").write_bytes(b"odd" + second.tobytes())
        assert shared_smelt.compile(model, tmp_path / "out.tflite")["cache"] == "miss"
        assert_same(LiteModel(tmp_path / "out.tflite").run({"x": X})["y"], X @ FIRST @ second, "y")
    assert_same(interpret(shared_smelt, model, {"x": X})["y"], X @ FIRST @ -SECOND, "y")


@pytest.mark.parametrize("padding", [0, 2**18, 2**23])
def test_a_detached_job_gets_its_external_data(shared_smelt, tmp_path, padding):
    example = two_layers()
    example.model.producer_name = "p" * padding
    model = tmp_path / "model.onnx"
    onnx.save(example.model, model, save_as_external_data=True, location="data", size_threshold=0)
    job = shared_smelt("compile", model, "--target=tflite", "--detach").stdout.strip()
    shared_smelt("fetch", job, "-o", tmp_path / "out.tflite")
    assert_same(LiteModel(tmp_path / "out.tflite").run({"x": X})["y"], X @ FIRST @ SECOND, "y")
    again = shared_smelt.compile(model, tmp_path / "again.tflite")
    assert (again["job"], again["cache"]) == (job, "hit")

    (tmp_path / "data").unlink()
    assert "cannot be read" in shared_smelt("compile", model, "--target=tflite", "--detach", status=1).stderr


@pytest.mark.parametrize(
    ("location", "entries", "message"),
    [
        ("absent.bin", {}, "absent.bin"),
        ("../data", {}, "outside the model's folder"),
        ("a\\..\\..\\data", {}, "outside the model's folder"),
        ("{parent}/data", {}, "outside the model's folder"),
        ("data", {"offset": 4}, "truncated or corrupt"),
        ("data", {"offset": 2**63 - 1}, "truncated or corrupt"),
        ("data", {"offset": -4}, "offset or length"),
        ("data", {"length": 8}, "offset or length"),
    ],
)
def test_bad_external_data(shared_smelt, tmp_path, location, entries, message):
    (tmp_path / "model").mkdir()
    for folder in [tmp_path, tmp_path / "model"]:
        (folder / "data").write_bytes(FIRST.tobytes())
    model = with_external_data(tmp_path / "model", [location.format(parent=tmp_path)], **entries)
    assert message in error_of(shared_smelt, model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g (float x) => (float y) { a = Add(x, y) y = Neg(a) }", "cycle"),
        ("g (float x) => (float y) { y = Add(x, nothing) }", "defines 'nothing'"),
        ("g (float x) => (float y) { y = Neg(x) y = Abs(x) }", "two nodes define 'y'"),
        ("g (float x) => (float y) <float[3] w = {1, 2}> { y = Add(x, w) }", "'w' has too little data"),
        ("g (float[] x) => (float y) { y = Neg(x) }", "--input-shape"),
        ("g (string x) => (string y) { y = Identity(x) }", "STRING"),
        ("g (float x) => (seq(float) y) { y = SequenceConstruct(x) }", "this output is !onnx.sequence"),
        ("g (float[2] x, float[3] z) => (float y) { y = Add(x, z) }", "in 'onnx.Add'"),
        (
            'g (float x) => (float y) { y = local.F(x) } <domain: "local"> F (x) => (y) { y = local.F(x) }',
            "calls itself",
        ),
    ],
)
def test_bad_graphs(shared_smelt, tmp_path, text, message):
    assert message in error_of(shared_smelt, save(parse(text), tmp_path))


@pytest.mark.parametrize("size", [3, 40, 3000, -30])
def test_truncated_files(shared_smelt, tmp_path, size):
    model = save(two_layers(), tmp_path)
    model.write_bytes(model.read_bytes()[:size])
    assert "truncated or corrupt ONNX model" in error_of(shared_smelt, model)


MIXED = """g (float[1, 2, n, 4] x, int64 count) => (float[] y)
    <float[2, 2, 1, 1] w = {1, 2, 3, 4}, float[4] scales = {1, 1, 2, 2}, int64[3] shape = {0, 2, -1}> {
    c = Conv<strides = [2, 1], pads = [1, 0, 1, 0]>(x, w)
    r = Resize<mode = "linear">(c, , scales)
    f = Reshape(r, shape)
    last, y = Loop(count, , f) <body = b (int64 i, bool go, float[] s) => (bool go, float[] t, float[] u) {
        t = local.Step<axis = 1>(s)
        u = Gather(t, i) }>
}
<domain: "local", opset_import: ["": 18]> Step <axis> (x) => (y) { y = Softmax<axis: int = @axis>(x) }"""


def test_flipped_bits_end_in_an_artifact_or_an_error(shared_smelt, tmp_path):
    model = save(parse(MIXED), tmp_path)
    whole, generator = model.read_bytes(), random.Random(1)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] ^= 1 << generator.randrange(8)
        model.write_bytes(damaged)
        done = shared_smelt("compile", model, "-o", tmp_path / "out.tflite", status=None)
        assert done.returncode in (0, 1), done.stderr


def test_the_imported_module_is_mlir_and_compiles_to_the_same_bytes(shared_smelt, mlir_opt, tmp_path):
    report = shared_smelt.compile(save(parse(MIXED), tmp_path), tmp_path / "first.tflite")
    dump = tmp_path / "import.mlir"
    dump.write_text(shared_smelt("ir", report["job"], "--after", "import", "--full").stdout)
    subprocess.run([mlir_opt, "--allow-unregistered-dialect", dump], check=True, capture_output=True)
    shared_smelt.compile(dump, tmp_path / "second.tflite")
    assert (tmp_path / "second.tflite").read_bytes() == (tmp_path / "first.tflite").read_bytes()


def test_an_opset_newer_than_ours_warns(shared_smelt, tmp_path):
    example = parse("g (float x) => (float y) { y = Neg(x) }", opset=onnx.defs.onnx_opset_version() + 50)
    report = shared_smelt.compile(save(example, tmp_path), tmp_path / "out.tflite")
    assert "the model's opset is" in report["diagnostics"][0]["message"]
