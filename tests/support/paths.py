"""Where the tests find the project, its binaries and other people's tools."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "tests" / "models"
BUILD = ROOT / os.environ.get("SMELT_BUILD_DIR", "build")
SMELT = BUILD / "bin" / "smelt"
SMELTD = BUILD / "bin" / "smeltd"
FAKE_SMELTD = BUILD / "tests" / "smeltd_fake"
OLDEST_MLIR = 22


def llvm_tool(name: str, oldest: int = 0) -> Path | None:
    """The newest copy that Debian's versioned LLVM packages installed, or else the one on PATH."""
    versions = {
        int(path.parts[3].removeprefix("llvm-")): path
        for path in Path("/usr/lib").glob(f"llvm-[0-9][0-9]/bin/{name}")
    }
    if versions:
        return versions[max(versions)] if max(versions) >= oldest else None
    found = shutil.which(name)
    return Path(found) if found else None


def find_mlir_opt() -> Path | None:
    return llvm_tool("mlir-opt", OLDEST_MLIR)
