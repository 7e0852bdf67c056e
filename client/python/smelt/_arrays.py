"""Arrays as .npz files. numpy.savez would not take an input that is named "file"."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import numpy.typing as npt

from .errors import UsageError

UNNAMED = "arr_0"


def as_array(name: str, value: Any) -> npt.NDArray[Any]:
    array = np.asarray(value)
    if array.dtype.name == "bfloat16":  # not a type of numpy's own, so a file cannot name it
        return array.astype(np.float32)
    if array.dtype.kind not in "biufc":
        raise UsageError(f"'{name}' must be an array of numbers, not of {array.dtype}")
    return array


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    return archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True)


def write_arrays(path: Path, arrays: Any) -> None:
    """Takes arrays by name, or the one array of a model that has one input."""
    named = arrays if isinstance(arrays, Mapping) else {UNNAMED: arrays}
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(named):
            with open_member(archive, name) as member:
                np.save(member, as_array(name, named[name]), allow_pickle=False)


def read_arrays(file: IO[bytes]) -> dict[str, npt.NDArray[Any]]:
    with np.load(file) as arrays:
        return {name: arrays[name] for name in arrays.files}
