"""Channels-first nets give the right values, with a transpose at most at each 4-D input and output."""

import pytest
from onnx import numpy_helper

from tests.support.onnx_models import check, floats, parse

NETS = {
    "dense_block": """
        a = Conv(x, filter)
        alone = Concat<axis = 1>(a)
        normal = BatchNormalization(alone, vector, vector, vector, variance)
        positive = Relu(normal)
        b = Conv(positive, filter)
        joined = Concat<axis = 1>(a, b)
        both = BatchNormalization(joined, wide, wide, wide, wide)
        active = Relu(both)
        y = Conv(active, narrowing)""",
    "dynamic_quantization": """
        a = Conv(x, filter)
        pooled = MaxPool<kernel_shape = [2, 2]>(a)
        low = ReduceMin<keepdims = 0>(pooled)
        high = ReduceMax<keepdims = 0>(pooled)
        span = Sub(high, low)
        b = Conv(pooled, filter)
        y = Div(b, span)""",
    "tokens_and_back": """
        a = Conv(x, filter)
        sizes = Shape(a)
        leading = Shape<end = 2>(a)
        rest = Constant<value_ints = [-1]>()
        flat_sizes = Concat<axis = 0>(leading, rest)
        flat = Reshape(a, flat_sizes)
        tokens = Transpose<perm = [0, 2, 1]>(flat)
        mixed = MatMul(tokens, matrix)
        back = Transpose<perm = [0, 2, 1]>(mixed)
        image = Reshape(back, sizes)
        y = Conv(image, filter)""",
}
WEIGHTS = {
    "filter": floats(3, 3, 1, 1),
    "narrowing": floats(3, 6, 1, 1),
    "matrix": floats(3, 3),
    "vector": floats(3),
    "variance": floats(3) ** 2,
    "wide": floats(6) ** 2,
}


@pytest.mark.parametrize("name", NETS)
def test_transposes_stand_only_at_the_edges(shared_smelt, tmp_path, name):
    text = f"g (float[n, 3, h, w] x) => (float[] y) {{ {NETS[name]} }}"
    example = parse(text, [floats(2, 3, 4, 5)], [floats(3, 3, 3, 3)])
    example.model.graph.initializer.extend(numpy_helper.from_array(x, key) for key, x in WEIGHTS.items())
    check(shared_smelt, tmp_path, example)
    for flags, count in [([], 2), (["--io-layout=nhwc"], 0)]:
        ir = shared_smelt("compile", tmp_path / "model.onnx", *flags, "-o", "-").stdout
        assert ir.count('"nn.transpose"') == count, ir
