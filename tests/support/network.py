"""Daemons on loopback ports of the system's choosing, and certificates for them."""

import json
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from tests.support.daemon import PATIENCE_SECONDS, Daemon, wait_until
from tests.support.wire import Message

KEY_KINDS = {"ec": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"], "rsa": ["rsa:2048"]}


def logged(daemon: Daemon, event: str) -> list[Message]:
    """The whole lines so far that tell of the event."""
    lines = daemon.log.read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines if f'"event":"{event}"' in line]


def wait_for_start(daemon: Daemon) -> Daemon:
    """Also puts the port that the daemon got in place of a 0 in its URL."""
    wait_until(lambda: logged(daemon, "started") or daemon.process.poll() is not None)
    assert daemon.process.poll() is None, daemon.log.read_text()
    for listener in logged(daemon, "listening"):
        if listener["url"] == daemon.url and daemon.url.endswith(":0"):
            daemon.url = daemon.env["SMELT_SERVER"] = f"{daemon.url[:-1]}{listener['port']}"
    return daemon


def http_get(url: str) -> tuple[int, str]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=PATIENCE_SECONDS) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def parse_metrics(text: str) -> dict[str, float]:
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len({name for name, _ in samples}) == len(samples), "Prometheus refuses a metric that comes twice"
    return {name: float(value) for name, value in samples}


def make_certificate(folder: Path, name: str, signer: str = "", kind: str = "ec") -> None:
    """Writes NAME.pem and NAME.key: an authority, or with a signer a certificate for this machine."""
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
    command += ["-newkey", *KEY_KINDS[kind], "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    if signer:
        command += ["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key", "-addext", "basicConstraints=CA:FALSE"]
        command += ["-addext", "subjectAltName=DNS:smelt.test,IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
