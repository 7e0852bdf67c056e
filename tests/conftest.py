"""Fixtures for every Python test."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pytest

from tests.support.cli import Smelt, isolated_smelt
from tests.support.daemon import Daemon
from tests.support.paths import FAKE_SMELTD, OLDEST_MLIR, SMELTD, find_mlir_opt


@pytest.fixture
def smelt() -> Iterator[Smelt]:
    """The CLI with an empty cache and a private daemon of its own."""
    with isolated_smelt() as client:
        yield client


@pytest.fixture(scope="session")
def shared_smelt() -> Iterator[Smelt]:
    """The CLI with one daemon for the whole run, for tests that do not care what is cached."""
    with isolated_smelt() as client:
        yield client


@pytest.fixture
def smeltd(smelt: Smelt) -> Iterator[Callable[..., Daemon]]:
    """Starts daemons: `smeltd("--workers", 1, url=free_tcp_url())`. A second call reuses the cache."""
    daemons: list[Daemon] = []

    def start(
        *flags: object, url: str = "", cache: Path | None = None, wait: bool = True, program: Path = SMELTD
    ) -> Daemon:
        daemon = Daemon(
            url or f"ipc://{smelt.folder}/smeltd.sock",
            cache or smelt.folder / "server-cache",
            smelt.folder / f"smeltd-{len(daemons)}.log",
            [str(flag) for flag in flags],
            smelt.env,
            program,
        )
        daemons.append(daemon)
        if wait:
            daemon.wait_until_listening()
        return daemon

    yield start
    unclean = [daemon for daemon in daemons if daemon.process.poll() is None and daemon.stop() != 0]
    assert not unclean, f"smeltd did not stop cleanly:\n{unclean[0].log.read_text()}"


@pytest.fixture
def fake_smeltd(smeltd: Callable[..., Daemon]) -> Callable[..., Daemon]:
    """As `smeltd`, around the compiler of tests/fake_compiler, which does what its pipeline says."""
    return partial(smeltd, program=FAKE_SMELTD)


@pytest.fixture(scope="session")
def mlir_opt() -> Path:
    return find_mlir_opt() or pytest.skip(
        f"mlir-opt {OLDEST_MLIR} or newer is not installed (package mlir-{OLDEST_MLIR}-tools)"
    )
