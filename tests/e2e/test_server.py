"""The daemon as a process: its flags, its log, its stop, and peers that misbehave."""

import json
import os
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from tests.support.daemon import PATIENCE_SECONDS, free_tcp_url, skip_on_old_nng, wait_until, within_grace
from tests.support.paths import FAKE_SMELTD
from tests.support.wire import GREETING, Wire, submission

BOTH_TRANSPORTS = pytest.mark.parametrize("make_url", [str, free_tcp_url], ids=["ipc", "tcp"])


def descriptor_count(wire):
    return len(os.listdir(f"/proc/{wire.count('server_pid')}/fd"))


def refusal(daemon):
    return daemon.process.wait(PATIENCE_SECONDS), daemon.log.read_text()


def connect(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(PATIENCE_SECONDS)
    connection.connect(str(path))
    return Wire(connection)


def start_private(smelt, *flags):
    command = [FAKE_SMELTD, "--private", *flags]
    subprocess.run(command, env=smelt.env, check=True, capture_output=True, timeout=PATIENCE_SECONDS)
    return connect(smelt.cache / "smeltd.sock")


def has_exited(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def test_the_log_is_json_whatever_a_label_holds(fake_smeltd):
    daemon = fake_smeltd()
    label = 'a "model"\\\n\x1b[31m é'
    job = daemon.wire().compile(b"model", "reject", label=label)["job"]
    assert daemon.stop() == 0
    events = {event["event"]: event for event in daemon.events()}
    assert list(events) == ["listening", "started", "job_queued", "job_done", "stopping", "stopped"]
    assert (events["job_queued"]["label"], events["job_queued"]["job"]) == (label, job)
    assert (events["job_done"]["outcome"], events["job_done"]["error"]) == (
        "rejected",
        "rejected as scripted",
    )


def test_a_log_that_nobody_reads_holds_nothing_up(smelt):
    with subprocess.Popen([FAKE_SMELTD], env=smelt.env, stderr=subprocess.PIPE) as process:
        try:
            assert b"listening" in process.stderr.readline()
            wire = connect(smelt.cache / "smeltd.sock")
            for _ in range(300):
                wire.compile(b"model", label="x" * 10_000)
        finally:
            process.terminate()
        assert process.wait(PATIENCE_SECONDS) == 0


def test_sigterm_lets_a_job_finish_but_takes_no_new_one(fake_smeltd, tmp_path):
    daemon = fake_smeltd("--drain", 600)
    waiter, other = daemon.wire(), daemon.wire()
    model = bytes(3 << 20)
    job = waiter.submit(model, f"gate:{tmp_path}/gate")["job"]
    waiter.send("wait", job=job, wait_ms=60_000)
    wait_until(lambda: other.count("running"))
    daemon.process.terminate()
    wait_until(lambda: "stopping" in daemon.log.read_text())
    other("submit", "unavailable", **submission(b"other"))
    with within_grace(1):
        (tmp_path / "gate").touch()
        artifact = waiter.artifact(waiter.receive())
    assert artifact == model
    assert daemon.process.wait(PATIENCE_SECONDS) == 0
    assert sorted(path.name for path in daemon.cache.iterdir()) == [
        "cache.db",
        "cache.db-chunks",
        "smeltd.lock",
    ]


def test_sigterm_ends_a_job_that_would_not(fake_smeltd, tmp_path):
    daemon = fake_smeltd()
    waiter, other = daemon.wire(), daemon.wire()
    waiter.send("submit", **submission(b"model", f"gate:{tmp_path}/never", wait_ms=60_000, detach=True))
    wait_until(lambda: other.count("running"))
    assert daemon.stop() == 0
    assert waiter.receive()["status"] == "unavailable"


def test_stop_is_for_local_clients(fake_smeltd):
    daemon = fake_smeltd(url=free_tcp_url())
    assert "SIGTERM" in daemon.wire()("stop", "bad_request")["error"]
    own_socket = daemon.cache / "smeltd.sock"
    assert stat.S_IMODE(own_socket.stat().st_mode) == 0o600
    connect(own_socket)("stop")
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--workers", "0"], "--workers takes a number from 1"),
        (["--workers"], "needs a value"),
        (["--cache-size=lots"], "such as 500M"),
        (["--cache-size", "-1G"], "such as 500M"),
        (["--frobnicate"], "unknown option '--frobnicate'"),
        (["--listen", "7070"], "is not a URL"),
        (["--listen", "inproc://name"], "only ipc:// and tcp://"),
    ],
)
def test_wrong_usage(fake_smeltd, flags, cause):
    status, message = refusal(fake_smeltd(*flags, wait=False))
    assert status == 2
    assert cause in message


@pytest.mark.parametrize(
    ("text", "size"), [("1.5M", 3 << 19), ("2gb", 2 << 30), ("10GiB", 10 << 30), ("999", 999)]
)
def test_sizes(fake_smeltd, text, size):
    assert fake_smeltd(f"--cache-size={text}").wire().count("cache_limit") == size


def test_a_file_at_the_socket_path_is_left_alone(fake_smeltd, smelt):
    precious = smelt.folder / "precious"
    precious.write_text("work")
    assert "not a socket" in refusal(fake_smeltd(url=f"ipc://{precious}", wait=False))[1]
    assert precious.read_text() == "work"


def test_an_address_that_is_not_plainly_loopback_needs_consent(fake_smeltd):
    url = free_tcp_url().replace("127.0.0.1", "127.1")  # loopback all the same, so the test exposes nothing
    status, message = refusal(fake_smeltd(url=url, wait=False))
    assert (status, "--insecure" in message) == (2, True)
    fake_smeltd("--insecure", url=url).wire()("ping")


def test_a_cache_has_one_daemon(fake_smeltd, smelt):
    first = fake_smeltd()
    status, message = refusal(fake_smeltd(url=f"ipc://{smelt.folder}/other.sock", wait=False))
    assert status == 3
    assert f"process {first.process.pid}" in message


def test_an_idle_private_daemon_makes_way_for_another_build_and_a_busy_one_serves_it(smelt, tmp_path):
    wire = start_private(smelt)
    pid = wire("ping", build=wire("ping")["build"])["pid"]
    job = wire.submit(b"model", f"gate:{tmp_path}/gate")["job"]
    assert wire("ping", build="another")["pid"] == pid
    (tmp_path / "gate").touch()
    wire("wait", job=job, wait_ms=60_000)
    wire("ping", "unavailable", build="another")
    assert start_private(smelt)("ping")["pid"] != pid


def test_a_private_daemon_exits_when_idle(smelt):
    # It may have gone before a client can connect, so the log says who it was.
    command = [FAKE_SMELTD, "--private", "--idle-exit", "2"]
    subprocess.run(command, env=smelt.env, check=True, timeout=PATIENCE_SECONDS)
    log = smelt.cache / "smeltd.log"
    wait_until(lambda: '"stopped"' in log.read_text())
    events = {event["event"]: event for event in map(json.loads, log.read_text().splitlines())}
    assert events["stopping"]["reason"] == "idle"
    wait_until(lambda: has_exited(events["started"]["pid"]))


def test_a_private_daemon_whose_cache_was_deleted_leaves_its_successor_alone(smelt):
    pid = start_private(smelt)("ping")["pid"]
    for path in smelt.cache.iterdir():
        path.unlink(missing_ok=True)  # a daemon that misses its socket stops, and tidies up
    successor = start_private(smelt)("ping")["pid"]
    wait_until(lambda: has_exited(pid))
    assert connect(smelt.cache / "smeltd.sock")("ping")["pid"] == successor


def test_a_private_daemon_that_cannot_start_says_why(smelt):
    smelt.cache.mkdir()
    (smelt.cache / "cache.db").mkdir()
    done = subprocess.run([FAKE_SMELTD, "--private"], env=smelt.env, capture_output=True, text=True)
    assert done.returncode == 3
    assert "cache.db" in done.stderr
    assert "cannot open" in done.stderr


# Peers that leave at a bad moment, which nng before 1.10 does not survive.


@BOTH_TRANSPORTS
def test_clients_that_leave_with_requests_in_flight_leak_nothing(fake_smeltd, make_url):
    skip_on_old_nng()
    daemon = fake_smeltd(url=make_url())
    observer = daemon.wire()
    wait_until(lambda: observer.count("connections") == 1)
    before = descriptor_count(observer)
    for _ in range(200):
        wire = daemon.wire()
        for _ in range(4):
            wire.send("ping")
        wire.close()
    wait_until(lambda: observer.count("connections") == 1)
    wait_until(lambda: descriptor_count(observer) <= before + 4)  # a second reader may have opened the cache


def test_a_second_daemon_on_the_same_socket_leaves_the_first_listening(fake_smeltd, smelt):
    skip_on_old_nng()
    first = fake_smeltd()
    for _ in range(3):
        status, message = refusal(fake_smeltd(cache=smelt.folder / "second", wait=False))
        assert status == 3
        assert "in use" in message
        assert first.wire()("ping")["pid"] == first.process.pid


@BOTH_TRANSPORTS
def test_peers_that_connect_and_close_leave_it_listening(fake_smeltd, make_url):
    skip_on_old_nng()
    daemon = fake_smeltd(url=make_url())
    for greeting in [b"", GREETING[:3], GREETING, b"not nng at all"] * 10:
        with daemon.connect() as connection:
            connection.sendall(greeting)
    daemon.wire()("ping")


def test_stopping_while_messages_are_on_their_way_does_not_hang(fake_smeltd):
    skip_on_old_nng()
    for _ in range(20):
        daemon = fake_smeltd()
        wire = daemon.wire()
        for _ in range(50):
            wire.send("stats")
        assert daemon.stop(signal.SIGINT) == 0


def test_a_client_that_gives_up_halfway_through_a_message_does_no_harm(fake_smeltd):
    skip_on_old_nng()
    daemon = fake_smeltd()
    wire = daemon.wire()
    (file,) = wire.compile(bytes(range(256)) * 8192)["result"]["files"]
    for _ in range(20):
        sender, reader = daemon.wire(), daemon.wire()
        sender.socket.sendall(b"\x01" + (1 << 20).to_bytes(8, "big") + bytes(1000))
        for _ in range(3):
            reader.send("read", digest=file["digest"])
        reader.socket.recv(100)
        sender.close()
        reader.close()
    wait_until(lambda: wire.count("connections") == 1)
