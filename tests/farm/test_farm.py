"""Three daemons, with TLS and tokens, behind HAProxy and on a real tier."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from tests.farm.servers import Servers
from tests.support.daemon import wait_until
from tests.support.network import http_get, make_certificate, parse_metrics
from tests.support.paths import MODELS, SMELTD

HOSTS = ["127.0.0.11", "127.0.0.12", "127.0.0.13"]
BALANCER = "127.0.0.1"
TOKEN = "0123456789abcdef"
CLIENTS, ROUNDS = 6, 30
CONFIG = """
listen = tls+tcp://{host}:7070
tls-cert = server.pem
tls-key = server.key
tokens = tokens
http = {host}:9464
cache-dir = cache-{host}
workers = 2
"""


def metrics(host):
    return parse_metrics(http_get(f"http://{host}:9464/metrics")[1])


def wait_for_writes(host):
    wait_until(lambda: not metrics(host)["smelt_tier_pending_writes"])


class Farm:
    def __init__(self, smelt):
        self.smelt, self.folder, self.servers = smelt, smelt.folder, Servers(smelt.folder)
        weights = np.random.default_rng(0).standard_normal((1024, 1024), np.float32)
        graph = onnx.parser.parse_graph("g (float[N, 1024] x) => (float[N, 1024] y) { y = MatMul(x, w) }")
        graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
        self.large = self.folder / "large.onnx"
        onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)]), self.large)

    def start(self, kind):
        env = self.servers.start_minio() if kind == "minio" else self.servers.start_nginx()
        make_certificate(self.folder, "ca")
        make_certificate(self.folder, "server", "ca", kind="rsa")
        (self.folder / "tokens").write_text(f"compile {TOKEN}\n")
        env |= {name: value for name, value in self.smelt.env.items() if name.endswith("SAN_OPTIONS")}
        for host in HOSTS:
            (self.folder / f"{host}.conf").write_text(CONFIG.format(host=host))
            self.servers.start(host, (host, 9464), [SMELTD, "--config", f"{host}.conf"], env)
        self.servers.start_haproxy(HOSTS)

    def env(self, host):
        """With no host, that of a private daemon, which gives the answers to compare with."""
        return host and {
            "SMELT_SERVER": f"tls+tcp://{host}:7070",
            "SMELT_TLS_CA": str(self.folder / "ca.pem"),
            "SMELT_TLS_SERVER_NAME": "smelt.test",
            "SMELT_TOKEN": TOKEN,
        }

    def compile(self, host, batch, name="out"):
        """Each batch size makes another job, and every third is of the large model."""
        model, width = (self.large, 1024) if batch % 3 == 0 else (MODELS / "dense" / "model", 128)
        output = self.folder / f"{name}.tflite"
        report = self.smelt.compile(model, output, f"--input-shape=x={batch},{width}", env=self.env(host))
        return report, output.read_bytes()

    def fetch(self, host, job, name="out"):
        self.smelt("fetch", job, "-o", self.folder / f"{name}.tflite", env=self.env(host))
        return (self.folder / f"{name}.tflite").read_bytes()


@pytest.fixture(params=["minio", "nginx"])
def farm(request, smelt):
    farm = Farm(smelt)
    try:
        farm.start(request.param)
        yield farm
    finally:
        for name in list(farm.servers.running):
            farm.servers.kill(name)


def test_what_one_compiled_is_a_hit_on_the_others(farm):
    for batch, host in enumerate(HOSTS, 1):
        report, artifact = farm.compile(host, batch)
        assert report["cache"] == "miss"
        wait_for_writes(host)
        dump = ["ir", report["job"][:12], "--after", "last", "--full"]
        expected = farm.smelt(*dump, env=farm.env(host)).stdout
        first, second = (other for other in HOSTS if other != host)
        assert farm.smelt(*dump, env=farm.env(first)).stdout == expected
        for other in (first, second, BALANCER):
            again, same = farm.compile(other, batch)
            assert (again["cache"], same == artifact) == ("hit", True)
    for host in HOSTS:
        counts = [metrics(host)[f"smelt_{name}_total"] for name in ("compiles", "tier_hits", "tier_errors")]
        assert counts == [1, 2, 0]
        page = http_get(f"http://{host}:9464/metrics")[1]
        subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_losing_a_daemon_fails_no_request(farm, number):
    victim = HOSTS[0]
    known, known_artifact = farm.compile(victim, 3)
    wait_for_writes(victim)
    expected = {batch: farm.compile(None, batch)[1] for batch in range(4, 4 + 2 * ROUNDS)}
    done = []

    def work(client):
        for turn in range(ROUNDS):
            batch = 4 + 2 * turn + client % 2
            if (turn + client) % 5:
                done.append(farm.compile(BALANCER, batch, client)[1] == expected[batch])
            else:
                done.append(farm.fetch(BALANCER, known["job"], client) == known_artifact)

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(work, client) for client in range(CLIENTS)]
        wait_until(lambda: len(done) >= ROUNDS and metrics(victim)["smelt_connections"] >= 2)
        farm.servers.signal(victim, number)
        before = len(done)
        for client in clients:
            client.result()
    assert done == [True] * CLIENTS * ROUNDS
    assert before < len(done) - CLIENTS
    print(f"\n{len(done)} right answers, {len(done) - before} after {number.name}")


def test_a_frozen_or_dead_tier_fails_no_request(farm):
    farm.servers.signal("tier", signal.SIGSTOP)
    assert farm.compile(HOSTS[0], 3)[1] == farm.compile(None, 3)[1]
    assert metrics(HOSTS[0])["smelt_tier_up"] == 0
    farm.servers.signal("tier", signal.SIGCONT)
    wait_for_writes(HOSTS[0])
    assert farm.compile(HOSTS[1], 3)[0]["cache"] == "hit"
    farm.servers.kill("tier")
    assert all(farm.compile(BALANCER, batch)[1] == farm.compile(None, batch)[1] for batch in range(3, 7))
