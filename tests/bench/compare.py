"""What the benchmarks share: our own SavedModels, the timing of a process, and rows of a table."""

import mmap
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.support.paths import MODELS, ROOT

OWN_MODELS = ROOT / ".deps" / "bench-tf"
DENSE = MODELS / "dense" / "model"
MEGABYTE = 1e6


def time_process(command: list[object], env: dict[str, str]) -> float:
    """From spawn to exit; `subprocess` would add its own millisecond to both sides of a comparison."""
    words = [str(word) for word in command]
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(words[0], words, env, file_actions=silence), 0)
    seconds = time.perf_counter() - started
    if status:
        subprocess.run(words, env=env)
        sys.exit(f"failed: {' '.join(words)}")
    return seconds


def warm_memory(size: int) -> None:
    """A virtual machine may give free memory back to its host, and then pays dearly to touch it. Without
    this, each side's time would depend on how much the other had just freed."""
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, size, mmap.PAGESIZE):
            memory[offset] = 1


def run_module(name: str, *arguments: Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", f"tests.bench.{name}", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def model_name(model: Path) -> str:
    return model.parent.name if model.stem in ("model", "saved_model") else model.stem


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def own_models() -> list[Path]:
    done = run_module("models", OWN_MODELS)
    if done.returncode:
        sys.exit(done.stderr)
    return [DENSE, MODELS / "convnet" / "model", *sorted(OWN_MODELS.iterdir(), key=folder_bytes)]
