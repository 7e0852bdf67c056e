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
    """One input's samples, end to end."""

    def __init__(self, name: str, tensor: Tensor, spool: IO[bytes]) -> None:
        self.name = name
        self.tensor = tensor
        self.spool = spool
        self.shapes: list[tuple[int, ...]] = []

    def add(self, value: Any, number: int) -> None:
        array, shape = as_array(self.tensor.name, value), self.tensor.shape
        where = f"sample {number} of representative_dataset: '{self.tensor.name}'"
        if shape is not None and (
            array.ndim != len(shape)
            or any(size not in (-1, got) for size, got in zip(shape, array.shape, strict=True))
        ):
            raise UsageError(f"{where} has the shape {list(array.shape)}, but the model takes {list(shape)}")
        if self.shapes and array.shape[1:] != self.shapes[0][1:]:
            raise UsageError(f"{where} is shaped unlike the samples before it; only the batch size may vary")
        typed = array.astype(self.tensor.dtype)
        if typed.dtype.kind != "f" and not np.array_equal(typed, array):
            raise UsageError(f"{where} holds values that do not fit the model's {self.tensor.dtype}")
        self.shapes.append(array.shape)
        self.spool.write(typed.tobytes())

    def write(self, archive: zipfile.ZipFile, joins: bool) -> None:
        """Stacked on a new first axis, or joined along an open batch axis."""
        shape = (len(self.shapes), *self.shapes[0])
        if joins and self.tensor.shape and self.tensor.shape[0] < 0:
            shape = (sum(sizes[0] for sizes in self.shapes), *self.shapes[0][1:])
        header = {"descr": np.dtype(self.tensor.dtype).str, "fortran_order": False, "shape": shape}
        self.spool.seek(0)
        with open_member(archive, self.name) as member:
            np.lib.format.write_array_header_1_0(member, header)  # type: ignore[no-untyped-call]
            shutil.copyfileobj(self.spool, member)


def _pair_with_inputs(
    sample: Any, signatures: Mapping[str, Signature], order: Sequence[str], number: int
) -> tuple[str, list[tuple[Tensor, Any]]]:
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
    return key, [(tensors[name], sample[name]) for name in names]


def write_samples(
    path: Path, samples: Iterable[Any], signatures: Mapping[str, Signature], order: Sequence[str]
) -> None:
    tables: dict[str, dict[str, _Column]] = {key: {} for key in signatures}
    with ExitStack() as spools:
        for number, sample in enumerate(samples):
            key, pairs = _pair_with_inputs(sample, signatures, order, number)
            for tensor, value in pairs:
                if tensor.name not in tables[key]:
                    spool = spools.enter_context(tempfile.TemporaryFile())
                    tables[key][tensor.name] = _Column(f"{key}/{tensor.name}", tensor, spool)
                tables[key][tensor.name].add(value, number)
        with zipfile.ZipFile(path, "w") as archive:
            for key, columns in tables.items():
                if signatures[key].inputs and not columns:
                    raise UsageError(f"representative_dataset gave no sample for the signature '{key}'")
                # Samples of unequal batches cannot be stacked, so each of their rows becomes a sample.
                joins = any(len(set(column.shapes)) > 1 for column in columns.values())
                for column in columns.values():
                    column.write(archive, joins)
