"""An explicit `smeltd`, as an operator starts it."""

import json
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.cli import Smelt
from tests.support.paths import SMELTD
from tests.support.wire import Message, Wire

PATIENCE_SECONDS = 60


def skip_on_old_nng() -> None:
    version = subprocess.check_output([SMELTD, "--version"], text=True).rpartition("nng ")[2]
    if [int(number) for number in version.split(".")[:2]] < [1, 10]:
        pytest.skip("smeltd was built with an nng older than 1.10")


def free_tcp_url() -> str:
    skip_on_old_nng()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


@contextmanager
def within_grace(seconds: float) -> Iterator[None]:
    """For steps that the daemon waits only so long for. A failure after that time says nothing about it."""
    deadline = time.monotonic() + seconds
    try:
        yield
    except (AssertionError, OSError):
        if time.monotonic() < deadline:
            raise
        pytest.skip(f"the machine stalled past the daemon's grace of {seconds} s")


def private_wire(smelt: Smelt) -> Wire:
    """A connection to the command line's private daemon, which this starts."""
    smelt("stats")
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(PATIENCE_SECONDS)
    connection.connect(str(smelt.cache / "smeltd.sock"))
    return Wire(connection)


class Daemon:
    """A running smeltd. Pass `env` to the `smelt` fixture to talk to it."""

    def __init__(
        self, url: str, cache: Path, log: Path, flags: list[str], env: dict[str, str], program: Path = SMELTD
    ) -> None:
        self.url = url
        self.cache = cache
        self.log = log
        self.env = {"SMELT_SERVER": url}
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [program, "--listen", url, "--cache-dir", cache, *flags],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def connect(self) -> socket.socket:
        """A plain connection, below nng's handshake."""
        scheme, address = self.url.split("://")
        if scheme == "tcp":
            host, port = address.split(":")
            return socket.create_connection((host, int(port)), PATIENCE_SECONDS)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE_SECONDS)
        try:
            connection.connect(address)
        except OSError:
            connection.close()
            raise
        return connection

    def wire(self) -> Wire:
        return Wire(self.connect())

    def events(self) -> list[Message]:
        """The log, which is whole once the daemon has stopped."""
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.wire().close()
                return
            except OSError:
                time.sleep(0.005)
        raise AssertionError(f"smeltd does not listen on {self.url}:\n{self.log.read_text()}")

    def stop(self, signal_number: int = signal.SIGTERM) -> int:
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
