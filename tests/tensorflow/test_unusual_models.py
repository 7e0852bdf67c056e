"""Every way of saving a model gives the weights and the interface that TensorFlow has."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.cases import Case
from tests.support.paths import ROOT

# Read from the text, since importing the generator would start TensorFlow in this process.
NAMES = re.findall(r"@model\ndef (\w+)", Path(__file__).with_name("unusual_models.py").read_text())

pytestmark = pytest.mark.skipif(
    not find_spec("tensorflow"), reason="TensorFlow has no release for this Python"
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unusual")
    subprocess.run([sys.executable, "-m", "tests.tensorflow.unusual_models", folder], cwd=ROOT, check=True)
    return folder


@pytest.mark.parametrize("name", NAMES)
def test_outputs_match(shared_smelt, models, tmp_path, name):
    case = Case(models / name)
    shared_smelt.compile(case.model, tmp_path / "model.tflite", *case.flags)
    case.check(tmp_path / "model.tflite")


def test_results_stand_in_natural_order(shared_smelt, models, tmp_path):
    report = shared_smelt.compile(models / "many_results_as_text" / "model", tmp_path / "model.tflite")
    assert [port["name"] for port in report["outputs"]] == [f"output_{index}" for index in range(12)]


def test_the_traces_of_a_function_are_offered(shared_smelt, models):
    assert (
        "'f:0', 'f:1'" in shared_smelt("compile", models / "two_traces" / "model", "-o", "-", status=1).stderr
    )


def test_assignments_to_a_reference_variable_keep_their_order(shared_smelt, models):
    model = models / "reference_assignments" / "model"
    module = shared_smelt("compile", model, "--pipeline", "", "-o", "-").stdout
    assert "dense<[1.0" in module
    assert re.findall(r'"tf\.(\w+VariableOp|Mul|Sub)"', module) == [
        "AssignAddVariableOp",
        "ReadVariableOp",
        "Mul",
        "AssignVariableOp",
        "ReadVariableOp",
        "Sub",
    ]
