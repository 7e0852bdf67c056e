"""Saves a model of ops that smelt does not know, in the folder given."""

import sys
from typing import Any

from tests.support.tensorflow import tf


def main() -> None:
    scalar = tf.TensorSpec([], tf.float32)
    combine = tf.function(lambda a, b: a * (tf.constant(2.0) * 5) + b).get_concrete_function(scalar, scalar)

    def model(x: Any, matrix: Any) -> dict[str, Any]:
        from tensorflow.compiler.tf2xla.python import xla

        spread = tf.raw_ops.FakeQuantWithMinMaxVarsGradient(gradients=x, inputs=x, min=-1.0, max=1.0)
        return {
            "total": xla.reduce(x, 0.0, [0], combine) + 1,
            "upper": spread.backprop_wrt_max,
            "pivots": tf.linalg.lu(matrix).p + 1,
        }

    module = tf.Module()
    module.model = tf.function(model, input_signature=[tf.TensorSpec([4]), tf.TensorSpec([3, 3])])
    tf.saved_model.save(module, sys.argv[1], signatures=module.model)


if __name__ == "__main__":
    main()
