"""`smelt run`, and the checks that are built on the interpreter."""

import numpy as np
import pytest

from tests.support.cases import Case
from tests.support.paths import MODELS


def identity(folder, tensor_type):
    path = folder / "identity.mlir"
    path.write_text(f"func.func @main(%x: {tensor_type}) -> {tensor_type} {{ return %x : {tensor_type} }}")
    return path


def run(smelt, folder, model, *flags, save=np.savez, **inputs):
    save(folder / "in.npz", **inputs)
    smelt("run", model, "--inputs", folder / "in.npz", "-o", folder / "out.npz", *flags)
    with np.load(folder / "out.npz") as outputs:
        return dict(outputs)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("dtype", "element"),
    [("<f4", "f32"), (">f4", "f32"), (">f2", "f16"), (">i8", "i64"), ("<u2", "ui16"), ("?", "i1")],
)
def test_arrays_are_read_as_numpy_wrote_them(shared_smelt, tmp_path, save, order, dtype, element):
    x = np.array(np.arange(24).reshape(2, 3, 4) % 5, dtype, order=order)
    y = run(shared_smelt, tmp_path, identity(tmp_path, f"tensor<?x3x4x{element}>"), save=save, arg0=x)
    assert y["result0"].dtype == x.dtype.newbyteorder("=")
    np.testing.assert_array_equal(y["result0"], x)


@pytest.mark.parametrize("shape", [(), (0, 3), (1,)])
def test_an_input_without_a_rank_takes_the_arrays(shared_smelt, tmp_path, shape):
    y = run(shared_smelt, tmp_path, identity(tmp_path, "tensor<*xf32>"), arg0=np.full(shape, 1.5))["result0"]
    np.testing.assert_array_equal(y, np.full(shape, 1.5, np.float32), strict=True)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": np.zeros(2, np.int8)}, "'arg0' (tensor<2xi8>) is missing; the arrays given are 'x'"),
        ({"arg0": np.zeros(3, np.int8)}, "must be tensor<2xi8>, but is tensor<3xi8>"),
        ({"arg0": np.array([1, 300])}, "must be tensor<2xi8>, but is tensor<2xi64>"),
        ({"arg0": np.array([0.5, 1])}, "must be tensor<2xi8>, but is tensor<2xf64>"),
        ({"arg0": np.array(["a", "b"])}, "does not hold plain bools, integers or floats"),
    ],
)
def test_wrong_inputs_are_named(shared_smelt, tmp_path, inputs, message):
    np.savez(tmp_path / "in.npz", **inputs)
    model = identity(tmp_path, "tensor<2xi8>")
    done = shared_smelt("run", model, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz", status=1)
    assert message in done.stderr
    assert not (tmp_path / "out.npz").exists()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_archive_never_gives_other_values(shared_smelt, tmp_path, save):
    x, path = np.arange(6, dtype=np.int32), tmp_path / "in.npz"
    save(path, arg0=x)
    whole, model, statuses = path.read_bytes(), identity(tmp_path, "tensor<6xi32>"), set()
    flipped = [whole[:i] + bytes([whole[i] ^ 0x81]) + whole[i + 1 :] for i in range(0, len(whole), 3)]
    for damaged in [whole[:40], whole[:-1], b"", *flipped]:
        path.write_bytes(damaged)
        status = shared_smelt(
            "run", model, "--inputs", path, "-o", tmp_path / "out.npz", status=None
        ).returncode
        statuses.add(status)
        if status == 0:
            np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["result0"], x)
    assert statuses == {0, 1}


LOOP = """
"nn.global"() {sym_name = "total", value = dense<100> : tensor<i32>} : () -> ()
func.func @main(%n: tensor<i32>) -> (tensor<?xi32>, tensor<i32>) {
  %zero = "nn.constant"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %none = "nn.constant"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>
  %last, %list = "nn.while"(%zero, %none) ({
  ^bb0(%i: tensor<i32>, %l: tensor<?xi32>):
    %more = "nn.less"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "nn.yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %l: tensor<?xi32>):
    %next = "nn.add"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %item = "nn.expand_dims"(%next) {axes = [0]} : (tensor<i32>) -> tensor<1xi32>
    %longer = "nn.concat"(%l, %item) {axis = 0} : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
    %old = "nn.load"() {global = @total} : () -> tensor<i32>
    %new = "nn.add"(%old, %next) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "nn.store"(%new) {global = @total} : (tensor<i32>) -> ()
    "nn.yield"(%next, %longer) : (tensor<i32>, tensor<?xi32>) -> ()
  }) : (tensor<i32>, tensor<0xi32>) -> (tensor<i32>, tensor<?xi32>)
  %sum = "nn.load"() {global = @total} : () -> tensor<i32>
  return %list, %sum : tensor<?xi32>, tensor<i32>
}
"""


@pytest.mark.parametrize("count", [0, 4])
def test_a_loop_grows_a_tensor_and_updates_a_variable(shared_smelt, tmp_path, count):
    (tmp_path / "loop.mlir").write_text(LOOP)
    y = run(shared_smelt, tmp_path, tmp_path / "loop.mlir", arg0=np.int32(count))
    assert y["result0"].tolist() == list(range(1, count + 1))
    assert y["result1"] == 100 + count * (count + 1) // 2


@pytest.mark.parametrize("name", ["dense", "convnet", "tf1"])
def test_checking_passes_and_leaves_the_artifact_alone(shared_smelt, tmp_path, name):
    case, data = Case(MODELS / name), MODELS / name / "data_0.npz"
    plain = shared_smelt.compile(case.model, tmp_path / "a.tflite", *case.flags)
    for flags in [[], ["--inputs", data, "--expect", data]]:
        checked = shared_smelt.compile(case.model, tmp_path / "b.tflite", *case.flags, "--check-each", *flags)
        assert checked["artifact"] == plain["artifact"]
        assert not any("after the import" in note["message"] for note in checked["diagnostics"])


def test_expect_names_the_output_that_differs(shared_smelt, tmp_path):
    np.savez(tmp_path / "in.npz", arg0=np.float32([1, 1000]))
    model = identity(tmp_path, "tensor<2xf32>")
    command = [
        "compile",
        model,
        "-o",
        "-",
        "--inputs",
        tmp_path / "in.npz",
        "--expect",
        tmp_path / "want.npz",
    ]
    np.savez(tmp_path / "want.npz", result0=np.float32([1.4, 1000]))
    shared_smelt(*command)
    np.savez(tmp_path / "want.npz", result0=np.float32([1.75, 1000]))
    message = shared_smelt(*command, status=1).stderr
    assert "'result0'" in message
    assert "element 0 is 1, not 1.75" in message
    np.savez(tmp_path / "want.npz", other=np.float32([1, 1000]))
    assert "no array is named like an output" in shared_smelt(*command, status=1).stderr


def test_a_stage_that_cannot_run_is_skipped_with_a_remark(shared_smelt, tmp_path):
    (tmp_path / "model.mlir").write_text(
        'func.func @main() -> tensor<f32> { %y = "my.op"() : () -> tensor<f32>  return %y : tensor<f32> }'
    )
    report = shared_smelt.compile(tmp_path / "model.mlir", tmp_path / "out.mlir", "--check-each")
    [remark] = report["diagnostics"]
    assert remark["severity"] == "remark"
    assert "'my.op' cannot be interpreted" in remark["message"]
