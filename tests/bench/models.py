"""Writes the benchmark's own SavedModels, with random weights, unless they are there already.

usage: python -m tests.bench.models FOLDER
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.tensorflow import keras, randomize_weights

layers = keras.layers


def residual_net() -> Any:
    image = keras.Input((32, 32, 3))
    x = layers.Conv2D(16, 3, padding="same", activation="relu")(image)
    for _ in range(4):
        y = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(16, 3, padding="same")(x)))
        x = layers.ReLU()(x + layers.BatchNormalization()(layers.Conv2D(16, 3, padding="same")(y)))
    return keras.Model(image, layers.Dense(10, "softmax")(layers.GlobalAveragePooling2D()(x)))


def transformer() -> Any:
    tokens = keras.Input((24,), dtype="int32")
    x = layers.Embedding(200, 32)(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 8)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(32)(layers.Dense(64, "gelu")(x)))
    return keras.Model(tokens, layers.Dense(4)(layers.GlobalAveragePooling1D()(x)))


def keyword_spotter() -> Any:
    x = audio = keras.Input((200, 8))
    for dilation in (1, 2, 4, 8):
        x = layers.Conv1D(16, 3, padding="causal", dilation_rate=dilation, activation="relu")(x)
    return keras.Model(audio, layers.Dense(12, "softmax")(layers.GlobalMaxPooling1D()(x)))


BUILDERS: dict[str, Callable[[], Any]] = {
    "keyword_spotter": keyword_spotter,
    "residual_net": residual_net,
    "transformer": transformer,
    "mobilenet_v2": lambda: keras.applications.MobileNetV2(weights=None),
    "resnet50": lambda: keras.applications.ResNet50(weights=None),
}


def main(folder: Path) -> None:
    for name, build in BUILDERS.items():
        if not (folder / name).exists():
            keras.utils.set_random_seed(1)
            model = build()
            randomize_weights(model, np.random.default_rng(1))
            model.export(folder / "unfinished", verbose=False)
            (folder / "unfinished").rename(folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
