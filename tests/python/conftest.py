from collections.abc import Iterator
from os import environ
from unittest.mock import patch

import pytest

from tests.support.cli import Smelt
from tests.support.paths import SMELT

# test_live_models.py runs these.
collect_ignore = ["live"]


@pytest.fixture(autouse=True)
def python_smelt(shared_smelt: Smelt) -> Iterator[None]:
    """Points the module at this build and at the tests' own cache."""
    with patch.dict(environ, shared_smelt.env | {"SMELT_COMMAND": str(SMELT)}, clear=True):
        yield
