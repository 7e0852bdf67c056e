"""Exports PyTorch models to ONNX."""

from pathlib import Path
from typing import Any

import torch

from tests.support.litert import Tensors

BATCH = {0: "batch"}
BATCH_AND_LENGTH = {0: "batch", 1: "length"}


class Fields(torch.nn.Module):  # type: ignore[misc]
    """A model of the transformers library, with plain tensors going in and coming out."""

    def __init__(self, model: Any, inputs: list[str], outputs: list[str]) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        result = self.model(**dict(zip(self.inputs, values, strict=True)))
        return tuple(result[name] for name in self.outputs)


def export(
    model: Any, example: Tensors, outputs: list[str], unknown: dict[int, str], path: Path, dynamo: bool
) -> None:
    """`unknown` names the axes of every input whose sizes stay open."""
    if hasattr(model, "config"):
        model = Fields(model, list(example), outputs)
    sizes: dict[str, Any] = {"dynamic_axes": dict.fromkeys(example, unknown), "opset_version": 17}
    if dynamo:
        shapes = (dict.fromkeys(unknown, torch.export.Dim.AUTO),) * len(example)
        sizes = {"dynamic_shapes": (shapes,) if isinstance(model, Fields) else shapes, "verbose": False}
    arguments = tuple(map(torch.from_numpy, example.values()))
    names: dict[str, Any] = {"input_names": list(example), "output_names": outputs}
    torch.onnx.export(model.eval(), arguments, path, dynamo=dynamo, **names, **sizes)
