"""Fixtures for every Python test."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pytest

from tests.support.cli import Smelt, isolated_smelt
from tests.support.daemon import Daemon
from tests.support.paths import FAKE_SMELTD, OLDEST_MLIR, SMELTD, find_mlir_opt

SAMPLED_ONE_IN = 8
LONG_TABLE = 24


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Keeps a fixed sample of the cases of the tests that are marked `sampled`, or of all long tables."""
    if os.environ.get("SMELT_ALL_CASES"):
        return
    tables = [item for item in items if item.get_closest_marker("sampled") and "[" in item.name]
    if os.environ.get("SMELT_FEW_CASES"):
        rows = Counter(item.nodeid.partition("[")[0] for item in items)
        tables += [item for item in items if rows[item.nodeid.partition("[")[0]] > LONG_TABLE]
    left_out = {item for item in tables if zlib.crc32(item.name.encode()) % SAMPLED_ONE_IN}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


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
