"""Finds the command and the libraries. The wheel installs them into its prefix, as CMake would."""

import os
import shutil
from pathlib import Path

from .errors import UnavailableError

# From site-packages up to PREFIX/lib/python3.X/site-packages's prefix. `pip install --target` uses the first.
_PREFIXES = Path(__file__).absolute().parents[1:5]


def find_command() -> Path:
    """The one that came with this module wins over the one on PATH, which may be of another version."""
    chosen = os.environ.get("SMELT_COMMAND")
    places = [chosen] if chosen else [*(f"{prefix}/bin/smelt" for prefix in _PREFIXES), "smelt"]
    for place in places:
        if found := shutil.which(place):
            return Path(found)
    if chosen:
        raise UnavailableError(f"SMELT_COMMAND is '{chosen}', which is not a program")
    raise UnavailableError(
        "the smelt command was not found; put it on PATH, or set SMELT_COMMAND to its path"
    )


def find_library(name: str) -> Path:
    """A library of the same installation or build tree as the command."""
    prefix = find_command().resolve().parents[1]
    for pattern in (f"lib*/{name}", f"lib*/{name}.*", f"lib/*-linux-*/{name}*"):
        for path in sorted(prefix.glob(pattern)):
            return path
    raise UnavailableError(f"{name} was not found under {prefix}; install smelt again")
