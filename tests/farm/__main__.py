import sys
from pathlib import Path

import pytest

from tests.support.namespace import enter_network_namespace

enter_network_namespace()
sys.exit(pytest.main(["--quiet", "--capture=no", str(Path(__file__).parent), *sys.argv[1:]]))
