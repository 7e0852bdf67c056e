"""--allow-custom-ops on a SavedModel, with a computation that is written in Python."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.paths import ROOT


@pytest.mark.skipif(not find_spec("tensorflow"), reason="TensorFlow has no release for this Python")
def test_unknown_ops_become_calls(shared_smelt, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "tests.tensorflow.custom_op_models", tmp_path], cwd=ROOT, check=True
    )
    assert "--allow-custom-ops" in shared_smelt("compile", tmp_path, "-o", "-", status=1).stderr
    done = shared_smelt("compile", tmp_path, "--allow-custom-ops", "-o", "-")
    assert "warning" not in done.stderr
    calls = {
        re.search(r'target = "(\w+)"', line)[1]: line
        for line in done.stdout.splitlines()
        if "custom_call" in line
    }
    assert "dimensions_to_reduce = [0], reducer = 0}, computations = [@" in calls["XlaReduce"]
    assert "-> (tensor<3x3xf32>, tensor<3xi32>)" in calls["Lu"]
    # Only the op's definition tells that this output is the third.
    gradient = calls["FakeQuantWithMinMaxVarsGradient"]
    assert "-> (tensor<4xf32>, tensor<f32>, tensor<f32>)" in gradient
    third = gradient.split(" = ")[0].split(", ")[-1].strip()
    assert re.search(rf"return .*, {third.replace(':3', '#2')} :", done.stdout), done.stdout
    computation = done.stdout[done.stdout.index("func.func private") :]
    assert re.findall(r'"nn\.(\w+)"', computation) == ["constant", "mul", "add"]
    assert "dense<10.0>" in computation
    for name in ("model.c", "model.tflite"):
        shared_smelt.compile(tmp_path, tmp_path / name, "--allow-custom-ops")
