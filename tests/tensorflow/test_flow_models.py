"""State carries over from call to call, TensorFlow 1's control flow converts, and every dump is whole."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.cases import Case
from tests.support.dumps import assert_dumps_parse, assert_full_dumps_recompile
from tests.support.paths import ROOT

# Read from the text, since importing the generator would start TensorFlow in this process.
NAMES = re.findall(r"@(?:graph|stateful)\ndef (\w+)", Path(__file__).with_name("flow_models.py").read_text())

pytestmark = pytest.mark.skipif(
    not find_spec("tensorflow"), reason="TensorFlow has no release for this Python"
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flow")
    subprocess.run([sys.executable, "-m", "tests.tensorflow.flow_models", folder], cwd=ROOT, check=True)
    return folder


@pytest.mark.parametrize("name", NAMES)
def test_outputs_match(shared_smelt, models, tmp_path, name):
    case = Case(models / name)
    shared_smelt.compile(case.model, tmp_path / "model.tflite")
    case.check(tmp_path / "model.tflite")


@pytest.mark.parametrize("name", ["nested_loops_and_conds", "arrays", "assigns_in_a_loop", "keeps_a_history"])
def test_every_dump_parses_and_compiles_to_the_same_bytes(shared_smelt, models, tmp_path, mlir_opt, name):
    artifact = tmp_path / "model.tflite"
    job = shared_smelt.compile(models / name / "model", artifact)["job"]
    assert_dumps_parse(shared_smelt, job, mlir_opt)
    assert_full_dumps_recompile(shared_smelt, job, artifact)
