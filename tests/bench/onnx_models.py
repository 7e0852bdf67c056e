"""Writes the benchmark's ONNX models, with random weights, unless they are there already.

usage: python -m tests.bench.onnx_models FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torchvision
import transformers

from tests.hub.export import BATCH_AND_LENGTH, export
from tests.support.litert import Tensors


def main(folder: Path) -> None:
    image = {"image": np.zeros((1, 3, 224, 224), np.float32)}
    tokens = {name: np.ones((2, 128), np.int64) for name in ("input_ids", "attention_mask")}
    bert_outputs = ["last_hidden_state", "pooler_output"]
    models: dict[str, tuple[Any, Tensors, list[str], dict[int, str]]] = {
        "mobilenet_v2": (torchvision.models.mobilenet_v2, image, ["logits"], {}),
        "resnet50": (torchvision.models.resnet50, image, ["logits"], {}),
        "bert_base": (
            lambda: transformers.BertModel(transformers.BertConfig()),
            tokens,
            bert_outputs,
            BATCH_AND_LENGTH,
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, (build, example, outputs, unknown) in models.items():
        path = folder / f"{name}.onnx"
        if not path.exists():
            export(build(), example, outputs, unknown, path.with_suffix(".partial"), dynamo=False)
            path.with_suffix(".partial").rename(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
