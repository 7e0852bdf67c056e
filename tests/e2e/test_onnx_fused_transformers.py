"""The ops of onnxruntime's transformer optimiser and weight quantizers, against onnxruntime."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.e2e.test_onnx_rare_ops import check_spoilt, integers, microsoft, op_name
from tests.support.onnx_models import Example, Input, check, floats, image, save


def given(*values):
    return Input(np.int32(values))


def noise(seed, *shape):
    return Input(np.random.default_rng(seed).normal(size=shape).astype(np.float32))


def self_attention():
    operands = image(2, 3, 6), floats(6, 24) / 2, floats(24)
    masks = (
        given(2, 3),
        given(3, 2, 1, 0),
        given([0, 1, 1], [1, 1, 0]),
        Input(integers(np.int32, 0, 2, 2, 3, 3)),
    )
    for mask in None, *masks:
        yield microsoft("Attention", *operands, mask, num_heads=2, mask_filter_value=-3.0)
    yield microsoft(
        "Attention",
        *operands,
        None,
        None,
        image(1, 2, 3, 3),
        num_heads=2,
        qkv_hidden_sizes=[6, 6, 12],
        scale=0.2,
    )
    mask, past = given([0, 1, 1, 1, 1], [1] * 5), image(2, 2, 2, 2, 4)
    yield microsoft("Attention", *operands, mask, past, num_heads=2, unidirectional=1, outputs=2)
    x, weights = Input(integers(np.uint8, 0, 255, 2, 3, 6)), integers(np.int8, -60, 60, 6, 24)
    for scale, zero in (0.01, np.int8(0)), (abs(floats(24)) / 50, np.zeros(24, np.int8)):
        yield microsoft(
            "QAttention", x, weights, floats(24), 0.02, scale, given(2, 3), np.uint8(120), zero, num_heads=2
        )


def multi_head_attention():
    q, k, v = image(2, 3, 8), image(2, 5, 8), image(2, 5, 6)
    op = "MultiHeadAttention"
    for mask in None, given(2, 5), given([0, 1, 1, 1, 0], [1] * 5):
        yield microsoft(op, q, k, v, floats(22), mask, image(2, 1, 3, 5), num_heads=2)
    yield microsoft(op, q, image(2, 2, 5, 4), noise(1, 2, 2, 5, 4), floats(24), num_heads=2, scale=0.3)
    yield microsoft(op, q, k, v, num_heads=2, unidirectional=1)
    yield microsoft(op, image(2, 1, 8), k, v, num_heads=2, unidirectional=1)
    past = noise(1, 2, 2, 4, 4), noise(2, 2, 2, 4, 4)
    new = noise(3, 2, 3, 8), noise(4, 2, 3, 8)
    yield microsoft(op, q, *new, None, None, None, *past, num_heads=2, unidirectional=1, outputs=3)


def grouped(count, room, last, *more, packed=False, **attributes):
    """`count` new tokens for a cache with `room`, after which each row's last key is at `last`."""
    batch = len(last)
    parts = [noise(seed, batch, count, 16 * heads) for seed, heads in enumerate((4, 2, 2))]
    parts = [image(batch, count, 128), None, None] if packed else parts
    past = [None if room is None else noise(seed, batch, 2, room, 16) for seed in (3, 4)]
    lengths = given(*last), Input(np.int32(max(last) + 1))
    return microsoft(
        "GroupQueryAttention",
        *parts,
        *past,
        *lengths,
        *more,
        num_heads=4,
        kv_num_heads=2,
        outputs=3,
        **attributes,
    )


def group_query_attention():
    tables = floats(12, 8), floats(12, 8) ** 2
    for step in (4, None, [3, 3]), (4, 0, [3, 3]), (1, 5, [5, 2]), (1, 9, [5, 2]), (3, 4, [6]):
        yield grouped(*step)
        yield grouped(*step, *tables, do_rotary=1, local_window_size=2, softcap=1.5, scale=0.4)
    yield grouped(4, None, [3, 1])
    yield grouped(4, None, [3, 1], local_window_size=2)
    yield grouped(3, 4, [6], *tables, packed=True, do_rotary=1, rotary_interleaved=1, smooth_softmax=1)
    yield grouped(
        1, 5, [5, 2], *tables, Input(np.array([[7], [1]])), image(2, 1, 1, 6), floats(4), do_rotary=1
    )
    yield grouped(3, None, [2, 2], *tables, Input(np.array([[2, 3, 4], [1, 1, 5]])), do_rotary=1)
    yield grouped(3, 9, [6], None, None, None, image(1, 4, 3, 7))
    yield grouped(3, 4, [6], causal=0)


def rotary_embedding():
    tables = floats(9, 4), floats(9, 4) ** 2
    for positions in Input(np.array([2])), Input(integers(np.int64, 0, 9, 2, 3)):
        yield microsoft("RotaryEmbedding", image(2, 3, 24), positions, *tables)
        yield microsoft("RotaryEmbedding", image(2, 2, 3, 8), positions, *tables, interleaved=1, scale=0.5)
        yield microsoft(
            "RotaryEmbedding", image(2, 3, 24), positions, *tables, num_heads=2, rotary_embedding_dim=8
        )


def embeddings():
    ids, segments = given([4, 0, 8], [1, 1, 7]), given([0, 0, 1], [0, 1, 1])
    tables, norm = (floats(9, 6), floats(5, 6)), (floats(6), floats(6) ** 2)
    op = "EmbedLayerNormalization"
    yield microsoft(op, ids, segments, *tables, floats(2, 6), *norm, given([1, 1, 0], [1, 1, 1]), outputs=3)
    yield microsoft(op, ids, None, *tables, None, *norm, None, given([4, 2, 0]), epsilon=0.1, outputs=2)


def quantized():
    for bits in 2, 4, 8:
        weights, scales = integers(np.uint8, 0, 256, 5, 3, 2 * bits), floats(5, 3)
        zeros = [None, integers(np.uint8, 0, 256, 5, (3 * bits + 7) // 8), *[floats(5, 3) + 7] * (bits == 4)]
        for zero in zeros:
            yield microsoft(
                "MatMulNBits",
                image(2, 3, 40),
                weights,
                scales,
                zero,
                None,
                floats(5),
                K=40,
                N=5,
                bits=bits,
                block_size=16,
            )
    left = Input(integers(np.uint8, 0, 256, 2, 3)), 0.013, np.uint8(7)
    right = Input(integers(np.uint8, 0, 256, 3)), 0.021, np.uint8(99)
    yield microsoft("QLinearWhere", Input(floats(2, 3) > 0), *left, *right, 0.0317, np.uint8(80))


def quantized_lookups():
    op, ids = "GatherBlockQuantized", Input(np.array([[4, 0, -2], [1, 99, 3]]))
    for bits in 2, 4, 8:
        table = integers(np.uint8, 0, 256, 5, 6 * bits)
        for zero in None, integers(np.uint8, 0, 256, 5, (3 * bits + 7) // 8):
            yield microsoft(op, table, ids, floats(5, 3), zero, bits=bits, block_size=16)
    for kind, low in (TensorProto.INT4, -8), (TensorProto.UINT4, 0):
        dtype = helper.tensor_dtype_to_np_dtype(kind)
        table, zero = (integers(dtype, low, low + 16, 20, size) for size in (40, 3))
        for axis in 0, 1:
            yield microsoft(op, table, ids, floats(20, 3), zero, gather_axis=axis, block_size=16)
        yield microsoft(op, table, ids, floats(2, 40), quantize_axis=0, gather_axis=1, block_size=16)


KINDS = (
    self_attention,
    multi_head_attention,
    group_query_attention,
    rotary_embedding,
    embeddings,
    quantized,
    quantized_lookups,
)
EXAMPLES = [example for kind in KINDS for example in kind()]
ONE_OF_EACH = list({op_name(example): example for example in EXAMPLES}.values())


@pytest.mark.parametrize("example", EXAMPLES, ids=op_name)
def test_op(shared_smelt, tmp_path, example):
    check(shared_smelt, tmp_path, example, steps=1)


@pytest.mark.parametrize("example", ONE_OF_EACH, ids=op_name)
def test_unknown_sizes(shared_smelt, tmp_path, example):
    check(shared_smelt, tmp_path, example.with_unknown_sizes(0, 1), steps=1)


@pytest.mark.parametrize(
    ("example", "reason"),
    [
        (microsoft("Attention", image(2, 3, 6), floats(6, 24), num_heads=2, do_rotary=1), "do_rotary"),
        (microsoft("MultiHeadAttention", image(2, 3, 2, 3, 4), num_heads=2), "packed"),
        (grouped(1, 5, [5], sliding_window_cache=1), "sliding_window_cache"),
        (grouped(1, 5, [5], *[None] * 5, floats(1)), "input 12"),
    ],
    ids=lambda value: op_name(value) if isinstance(value, Example) else "",
)
def test_refusal(shared_smelt, tmp_path, example, reason):
    message = shared_smelt("compile", save(example, tmp_path), "-o", tmp_path / "x.tflite", status=1).stderr
    assert reason in message


@pytest.mark.parametrize("example", ONE_OF_EACH, ids=op_name)
def test_a_spoilt_node_converts_or_is_an_error(shared_smelt, tmp_path, example):
    check_spoilt(shared_smelt, tmp_path, example, 8)
