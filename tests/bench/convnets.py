"""Writes ResNet50, MobileNetV2 and two tiny networks as ONNX, with random weights."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Net:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.shape: tuple[int, ...] = ()
        self.channels: dict[str, int] = {}
        self.random = np.random.default_rng(1)

    def constant(self, value: Any) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(value, np.float32), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        self.channels[name] = self.channels[inputs[0]]
        return name

    def layer(self, *shape: int) -> tuple[str, str]:
        weights = self.random.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:]))
        return self.constant(weights), self.constant(self.random.standard_normal(shape[0]) / 10)

    def conv(self, x: str, channels: int, size: int = 1, stride: int = 1, groups: int = 1) -> str:
        weights = self.layer(channels, self.channels[x] // groups, size, size)
        y = self.op("Conv", x, *weights, strides=[stride] * 2, pads=[size // 2] * 4, group=groups)
        self.channels[y] = channels
        return y

    def relu6(self, x: str) -> str:
        return self.op("Clip", x, self.constant(0), self.constant(6))

    def dense(self, x: str, channels: int) -> str:
        y = self.op("Gemm", x, *self.layer(channels, self.channels[x]), transB=1)
        self.channels[y] = channels
        return y

    def classify(self, features: str, classes: int = 1000) -> str:
        return self.dense(self.op("Flatten", self.op("GlobalAveragePool", features)), classes)

    def start(self, *shape: int) -> str:
        self.shape, self.channels["image"] = shape, shape[1]
        return "image"

    def save(self, y: str, path: Path) -> None:
        image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, self.shape)
        result = helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, [1, self.channels[y]])
        graph = helper.make_graph(self.nodes, path.stem, [image], [result], self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=10), path)


def resnet50(net: Net) -> str:
    x = net.op("Relu", net.conv(net.start(1, 3, 224, 224), 64, 7, 2))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, count, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        for index in range(count):
            y = net.op("Relu", net.conv(x, width))
            y = net.conv(net.op("Relu", net.conv(y, width, 3, 1 if index else stride)), 4 * width)
            x = net.op("Relu", net.op("Add", y, x if index else net.conv(x, 4 * width, 1, stride)))
    return net.classify(x)


def mobilenet_v2(net: Net) -> str:
    x = net.relu6(net.conv(net.start(1, 3, 224, 224), 32, 3, 2))
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for stage, (channels, count, stride) in enumerate(stages):
        for index in range(count):
            y = net.relu6(net.conv(x, 6 * net.channels[x])) if stage else x
            y = net.relu6(net.conv(y, net.channels[y], 3, 1 if index else stride, net.channels[y]))
            y = net.conv(y, channels)
            x = net.op("Add", y, x) if index else y
    return net.classify(net.relu6(net.conv(x, 1280)))


def keyword_spotter(net: Net) -> str:
    """The layers of MLPerf Tiny's DS-CNN, with a square first filter."""
    x = net.op("Relu", net.conv(net.start(1, 1, 49, 10), 64, 7, 2))
    for _ in range(4):
        x = net.op("Relu", net.conv(net.op("Relu", net.conv(x, 64, 3, 1, 64)), 64))
    return net.op("Softmax", net.classify(x, 12))


def anomaly_detector(net: Net) -> str:
    """The layers of MLPerf Tiny's autoencoder."""
    x = net.start(1, 640)
    for channels in [128] * 4 + [8] + [128] * 4:
        x = net.op("Relu", net.dense(x, channels))
    return net.dense(x, 640)


def write(build: Callable[[Net], str], folder: Path) -> Path:
    net, path = Net(), folder / f"{build.__name__}.onnx"
    net.save(build(net), path)
    return path
