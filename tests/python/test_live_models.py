import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.paths import BUILD, ROOT


@pytest.mark.skipif(not find_spec("tensorflow"), reason="TensorFlow has no release for this Python")
def test_the_converter_on_live_models():
    """In a process of their own, so that TensorFlow never starts in this one."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "tests/python/live/test_converter.py",
    ]
    env = os.environ | {"SMELT_BUILD_DIR": str(BUILD)}  # the fixture has cleared it
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
