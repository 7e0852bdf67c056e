"""What the modules that measure the speed goals share. Each has a function `measure(models)`."""

from dataclasses import dataclass
from pathlib import Path

from tests.support.paths import ROOT

ONNX_MODELS = ROOT / ".deps" / "bench-onnx"
ONNX_NAMES = {"mobilenet_v2": "MobileNetV2", "resnet50": "ResNet50", "bert_base": "BERT-base"}


@dataclass(frozen=True)
class Models:
    saved_models: list[Path]
    onnx: dict[str, Path]  # by the keys of ONNX_NAMES


@dataclass(frozen=True)
class Row:
    work: str
    beside: str
    figures: str  # both sides, with units
    ratio: float
    goal: float
    is_floor: bool = False  # the ratio must be at least the goal, not at most

    @property
    def is_met(self) -> bool:
        return self.ratio >= self.goal if self.is_floor else self.ratio <= self.goal
