"""The daemon that the client starts for itself."""

import json
import os
import shutil
import signal
import stat
import time
from pathlib import Path

import pytest

from tests.support.paths import FAKE_SMELTD, MODELS, SMELT, SMELTD

ADD = MODELS / "add" / "add.pbtxt"


def daemon_pid(smelt, **options):
    return smelt.json("stats", **options)["pid"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


def wait_until_running(smelt, count):
    deadline = time.monotonic() + 60
    while (stats := smelt.json("stats"))["running"] != count:
        assert time.monotonic() < deadline, stats
        time.sleep(0.01)
    return stats


def as_other_build(smelt, program, folder):
    """The environment that starts a copy of the daemon with another build id."""
    build = smelt.json("stats")["build"].encode()
    smelt("stop")
    copy = folder / "smeltd"
    copy.write_bytes(program.read_bytes().replace(build, build[::-1]))
    copy.chmod(0o755)
    return {"SMELT_DAEMON": str(copy)}


@pytest.fixture
def gated(smelt, tmp_path):
    """A command whose job, in the fake compiler, runs until the file `gate` exists."""
    smelt.env["SMELT_DAEMON"] = str(FAKE_SMELTD)
    return "compile", ADD, "-o", tmp_path / "out.tflite", f"--pipeline=gate:{tmp_path}/gate"


def test_it_starts_on_first_use_and_stop_waits_for_it(smelt):
    smelt("stop")
    pid = daemon_pid(smelt)
    assert daemon_pid(smelt) == pid
    assert smelt.json("stop") == {"status": "ok"}
    assert not is_running(pid)
    smelt("stop")


def test_racing_clients_share_one_daemon_and_one_compile(smelt, tmp_path):
    clients = [smelt.start("compile", ADD, "-o", tmp_path / f"{i}.tflite", "--json") for i in range(32)]
    reports = [json.loads(client.communicate(timeout=120)[0]) for client in clients]
    assert [client.returncode for client in clients] == [0] * 32
    assert sorted(report["cache"] for report in reports) == ["hit"] * 31 + ["miss"]
    assert len({path.read_bytes() for path in tmp_path.glob("*.tflite")}) == 1
    stats = smelt.json("stats")
    assert (stats["compiles"], stats["hits"]) == (1, 31)


def test_it_is_for_its_user_alone(smelt):
    smelt("stats", preexec_fn=lambda: os.umask(0))
    paths = [smelt.cache, *smelt.cache.iterdir()]
    assert smelt.cache / "smeltd.sock" in paths
    assert [path.name for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_it_keeps_nothing_of_its_starter(smelt, tmp_path):
    def disturb_signals():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    reader, writer = os.pipe()
    pid = daemon_pid(smelt, pass_fds=[writer], cwd=tmp_path, preexec_fn=disturb_signals)
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b"", "the daemon holds the pipe open"
    os.close(reader)
    assert os.getsid(pid) != os.getsid(0)
    assert Path(f"/proc/{pid}/cwd").readlink() != tmp_path


def test_a_starter_without_standard_streams(smelt, tmp_path):
    process = smelt.start("compile", ADD, "-o", tmp_path / "a.tflite", preexec_fn=lambda: os.closerange(0, 3))
    process.communicate(timeout=60)
    assert process.returncode == 0
    assert (tmp_path / "a.tflite").read_bytes()[4:8] == b"TFL3"


def test_each_cache_folder_has_its_own_however_long_its_path(smelt):
    env = {"SMELT_CACHE_DIR": str(smelt.folder / ("a long näme " * 15))}
    try:
        assert daemon_pid(smelt, env=env) != daemon_pid(smelt)
        assert daemon_pid(smelt, env={"SMELT_CACHE_DIR": "./cache/"}, cwd=smelt.folder) == daemon_pid(smelt)
    finally:
        smelt("stop", env=env)


def test_a_killed_one_is_replaced_and_its_jobs_are_kept(smelt, tmp_path):
    smelt.compile(ADD, tmp_path / "a.tflite")
    pid = daemon_pid(smelt)
    os.kill(pid, signal.SIGKILL)
    assert smelt.compile(ADD, tmp_path / "a.tflite")["cache"] == "hit"
    assert daemon_pid(smelt) != pid


def test_one_that_stops_answering_is_replaced_once(smelt):
    pid = daemon_pid(smelt)
    os.kill(pid, signal.SIGSTOP)
    clients = [smelt.start("stats", "--json", env={"SMELT_RETRY_SECONDS": "12"}) for _ in range(4)]
    successors = {json.loads(client.communicate(timeout=120)[0])["pid"] for client in clients}
    assert successors == {daemon_pid(smelt)}
    assert not is_running(pid)


def test_stop_ends_one_that_does_not_answer(smelt):
    pid = daemon_pid(smelt)
    os.kill(pid, signal.SIGSTOP)
    smelt("stop")
    assert not is_running(pid)


def test_one_whose_socket_was_deleted_does_not_block_its_cache(smelt):
    smelt("stats")
    (smelt.cache / "smeltd.sock").unlink()
    assert is_running(daemon_pid(smelt))


def test_an_idle_one_of_another_build_is_replaced(smelt, tmp_path):
    other = smelt.json("stats", env=as_other_build(smelt, SMELTD, tmp_path))
    ours = smelt.json("stats")
    assert ours["build"] == other["build"][::-1]
    assert not is_running(other["pid"])


def test_a_busy_one_of_another_build_is_replaced_only_afterwards(smelt, gated, tmp_path):
    smelt(*gated, "--detach", env=as_other_build(smelt, FAKE_SMELTD, tmp_path))
    other = wait_until_running(smelt, 1)
    (tmp_path / "gate").touch()
    assert wait_until_running(smelt, 0)["build"] == other["build"][::-1]
    assert not is_running(other["pid"])


def test_a_job_survives_the_daemons_death(smelt, gated, tmp_path):
    client = smelt.start(*gated)
    for _ in range(3):
        os.kill(wait_until_running(smelt, 1)["pid"], signal.SIGKILL)
    (tmp_path / "gate").touch()
    assert "cache miss" in client.communicate(timeout=60)[0]
    assert (tmp_path / "out.tflite").read_bytes() == ADD.read_bytes()


def test_ctrl_c_in_the_starters_process_group_ends_the_job_but_not_the_daemon(smelt, gated):
    client = smelt.start(
        *gated, process_group=0, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    pid = wait_until_running(smelt, 1)["pid"]
    os.killpg(client.pid, signal.SIGINT)
    client.communicate(timeout=60)
    assert client.returncode == -signal.SIGINT
    assert wait_until_running(smelt, 0)["pid"] == pid


def test_fetch_waits_for_a_detached_job(smelt, gated, tmp_path):
    report = smelt.json(*gated, "--detach")
    assert report["status"] == "pending"
    fetch = smelt.start("fetch", report["job"], "-o", "-")
    wait_until_running(smelt, 1)
    assert "running" in smelt("jobs").stdout
    (tmp_path / "gate").touch()
    assert fetch.communicate(timeout=60)[0] == ADD.read_text()


def test_a_daemon_that_cannot_start(smelt, tmp_path):
    assert (
        "set SMELT_DAEMON" in smelt("stats", env={"SMELT_DAEMON": str(tmp_path / "absent")}, status=3).stderr
    )

    script = tmp_path / "smeltd"
    script.write_text("#!/bin/sh\necho 'the reason' >&2\nexit 3\n")
    script.chmod(0o755)
    assert "the reason" in smelt("stats", env={"SMELT_DAEMON": str(script)}, status=3).stderr
    script.write_text("#!/bin/sh\n")
    assert "keeps stopping" in smelt("stats", env={"SMELT_DAEMON": str(script)}, status=3).stderr
    assert "cache folder" in smelt("stats", env={"SMELT_CACHE_DIR": f"{script}/cache"}, status=3).stderr


def test_smeltd_is_found_through_a_link_and_on_the_path(smelt, tmp_path):
    (tmp_path / "linked").symlink_to(SMELT)
    shutil.copy(SMELT, tmp_path / "copied")
    for name, path in [("linked", ""), ("copied", str(SMELTD.parent))]:
        pid = daemon_pid(smelt, executable=tmp_path / name, env={"PATH": path})
        assert Path(f"/proc/{pid}/exe").readlink() == SMELTD.resolve()
        smelt("stop")
