"""A case is a folder: a model, case.json, and data_N.npz files keyed `in:NAME` and `out:NAME`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from tests.support.litert import LiteModel, Tensors

FLOAT_TOLERANCE = 5e-4  # of the expected output's largest magnitude
HALF_TOLERANCE = 3e-2
SMALLEST_SCALE = 1e-3


def assert_close(got: npt.NDArray[Any], expected: npt.NDArray[Any], label: str = "") -> None:
    """Types and shapes must be equal, and so must every value but finite floats."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), (
        f"{label}: {got.dtype}{list(got.shape)}, not {expected.dtype}{list(expected.shape)}"
    )
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, expected, err_msg=label)
        return
    scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=SMALLEST_SCALE))
    tolerance = HALF_TOLERANCE if expected.dtype == np.float16 else FLOAT_TOLERANCE
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale, err_msg=label)


def assert_same_outputs(got: Tensors, expected: Tensors, label: str = "") -> None:
    assert sorted(got) == sorted(expected), f"{label}: outputs {sorted(got)}, not {sorted(expected)}"
    for name, value in expected.items():
        assert_close(np.asarray(got[name]), value, f"{label} {name}")


def read_data(path: Path) -> tuple[Tensors, Tensors]:
    """Returns the inputs and the expected outputs."""
    with np.load(path) as arrays:
        inputs = {key.removeprefix("in:"): arrays[key] for key in arrays if key.startswith("in:")}
        outputs = {key.removeprefix("out:"): arrays[key] for key in arrays if key.startswith("out:")}
    assert outputs, f"{path} holds no expected output"
    return inputs, outputs


def write_case(folder: Path, settings: dict[str, Any], data: list[tuple[Tensors, Tensors]]) -> None:
    """Completes a folder that holds the model. case.json comes last, so a case that has one is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, (inputs, outputs) in enumerate(data):
        arrays: dict[str, Any] = {f"in:{name}": value for name, value in inputs.items()}
        arrays |= {f"out:{name}": value for name, value in outputs.items()}
        np.savez_compressed(folder / f"data_{index}.npz", **arrays)
    (folder / "case.json").write_text(json.dumps(settings, indent=2) + "\n")


class Case:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings: dict[str, Any] = json.loads((folder / "case.json").read_text())
        self.model: Path = folder / self.settings["model"]

    @property
    def flags(self) -> list[str]:
        """What `smelt compile` needs besides the model."""
        flags = ["--signature", self.settings["signature"]] if "signature" in self.settings else []
        for key in ("input_arrays", "output_arrays"):
            if key in self.settings:
                flags += ["--" + key.replace("_", "-"), ",".join(self.settings[key])]
        return flags

    def check(self, artifact: Path, signature: str | None = None) -> None:
        """Runs every data set on one loaded copy of the artifact, with XNNPACK and without."""
        files = sorted(self.folder.glob("data_*.npz"))
        assert files, f"{self.folder} has no data"
        for xnnpack in (False, True):
            model = LiteModel(artifact, xnnpack)
            for path in files:
                inputs, expected = read_data(path)
                assert_same_outputs(model.run(inputs, signature), expected, f"{path.name}, {xnnpack=}:")
