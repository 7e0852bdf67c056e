"""The parts of the command's JSON reports."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Diagnostic:
    severity: Literal["error", "warning", "remark"]
    message: str
    location: str = ""  #: a source node, or file:line:column

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str  #: numpy's name
    shape: tuple[int, ...] | None  #: an unknown size is -1, and an unknown rank None


@dataclass(frozen=True)
class Signature:
    inputs: list[Tensor]
    outputs: list[Tensor]


@dataclass(frozen=True)
class Pass:
    index: int
    name: str
    changed: bool
    failed: bool
    ops: int  #: after the pass
    microseconds: int


@dataclass(frozen=True)
class LayerError:
    """Errors are the root mean square of the difference from float, over that of the float value."""

    layer: str
    op: str
    error: float  #: what the layer adds by itself
    total_error: float  #: with that of the layers before it


def read_diagnostics(report: dict[str, Any]) -> list[Diagnostic]:
    rows = report.get("diagnostics", [])
    return [Diagnostic(row["severity"], row["message"], row["location"]) for row in rows]


def read_tensors(rows: list[dict[str, Any]]) -> list[Tensor]:
    return [
        Tensor(row["name"], row["dtype"], None if row["shape"] is None else tuple(row["shape"]))
        for row in rows
    ]
