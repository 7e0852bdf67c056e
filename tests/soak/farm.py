"""What the soak runs share: a real daemon, and command lines that compile an endless supply of models."""

import hashlib
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from tests.support.daemon import Daemon
from tests.support.paths import SMELT

# Of the weights, in KiB: most models travel inline, and the largest are uploaded and downloaded in pieces.
MODEL_SIZES = [4, 4, 16, 16, 64, 64, 256, 256, 1536, 3072]
COLUMNS = 256


@cache
def model_around_weights(kibibytes: int) -> list[bytes]:
    rows, placeholder = kibibytes * 1024 // (4 * COLUMNS), b"\x77" * (kibibytes * 1024)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["product"]), helper.make_node("Relu", ["product"], ["y"])],
        "dense",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, rows])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, COLUMNS])],
        [helper.make_tensor("w", TensorProto.FLOAT, [rows, COLUMNS], placeholder, raw=True)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return list(model.SerializeToString().split(placeholder))


def make_model(seed: int) -> bytes:
    kibibytes = MODEL_SIZES[seed % len(MODEL_SIZES)]
    weights = np.random.default_rng(seed).random(kibibytes * 256, np.float32)
    return weights.tobytes().join(model_around_weights(kibibytes))


class Farm:
    """A daemon, and the record of what its clients were told."""

    def __init__(self, folder: Path, flags: list[str]) -> None:
        self.folder, self.flags = folder, flags
        self.database = folder / "cache" / "cache.db"
        self.chunks = folder / "cache" / "cache.db-chunks"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SMELT_")}
        self.env["SMELT_SERVER"] = f"ipc://{folder}/smelt.sock"
        self.lock = threading.Lock()
        self.answers: dict[int, bytes] = {}  # each model's artifact, by its hash
        self.outcomes: Counter[str] = Counter()
        self.errors: list[str] = []
        self.start()

    def start(self) -> None:
        url, log = self.env["SMELT_SERVER"], self.folder / "smeltd.log"
        self.daemon = Daemon(url, self.database.parent, log, ["--log-level=warning", *self.flags], self.env)

    def smelt(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [str(SMELT), *map(str, arguments), "--json"]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)

    def stats(self) -> Any:
        return json.loads(self.smelt("stats").stdout)

    def server_pid(self) -> int | None:
        """Without asking the server, which may be just starting."""
        pid = self.daemon.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(children[0]) if children else None

    def compile(self, seed: int, *flags: str) -> str:
        """Gives "hit", "miss" or "error". A warning or a change in the bytes is an error too."""
        model = self.folder / f"{threading.get_ident()}.onnx"
        artifact = model.with_suffix(".tflite")
        model.write_bytes(make_model(seed))
        artifact.unlink(missing_ok=True)
        done = self.smelt("compile", model, "-o", artifact, *flags)
        report = json.loads(done.stdout or "{}")
        error = f"status {done.returncode}: {done.stderr or done.stdout}"
        is_clean = not (done.returncode or done.stderr or report["diagnostics"])
        digest = hashlib.sha256(artifact.read_bytes()).digest() if is_clean else b""
        with self.lock:
            if is_clean and self.answers.setdefault(seed, digest) != digest:
                is_clean, error = False, "the artifact differs from an earlier answer"
            outcome: str = report["cache"] if is_clean else "error"
            self.outcomes[outcome] += 1
            self.errors += [] if is_clean else [f"model {seed}: {error}"]
        return outcome

    @contextmanager
    def under_load(self, clients: int, choose_model: Callable[[random.Random], int]) -> Iterator[None]:
        """Each client runs one command after another, until the block has ended."""
        is_over = threading.Event()

        def work(number: int) -> None:
            chance = random.Random(number)
            try:
                while not is_over.is_set():
                    self.compile(choose_model(chance))
            except Exception as error:
                self.errors.append(repr(error))

        threads = [threading.Thread(target=work, args=(number,)) for number in range(clients)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            is_over.set()
            for thread in threads:
                thread.join()

    def final_checks(self) -> dict[str, bool]:
        """Stops the daemon."""
        is_verified = self.smelt("cache", "verify").returncode == 0
        has_stopped = self.daemon.stop() == 0
        with closing(sqlite3.connect(self.database)) as database:
            is_whole = database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for error in self.errors[:10]:
            print(error)
        return {
            "no client saw an error": not self.errors,
            "smelt cache verify is clean": is_verified,
            "PRAGMA integrity_check is clean": is_whole,
            "no database was set aside": not list(self.database.parent.glob("*.damaged-*")),
            "the daemon stopped cleanly": has_stopped,
        }


@contextmanager
def running_farm(*flags: str) -> Iterator[Farm]:
    with tempfile.TemporaryDirectory(prefix="smelt") as folder:
        farm = Farm(Path(folder), list(flags))
        try:
            farm.daemon.wait_until_listening()
            yield farm
        finally:
            farm.daemon.process.kill()


def conclude(checks: dict[str, bool]) -> None:
    for claim, holds in checks.items():
        print("ok    " if holds else "FAILED", claim)
    sys.exit(not all(checks.values()))
