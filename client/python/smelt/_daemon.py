"""What the daemon knows. Rows have the keys that the command prints under --json."""

import os
from typing import Any

from ._command import call


def jobs(model: str | os.PathLike[str] | None = None) -> list[dict[str, Any]]:
    """The jobs last used, or those of one model, given its path or hash."""
    return list(call("jobs", [] if model is None else [f"--model={os.fsdecode(model)}"])["jobs"])


def passes() -> list[dict[str, Any]]:
    return list(call("passes")["passes"])


def ops() -> list[dict[str, Any]]:
    return list(call("ops")["ops"])


def stats() -> dict[str, Any]:
    return call("stats")


def stop() -> None:
    """Returns when the daemon has gone."""
    call("stop")
