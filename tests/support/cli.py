"""The `smelt` command, run as a user runs it, against a cache folder of the test's own."""

import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.support.paths import SMELT

TIMEOUT_SECONDS = 120
SANITIZER_EXIT_STATUS = 97  # the default, 1, would pass for a rejected model
SANITIZER_MARKS = ("runtime error:", "Sanitizer:")


class Smelt:
    """Runs the CLI. Its private daemon starts on first use and is stopped by `close`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cache = folder / "cache"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SMELT_")}
        self.env["SMELT_CACHE_DIR"] = str(self.cache)
        self.env["TSAN_OPTIONS"] = "atexit_sleep_ms=0:" + self.env.get("TSAN_OPTIONS", "")
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
            ours = f"log_path={folder}/sanitizer:exitcode={SANITIZER_EXIT_STATUS}:print_stacktrace=1"
            self.env[name] = f"{ours}:{self.env.get(name, '')}"

    def __call__(
        self, *arguments: object, status: int | None = 0, env: dict[str, str] | None = None, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs to the end and asserts the exit status, unless `status` is None."""
        command = [str(SMELT), *map(str, arguments)]
        options.setdefault("timeout", TIMEOUT_SECONDS)
        done = subprocess.run(
            command, env=self.env | (env or {}), capture_output=True, text=True, errors="replace", **options
        )
        assert status in (None, done.returncode), (
            f"{shlex.join(command)}\nexited {done.returncode}, not {status}:\n{done.stderr or done.stdout}"
        )
        return done

    def start(
        self, *arguments: object, env: dict[str, str] | None = None, **options: Any
    ) -> subprocess.Popen[str]:
        """Starts a command without waiting for it."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [str(SMELT), *map(str, arguments)]
        return subprocess.Popen(command, env=self.env | (env or {}), text=True, **options)

    def json(self, *arguments: object, **options: Any) -> Any:
        return json.loads(self(*arguments, "--json", **options).stdout)

    def compile(self, model: Path, output: Path, *flags: object, **options: Any) -> Any:
        """Returns the job's JSON report."""
        return self.json("compile", model, "-o", output, *flags, **options)

    def sanitizer_reports(self) -> list[str]:
        """GCC's UBSan ignores log_path when ASan is linked too, so the daemons' logs are read as well."""
        files = [*self.folder.glob("sanitizer.*"), *self.folder.rglob("*.log")]
        texts = [path.read_text(errors="replace") for path in files if path.is_file()]
        return [text[-8000:] for text in texts if any(mark in text for mark in SANITIZER_MARKS)]

    def close(self) -> None:
        stopped = self("stop", status=None) if self.cache.exists() else None
        reports = self.sanitizer_reports()
        assert not reports, "\n".join(reports)
        assert not stopped or stopped.returncode == 0, stopped.stderr


@contextmanager
def isolated_smelt() -> Iterator[Smelt]:
    # Not tmp_path: a socket's path may be 107 bytes at most.
    with tempfile.TemporaryDirectory(prefix="smelt") as folder:
        client = Smelt(Path(folder))
        try:
            yield client
        finally:
            client.close()
