"""Jobs in flight. The step `gate:PATH` of the fake compiler holds a job until the test lets it go."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import wait_until, within_grace
from tests.support.wire import submission

LONG = 60_000


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


def start(wire, gate, model=b"model", **keys):
    """Returns the key of a job that has reached its gate."""
    reply = wire.submit(model, f"edit,gate:{gate}", **keys)
    while reply.get("progress", {}).get("pass") != "gate":
        step = reply.get("progress", {}).get("step", 0)
        reply = wire("wait", job=reply["job"], ticket=keys.get("ticket"), watch=True, step=step, wait_ms=LONG)
    assert (reply["state"], reply["progress"]["index"]) == ("running", 2)
    return reply["job"]


def outcome(wire, job, **keys):
    return wire("wait", job=job, wait_ms=LONG, **keys)["result"]["outcome"]


def test_wait_times_out_and_then_gets_the_result(fake_smeltd, gate):
    wire = fake_smeltd().wire()
    job = start(wire, gate)
    assert wire("wait", job=job[:6], wait_ms=30)["state"] == "running"
    assert "has not ended" in wire("trace", "not_found", job=job)["error"]
    assert [(row["job"], row["state"]) for row in wire("jobs")["jobs"]] == [(job, "running")]
    gate.touch()
    assert wire.artifact(wire("wait", job=job[:6].upper(), wait_ms=LONG)) == b"model"
    wire("wait", "unknown_job", job="0" * 64)


def test_equal_jobs_in_flight_run_once(fake_smeltd, gate):
    daemon = fake_smeltd("--workers", 4)
    wires = [daemon.wire() for _ in range(64)]
    for number, wire in enumerate(wires):
        wire.send("submit", **submission(b"model", f"gate:{gate}", ticket=str(number), wait_ms=LONG))
    observer = daemon.wire()
    wait_until(lambda: observer.count("shared") == 63)
    gate.touch()
    replies = [wire.receive() for wire in wires]
    assert {observer.artifact(reply) for reply in replies} == {b"model"}
    assert sum(not reply.get("hit") for reply in replies) == 1
    assert observer.count("compiles") == 1


def test_quick_jobs_that_race_run_once_each(fake_smeltd):
    daemon = fake_smeltd("--workers", 3)
    models = [str(number).encode() for number in range(60)]

    def compile_all(_):
        wire = daemon.wire()
        return [wire.artifact(wire.compile(model, "edit")) for model in models]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(compile_all, range(8))) == [models] * 8
    assert daemon.wire().count("compiles") == len(models)


def test_a_repeated_submit_is_the_same_request(fake_smeltd, gate):
    wire = fake_smeltd().wire()
    job = start(wire, gate, ticket="mine")
    assert "hit" not in wire.submit(b"model", f"edit,gate:{gate}", ticket="mine")
    for _ in range(2):
        wire("cancel", job=job, ticket="mine")
    assert outcome(wire, job, ticket="mine") == "cancelled"


def test_cancel_withdraws_only_the_caller(fake_smeltd, gate):
    wire = fake_smeltd().wire()
    job = start(wire, gate, ticket="first")
    start(wire, gate, ticket="second")
    wire("cancel", job=job, ticket="first")
    wire("cancel", job=job, ticket="a stranger")
    assert wire("wait", job=job, ticket="first", wait_ms=100)["state"] == "running"
    wire("cancel", job=job, ticket="second")
    assert outcome(wire, job, ticket="second") == "cancelled"


def test_a_cancelled_job_keeps_its_snapshots_but_is_no_hit(fake_smeltd, gate):
    wire = fake_smeltd().wire()
    job = start(wire, gate, ticket="t")
    wire("cancel", job=job, ticket="t")
    assert outcome(wire, job, ticket="t") == "cancelled"
    assert "edit" in wire.text("ir", job, "edit")
    gate.touch()
    reply = wire.compile(b"model", f"edit,gate:{gate}")
    assert wire.artifact(reply) == b"model"
    assert "did not run to its end" in reply["miss"]["message"]


def test_a_job_that_is_wanted_again_just_after_its_cancel_is_compiled(fake_smeltd, gate):
    wire = fake_smeltd().wire()
    job = start(wire, gate, ticket="first")
    wire("cancel", job=job, ticket="first")
    wire.submit(b"model", f"edit,gate:{gate}", ticket="second")
    # Between its two runs it is queued.
    assert wire("wait", job=job, ticket="second", wait_ms=100)["state"] != "done"
    wait_until(lambda: wire("wait", job=job, ticket="second")["state"] == "running")
    gate.touch()
    assert outcome(wire, job, ticket="second") == "ok"


def test_hits_and_cancels_do_not_wait_for_a_worker(fake_smeltd, gate):
    wire = fake_smeltd("--workers", 1).wire()
    wire.compile(b"cached")
    start(wire, gate)
    assert wire.compile(b"cached")["hit"]
    queued = wire.submit(b"other", ticket="t")
    assert (queued["state"], wire.count("running"), wire.count("queued")) == ("queued", 1, 1)
    wire("cancel", job=queued["job"], ticket="t")
    assert outcome(wire, queued["job"], ticket="t") == "cancelled"
    gate.touch()


def test_only_a_detached_or_reclaimed_job_outlives_its_connection(fake_smeltd, gate):
    daemon = fake_smeltd("--workers", 3)
    leaver, stayer = daemon.wire(), daemon.wire()
    detached = start(leaver, gate, b"detached", detach=True)
    reclaimed = start(leaver, gate, b"reclaimed", ticket="t")
    dropped = start(leaver, gate, b"dropped")
    with within_grace(1.5):
        leaver.close()
        stayer("wait", job=reclaimed, ticket="t")
        assert stayer("wait", job=reclaimed, ticket="t", wait_ms=100)["state"] == "running"

    def states():
        return {row["job"]: row["state"] for row in stayer("jobs")["jobs"]}

    wait_until(lambda: states()[dropped] == "done")
    assert states() == {dropped: "done", detached: "running", reclaimed: "running"}
    gate.touch()
    assert [outcome(stayer, job) for job in (dropped, detached, reclaimed)] == ["cancelled", "ok", "ok"]


def test_joining_a_job_without_snapshots_gets_them(fake_smeltd, gate):
    wire = fake_smeltd().wire()
    job = start(wire, gate, ticket="first", no_snapshots=True)
    wire.submit(b"model", f"edit,gate:{gate}", ticket="second")
    gate.touch()
    assert outcome(wire, job, ticket="first") == "ok"
    assert "edit" in wire.text("ir", job, "last")


def test_many_parked_waits_leave_room_for_other_requests(fake_smeltd, gate):
    daemon = fake_smeltd()
    wire = daemon.wire()
    job = start(wire, gate)
    for _ in range(500):
        wire.send("wait", job=job, wait_ms=LONG)
    assert "pid" in wire("ping")
    gate.touch()
    assert [wire.receive()["state"] for _ in range(500)] == ["done"] * 500
