"""Trained models for the quantization benchmark, each with a source of samples."""

import pydoc_data.topics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import skimage.data
import skimage.transform
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from tests.support.cases import Case, read_data
from tests.support.litert import Tensors

Array = npt.NDArray[Any]
SMALLEST_IMAGE = 24
TOKENS = 32


@dataclass
class Trained:
    name: str
    model: Path
    sample: Callable[[np.random.Generator], Tensors]
    flags: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    def samples(self, count: int, seed: int) -> list[Tensors]:
        random = np.random.default_rng(seed)
        return [self.sample(random) for _ in range(count)]


@cache
def photographs() -> list[Array]:
    names = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry")
    return [getattr(skimage.data, name)() / np.float32(255) for name in names]


def photograph(random: np.random.Generator, height: int, width: int) -> Array:
    """A random part of one, as [height, width, 3] in 0 .. 1."""
    whole = photographs()[random.integers(len(photographs()))]
    size = int(min(whole.shape[:2]) * random.uniform(0.4, 1))
    top, left = (random.integers(side - size + 1) for side in whole.shape[:2])
    part = whole[top : top + size, left : left + size, :: random.choice([1, 1, -1])]
    return np.asarray(skimage.transform.resize(part, (height, width), anti_aliasing=False), np.float32)


def resembling(random: np.random.Generator, example: Array) -> Array:
    """A photograph in the example's range where it has an image's shape; else the example with noise."""
    if example.ndim == 0:
        return example
    if example.dtype.kind != "f":
        rolled = np.roll(example, random.integers(example.size))
        return np.asarray(rolled + random.integers(2, size=example.shape, dtype=example.dtype))
    for axis in (3, 1) if example.ndim == 4 else ():
        _, height, width, channels = np.moveaxis(example, axis, 3).shape
        if channels in (1, 3) and min(height, width) >= SMALLEST_IMAGE:
            image = np.moveaxis(photograph(random, height, width)[None, ..., :channels], 3, axis)
            return np.ascontiguousarray(example.min() + image * np.ptp(example))
    noisy = np.roll(example, random.integers(example.size)) + random.normal(
        0, example.std() / 2, example.shape
    )
    return np.asarray(noisy * random.uniform(0.5, 1), example.dtype)


def from_case(case: Case) -> Trained:
    inputs, _ = read_data(case.folder / "data_0.npz")
    return Trained(
        case.folder.name,
        case.model,
        lambda random: {name: resembling(random, example) for name, example in inputs.items()},
        case.flags,
        case.settings,
    )


def resnet18_graph(weights: Tensors) -> onnx.ModelProto:
    """As PyTorch exports it, with the batch normalisation folded."""
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def node(op: str, name: str, inputs: list[str], arrays: tuple[Array, ...] = (), **attributes: Any) -> str:
        names = [f"{name}.{index}" for index in range(len(arrays))]
        constants.extend(map(numpy_helper.from_array, arrays, names))
        nodes.append(helper.make_node(op, inputs + names, [name], f"/{name}", **attributes))
        return name

    def conv(x: str, name: str, norm: str, stride: int) -> str:
        factor = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + np.float32(1e-5))
        kernel = weights[f"{name}.weight"] * factor[:, None, None, None]
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * factor
        return node("Conv", name, [x], (kernel, bias), strides=[stride] * 2, pads=[kernel.shape[2] // 2] * 4)

    x = node("Relu", "act1", [conv("image", "conv1", "bn1", 2)])
    x = node("MaxPool", "pool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{index}" for layer in range(1, 5) for index in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = node("Relu", f"{block}.act1", [conv(x, f"{block}.conv1", f"{block}.bn1", stride)])
        y = conv(y, f"{block}.conv2", f"{block}.bn2", 1)
        x = conv(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if stride == 2 else x
        x = node("Relu", f"{block}.act2", [node("Add", f"{block}.add", [x, y])])
    x = node("Flatten", "flatten", [node("GlobalAveragePool", "mean", [x])])
    node("Gemm", "logits", [x], (weights["fc.weight"], weights["fc.bias"]), transB=1)
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])
    logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, 1000])
    graph = helper.make_graph(nodes, "resnet18", [image], [logits], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def resnet18(folder: Path) -> Trained:
    path = folder / "resnet18.onnx"
    if not path.exists():
        onnx.save(
            resnet18_graph(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))), path
        )
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

    def sample(random: np.random.Generator) -> Tensors:
        image = (photograph(random, 224, 224) - mean) / deviation
        return {"image": np.ascontiguousarray(image.transpose(2, 0, 1)[None])}

    return Trained("resnet18", path, sample)


def minilm(folder: Path) -> Trained:
    """Its samples are sentences of Python's manual, cut or padded to one length."""
    path, repository = folder / "minilm.onnx", "Xenova/all-MiniLM-L6-v2"
    if not path.exists():
        path.write_bytes(Path(hf_hub_download(repository, "onnx/model.onnx")).read_bytes())
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json")).compile()
    sentences = [text for text in " ".join(pydoc_data.topics.topics.values()).split(". ") if len(text) > 40]

    def sample(random: np.random.Generator) -> Tensors:
        ids = np.zeros((1, TOKENS), np.int64)
        tokens = tokenizer.encode(sentences[random.integers(len(sentences))]).ids[:TOKENS]
        ids[0, : len(tokens)] = tokens
        return {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64), "token_type_ids": 0 * ids}

    return Trained("minilm", path, sample)
