"""Compiles every row of tables/ and compares LiteRT's outputs with TensorFlow's."""

import fcntl
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.cases import Case
from tests.support.isolation import find_fault
from tests.support.paths import ROOT
from tests.tensorflow.table import CASES, read_rows

ROWS = read_rows()
# Rows beyond smelt's limits, and the op that the refusal must name.
REFUSED = {
    "math_complex_abs": "tf.ComplexAbs",
    "math_complex_angle": "tf.Angle",
    "math_complex_imag": "tf.Imag",
    "math_complex_real": "tf.Real",
}

pytestmark = pytest.mark.skipif(
    not find_spec("tensorflow"), reason="TensorFlow has no release for this Python"
)


@pytest.fixture(scope="module", autouse=True)
def _generate_selected_rows(request):
    """TensorFlow starts once, and only if a case is missing."""
    selected = [item.callspec.params["row"] for item in request.session.items if item.path == request.path]
    CASES.mkdir(parents=True, exist_ok=True)
    with (CASES / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel workers wait for the first
        missing = [row.name for row in selected if not row.is_generated()]
        if missing:
            subprocess.run([sys.executable, "-m", "tests.tensorflow.generate", *missing], cwd=ROOT)


@pytest.mark.parametrize("row", ROWS, ids=[row.name for row in ROWS])
def test_row(row, shared_smelt, tmp_path):
    assert row.is_generated(), "TensorFlow could not build the row; the first row's captured output says why"
    case, artifact = Case(row.folder), tmp_path / "model.tflite"
    if row.name in REFUSED:
        assert REFUSED[row.name] in shared_smelt("compile", case.model, "-o", artifact, status=1).stderr
        return
    done = shared_smelt("compile", case.model, "-o", artifact, status=None)
    fault = f"exit {done.returncode}: {done.stderr}" if done.returncode else find_fault(case, artifact)
    if fault:
        pytest.fail(f"{fault}\n{row.inputs} | {row.expression}", pytrace=False)
