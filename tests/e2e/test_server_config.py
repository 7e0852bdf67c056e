"""smeltd's configuration file, and its pages for Prometheus and for probes."""

import signal
import socket
import subprocess

import pytest

from tests.support.daemon import PATIENCE_SECONDS, skip_on_old_nng, wait_until
from tests.support.network import http_get, logged, parse_metrics, wait_for_start
from tests.support.paths import FAKE_SMELTD

CONFIG = "# Ours\n\nworkers = 3\ncache-size = 50M  # small\nlog-level = info\n"
SPELLINGS = {
    "plain": CONFIG,
    "windows": "\ufeff" + CONFIG.replace("\n", "\r\n"),
    "pasted": CONFIG.replace(" ", "\u00a0").replace("info", "INFO"),
    "terse": "WORKERS=3\n\tCache_Size\t=\t'50M'\ninsecure = No",
    "quoted": 'workers = "3"\n--cache-size = 50MiB\ninsecure\n',
}


def check_config(smelt, *flags, env=None):
    command = [FAKE_SMELTD, "--check-config", *flags]
    done = subprocess.run(command, env=smelt.env | (env or {}), capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_config_file_sets_options(fake_smeltd, tmp_path, spelling):
    config = tmp_path / "é smeltd.conf"
    config.write_bytes(SPELLINGS[spelling].encode())
    stats = fake_smeltd("--config", config).wire()("stats")
    assert (stats["workers"], stats["cache_limit"]) == (3, 50 << 20)


def test_the_environment_beats_the_file_and_flags_beat_both(smelt, fake_smeltd, tmp_path):
    (tmp_path / "conf").write_text(CONFIG)
    smelt.env |= {"SMELT_CONFIG": str(tmp_path / "conf"), "SMELT_WORKERS": "4", "SMELT_CACHE_SIZE": "60M"}
    stats = fake_smeltd("--workers", 5).wire()("stats")
    assert (stats["workers"], stats["cache_limit"]) == (5, 60 << 20)


def test_paths_start_at_the_files_folder(smelt, tmp_path):
    (tmp_path / "conf").write_text('tokens = "our #1 tokens"\n')
    status, message = check_config(smelt, "--config", tmp_path / "conf")
    assert (status, f"cannot read '{tmp_path}/our #1 tokens'" in message) == (2, True)
    (tmp_path / "our #1 tokens").write_text("read 0123456789abcdef\n")
    assert check_config(smelt, "--config", tmp_path / "conf") == (0, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"\nworker = 3", "conf:2: unknown key 'worker'"),
        (b"workers = many", "conf:1: workers takes a number from 1 to 1024, not 'many'"),
        (b"workers", "conf:1: write 'workers = N'"),
        (b"workers: 3", "conf:1: write 'key = value'"),
        (b"insecure = perhaps", "insecure takes true or false"),
        (b"config = other", "--config is for the command line"),
        (b"http = 9464", "http takes HOST:PORT"),
        ("workers = 3".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_config_file_is_refused_with_its_line(smelt, tmp_path, text, message):
    (tmp_path / "conf").write_bytes(text)
    status, printed = check_config(smelt, "--config", tmp_path / "conf")
    assert status == 2
    assert message in printed


@pytest.fixture
def monitored(fake_smeltd):
    skip_on_old_nng()
    daemon = wait_for_start(fake_smeltd("--http", "127.0.0.1:0", "--workers", 1, "--drain", 120))
    return daemon, f"http://127.0.0.1:{logged(daemon, 'monitoring')[0]['port']}"


def test_metrics_count_jobs_and_the_queue(monitored, tmp_path):
    daemon, site = monitored
    wire = daemon.wire()
    for model, pipeline in [(b"a", "same"), (b"a", "same"), (b"b", "reject")]:
        wire.compile(model, pipeline)
    for model in (b"c", b"d", b"e"):
        wire.submit(model, f"gate:{tmp_path}/open", detach=True)
    wait_until(lambda: wire.count("running"))
    status, text = http_get(f"{site}/metrics")
    (tmp_path / "open").touch()
    expected = {
        "smelt_queue_depth": 2,
        "smelt_jobs_running": 1,
        "smelt_workers": 1,
        "smelt_hits_total": 1,
        "smelt_misses_total": 5,
        "smelt_failures_total": 1,
        "smelt_cache_jobs": 2,
        "smelt_compile_seconds_count": 2,
        'smelt_compile_seconds_bucket{le="+Inf"}': 2,
    }
    metrics = parse_metrics(text)
    assert (status, {name: metrics[name] for name in expected}) == (200, expected)
    assert metrics["process_open_fds"] > 3
    assert metrics["process_resident_memory_bytes"] > 1 << 20
    assert "# TYPE smelt_hits_total counter\n" in text
    assert "# TYPE smelt_queue_depth gauge\n" in text


def test_health_fails_once_the_daemon_is_told_to_stop(monitored, tmp_path):
    daemon, site = monitored
    assert http_get(f"{site}/healthz?probe=1") == (200, "ok\n")
    assert http_get(f"{site}/../smeltd.log")[0] in (400, 404)
    daemon.wire().submit(b"model", f"gate:{tmp_path}/open", detach=True)
    daemon.process.send_signal(signal.SIGTERM)
    wait_until(lambda: logged(daemon, "stopping"))
    assert http_get(f"{site}/healthz") == (503, "stopping\n")
    (tmp_path / "open").touch()
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


def test_a_port_in_use_is_an_error(fake_smeltd):
    skip_on_old_nng()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        daemon = fake_smeltd("--http", f"127.0.0.1:{taken.getsockname()[1]}", wait=False)
        assert daemon.process.wait(PATIENCE_SECONDS) == 3
    assert "cannot serve HTTP on 127.0.0.1:" in daemon.log.read_text()


@pytest.mark.parametrize("value", ["'a #1'", '"a #1"  # it\'s ours', "'~/a #1'"])
def test_a_path_may_be_quoted_or_start_at_home(smelt, tmp_path, value):
    (tmp_path / "a #1").write_text("read " + "r" * 16)
    (tmp_path / "conf").write_text(f"tokens = {value}")
    assert check_config(smelt, "--config", tmp_path / "conf", env={"HOME": str(tmp_path)}) == (0, "")


@pytest.mark.parametrize("flag", ["--listen=tcp://127.0.0.1:70700", "--http=127.0.0.1:94640"])
def test_the_check_finds_a_port_that_cannot_be(smelt, flag):
    assert check_config(smelt, flag)[0] == 2


def test_a_private_daemon_finds_the_files_of_a_relative_config(smelt, tmp_path):
    (tmp_path / "tokens").write_text("read " + "r" * 16)
    (tmp_path / "conf").write_text(CONFIG + "tokens = tokens")
    env = {"SMELT_CONFIG": "conf", "SMELT_DAEMON": str(FAKE_SMELTD)}
    assert smelt.json("stats", env=env, cwd=tmp_path)["workers"] == 3
