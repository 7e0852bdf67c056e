"""The compiler's limits on nesting, ops and constants, as docs/limits.md states them."""

import pytest

TENSOR = "tensor<f32>"
UNARY = f"({TENSOR}) -> {TENSOR}"
HUGE = "tensor<65536x65536xf32>"


def function(name, body, public=False):
    return f"func.func {'' if public else 'private'} @{name}(%x: {TENSOR}) -> {TENSOR} {{\n{body}\n}}\n"


def chain(depth, call, count=1):
    """Each function but the last makes `count` calls of the next."""
    text = function(f"f{depth}", f"return %x : {TENSOR}")
    for level in range(depth):
        calls = "".join(
            f"%y{i} = {call.replace('@next', f'@f{level + 1}')} : {UNARY}\n" for i in range(count)
        )
        text += function(f"f{level}", f"{calls}return %y0 : {TENSOR}", public=level == 0)
    return text


def regions(depth):
    return function("main", '"a.b"() ({' * depth + "}) : () -> ()" * depth + f"\nreturn %x : {TENSOR}", True)


def lists(depth):
    return function(
        "main", f'"a.b"() {{v = {"[" * depth}{"]" * depth}}} : () -> ()\nreturn %x : {TENSOR}', True
    )


CALL = '"nn.call"(%x) {callee = @next}'
CUSTOM_CALL = '"nn.custom_call"(%x) {target = "t", computations = [@next]}'
FILLED = f"""func.func @main(%i: tensor<1xi32>) -> tensor<1x65536xf32> {{
  %c = "nn.constant"() {{value = dense<1.0> : {HUGE}}} : () -> {HUGE}
  %y = "nn.gather"(%c, %i) {{axis = 0}} : ({HUGE}, tensor<1xi32>) -> tensor<1x65536xf32>
  return %y : tensor<1x65536xf32>
}}"""
GROWN = f"""func.func @main() -> {TENSOR} {{
  %c = "nn.constant"() {{value = dense<1.0> : {TENSOR}}} : () -> {TENSOR}
  %sizes = "nn.constant"() {{value = dense<65536> : tensor<2xi32>}} : () -> tensor<2xi32>
  %all = "nn.broadcast"(%c, %sizes) : ({TENSOR}, tensor<2xi32>) -> {HUGE}
  %y = "nn.reduce_sum"(%all) {{axes = [0, 1]}} : ({HUGE}) -> {TENSOR}
  return %y : {TENSOR}
}}"""
EMPTY_NODES = b"\x0a\x00" * 4_000_001

BEYOND = {
    "regions": (regions(70), "mlir", "more than 64 regions, the limit"),
    "regions in text": (regions(100_000), "mlir", "nested more than 100 deep, the limit"),
    "attributes": (lists(100_000), "mlir", "nested more than 100 deep, the limit"),
    "computations": (chain(2000, CUSTOM_CALL), "mlir", "nest more than 64 deep, the limit"),
    "inlined ops": (chain(40, CALL, count=2), "mlir", "more than 4000000 ops"),
    "GraphDef nodes": (
        b"\x0a\x09\x0a\x01a\x12\x04NoOp" + EMPTY_NODES,
        "mlir",
        "more than 4000000 ops, the limit",
    ),
    "ONNX nodes": (b"\x08\x0a\x3a\x82\xa4\xe8\x03" + EMPTY_NODES, "mlir", "more than 4000000 ops, the limit"),
    "constant in TFLite": (FILLED, "tflite", "more than 4 GiB, the limit"),
    "constant in C": (FILLED, "c", "more than 4 GiB, the limit"),
}
WITHIN = {
    "regions": (regions(60), "mlir", "a.b"),
    "attributes": (lists(90), "mlir", "a.b"),
    "computations": (chain(60, CUSTOM_CALL), "mlir", "@f60"),
    "constant in StableHLO": (FILLED, "stablehlo", "dense<1.0>"),
    "a fold that is left to run time": (GROWN, "mlir", "nn.broadcast"),
}


def compile_as(smelt, folder, model, target, status):
    (folder / "model").write_bytes(model if isinstance(model, bytes) else model.encode())
    return smelt("compile", folder / "model", "--target", target, "-o", folder / "out.c", status=status)


@pytest.mark.parametrize("name", BEYOND)
def test_beyond_a_limit_is_refused(shared_smelt, tmp_path, name):
    model, target, message = BEYOND[name]
    assert message in compile_as(shared_smelt, tmp_path, model, target, 1).stderr


@pytest.mark.parametrize("name", WITHIN)
def test_within_the_limits_compiles(shared_smelt, tmp_path, name):
    model, target, text = WITHIN[name]
    compile_as(shared_smelt, tmp_path, model, target, 0)
    assert text in (tmp_path / "out.c").read_text()
