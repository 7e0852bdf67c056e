"""What TensorFlow's converter writes runs in `smelt run`, and comes out of smelt no worse than it went in."""

import hashlib
import random
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from tests.support.litert import LiteModel, count_ops
from tests.support.paths import ROOT
from tests.tensorflow.table import CASES

# Read from the text, since importing the generator would start TensorFlow in this process.
GENERATOR = Path(__file__).with_name("converted_models.py").read_text()
RECIPES = re.findall(r'@model\(.*"(.*)"\)\ndef (\w+)', GENERATOR)
NAMES = [f"{name}_{mode}" for modes, name in RECIPES for mode in modes.split()] + ["stateful_float"]
FOLDER = CASES / f"converted-{hashlib.sha256(GENERATOR.encode()).hexdigest()[:12]}"
INTEGER_MODES = ("int8", "uint8", "int16")

pytestmark = pytest.mark.skipif(
    not find_spec("tensorflow"), reason="TensorFlow has no release for this Python"
)


@pytest.fixture(scope="module", autouse=True)
def _generate():
    missing = [name for name in NAMES if not (FOLDER / f"{name}.tflite").exists()]
    if missing:
        command = [sys.executable, "-m", "tests.tensorflow.converted_models", FOLDER, *missing]
        subprocess.run(command, cwd=ROOT, check=True)


def make_inputs(smelt, model, tmp_path, seed):
    generator = np.random.default_rng(seed)
    inputs = {}
    for port in smelt.compile(model, tmp_path / "ports.mlir", "--pipeline", "")["inputs"]:
        if port["dtype"] == "float32":
            inputs[port["name"]] = generator.uniform(-1, 1, port["shape"]).astype(np.float32)
        else:
            limits = np.iinfo(port["dtype"])
            inputs[port["name"]] = generator.integers(limits.min, limits.max, port["shape"], port["dtype"])
    return inputs


def assert_near(got, expected, name):
    tolerance = 3e-2 if name.endswith((*INTEGER_MODES, "hybrid")) else 5e-4
    assert sorted(got) == sorted(expected)
    for key, value in expected.items():
        assert (got[key].dtype, got[key].shape) == (value.dtype, value.shape)
        wide = value.astype(np.float64)
        np.testing.assert_allclose(got[key], wide, rtol=0, atol=tolerance * np.abs(wide).max())


@pytest.mark.parametrize("name", NAMES)
def test_run(shared_smelt, tmp_path, name):
    model = FOLDER / f"{name}.tflite"
    inputs = make_inputs(shared_smelt, model, tmp_path, 0)
    np.savez(tmp_path / "in.npz", **inputs)
    shared_smelt("run", model, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    assert_near(dict(np.load(tmp_path / "out.npz")), LiteModel(model, xnnpack=False).run(inputs), name)


@pytest.mark.parametrize(
    ("name", "flags"),
    [(name, ["--check-each"]) for name in NAMES]
    + [
        (name, ["--pipeline", ""]) for name in NAMES if name != "spectrum_float"
    ],  # no complex tensor is written
)
def test_round_trip(shared_smelt, tmp_path, name, flags):
    """Two runs on one loaded file, so that state shows."""
    model, artifact = FOLDER / f"{name}.tflite", tmp_path / "model.tflite"
    report = shared_smelt.compile(model, artifact, *flags)
    assert not [entry for entry in report["diagnostics"] if "not checked" in entry["message"]]
    runs = [make_inputs(shared_smelt, model, tmp_path, seed) for seed in (0, 1)]
    for xnnpack in (False, True):
        before, after = LiteModel(model, xnnpack), LiteModel(artifact, xnnpack)
        for inputs in runs:
            assert_near(after.run(inputs), before.run(inputs), name)


@pytest.mark.parametrize("name", [name for name in NAMES if re.match("(conv|dec|att|emb)(?!.*sparse)", name)])
def test_no_larger(shared_smelt, tmp_path, name):
    model, artifact = FOLDER / f"{name}.tflite", tmp_path / "model.tflite"
    shared_smelt.compile(model, artifact)
    assert count_ops(artifact) <= count_ops(model), f"{LiteModel(artifact).ops}\n{LiteModel(model).ops}"
    assert artifact.stat().st_size <= 1.02 * model.stat().st_size
    if name.endswith(INTEGER_MODES):
        assert "DEQUANTIZE" not in LiteModel(artifact).ops


@pytest.mark.parametrize(
    "name", ["decoder_int8", "convnet_sparse", "lstm_hybrid", "stateful_float", "tensor_ops_float"]
)
def test_corruption_is_an_error_at_worst(shared_smelt, tmp_path, name):
    """TensorFlow puts the weights first, so the damage goes to the tables after them."""
    original, generator = (FOLDER / f"{name}.tflite").read_bytes(), random.Random(name)
    statuses = set()
    for _ in range(60):
        damaged = bytearray(original)
        for _ in range(generator.randint(1, 3)):
            place = -generator.randint(1, min(len(original) - 8, 6000))
            damaged[place] = generator.choice([0, 1, 2, 0xFF, damaged[place] ^ 1 << generator.randrange(8)])
        (tmp_path / "damaged.tflite").write_bytes(damaged)
        done = shared_smelt(
            "compile", tmp_path / "damaged.tflite", "-o", tmp_path / "out.tflite", status=None
        )
        assert done.returncode in (0, 1), done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}
