"""The queue, the memory of jobs, and the limits."""

import json
import random
import select
import sqlite3
from contextlib import closing, suppress

import pytest

from tests.support.daemon import skip_on_old_nng, wait_until
from tests.support.paths import MODELS
from tests.support.wire import submission

ADD = MODELS / "add" / "add.pbtxt"
LONG = 60_000
MIB = 1 << 20


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


def finish(wire, *jobs):
    return [wire("wait", job=job, wait_ms=LONG)["result"]["outcome"] for job in jobs]


def state(wire, job):
    return wire("wait", job=job)["state"]


def order_of_ending(daemon, names):
    daemon.stop()
    return " ".join(names[row["job"]] for row in daemon.events() if row["event"] == "job_done")


def test_64_equal_cold_jobs_compile_once(smelt, smeltd, tmp_path):
    env = smeltd().env
    model = MODELS / "convnet" / "model"
    clients = [
        smelt.start("compile", model, "-o", tmp_path / f"{i}.tflite", "--json", env=env) for i in range(64)
    ]
    reports = [json.loads(client.communicate(timeout=120)[0]) for client in clients]
    assert sorted(report["cache"] for report in reports) == ["hit"] * 63 + ["miss"]
    assert len({(tmp_path / f"{i}.tflite").read_bytes() for i in range(64)}) == 1
    assert smelt.json("stats", env=env)["compiles"] == 1


@pytest.mark.parametrize("known_by", ["connection", "name"])
def test_clients_take_turns(fake_smeltd, gate, known_by):
    daemon = fake_smeltd("--workers", 1)
    wires = {client: daemon.wire() for client in "abc"}
    names = {}
    for name in ("a0", "a1", "a2", "a3", "b1", "b2", "c1"):
        wire, client = (wires[name[0]], "") if known_by == "connection" else (daemon.wire(), name[0])
        names[wire.submit(name.encode(), f"gate:{gate}", client=client, detach=True)["job"]] = name
    gate.touch()
    finish(wires["a"], *names)
    assert order_of_ending(daemon, names) == "a0 a1 b1 c1 a2 b2 a3"


def test_a_full_queue_says_busy_but_keeps_room_for_others_and_for_hits(fake_smeltd, gate):
    daemon = fake_smeltd("--workers", 1, "--max-queue", 4)
    greedy, second, third, late = (daemon.wire() for _ in range(4))
    late.compile(b"cached")
    jobs = [greedy.submit(bytes([number]), f"gate:{gate}")["job"] for number in range(3)]
    refusal = greedy("submit", "unavailable", **submission(b"more"))
    assert ("busy" in refusal["error"], refusal["retry_ms"] > 0) == (True, True)
    jobs += [second.submit(b"second")["job"], third.submit(b"third")["job"]]
    late("submit", "unavailable", **submission(b"late"))
    assert late.compile(b"cached")["hit"]
    assert late.submit(b"second")["hit"]
    wait_until(lambda: late.count("running"))
    assert (late.count("queued"), late.count("busy")) == (4, 2)
    gate.touch()
    assert finish(greedy, *jobs) == ["ok"] * 5
    assert greedy.artifact(greedy.compile(b"more")) == b"more"


def test_the_command_line_waits_out_a_busy_daemon(smelt, fake_smeltd, gate, tmp_path):
    daemon = fake_smeltd("--workers", 1, "--max-queue", 1)
    wire = daemon.wire()
    for model in (b"running", b"queued"):
        wire.submit(model, f"gate:{gate}")
    command = "compile", ADD, "-o", tmp_path / "out.tflite"
    # With no time for retries, a busy machine can also end in "it does not answer".
    impatient = daemon.env | {"SMELT_RETRY_SECONDS": "0"}
    wait_until(lambda: "is busy" in smelt(*command, env=impatient, status=3).stderr)
    refusals = wire.count("busy")
    client = smelt.start(*command, env=daemon.env)
    wait_until(lambda: wire.count("busy") > refusals + 2)
    gate.touch()
    assert (client.communicate(timeout=120)[1], client.returncode) == (
        "smelt: remark: compiled as scripted\n",
        0,
    )


def test_a_job_that_outgrows_its_share_runs_again_with_more_up_to_its_budget(fake_smeltd):
    wire = fake_smeltd("--workers", 8, "--memory", "1000M", "--job-memory", "900M").wire()
    assert wire.artifact(wire.compile(b"model", "memory:800")) == b"model"
    result = wire.compile(b"model", "memory:950")["result"]
    assert result["outcome"] == "out_of_memory"
    assert "900.0 MiB" in result["diagnostics"][-1]["message"]
    assert wire.count("compiles") == 2


def test_a_job_waits_for_memory_and_is_passed_only_for_a_while(fake_smeltd, tmp_path):
    # A small job is allowed 16 MiB, and the large one 40.
    wire = fake_smeltd("--workers", 4, "--memory", "50M").wire()

    def submit(name, model=b"small"):
        return wire.submit(model, f"gate:{tmp_path}/{name}")["job"]

    def release(name, job):
        (tmp_path / name).touch()
        assert finish(wire, job) == ["ok"]

    first, large, passing = submit("first"), submit("large", bytes(8 * MIB)), submit("passing")
    wait_until(lambda: wire.count("running") == 2)
    assert [state(wire, job) for job in (first, large, passing)] == ["running", "queued", "running"]
    release("first", first)
    late = submit("late")
    release("passing", passing)
    wait_until(lambda: state(wire, large) == "running")
    assert state(wire, late) == "queued"
    release("large", large)
    release("late", late)


def test_dumps_do_not_wait_for_a_worker(fake_smeltd, gate):
    wire = fake_smeltd("--workers", 1).wire()
    job = wire.compile(b"model", "edit")["job"]
    for model in (b"running", b"queued"):
        wire.submit(model, f"gate:{gate}")
    dump = wire("dump", job=job, wait_ms=LONG, **{"pass": "last"})
    assert wire.artifact(dump) == b"import at 0\nedit at 12\nmodel"
    gate.touch()


def test_hits_and_dumps_do_not_wait_for_writes(fake_smeltd):
    daemon = fake_smeltd()
    wire, model = daemon.wire(), random.Random(0).randbytes(2 * MIB)
    job = wire.compile(model, "lines:100000")["job"]
    uploaders = [daemon.wire() for _ in range(32)]
    with closing(sqlite3.connect(daemon.cache / "cache.db", timeout=120)) as database:
        database.execute("BEGIN IMMEDIATE")
        for number, uploader in enumerate(uploaders):
            uploader.send("submit", **submission(bytes([number]) * MIB))
        assert wire.artifact(wire.compile(model, "lines:100000")) == model
        assert wire.text("ir", job, "last").count("\n") == 100_001
        # Readers that waited with them would have had to see the first ones fail.
        assert len(select.select([uploader.socket for uploader in uploaders], [], [], 0)[0]) < 24
    assert {uploader.receive()["state"] for uploader in uploaders} == {"needs_chunks"}


@pytest.mark.parametrize(("flag", "status"), [("--max-model-size", 1), ("--job-memory", 3)])
def test_a_model_over_a_limit_is_refused_before_its_upload(smelt, fake_smeltd, tmp_path, flag, status):
    env = fake_smeltd(flag, "2M").env
    (tmp_path / "large.pb").write_bytes(bytes(3 * MIB))
    message = smelt(
        "compile", tmp_path / "large.pb", "-o", tmp_path / "a.tflite", env=env, status=status
    ).stderr
    assert ("3.0 MiB" in message, "2.0 MiB" in message, flag in message) == (True, True, True)
    assert smelt.json("stats", env=env)["uploaded_bytes"] == 0
    smelt.compile(ADD, tmp_path / "a.tflite", env=env)


def test_a_connection_over_the_limit_is_told_so_and_a_flood_is_cut_off(fake_smeltd):
    skip_on_old_nng()
    daemon = fake_smeltd("--max-connections", 2)
    first, second, third = (daemon.wire() for _ in range(3))
    first("ping")
    second("ping")
    assert "--max-connections" in third("ping", "unavailable")["error"]
    flood = []
    for _ in range(100):
        with suppress(OSError):
            flood.append(daemon.wire())
    wait_until(lambda: first.count("connections") <= 18)
    for wire in [second, *flood]:
        wire.close()
    wait_until(lambda: first.count("connections") == 2)
    wait_until(lambda: third.send("ping") or third.receive()["status"] == "ok")


def test_a_refusal_gives_small_sizes_in_small_units(fake_smeltd):
    wire = fake_smeltd("--max-model-size", 1000).wire()
    error = wire("submit", "rejected", **submission(bytes(3 * 1024)))["error"]
    assert "have 3.0 KiB, and the daemon takes 1000 bytes" in error
