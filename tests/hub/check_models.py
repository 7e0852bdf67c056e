"""Trained models give onnxruntime's outputs in LiteRT, at two sizes on one artifact. Run it with run.sh."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pytest
import timm
import transformers
from huggingface_hub import hf_hub_download

from tests.hub.export import BATCH, BATCH_AND_LENGTH, export
from tests.support.cases import assert_same_outputs
from tests.support.cli import Smelt
from tests.support.litert import LiteModel, Tensors
from tests.support.paths import ROOT

EXPORTS = Path(os.environ.get("SMELT_HUB_DIR", ROOT / ".deps" / "hub"))
random = np.random.default_rng(0)


def floats(name: str, *sizes: int) -> list[Tensors]:
    return [{name: random.normal(size=(batch, *sizes)).astype(np.float32)} for batch in (2, 1)]


def tokens() -> list[Tensors]:
    """The first batch has a padded row."""
    sets = [
        {"input_ids": random.integers(1000, 20000, shape), "attention_mask": np.ones(shape, np.int64)}
        for shape in ((2, 24), (1, 7))
    ]
    sets[0]["attention_mask"][1, 17:] = 0
    return sets


MODELS: dict[str, tuple[Callable[[str], Any], list[Tensors], str, dict[int, str]]] = {
    "timm/resnet50.a1_in1k": (
        lambda name: timm.create_model(f"hf-hub:{name}", pretrained=True),
        floats("image", 3, 224, 224),
        "logits",
        BATCH,
    ),
    "google/vit-base-patch16-224": (
        transformers.AutoModelForImageClassification.from_pretrained,
        floats("pixel_values", 3, 224, 224),
        "logits",
        BATCH,
    ),
    "distilbert/distilgpt2": (
        lambda name: transformers.AutoModelForCausalLM.from_pretrained(name, use_cache=False),
        tokens(),
        "logits",
        BATCH_AND_LENGTH,
    ),
    "openai/whisper-tiny": (
        lambda name: transformers.AutoModel.from_pretrained(name).encoder,
        floats("input_features", 80, 3000),
        "last_hidden_state",
        BATCH,
    ),
}


def compare(smelt: Smelt, model: Path, data: list[Tensors]) -> None:
    artifact = smelt.folder / "model.tflite"
    smelt.compile(model, artifact)
    reference, converted = onnxruntime.InferenceSession(model), LiteModel(artifact)
    names = [output.name for output in reference.get_outputs()]
    for inputs in data:
        assert_same_outputs(
            converted.run(inputs), dict(zip(names, reference.run(names, inputs), strict=True))
        )


def test_published_onnx(smelt: Smelt) -> None:
    data = [inputs | {"token_type_ids": inputs["input_ids"] % 2} for inputs in tokens()]
    compare(smelt, Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), data)


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", MODELS)
def test_export(smelt: Smelt, name: str, exporter: str) -> None:
    load, data, output, unknown = MODELS[name]
    folder = EXPORTS / f"{name.replace('/', '_')}_{exporter}"
    if not folder.exists():
        partial = folder.with_name(folder.name + "_partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        export(load(name), data[0], [output], unknown, partial / "model.onnx", exporter == "dynamo")
        partial.rename(folder)
    compare(smelt, folder / "model.onnx", data)
