"""What a .tflite file holds, read with LiteRT's own schema, and graphs that trip its runtime."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support.cases import assert_same_outputs
from tests.support.litert import LiteModel
from tests.support.nn_ops import data, literal

MATRIX = "tensor<?x8xf32>"


@pytest.fixture
def build(shared_smelt, tmp_path):
    def compile_text(text, *flags, pipeline="nn-to-tfl-pipeline", status=0):
        source, artifact = tmp_path / "model.mlir", tmp_path / "model.tflite"
        source.write_text(text)
        done = shared_smelt("compile", source, "-o", artifact, "--pipeline", pipeline, *flags, status=status)
        return done.stderr if status else artifact

    return compile_text


def read(artifact):
    return schema.ModelT.InitFromPackedBuf(artifact.read_bytes())


def constant(name, array, kind, op="nn.constant"):
    return f'%{name} = "{op}"() {{value = {literal(array)} : {kind}}} : () -> {kind}'


def check_runs(artifact, inputs, expected):
    for xnnpack in (False, True):
        assert_same_outputs(LiteModel(artifact, xnnpack).run(inputs), expected, f"{xnnpack=}")


def test_interface_names_order_and_shapes(build):
    graph = read(
        build(f"""
        func.func @main(%b: {MATRIX} {{smelt.name = "z é"}}, %a: tensor<f32> {{smelt.name = "a"}},
                        %unused: tensor<2xi64> {{smelt.name = "unused"}})
            -> ({MATRIX} {{smelt.name = "y"}}, {MATRIX} {{smelt.name = "x"}}) {{
          %0 = "nn.add"(%b, %a) : ({MATRIX}, tensor<f32>) -> {MATRIX} loc("y")
          %1 = "nn.exp"(%0) : ({MATRIX}) -> {MATRIX} loc("y")
          %2 = "nn.sin"(%1) : ({MATRIX}) -> {MATRIX} loc("y")
          %3 = "nn.cos"(%2) : ({MATRIX}) -> {MATRIX} loc("y")
          return %3, %2 : {MATRIX}, {MATRIX}
        }}""")
    ).subgraphs[0]
    names = [tensor.name.decode() for tensor in graph.tensors]
    assert [names[i] for i in graph.inputs] == ["z é", "a", "unused"]
    assert [names[i] for i in graph.outputs] == ["y", "x"]
    assert names[3:5] == ["y_1", "y_2"]
    matrix, scalar = (graph.tensors[i] for i in graph.inputs[:2])
    assert (list(matrix.shape), list(matrix.shapeSignature)) == ([1, 8], [-1, 8])
    assert (list(scalar.shape), scalar.hasRank) == ([], True)


@pytest.mark.parametrize("kind", ["tensor<2x8xf32>", MATRIX, "tensor<?x?xf32>"])
def test_outputs_that_are_inputs_constants_or_repeated(build, kind):
    x, fixed = data(2, 8), data(40)
    results = ", ".join([kind] * 5 + ["tensor<40xf32>"] * 2)
    artifact = build(f"""
        func.func @main(%x: {kind}) -> ({results}) {{
          {constant("c", fixed, "tensor<40xf32>")}
          %y = "nn.neg"(%x) : ({kind}) -> {kind}
          return %x, %x, %y, %y, %y, %c, %c : {results}
        }}""")
    expected = {f"result{i}": value for i, value in enumerate([x, x, -x, -x, -x, fixed, fixed])}
    check_runs(artifact, {"arg0": x}, expected)
    graph = read(artifact).subgraphs[0]
    assert [graph.tensors[i].name.decode() for i in graph.outputs] == list(expected)


def test_model_without_inputs_or_operators(build):
    text = f"""func.func @main() -> tensor<3xf32> {{
      {constant("c", data(3), "tensor<3xf32>")}
      return %c : tensor<3xf32>
    }}"""
    check_runs(build(text), {}, {"result0": data(3)})


def test_signatures_share_aligned_weights(build):
    weights, bias = data(8, 1, 1, 8), data(8)

    def function(name, activation):
        image = "tensor<1x2x2x8xf32>"
        return f"""func.func @{name}(%x: {image}) -> {image} {{
          %f = "nn.constant"() {{value = dense_resource<f> : tensor<8x1x1x8xf32>}} : () -> tensor<8x1x1x8xf32>
          {constant("b", bias, "tensor<8xf32>")}
          %0 = "nn.conv"(%x, %f, %b) : ({image}, tensor<8x1x1x8xf32>, tensor<8xf32>) -> {image}
          %1 = "nn.{activation}"(%0) : ({image}) -> {image}
          return %1 : {image}
        }}"""

    resources = f'{{-# dialect_resources: {{builtin: {{f: "0x04000000{weights.tobytes().hex()}"}}}} #-}}'
    artifact = build(
        f"{function('zeta', 'relu')}\n{function('alpha', 'tanh')}\n{resources}", "--all-signatures"
    )
    model = read(artifact)
    assert [(s.signatureKey, s.subgraphIndex) for s in model.signatureDefs] == [(b"zeta", 0), (b"alpha", 1)]
    assert len(model.buffers) == 3
    contents = artifact.read_bytes()
    for array in (weights, bias):
        assert contents.count(array.tobytes()) == 1
        assert contents.index(array.tobytes()) % 16 == 0
    x = data(1, 2, 2, 8)
    linear = x @ weights[:, 0, 0].T + bias
    assert_same_outputs(LiteModel(artifact).run({"arg0": x}, "zeta"), {"result0": np.maximum(linear, 0)})
    assert_same_outputs(LiteModel(artifact).run({"arg0": x}, "alpha"), {"result0": np.tanh(linear)})


@pytest.mark.parametrize(
    ("op", "operands", "result", "code", "version"),
    [
        ('"tfl.add"(%0, %1)', ["2xf32", "2xf32"], "2xf32", "ADD", 1),
        ('"tfl.add"(%0, %1)', ["2xi64", "2xi64"], "2xi64", "ADD", 4),
        ('"tfl.sub"(%0, %1)', ["2x1x1x1x2xf32", "2xf32"], "2x1x1x1x2xf32", "SUB", 3),
        ('"tfl.transpose"(%0, %1)', ["1x1x1x1x1x1xf32", "6xi32"], "1x1x1x1x1x1xf32", "TRANSPOSE", 6),
        ('"tfl.broadcast_to"(%0, %1)', ["1xf32", "1xi32"], "?xf32", "BROADCAST_TO", 2),
        ('"tfl.cast"(%0)', ["1xf32"], "1xf16", "CAST", 5),
        (
            '"tfl.conv_2d"(%0, %1, %2) {padding = "SAME", stride_h = 1, stride_w = 1}',
            ["1x1x1x4xf32", "2x1x1x2xf32", "2xf32"],
            "1x1x1x2xf32",
            "CONV_2D",
            6,
        ),
    ],
)
def test_operator_codes(build, op, operands, result, code, version):
    types = [f"tensor<{operand}>" for operand in operands]
    arguments = ", ".join(f"%{i}: {kind}" for i, kind in enumerate(types))
    text = f"""func.func @main({arguments}) -> tensor<{result}> {{
      %y = {op} : ({", ".join(types)}) -> tensor<{result}>
      return %y : tensor<{result}>
    }}"""
    (written,) = read(build(text, pipeline="")).operatorCodes
    number = getattr(schema.BuiltinOperator, code)
    assert (written.builtinCode, written.deprecatedBuiltinCode, written.version) == (
        number,
        min(number, 127),
        version,
    )


def test_quantized_types_and_absent_operands(build):
    weights = data(2, 4, dtype="int8").clip(-127, 127)
    activations = "tensor<1x4x!quant.uniform<i8:f32, 0.5:-3>>"
    filters = "tensor<2x4x!quant.uniform<i8:f32:0, {0.25, 0.125}>>"
    sums = "tensor<1x2x!quant.uniform<i8:f32, 4.0:1>>"
    artifact = build(
        f"""func.func @main(%x: tensor<1x4xf32>) -> tensor<1x2xf32> {{
          %w = "tfl.pseudo_const"() {{value = {literal(weights)} : tensor<2x4xi8>}} : () -> {filters}
          %none = "tfl.no_value"() {{value}} : () -> none
          %0 = "tfl.quantize"(%x) : (tensor<1x4xf32>) -> {activations}
          %1 = "tfl.fully_connected"(%0, %w, %none) : ({activations}, {filters}, none) -> {sums}
          %2 = "tfl.dequantize"(%1) : ({sums}) -> tensor<1x2xf32>
          return %2 : tensor<1x2xf32>
        }}""",
        pipeline="",
    )
    x = np.float32([[1.5, -2, 0.5, 3]])
    exact = x @ (weights * np.float32([[0.25], [0.125]])).T
    check_runs(artifact, {"arg0": x}, {"result0": np.round(exact / 4) * 4})


@pytest.mark.parametrize(
    ("kind", "op", "message"),
    [
        ("tensor<3000000000xf32>", '"tfl.abs"(%x)', "at most 2147483647"),
        ("tensor<2x!tf_type.string>", '"tfl.abs"(%x)', "only tensors of numbers"),
        ("none", '"tfl.abs"(%x)', "only tensors of numbers"),
        ("tensor<2xf32>", '"other.abs"(%x)', "'other.abs' is not a TFLite operator"),
        ("tensor<2xf32>", '"tfl.depth_to_space"(%x) {block_size = 4294967298}', "does not fit"),
    ],
)
def test_what_a_file_cannot_hold(build, kind, op, message):
    text = (
        f"func.func @main(%x: {kind}) -> {kind} {{\n %y = {op} : ({kind}) -> {kind}\n return %y : {kind}\n}}"
    )
    assert message in build(text, pipeline="", status=1)


def test_arithmetic_on_a_view_leaves_its_tensor_alone(build):
    vector, matrix = "tensor<6xf32>", "tensor<2x3xf32>"
    artifact = build(
        f"""func.func @main(%x: {vector}, %y: {matrix}) -> ({matrix}, {vector}) {{
          {constant("sizes", np.int32([2, 3]), "tensor<2xi32>")}
          %0 = "nn.abs"(%x) : ({vector}) -> {vector}
          %shared = "nn.add"(%0, %x) : ({vector}, {vector}) -> {vector}
          %view = "nn.reshape"(%shared, %sizes) : ({vector}, tensor<2xi32>) -> {matrix}
          %1 = "nn.sub"(%y, %view) : ({matrix}, {matrix}) -> {matrix}
          %2 = "nn.sin"(%1) : ({matrix}) -> {matrix}
          %3 = "nn.cos"(%shared) : ({vector}) -> {vector}
          return %2, %3 : {matrix}, {vector}
        }}"""
    )
    x, y = data(6), data(2, 3)
    shared = np.abs(x) + x
    expected = {"result0": np.sin(y - shared.reshape(2, 3)), "result1": np.cos(shared)}
    check_runs(artifact, {"arg0": x, "arg1": y}, expected)


@pytest.mark.parametrize("bounds", [(5, 2, 1), (0, 3, -1), (4, 0, -1)])
def test_range_may_be_empty(build, bounds):
    scalar = "tensor<i32>"
    artifact = build(f"""func.func @main(%a: {scalar}, %b: {scalar}, %c: {scalar}) -> tensor<1xi32> {{
      %0 = "nn.range"(%a, %b, %c) : ({scalar}, {scalar}, {scalar}) -> tensor<?xi32>
      %1 = "nn.shape"(%0) : (tensor<?xi32>) -> tensor<1xi32>
      return %1 : tensor<1xi32>
    }}""")
    inputs = {f"arg{i}": np.array(bound, "i4") for i, bound in enumerate(bounds)}
    check_runs(artifact, inputs, {"result0": np.int32([len(range(*bounds))])})


@pytest.mark.parametrize(
    ("op", "weights", "attributes", "builtin"),
    [
        ("conv", (3, 1, 1, 3), "", "CONV_2D"),
        ("conv", (3, 1, 1, 1), "groups = 3", "DEPTHWISE_CONV_2D"),
        ("conv", (3, 1, 1, 1, 3), "", "CONV_3D"),
        ("conv_transpose", (3, 1, 1, 3), "", "TRANSPOSE_CONV"),
    ],
)
def test_fused_activations(build, op, weights, attributes, builtin):
    spatial = [2] * (len(weights) - 2)
    x, w, b = data(1, *spatial, 3), data(*weights), data(3)
    image, filters = (f"tensor<{'x'.join(map(str, a.shape))}xf32>" for a in (x, w))
    more = ("", "") if op == "conv" else (", %sizes", ", tensor<2xi32>")
    artifact = build(f"""func.func @main(%x: {image}) -> {image} {{
      {constant("w", w, filters)}
      {constant("b", b, "tensor<3xf32>")}
      {constant("sizes", np.int32([2, 2]), "tensor<2xi32>")}
      %0 = "nn.{op}"(%x, %w, %b{more[0]}) {{{attributes}}}
          : ({image}, {filters}, tensor<3xf32>{more[1]}) -> {image}
      %1 = "nn.clamp"(%0) {{min = -1.0 : f32, max = 1.0 : f32}} : ({image}) -> {image}
      return %1 : {image}
    }}""")
    linear = (x * w.ravel() if attributes else x @ w.reshape(3, 3).T) + b
    check_runs(artifact, {"arg0": x}, {"result0": linear.clip(-1, 1)})
    assert LiteModel(artifact).ops == [builtin]


def test_slices_and_splits_drop_axes_themselves(build):
    whole, part, flat = "tensor<?x2x3xf32>", "tensor<?x1x3xf32>", "tensor<?x3xf32>"
    artifact = build(f"""func.func @main(%x: {whole}) -> ({flat}, {flat}, tensor<2x3xf32>) {{
      {constant("start", np.int32([-1]), "tensor<1xi32>")}
      {constant("end", np.int32([2**31 - 1]), "tensor<1xi32>")}
      %a, %b = "nn.split"(%x) {{axis = 1}} : ({whole}) -> ({part}, {part})
      %0 = "nn.squeeze"(%a) {{axes = [1]}} : ({part}) -> {flat}
      %1 = "nn.squeeze"(%b) {{axes = [1]}} : ({part}) -> {flat}
      %c = "nn.slice"(%x, %start, %end) {{axes = [0]}} : ({whole}, tensor<1xi32>, tensor<1xi32>) -> {whole}
      %2 = "nn.squeeze"(%c) {{axes = [0]}} : ({whole}) -> tensor<2x3xf32>
      return %0, %1, %2 : {flat}, {flat}, tensor<2x3xf32>
    }}""")
    x = data(4, 2, 3)
    check_runs(artifact, {"arg0": x}, {"result0": x[:, 0], "result1": x[:, 1], "result2": x[-1]})
    assert LiteModel(artifact).ops == ["UNPACK", "STRIDED_SLICE"]


def test_bfloat16_stays_inside_float32_tensors(build):
    wide, narrow = "tensor<?xf32>", "tensor<?xbf16>"
    artifact = build(f"""func.func @main(%x: {wide}) -> {wide} {{
      %0 = "nn.cast"(%x) {{type = bf16}} : ({wide}) -> {narrow}
      %1 = "nn.neg"(%0) : ({narrow}) -> {narrow}
      %2 = "nn.cast"(%1) {{type = f32}} : ({narrow}) -> {wide}
      return %2 : {wide}
    }}""")
    x = np.float32([257, 259, -257.5, 1.001, 0, np.nan])
    for xnnpack in (False, True):
        (y,) = LiteModel(artifact, xnnpack).run({"arg0": x}).values()
        np.testing.assert_array_equal(y, [-256, -260, 258, -1, 0, np.nan])


def test_float64_is_computed_in_float32_with_one_warning(shared_smelt, tmp_path):
    kind = "tensor<3xf64>"
    source, artifact = tmp_path / "model.mlir", tmp_path / "model.tflite"
    source.write_text(f"""func.func @main(%x: {kind}) -> {kind} {{
      %0 = "nn.exp"(%x) : ({kind}) -> {kind} loc("first")
      %1 = "nn.atan"(%0) : ({kind}) -> {kind} loc("second")
      return %1 : {kind}
    }}""")
    (warning,) = shared_smelt.compile(source, artifact)["diagnostics"]
    assert (warning["severity"], warning["location"]) == ("warning", "first")
    assert "float32" in warning["message"]
    x = data(3, dtype="float64")
    check_runs(artifact, {"arg0": x}, {"result0": np.arctan(np.exp(x))})
