"""TensorFlow and Keras, imported quietly and with the plain CPU kernels, for the model generators."""

import os
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0", CUDA_VISIBLE_DEVICES="-1")

import keras
import numpy as np
import tensorflow as tf

__all__ = ["keras", "randomize_weights", "tf"]

tf.get_logger().setLevel("ERROR")


def randomize_weights(model: Any, random: np.random.Generator) -> None:
    """Fresh biases are 0 and fresh scales 1, which would hide a converter that drops them."""
    for weight in model.weights:
        if "moving_variance" in weight.name:
            weight.assign(random.uniform(0.5, 2, weight.shape))
        elif tf.as_dtype(weight.dtype).is_floating and np.ptp(weight.numpy()) == 0:
            weight.assign(weight.numpy() + random.uniform(-0.4, 0.4, weight.shape))
