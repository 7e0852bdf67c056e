"""A network of its own, with loopback alone, for a script that starts other projects' servers."""

import os
import subprocess
import sys

MARK = "SMELT_TEST_NAMESPACE"


def enter_network_namespace() -> None:
    """Runs the script again inside the namespace; only that run returns."""
    if not os.environ.get(MARK):
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvpe("unshare", ["unshare", "--net", *as_root, *sys.orig_argv], os.environ | {MARK: "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Without a second address, getaddrinfo with AI_ADDRCONFIG finds nothing.
    subprocess.run(["ip", "address", "replace", "127.0.0.2/8", "dev", "lo"], check=True)
