"""Run by pip_install.sh, in an environment that has only the installed package and is not on PATH."""

import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import smelt
import smelt.ir
from smelt.lite import TFLiteConverter


def check_libraries(prefix: Path) -> None:
    """Nothing but the C library may come from the system or from where the wheel was built."""
    for file in ("bin/smelt", "bin/smeltd", "lib/libsmelt.so", "lib/libsmelt-ir.so"):
        listing = subprocess.check_output(["ldd", prefix / file], text=True)
        for name, place in re.findall(r"(\S+) => (\S+)", listing):
            assert place.startswith(str(prefix)) or re.match(r"lib(c|m|dl|rt|pthread)\.so", name), listing
    version = subprocess.check_output([prefix / "bin" / "smeltd", "--version"], text=True)
    assert [int(number) for number in version.rpartition("nng ")[2].split(".")[:2]] >= [1, 10], version


def main(models: Path) -> None:
    prefix, dense = Path(sys.prefix), models / "dense"
    assert Path(smelt.__file__).with_name("py.typed").is_relative_to(prefix)
    assert Path(smelt.__file__).with_name("py.typed").exists()
    assert not importlib.util.find_spec("tensorflow")
    check_libraries(prefix)

    job = smelt.compile(dense / "model")
    assert Path(f"/proc/{smelt.stats()['pid']}/exe").readlink() == prefix / "bin" / "smeltd"
    assert TFLiteConverter.from_saved_model(dense / "model").convert() == job.artifact
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "dense.tflite")
        subprocess.run([prefix / "bin" / "smelt", "compile", dense / "model", "-o", output], check=True)
        assert output.read_bytes() == job.artifact
    assert "nn.relu" in str(smelt.ir.load(dense / "model"))
    with np.load(dense / "data_0.npz") as data:
        for name, value in smelt.run(job.artifact, dict(data)).items():
            np.testing.assert_allclose(value, data[f"out:{name}"], atol=1e-4)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
