"""Quantizes a model with TensorFlow or onnxruntime, and prints the seconds that it took, import aside.

usage: python -m tests.bench.other_quantizers MODEL MODE SAMPLES.npz OUT [CASE_SETTINGS_AS_JSON]
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from tests.support.litert import Tensors


def with_tensorflow(
    model: Path, mode: str, samples: list[Tensors], output: Path, settings: dict[str, Any]
) -> float:
    import tensorflow as tf
    from tensorflow.lite.python import convert
    from tensorflow.lite.python.optimize.calibrator import Calibrator, add_intermediate_tensors

    started = time.perf_counter()
    ordered = [list(sample.values()) for sample in samples]
    if model.suffix == ".tflite":
        # The converter takes no such file, but the steps that it runs for int8 do.
        if mode != "int8":
            sys.exit("TensorFlow quantizes a .tflite file to int8 only")
        calibrated = Calibrator(add_intermediate_tensors(model.read_bytes())).calibrate(lambda: iter(ordered))
        output.write_bytes(convert.mlir_quantize(calibrated))
        return time.perf_counter() - started
    if model.is_dir():
        converter = tf.lite.TFLiteConverter.from_saved_model(str(model))
    else:
        shapes = {name: list(value.shape) for name, value in samples[0].items()}
        converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
            str(model), settings["input_arrays"], settings["output_arrays"], shapes
        )
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "fp16":
        converter.target_spec.supported_types = [tf.float16]
    if mode == "int8":
        converter.representative_dataset = lambda: iter(samples if model.is_dir() else ordered)
    output.write_bytes(converter.convert())
    return time.perf_counter() - started


def with_onnxruntime(model: Path, mode: str, samples: list[Tensors], output: Path) -> float:
    import onnx
    from onnxruntime import quantization
    from onnxruntime.transformers.float16 import convert_float_to_float16

    started = time.perf_counter()
    graph = onnx.load(model)
    weights = {constant.name for constant in graph.graph.initializer}
    for unused in [port for port in graph.graph.input if port.name in weights]:
        graph.graph.input.remove(unused)
    graph.ir_version = max(graph.ir_version, 7)
    if graph.opset_import[0].version < 13:  # the first with a scale for each channel
        graph = onnx.version_converter.convert_version(graph, 13)
    if mode == "fp16":
        onnx.save(convert_float_to_float16(graph, keep_io_types=True), output)
        return time.perf_counter() - started
    prepared = output.with_suffix(".prepared")
    onnx.save(graph, prepared)
    quantization.quant_pre_process(prepared, prepared, skip_symbolic_shape=True)
    if mode == "dynamic":
        quantization.quantize_dynamic(prepared, output, per_channel=True)
    else:
        remaining = iter(samples)
        reader = SimpleNamespace(get_next=lambda: next(remaining, None))
        quantization.quantize_static(prepared, output, reader, per_channel=True)
    prepared.unlink()
    return time.perf_counter() - started


def main(model: str, mode: str, calibration: str, output: str, settings: str = "{}") -> None:
    arrays = dict(np.load(calibration))
    samples = [
        dict(zip(arrays, map(np.asarray, values), strict=True))
        for values in zip(*arrays.values(), strict=True)
    ]
    if model.endswith(".onnx"):
        print(with_onnxruntime(Path(model), mode, samples, Path(output)))
    else:
        print(with_tensorflow(Path(model), mode, samples, Path(output), json.loads(settings)))


if __name__ == "__main__":
    main(*sys.argv[1:])
