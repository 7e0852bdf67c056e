"""Turns a representative dataset into calibration data, holding one sample at a time."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._arrays import as_array, open_member
from .._records import Signature, Tensor
from ..errors import UsageError


class _Column:
    """One input's samples, stacked on a new first axis or, if the batch size is open, joined along it."""

    def __init__(self, tensor: Tensor, spool: IO[bytes]) -> None:
        self.tensor = tensor
        self.spool = spool
        self.joins = bool(tensor.shape and tensor.shape[0] < 0)
        self.rows = 0
        self.row_shape: tuple[int, ...] = ()

    def add(self, value: Any, number: int) -> None:
        name, shape = self.tensor.name, self.tensor.shape
        array = as_array(name, value)
        where = f"sample {number} of representative_dataset: '{name}'"
        if shape is not None and (
            array.ndim != len(shape)
            or any(size not in (-1, got) for size, got in zip(shape, array.shape, strict=True))
        ):
            raise UsageError(f"{where} has the shape {list(array.shape)}, but the model takes {list(shape)}")
        typed = array.astype(self.tensor.dtype)
        if typed.dtype.kind != "f" and not np.array_equal(typed, array):
            raise UsageError(f"{where} holds values that do not fit the model's {self.tensor.dtype}")
        rows = typed if self.joins else typed[np.newaxis]
        if self.rows and rows.shape[1:] != self.row_shape:
            raise UsageError(f"{where} is shaped unlike the samples before it; only the batch size may vary")
        self.row_shape = rows.shape[1:]
        self.rows += len(rows)
        self.spool.write(rows.tobytes())

    def write(self, archive: zipfile.ZipFile) -> None:
        header = {
            "descr": np.dtype(self.tensor.dtype).str,
            "fortran_order": False,
            "shape": (self.rows, *self.row_shape),
        }
        self.spool.seek(0)
        with open_member(archive, self.tensor.name) as member:
            np.lib.format.write_array_header_1_0(member, header)  # type: ignore[no-untyped-call]
            shutil.copyfileobj(self.spool, member)


def _pair_with_inputs(
    sample: Any, signatures: Mapping[str, Signature], order: Sequence[str], number: int
) -> list[tuple[Tensor, Any]]:
    """A sample is a list in the inputs' order, a dictionary by name, or (signature key, dictionary)."""
    where = f"sample {number} of representative_dataset"
    if isinstance(sample, tuple) and len(sample) == 2 and isinstance(sample[0], str):
        key, sample = sample
        if key not in signatures:
            raise UsageError(f"{where} is for the signature '{key}'; the model has {list(signatures)}")
    elif len(signatures) > 1:
        raise UsageError(f"{where} must be (key, inputs), as the model has the signatures {list(signatures)}")
    else:
        (key,) = signatures
    tensors = {tensor.name: tensor for tensor in signatures[key].inputs}
    names = list(order if sorted(order) == sorted(tensors) else tensors)
    if isinstance(sample, list | tuple) and len(sample) == len(names) and len(signatures) == 1:
        sample = dict(zip(names, sample, strict=True))
    if not isinstance(sample, Mapping) or set(sample) != set(names):
        raise UsageError(f"{where} must be a list or a dictionary with an array for each of {names}")
    return [(tensors[name], sample[name]) for name in names]


def write_samples(
    path: Path, samples: Iterable[Any], signatures: Mapping[str, Signature], order: Sequence[str]
) -> None:
    columns: dict[str, _Column] = {}
    with ExitStack() as spools:
        for number, sample in enumerate(samples):
            for tensor, value in _pair_with_inputs(sample, signatures, order, number):
                if tensor.name not in columns:
                    columns[tensor.name] = _Column(tensor, spools.enter_context(tempfile.TemporaryFile()))
                columns[tensor.name].add(value, number)
        if not columns:
            raise UsageError("representative_dataset gave no sample")
        with zipfile.ZipFile(path, "w") as archive:
            for name in sorted(columns):
                columns[name].write(archive)
