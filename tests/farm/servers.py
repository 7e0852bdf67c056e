"""MinIO, nginx and HAProxy, on loopback and with nothing that calls home."""

import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.daemon import wait_until
from tests.support.network import http_get
from tests.support.paths import ROOT

TIER_PORT, BALANCER_PORT = 19000, 7070

NGINX = f"""
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{TIER_PORT};
        root data;
        dav_methods PUT;
        create_full_put_path on;
        client_max_body_size 16m;
    }}
}}
"""


def is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


class Servers:
    """Each runs in a process group of its own, with its log in the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(
        self, name: str, address: tuple[str, int], command: list[object], env: dict[str, str] | None = None
    ) -> None:
        path = self.folder / f"{name}.log"
        with path.open("w") as log:
            process = self.running[name] = subprocess.Popen(
                [str(word) for word in command],
                env={"PATH": os.environ["PATH"], "HOME": str(self.folder)} | (env or {}),
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(lambda: is_listening(address) or process.poll() is not None)
        assert process.poll() is None, path.read_text()

    def signal(self, name: str, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.running[name].pid, number)

    def kill(self, name: str) -> None:
        self.signal(name, signal.SIGKILL)
        self.running.pop(name).wait()

    def start_minio(self) -> dict[str, str]:
        """Returns what a daemon's environment needs to use it."""
        user, password = "smelt", os.urandom(12).hex()
        (self.folder / "data" / "builds").mkdir(parents=True)
        env = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
        env |= {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password}
        flags = ["--certs-dir", "certs", "--address", f"127.0.0.1:{TIER_PORT}"]
        self.start(
            "tier", ("127.0.0.1", TIER_PORT), [ROOT / ".deps/minio/bin/minio", "server", *flags, "data"], env
        )
        wait_until(lambda: http_get(f"http://127.0.0.1:{TIER_PORT}/minio/health/cluster")[0] == 200)
        return {
            "SMELT_TIER": "s3://builds/smelt",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{TIER_PORT}",
            "AWS_ACCESS_KEY_ID": user,
            "AWS_SECRET_ACCESS_KEY": password,
        }

    def start_nginx(self) -> dict[str, str]:
        """Likewise."""
        (self.folder / "nginx.conf").write_text(NGINX)
        self.start(
            "tier", ("127.0.0.1", TIER_PORT), ["nginx", "-p", self.folder, "-e", "stderr", "-c", "nginx.conf"]
        )
        return {"SMELT_TIER": f"http://127.0.0.1:{TIER_PORT}/smelt"}

    def start_haproxy(self, hosts: list[str]) -> None:
        """With the configuration that the manual gives."""
        manual = (ROOT / "docs" / "farm.md").read_text()
        config = manual[manual.index("listen smelt") : manual.index("    server one")]
        config = config.replace("bind :", "bind 127.0.0.1:")
        config += "".join(f"    server {host} {host}:7070\n" for host in hosts)
        (self.folder / "haproxy.cfg").write_text(config)
        self.start(
            "haproxy", ("127.0.0.1", BALANCER_PORT), ["haproxy", "-db", "-n", 1000, "-f", "haproxy.cfg"]
        )
