"""Small float models to quantize, with samples for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from onnx import numpy_helper

from tests.support.cli import Smelt
from tests.support.litert import LiteModel, Tensors
from tests.support.onnx_models import Array, Example, as_array, parse, run_in_onnxruntime, save
from tests.support.quantization import relative_error, save_samples


def weights(*shape: int) -> Array:
    """They keep the size of what passes through."""
    random = np.random.default_rng([*shape, 1])
    return np.asarray(random.normal(size=shape) / np.sqrt(np.prod(shape[1:] or 16)), np.float32)


@dataclass
class FloatModel:
    path: Path
    example: Example
    calibration: Path

    @property
    def samples(self) -> list[Tensors]:
        return self.example.runs

    def quantize(self, smelt: Smelt, *flags: object, mode: str = "int8", output: str = "model.tflite") -> Any:
        """Returns the job's report, with the artifact's `path`."""
        artifact = self.path.with_name(output)
        report = smelt.compile(
            self.path, artifact, "--quantize", mode, "--calibration", self.calibration, *flags
        )
        return report | {"path": artifact}

    def expected(self) -> Tensors:
        """Each output for all the samples, from onnxruntime."""
        names = [port.name for port in self.example.model.graph.output]
        return dict(
            zip(names, map(np.stack, zip(*run_in_onnxruntime(self.example), strict=True)), strict=True)
        )

    def error(self, artifact: Path) -> float:
        """On the samples, with XNNPACK or without, whichever is worse."""
        errors, expected = [], self.expected()
        for model in (LiteModel(artifact), LiteModel(artifact, xnnpack=False)):
            runs = [model.run(sample) for sample in self.samples]
            errors.append(
                relative_error({name: np.stack([run[name] for run in runs]) for name in expected}, expected)
            )
        return float(np.max(errors))


def float_model(
    folder: Path, text: str, samples: list[Tensors] | None = None, **constants: Any
) -> FloatModel:
    """A graph in ONNX's text syntax. Each node is named after its first result."""
    model = parse(text).model
    model.graph.initializer.extend(
        numpy_helper.from_array(as_array(x), name) for name, x in constants.items()
    )
    for node in model.graph.node:
        node.name = node.output[0]
    random = np.random.default_rng(1)
    shapes = {
        port.name: [dim.dim_value or 1 for dim in port.type.tensor_type.shape.dim]
        for port in model.graph.input
    }
    samples = samples or [
        {name: np.asarray(random.normal(size=shape), np.float32) for name, shape in shapes.items()}
        for _ in range(20)
    ]
    example = Example(model, samples)
    return FloatModel(save(example, folder), example, save_samples(folder / "samples.npz", samples))


def convnet(folder: Path) -> FloatModel:
    text = """net (float[N,3,12,12] x) => (float[N,10] y) {
        stem = Conv <pads = [1,1,1,1]> (x, w1, b1)
        act = Relu (stem)
        depthwise = Conv <pads = [1,1,1,1], group = 16> (act, w2)
        clipped = Clip (depthwise, zero, six)
        sum = Add (clipped, act)
        pool = MaxPool <kernel_shape = [2,2], strides = [2,2]> (sum)
        wide = Conv <pads = [1,1,1,1], strides = [2,2]> (pool, w3, b3)
        mean = GlobalAveragePool (wide)
        flat = Flatten (mean)
        logits = Gemm <transB = 1> (flat, w4)
        y = Softmax (logits)
    }"""
    layers = {
        "w1": weights(16, 3, 3, 3),
        "w2": weights(16, 1, 3, 3),
        "w3": weights(128, 16, 3, 3),
        "w4": weights(10, 128),
    }
    return float_model(folder, text, None, b1=weights(16), b3=weights(128), zero=0.0, six=6.0, **layers)
