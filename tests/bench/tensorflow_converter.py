"""Converts a SavedModel with TensorFlow's defaults and prints the seconds that it took, import aside.

usage: python -m tests.bench.tensorflow_converter MODEL OUT.tflite
"""

import sys
import time
from pathlib import Path

import tensorflow as tf


def main(model: str, output: str) -> None:
    started = time.perf_counter()
    converter = tf.lite.TFLiteConverter.from_saved_model(model)
    Path(output).write_bytes(converter.convert())
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
