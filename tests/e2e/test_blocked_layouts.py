"""A blocked layout changes no value, in the interpreter or in any target."""

import re

import numpy as np
import pytest

from tests.support.c_model import CModel
from tests.support.cases import assert_same_outputs
from tests.support.convolutions import layer, random_network, run
from tests.support.dumps import assert_dumps_parse, assert_full_dumps_recompile
from tests.support.litert import LiteModel
from tests.support.nn_module import Module, interpret
from tests.support.nn_ops import data
from tests.support.paths import MODELS

SANITIZED = ["-O1", "-fsanitize=undefined"]
NATIVE = ["-O2", "-march=native"]
PLAIN_C = ["-O1", "-DSMELT_PLAIN_C"]


def all_ranks(block):
    return [f"--layout=conv{len(axes)}d=NC{axes}{block}c" for axes in ("W", "HW", "DHW")]


def convolutions(c):
    """One for each path through the kernels, on multiples of c channels."""
    m = Module()
    for x, *rest, attributes in [
        (data(2, 9, 13, 2 * c), 2 * c, 5 * c, {"padding": "same"}),
        (data(1, 11, 10, c), c, c, {"window": (2, 3), "strides": [2, 3], "pads": [0, 3, 2, 1]}),
        (data(1, 7, 8, c), c, 2 * c, {"dilations": [2, 3], "padding": "same_lower", "strides": [1, 2]}),
        (data(1, 10, 11, 3 * c), 3 * c, 16 * c, {"window": (1, 1)}),
        (data(2, 6, 5, c), c, c, {"window": (1, 1), "strides": [2, 2], "known": False}),
        (data(2, 5, 6, 4 * c), 4 * c, 2 * c, {"groups": 2, "padding": "same"}),
        (data(2, 6, 17, 2 * c), 2 * c, 2 * c, {"groups": 2 * c, "padding": "same"}),
        (data(1, 9, 19, 3 * c), 3 * c, 3 * c, {"groups": 3 * c, "strides": [3, 2], "dilations": [1, 2]}),
        (data(2, 21, c), c, 2 * c, {"window": (4,), "pads": [3, 0]}),
        (data(1, 4, 5, 3, c), c, c, {"window": (2, 3, 2), "padding": "same", "strides": [2, 1, 1]}),
        (data(1, 3, 4, 8, 2 * c), 2 * c, 2 * c, {"window": (3, 2, 1), "padding": "same", "groups": 2 * c}),
        *(
            (data(1, 4, 5, c, dtype=dtype), c, c, {"dtype": dtype})
            for dtype in ("float16", "float64", "int32")
        ),
    ]:
        m.output("neg", layer(m, x, *rest, **attributes))
    for groups in (1, 2 * c):
        x = m.op("neg", layer(m, data(1, 8, 9, c), c, 2 * c, padding="same"))
        y = layer(m, m.op("relu", x), 2 * c, 2 * c, groups=groups, padding="same")
        m.output("clamp", m.op("add", y, x), min=-0.5, max=1.5)
    return m


@pytest.mark.parametrize(
    ("block", "builds"), [(3, [SANITIZED]), (4, [NATIVE, PLAIN_C]), (8, [SANITIZED]), (16, [NATIVE])]
)
def test_kernels(block, builds, shared_smelt, tmp_path, capfd):
    m = convolutions(block)
    source, artifact = m.write(tmp_path / "model.mlir"), tmp_path / "model.c"
    expected = run(shared_smelt, source, m.inputs, tmp_path)
    for name, value in run(shared_smelt, source, m.inputs, tmp_path, *all_ranks(block)).items():
        np.testing.assert_array_equal(value, expected[name], name)
    report = shared_smelt.compile(source, artifact, *all_ranks(block))
    assert not report["diagnostics"]
    calls = re.findall(r"^    (?!pack)(\w+_float)\(", artifact.read_text(), re.M)
    assert (calls.count("conv_blocked_float"), calls.count("depthwise_blocked_float"), len(calls)) == (
        12,
        4,
        16,
    )
    for flags in builds:
        assert_same_outputs(CModel(artifact, report, flags).run(m.inputs), expected, str(flags))
    assert "runtime error" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("to", "split", "order"),
    [
        ("NCHW4c", (2, 3, 6, 2, 4), (0, 3, 1, 2, 4)),
        ("NCHW", (2, 3, 6, 8), (0, 3, 1, 2)),
        ("2cCN3wWH", (2, 3, 2, 3, 4, 2), (5, 4, 0, 3, 2, 1)),
    ],
)
def test_transforms_are_numpy_s(to, split, order, shared_smelt, tmp_path):
    m, x = Module(), data(2, 3, 6, 8)
    moved = x.reshape(split).transpose(order)
    shape = "".join(f"{size}x" for size in moved.shape)
    y = m.output("layout_transform", x, shape=shape, **{"from": "NHWC", "to": to})
    m.output("layout_transform", y, shape="2x1x3x6x8x", **{"from": to, "to": "NCHW8c"})
    expected = {"result0": moved, "result1": x[:, None]}
    source = m.write(tmp_path / "model.mlir")
    assert_same_outputs(interpret(shared_smelt, source, m.inputs, tmp_path), expected)
    shared_smelt.compile(source, tmp_path / "model.tflite")
    assert_same_outputs(LiteModel(tmp_path / "model.tflite", False).run(m.inputs), expected)


@pytest.mark.parametrize("seed", range(12))
def test_random_networks(seed, shared_smelt, tmp_path):
    m = random_network(seed)
    layout = "--layout=conv2d=" + ["NCHW4c,OIHW4o4i", "NCHW2c,HWIO2i", "NCHW8c", "NCHW,OIHW"][seed % 4]
    source = m.write(tmp_path / "model.mlir")
    expected = interpret(shared_smelt, source, m.inputs, tmp_path)
    assert_same_outputs(run(shared_smelt, source, m.inputs, tmp_path, layout), expected)
    blocked = tmp_path / "blocked.mlir"
    shared_smelt.compile(source, blocked, layout)
    assert "nn.conv_blocked" in blocked.read_text()
    undone = shared_smelt("compile", blocked, "-o", "-", "--pipeline", "undo-op-layout").stdout
    assert "nn.conv_blocked" not in undone
    assert "nn.layout_transform" not in undone
    # All of the optimiser meets the blocked ops here.
    shared_smelt.compile(blocked, tmp_path / "model.tflite")
    assert_same_outputs(LiteModel(tmp_path / "model.tflite", False).run(m.inputs), expected)
    if seed < 4:
        report = shared_smelt.compile(source, tmp_path / "model.c", layout)
        assert_same_outputs(CModel(tmp_path / "model.c", report, ["-O0"]).run(m.inputs), expected)


def test_unknown_sizes(shared_smelt, tmp_path):
    m = Module()
    x = m.op("relu", layer(m, data(2, 5, 6, 4), 4, 8, padding="same"))
    m.output("reduce_sum", layer(m, m.op("max_pool", x, window=[2, 2]), 8, 4), axes=[1], shape="?x?x?x")
    source = m.write(tmp_path / "model.mlir")
    source.write_text(source.read_text().replace("2x5x6x4x", "?x?x?x4x"))
    layout = "--layout=conv2d=NCHW4c"
    assert shared_smelt("compile", source, "-o", "-", layout).stdout.count('"nn.conv_blocked"') == 2
    for shape in [(2, 5, 6, 4), (1, 9, 4, 4)]:
        inputs = {"arg0": data(*shape)}
        expected = interpret(shared_smelt, source, inputs, tmp_path)
        assert_same_outputs(run(shared_smelt, source, inputs, tmp_path, layout), expected)


@pytest.mark.parametrize("target", ["tflite", "stablehlo", "tosa"])
def test_other_targets_undo_the_blocking(target, shared_smelt, tmp_path):
    def ops(*flags):
        job = shared_smelt.compile(MODELS / "convnet/model", tmp_path / "out", "--target", target, *flags)[
            "job"
        ]
        assert "conv_blocked" not in shared_smelt("ir", job, "--after", "undo-op-layout").stdout
        return job, sorted(
            re.findall(r'= "?([a-z]+\.\w+)', shared_smelt("ir", job, "--after", "last").stdout)
        )

    job, blocked = ops("--layout=conv2d=NCHW2c")
    assert "nn.conv_blocked" in shared_smelt("ir", job, "--after", "alter-op-layout").stdout
    assert blocked == ops()[1]


def test_dumps(shared_smelt, tmp_path, mlir_opt):
    source, artifact = random_network(0).write(tmp_path / "model.mlir"), tmp_path / "model.tflite"
    job = shared_smelt.compile(source, artifact, "--layout=conv2d=NCHW4c", "--check-each")["job"]
    assert_dumps_parse(shared_smelt, job, mlir_opt, changed_only=True)
    assert_full_dumps_recompile(shared_smelt, job, artifact, changed_only=True)


def test_spellings_of_one_request_are_one_job(shared_smelt, tmp_path):
    spellings = ["conv2d=NCHW4c,OIHW4i4o", "Conv2D = NCHW4c, default", "nn.conv2d=NCHW4c"]
    reports = [
        shared_smelt.compile(MODELS / "convnet/model", tmp_path / "out.mlir", "--layout", layout)
        for layout in [*spellings, "conv2d=NCHW2c"]
    ]
    assert len({report["job"] for report in reports[:3]}) == 1
    assert reports[3]["job"] != reports[0]["job"]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("NCHW4c", "must be an op and its layouts, as in conv2d=NCHW4c,OIHW4o4i"),
        ("dense=NC4c", "the ops are conv1d, conv2d and conv3d"),
        ("conv2d=NCHW0c", "a block's size is from 1"),
        ("conv2d=NCHW99999999999999999999c", "a block's size is from 1"),
        ("conv2d=nchw4c", "write a capital for each axis"),
        ("conv2d=NCHW4", "write a capital for each axis"),
        ("conv2d=NCHH4c", "a letter stands twice"),
        ("conv2d=NCHW4x", "a block's small letter has no capital"),
        ("conv2d=", "it is empty"),
        ("conv2d=NCW4c", "can be in NHWC, NCHW, or NCHW with a block of channels"),
        ("conv2d=NCHW4c,OIW4o", "has the axes OIHW"),
        ("conv2d=NHWC,OIHW", "the kernel is in OHWI"),
        ("conv2d=NCHW4c,OIHW,OIHW", "two layouts at most"),
        ("conv2d=NCHW4c;conv2d=NCHW8c", "conv2d is given two layouts"),
    ],
)
def test_bad_requests(layout, message, shared_smelt):
    assert (
        message
        in shared_smelt("compile", MODELS / "convnet/model", "-o", "-", "--layout", layout, status=2).stderr
    )


@pytest.mark.parametrize(
    ("shapes", "attributes", "message"),
    [
        ([(1, 2, 3, 8)], {"from": "NHWC", "to": "OIHW"}, "needs two layouts of the same axes"),
        ([(1, 2, 3, 8)], {"from": "NCHW4c", "to": "NHWC"}, "needs a tensor in the layout NCHW4c"),
        ([(1, 2, 3, 3, 8)], {"from": "NCHW4c", "to": "NHWC"}, "needs a tensor in the layout NCHW4c"),
        ([(1, 2, 3, 8)], {"from": "NHWC", "to": "4"}, "has '4' for `to`, which is no layout"),
        ([(1, 2, 3, 4), (4, 1, 1, 4), (4,)], {"layout": "NHWC", "filter_layout": "OHWI"}, "such as NCW4c"),
        ([(1, 1, 2, 3, 4), (4, 1, 4), (4,)], {"layout": "NCHW4c", "filter_layout": "OWI"}, "the axes OHWI"),
        (
            [(1, 1, 2, 3, 4), (6, 1, 1, 4), (6,)],
            {"layout": "NCHW4c", "filter_layout": "OHWI"},
            "its size 6 does",
        ),
        (
            [(1, 1, 2, 3, 4), (4, 1, 1, 8), (4,)],
            {"layout": "NCHW4c", "filter_layout": "OHWI"},
            "of 8 channels",
        ),
    ],
)
def test_ill_formed_ops(shapes, attributes, message, shared_smelt, tmp_path):
    m = Module()
    m.output(
        "conv_blocked" if len(shapes) > 1 else "layout_transform", *(data(*s) for s in shapes), **attributes
    )
    assert message in shared_smelt("compile", m.write(tmp_path / "model.mlir"), "-o", "-", status=1).stderr
