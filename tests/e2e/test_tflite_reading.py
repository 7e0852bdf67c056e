"""Reading .tflite files: ours, written from tfl text, and then changed with LiteRT's own schema."""

import io
import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support.cases import assert_same_outputs
from tests.support.litert import LiteModel
from tests.support.nn_ops import data, literal
from tests.support.paths import MODELS

X = {"x": data(2, 8)}
WEIGHTS = np.arange(-20, 20).reshape(5, 8) % 15 - 7
SCALED = "!quant.uniform<i8:f32:0, {0.5, 0.25, 1.0, 2.0, 4.0}>"
DENSE = f"""
func.func @main(%x: tensor<?x8xf32> {{smelt.name = "x"}}) -> (tensor<?x5xf32> {{smelt.name = "y"}}) {{
  %q = "tfl.pseudo_const"() {{value = {literal(WEIGHTS.astype(np.int8))} : tensor<5x8xi8>}}
      : () -> tensor<5x8x{SCALED}> loc("w")
  %w = "tfl.dequantize"(%q) : (tensor<5x8x{SCALED}>) -> tensor<5x8xf32>
  %p = "tfl.pseudo_const"() {{value = dense<[1, 2, 3, 4, 5]> : tensor<5xi8>}}
      : () -> tensor<5x{SCALED}> loc("b")
  %b = "tfl.dequantize"(%p) : (tensor<5x{SCALED}>) -> tensor<5xf32>
  %y = "tfl.fully_connected"(%x, %w, %b)
      : (tensor<?x8xf32>, tensor<5x8xf32>, tensor<5xf32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}}"""
Y = {"y": np.float32((X["x"] @ WEIGHTS.T + np.arange(1, 6)) * [0.5, 0.25, 1, 2, 4])}


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unpack(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes())


@pytest.fixture
def write(shared_smelt, tmp_path):
    def write_text(text):
        (tmp_path / "source.mlir").write_text(text)
        shared_smelt.compile(tmp_path / "source.mlir", tmp_path / "source.tflite", "--pipeline", "")
        return tmp_path / "source.tflite"

    return write_text


@pytest.fixture
def convert(shared_smelt, tmp_path):
    def convert_bytes(content, *flags, status=0):
        (tmp_path / "in.tflite").write_bytes(content)
        done = shared_smelt(
            "compile", tmp_path / "in.tflite", "-o", tmp_path / "out.tflite", *flags, status=status
        )
        return tmp_path / "out.tflite", done.stderr

    return convert_bytes


def tensor_named(model, name):
    return next(tensor for tensor in model.subgraphs[0].tensors if tensor.name == name)


def drop_signatures(model):
    model.signatureDefs = None


def give_bias_the_weights_axis(model):
    tensor_named(model, b"b").quantization.quantizedDimension = 3


def pack_as_int4(model):
    weights, halves = tensor_named(model, b"w"), WEIGHTS.ravel() & 15
    weights.type = schema.TensorType.INT4
    model.buffers[weights.buffer].data = (halves[::2] | halves[1::2] << 4).astype(np.uint8)


def store_in_sparse_blocks(model):
    """Blocks of 1x4, with the columns outermost."""
    weights, sparse = tensor_named(model, b"w"), schema.DimensionType.SPARSE_CSR
    model.buffers[weights.buffer].data = WEIGHTS.reshape(5, 2, 4).swapaxes(0, 1).astype(np.uint8).ravel()
    rows = schema.DimensionMetadataT()
    rows.format, rows.arraySegmentsType, rows.arrayIndicesType = sparse, 2, 3
    rows.arraySegments, rows.arrayIndices = schema.Uint16VectorT(), schema.Uint8VectorT()
    rows.arraySegments.values, rows.arrayIndices.values = [0, 5, 10], [*range(5), *range(5)]
    columns, block = schema.DimensionMetadataT(), schema.DimensionMetadataT()
    columns.denseSize, block.denseSize = 2, 4
    weights.sparsity = schema.SparsityParametersT()
    weights.sparsity.traversalOrder, weights.sparsity.blockMap = [1, 0, 2], [1]
    weights.sparsity.dimMetadata = [columns, rows, block]


@pytest.mark.parametrize(
    "change", [drop_signatures, give_bias_the_weights_axis, pack_as_int4, store_in_sparse_blocks]
)
def test_other_forms_of_one_model(write, convert, change):
    model = unpack(write(DENSE))
    change(model)
    artifact = LiteModel(convert(pack(model))[0])
    assert artifact.input_shapes("serving_default") == {"x": [-1, 8]}
    assert_same_outputs(artifact.run(X), Y)


def test_data_past_the_flatbuffer(write, convert):
    model = unpack(write(DENSE))
    buffer = model.buffers[tensor_named(model, b"w").buffer]
    content, buffer.data, buffer.offset, buffer.size = bytes(buffer.data), None, 4001, 40
    whole = pack(model).ljust(4001, b"\0") + content
    assert_same_outputs(LiteModel(convert(whole)[0]).run(X), Y)
    assert "truncated" in convert(whole[:-1], status=1)[1]


def test_truncated_anywhere(write, convert):
    whole = write(DENSE).read_bytes()[:-16]  # the rest is padding
    for size in range(8, len(whole), 37):
        assert "in.tflite" in (error := convert(whole[:size], status=1)[1])
        assert "truncated" in error


def test_metadata_survives_also_through_a_dump(shared_smelt, write, convert, tmp_path):
    model, entries = unpack(write(DENSE)), {b"TFLITE_METADATA": bytes(range(200)), b"note": b"hi"}
    model.description, model.metadata = b"a model of mine", []
    for name, content in {**entries, b"OfflineMemoryAllocation": bytes(5000)}.items():
        model.metadata.append(schema.MetadataT())
        model.metadata[-1].name, model.metadata[-1].buffer = name, len(model.buffers)
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.frombuffer(content, np.uint8)
    packed, files = io.BytesIO(pack(model)), {"labels.txt": b"cat\ndog\n", "vocabulary.txt": b"a\nb\n"}
    with zipfile.ZipFile(packed, "a") as archive:
        for name, content in files.items():
            archive.writestr(name, content)

    artifact, messages = convert(packed.getvalue())
    result = unpack(artifact)
    assert result.description == b"a model of mine"
    assert {entry.name: bytes(result.buffers[entry.buffer].data) for entry in result.metadata} == entries
    assert "leaving out the metadata 'OfflineMemoryAllocation'" in messages
    with zipfile.ZipFile(artifact) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files
    assert_same_outputs(LiteModel(artifact).run(X), Y)

    job = shared_smelt.compile(tmp_path / "in.tflite", tmp_path / "again.tflite")["job"]
    (tmp_path / "dump.mlir").write_text(shared_smelt("ir", job, "--after", "tfl-to-nn", "--full").stdout)
    shared_smelt.compile(tmp_path / "dump.mlir", tmp_path / "again.tflite")
    assert (tmp_path / "again.tflite").read_bytes() == artifact.read_bytes()


def test_custom_and_flex_operators_are_listed_in_one_error(write, convert):
    model = unpack(write(DENSE))
    for code, name in zip(model.operatorCodes, [b"FlexErf", b"MyKernel"], strict=True):
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
        code.customCode = name
    error = convert(pack(model), status=1)[1]
    assert "3 ops cannot be read: FlexErf, MyKernel" in error
    assert "MyKernel (1: 'y')" in error


def test_signatures(shared_smelt, convert, tmp_path):
    shared_smelt.compile(MODELS / "two_signatures" / "model", tmp_path / "both.tflite", "--all-signatures")
    model = unpack(tmp_path / "both.tflite")
    first, second = model.signatureDefs[:2]
    model.signatureDefs = [first, second]
    first.signatureKey, second.signatureKey = b"encode", b"decode"
    assert "several signatures: 'encode', 'decode'" in convert(pack(model), status=1)[1]
    assert "has no 'other'" in convert(pack(model), "--signature", "other", status=1)[1]
    assert list(LiteModel(convert(pack(model), "--signature", "decode")[0]).signatures) == ["decode"]
    assert sorted(LiteModel(convert(pack(model), "--all-signatures")[0]).signatures) == ["decode", "encode"]
    second.signatureKey = b"serving_default"
    artifact, messages = convert(pack(model))
    assert list(LiteModel(artifact).signatures) == ["serving_default"]
    assert "leaving out 'encode'" in messages


def operator(name, options, result, shape, *operands):
    """One operator on x. An operand is the shape of a constant, that of a variable in a list, or None."""
    kinds = [f"tensor<{'x'.join(map(str, x))}xf32>" if x else "none" for x in (result, shape, *operands)]
    lines = []
    for index, (operand, kind) in enumerate(zip(operands, kinds[2:], strict=True)):
        value = literal(data(*operand, seed=index) / 4) if isinstance(operand, tuple) else None
        source = f'const"() {{value = {value} : {kind}}}' if value else 'variable"()'
        lines.append(
            f'%{index} = "tfl.{"pseudo_" + source if operand else "no_value" + chr(34) + "()"} : () -> {kind}'
        )
    names = ", ".join(["%x", *(f"%{index}" for index in range(len(operands)))])
    lines.append(f'%y = "tfl.{name}"({names}) {{{options}}} : ({", ".join(kinds[1:])}) -> {kinds[0]}')
    return (
        shape,
        f"func.func @main(%x: {kinds[1]}) -> {kinds[0]} {{ {' '.join(lines)} return %y : {kinds[0]} }}",
    )


def lstm_operands(coupled):
    """5 inputs, 4 cells with peepholes and normalisation, projected to 3, for a batch of 2."""

    def gates(shape, count=4):
        return [None if coupled else shape] + [shape] * (count - 1)

    weights = [*gates((4, 5)), *gates((4, 3)), *gates((4,), 3), *gates((4,)), (3, 4), (3,)]
    return [*weights, [2, 3], [2, 4], *gates((4,))]


TANH, RELU = 'fused_activation_function = "TANH"', 'fused_activation_function = "RELU"'
CLIPPED = TANH + ", cell_clip = 0.3, proj_clip = 0.6"
POOL = 'padding = "SAME", stride_w = 2, stride_h = 1, filter_width = 3, filter_height = 2'
OPERATORS = {
    "lstm": operator("lstm", CLIPPED, (2, 3), (2, 5), *lstm_operands(False)),
    "sequence_lstm": operator(
        "unidirectional_sequence_lstm", TANH, (2, 6, 3), (2, 6, 5), *lstm_operands(False)
    ),
    "coupled_lstm": operator(
        "unidirectional_sequence_lstm",
        CLIPPED + ", time_major = true",
        (6, 2, 3),
        (6, 2, 5),
        *lstm_operands(True),
    ),
    "rnn": operator("rnn", RELU, (2, 4), (2, 5), (4, 5), (4, 4), (4,), [2, 4]),
    "sequence_rnn": operator(
        "unidirectional_sequence_rnn", TANH, (2, 3, 4), (2, 3, 5), (4, 5), (4, 4), (4,), [2, 4]
    ),
    "svdf": operator("svdf", RELU + ", rank = 2", (2, 3), (2, 5), (6, 5), (6, 4), (3,), [2, 24]),
    "l2_pool": operator("l2_pool_2d", POOL, (1, 4, 3, 2), (1, 4, 5, 2)),
    "flattening_dense": operator("fully_connected", RELU, (6, 3), (2, 3, 2, 2), (3, 4), None),
    "softmax_beta": operator("softmax", "beta = 0.5", (2, 5), (2, 5)),
    "fake_quant": operator("fake_quant", "min = -1.0, max = 2.0, num_bits = 4", (2, 5), (2, 5)),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_means_what_it_does_in_litert(write, convert, name):
    shape, text = OPERATORS[name]
    source = write(text)
    before, after = (
        LiteModel(source, xnnpack=False),
        LiteModel(convert(source.read_bytes(), "--check-each")[0]),
    )
    for seed in range(3):
        inputs = {"arg0": data(*shape, seed=seed)}
        assert_same_outputs(after.run(inputs), before.run(inputs), f"run {seed}")
