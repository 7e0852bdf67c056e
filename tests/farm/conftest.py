"""These tests start other projects' servers on fixed ports, so they run only in the namespace of run.sh."""

import os

from tests.support.namespace import MARK

collect_ignore_glob = [] if os.environ.get(MARK) else ["test_*.py"]
