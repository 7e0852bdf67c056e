"""Servers that crash, hang or are killed, and the jobs that are to blame."""

import json
import os
import resource
import signal
from pathlib import Path

import pytest

from tests.support.daemon import PATIENCE_SECONDS, skip_on_old_nng, wait_until
from tests.support.paths import FAKE_SMELTD, MODELS
from tests.support.wire import submission

ADD = MODELS / "add" / "add.pbtxt"


def is_sanitized():
    return b"san_init" in FAKE_SMELTD.read_bytes()


def parent_of(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[:2]
    except OSError:
        return None
    return None if state in "ZX" else int(parent)


def stats_once(smelt, condition):
    found = []
    wait_until(lambda: found.append(smelt.json("stats")) or condition(found[-1]))
    return found[-1]


def kill_server(smelt, number=signal.SIGKILL):
    """Once it runs a job."""
    pid = stats_once(smelt, lambda stats: stats["running"])["server_pid"]
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
    os.kill(pid, number)
    wait_until(lambda: parent_of(pid) is None)


@pytest.fixture
def serve(smelt, fake_smeltd):
    """Starts a supervised daemon, and points the `smelt` fixture at it."""

    def start(*flags, **keys):
        daemon = fake_smeltd("--workers", 2, *flags, **keys)
        smelt.env |= daemon.env
        return daemon

    return start


@pytest.fixture
def command(tmp_path):
    def make(pipeline, name="out"):
        return "compile", ADD, "-o", tmp_path / f"{name}.tflite", f"--pipeline={pipeline}"

    return make


def test_the_server_is_the_supervisors_child_and_goes_with_it(serve):
    daemon = serve()
    stats = daemon.wire()("stats")
    assert parent_of(stats["server_pid"]) == stats["pid"] == daemon.process.pid
    daemon.stop(signal.SIGKILL)
    wait_until(lambda: parent_of(stats["server_pid"]) is None)


def test_stop_returns_once_the_supervisor_has_gone(smelt, serve):
    daemon = serve()
    smelt("stop")
    assert parent_of(daemon.process.pid) is None
    assert daemon.process.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGABRT])
def test_kills_from_outside_blame_no_job_and_no_client_sees_them(smelt, serve, command, tmp_path, number):
    daemon = serve()
    client = smelt.start(*command(f"gate:{tmp_path}/gate"))
    for _ in range(10):
        kill_server(smelt, number)
    (tmp_path / "gate").touch()
    assert (client.communicate(timeout=120)[1], client.returncode) == (
        "smelt: remark: compiled as scripted\n",
        0,
    )
    assert (tmp_path / "out.tflite").read_bytes() == ADD.read_bytes()
    assert (smelt.json("stats")["restarts"], daemon.stop()) == (10, 0)
    assert (
        f"signal {int(number)}"
        in [row for row in daemon.events() if row["event"] == "restarted"][-1]["after"]
    )


def test_a_port_that_the_system_chose_is_kept(smelt, fake_smeltd):
    skip_on_old_nng()
    daemon = fake_smeltd("--listen", "tcp://127.0.0.1:0")
    wait_until(lambda: '"started"' in daemon.log.read_text())
    (port,) = [event["port"] for event in daemon.events() if "port" in event]
    env = {"SMELT_SERVER": f"tcp://127.0.0.1:{port}"}
    os.kill(smelt.json("stats", env=env)["server_pid"], signal.SIGKILL)
    wait_until(lambda: smelt.json("stats", env=env)["restarts"] == 1)


@pytest.mark.parametrize("how", ["abort", "trap", "overflow", "exit"])
@pytest.mark.parametrize("supervised", [True, False], ids=["supervised", "private"])
def test_a_job_that_crashes_twice_is_quarantined_and_the_rest_finish(
    smelt, serve, command, tmp_path, how, supervised
):
    if how == "overflow" and is_sanitized():
        pytest.skip("a sanitizer reports the overflow")
    smelt.env |= {"SMELT_DAEMON": str(FAKE_SMELTD), "SMELT_WORKERS": "3"}
    log = serve("--workers", 3).log if supervised else smelt.cache / "smeltd.log"
    waiting = smelt.start(*command(f"gate:{tmp_path}/gate", "waiting"))
    detached = smelt.json(*command(f"edit,gate:{tmp_path}/gate"), "--detach")["job"]
    stats_once(smelt, lambda stats: stats["running"] == 2)

    for flags in ([], ["--no-cache"]):
        report = smelt.json(*command(f"edit,crash:{how}"), *flags, status=3)
        (diagnostic,) = report["diagnostics"]
        assert "quarantined" in diagnostic["message"]
        assert "the step 'crash'" in diagnostic["message"]
    stats = smelt.json("stats")
    assert (stats["restarts"], stats["quarantined"]) == (2 if supervised else 0, 2)
    wait_until(lambda: '"crashes":2' in log.read_text())

    (tmp_path / "gate").touch()
    waiting.communicate(timeout=120)
    smelt("fetch", detached, "-o", tmp_path / "detached.tflite")
    assert {(tmp_path / f"{name}.tflite").read_bytes() for name in ("waiting", "detached")} == {
        ADD.read_bytes()
    }


def test_a_request_that_crashes_twice_outside_any_job_is_refused(smelt, serve, command):
    serve()
    assert "the request is quarantined" in smelt(*command("poison"), status=3).stderr
    smelt(*command("edit"))
    assert smelt.json("stats")["restarts"] == 2


def test_a_job_past_its_deadline_is_stopped_and_not_cached(smelt, serve, command, tmp_path):
    daemon = serve("--job-timeout", 1)
    late = command(f"edit,gate:{tmp_path}/gate")
    report = smelt.json(*late, status=3)
    assert report["status"] == "unavailable"
    assert "deadline of 1 s" in report["diagnostics"][0]["message"]
    assert "edit" in smelt("ir", report["job"], "--after=edit").stdout
    assert smelt.json("stats")["deadlines"] == 1
    daemon.stop()
    serve()
    (tmp_path / "gate").touch()
    assert smelt.json(*late)["cache"] == "miss"


def test_a_job_that_ignores_its_deadline_is_quarantined(smelt, serve, command):
    serve("--job-timeout", 1)
    assert "hung in the step 'hang'" in smelt(*command("hang"), status=3).stderr
    assert smelt.json("stats")["restarts"] == 1


def test_a_drain_lets_running_and_queued_jobs_end(smelt, serve, command, tmp_path):
    daemon = serve("--workers", 1, "--drain", 600)
    wires = [daemon.wire() for _ in range(3)]
    for number, wire in enumerate(wires):
        wire.send("submit", **submission(bytes([number]), f"gate:{tmp_path}/gate", wait_ms=60_000))
    stats = stats_once(smelt, lambda stats: (stats["running"], stats["queued"]) == (1, 2))
    # As Ctrl-C and systemd do. It is one request, not two.
    os.kill(stats["pid"], signal.SIGTERM)
    os.kill(stats["server_pid"], signal.SIGTERM)
    wait_until(lambda: "stopping" in daemon.log.read_text())
    daemon.wire()("submit", "unavailable", **submission(b"late"))
    (tmp_path / "gate").touch()
    assert [wire.artifact(wire.receive()) for wire in wires] == [b"\0", b"\1", b"\2"]
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


def test_a_second_signal_ends_the_drain(smelt, serve, tmp_path):
    daemon = serve("--drain", 600)
    wire = daemon.wire()
    wire.send("submit", **submission(b"model", f"gate:{tmp_path}/never", wait_ms=60_000))
    stats_once(smelt, lambda stats: stats["running"])
    daemon.process.send_signal(signal.SIGINT)
    wait_until(lambda: "stopping" in daemon.log.read_text())
    assert (daemon.stop(), wire.receive()["status"]) == (0, "unavailable")
    assert json.loads(daemon.log.read_text().splitlines()[-1])["event"] == "stopped"
