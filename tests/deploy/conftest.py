"""These tests start servers that have no authentication, so they run only in the namespace of run.sh."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from tests.support.namespace import MARK
from tests.support.packages import unpack_tarball

collect_ignore_glob = [] if os.environ.get(MARK) else ["test_*.py"]


@pytest.fixture(scope="session")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return unpack_tarball(tmp_path_factory.mktemp("tarball"))


@pytest.fixture
def serve(tmp_path: Path) -> Iterator[Callable[..., None]]:
    """Starts a server, with its log in tmp_path, and ends it with the test."""
    servers = []

    def start(*command: Any, **options: Any) -> None:
        with (tmp_path / f"{Path(command[0]).name}.log").open("w") as log:
            servers.append(subprocess.Popen(command, stdout=log, stderr=log, cwd=tmp_path, **options))

    yield start
    for server in reversed(servers):
        server.kill()
        server.wait()
