"""What the cache keeps, for how long, and what it says of a miss."""

import random
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.daemon import PATIENCE_SECONDS, wait_until
from tests.support.wire import CHUNK, chunks_of, describe, submission

MIB = 1 << 20


def noise(seed, size=MIB):
    return random.Random(seed).randbytes(size)


def listed(wire, **keys):
    return [row["job"] for row in wire("jobs", **keys).get("jobs", [])]


def query(daemon, sql):
    with closing(sqlite3.connect(daemon.cache / "cache.db", timeout=PATIENCE_SECONDS)) as database, database:
        return database.execute(sql).fetchall()


def disk_use(daemon):
    return sum(path.stat().st_size for path in daemon.cache.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_an_answered_job_survives_the_daemon(fake_smeltd, ending):
    daemon = fake_smeltd()
    model = noise(0, 3 * MIB)
    job = daemon.wire().compile(model, "edit", label="here")["job"]
    daemon.stop(ending)
    assert query(daemon, "PRAGMA integrity_check") == [("ok",)]
    wire = fake_smeltd().wire()
    reply = wire.compile(model, "edit", label="moved")
    assert (reply["hit"], reply["job"], wire.count("uploaded_bytes")) == (True, job, 0)
    assert wire.artifact(reply) == model
    assert wire.text("ir", job, "last") == "import at 0\nedit at 12\n"


def test_only_chunks_that_the_daemon_lacks_travel(fake_smeltd):
    wire = fake_smeltd().wire()
    model = noise(0) + bytes(MIB)
    wire.compile(model)
    assert wire.count("uploaded_bytes") == MIB + CHUNK
    retrained = b"\0" + model[1:]
    assert wire.artifact(wire.compile(retrained)) == retrained
    assert wire.count("uploaded_bytes") == MIB + 2 * CHUNK


def test_an_upload_resumes_after_a_restart(fake_smeltd):
    daemon = fake_smeltd()
    wire, model = daemon.wire(), noise(0)
    assert len(wire("submit", **submission(model))["missing_chunks"]) == 4 * 32
    wire("put", chunks=[{"digest": key, "data": data} for key, data in chunks_of(model[:CHUNK]).items()])
    daemon.stop()
    assert len(fake_smeltd().wire()("submit", **submission(model))["missing_chunks"]) == 3 * 32


def test_a_chunk_that_does_not_match_its_digest_is_not_kept(fake_smeltd):
    wire = fake_smeltd().wire()
    model = noise(0)
    digest = wire("submit", **submission(model))["missing_chunks"][:32]
    wire("put", "bad_request", chunks=[{"digest": digest, "data": bytes(CHUNK)}])
    assert wire.artifact(wire.compile(model)) == model


def test_a_wrong_size_for_known_chunks_is_refused(fake_smeltd):
    wire = fake_smeltd().wire()
    wire.compile(b"model")
    file = describe("<model>", b"model", inline=False) | {"size": 500}
    result = wire("submit", files=[file], wait_ms=60_000)["result"]
    assert (result["outcome"], result.get("files")) == ("bad_request", None)


def test_a_miss_names_the_part_of_the_key_that_differs(fake_smeltd):
    wire = fake_smeltd().wire()
    files = {"a": b"1", "b": b"2", "@rules": b"3"}
    first = wire.compile(files, "edit", label="net")
    assert "no earlier job" in first["miss"]["message"]
    assert wire.compile(dict(reversed(files.items())), "edit")["hit"]
    options = [{"name": "pipeline", "value": "edit"}, {"name": "target", "value": "c"}]
    for part, detail, reply in [
        ("model", first["model_hash"][:12], wire.compile(files | {"b": b"4"}, "edit", label="net")),
        ("pipeline", "was 'edit', now 'same'", wire.compile(files, "same")),
        ("options", "was none, now 'target=c'", wire.compile(files, options=options)),
        ("attachments", "'@rules'", wire.compile(files | {"@rules": b"5"}, "edit")),
    ]:
        assert (reply["miss"]["parts"], reply["miss"]["nearest"]) == ([part], first["job"])
        assert detail in reply["miss"]["message"]
        assert (reply["model_hash"] == first["model_hash"]) == (part != "model")


def test_a_rejection_is_cached_with_its_snapshots(fake_smeltd):
    wire = fake_smeltd().wire()
    miss, hit = (wire.compile(b"model", "edit,reject,edit") for _ in range(2))
    assert hit["hit"]
    assert hit["result"] == miss["result"]
    assert hit["result"]["diagnostics"] == [{"severity": "error", "message": "rejected as scripted"}]
    job = hit["job"]
    assert [row.get("failed") for row in wire("trace", job=job)["passes"]] == [None, None, True]
    assert wire.text("ir", job, "last") == wire.text("ir", job, "edit") == "import at 0\nedit at 12\n"
    dump = wire("dump", job=job, wait_ms=60_000, **{"pass": "reject"})
    assert wire.artifact(dump) == b"import at 0\nedit at 12\nmodel"


def test_a_mishap_is_not_cached(fake_smeltd):
    wire = fake_smeltd().wire()
    assert [wire.compile(b"model", "oom")["result"]["outcome"] for _ in range(2)] == ["out_of_memory"] * 2
    assert wire.count("compiles") == 2


def test_no_cache_and_no_snapshots(fake_smeltd):
    wire = fake_smeltd().wire()
    job = wire.compile(b"model", "edit", no_snapshots=True)["job"]
    assert len(wire("trace", job=job)["passes"]) == 2
    assert "--no-snapshots" in wire("ir", "not_found", job=job, **{"pass": "last"})["error"]
    assert wire.compile(b"model", "edit", no_snapshots=True)["hit"]
    assert "no snapshots" in wire.compile(b"model", "edit")["miss"]["message"]
    assert "hit" not in wire.compile(b"model", "edit", no_cache=True, no_snapshots=True)
    assert "edit" in wire.text("ir", job, "last")
    assert (wire.count("compiles"), listed(wire)) == (3, [job])


def test_passes_are_found_by_name_and_index(fake_smeltd):
    wire = fake_smeltd().wire()
    job = wire.compile(b"model", "lines:1,same,lines:0")["job"][:8]
    assert wire.text("ir", job, "0") == "import at 0\n"
    assert {wire.text("ir", job, name) for name in ("1", "same", "last")} == {"import at 0\nline at 12\n"}
    assert wire("ir", job=job, **{"pass": "lines"})["index"] == 3
    expected = "--- before lines\n+++ after lines\n@@ -1,1 +1,2 @@\n import at 0\n+line at 12\n"
    assert wire.text("diff", job, "lines") == expected
    assert wire.text("diff", job, "same") == ""
    for name in ("4", "nonsense", ""):
        assert "0 import, 1 lines, 2 same" in wire("ir", "not_found", job=job, **{"pass": name})["error"]


def test_large_snapshots_cost_little_and_come_back_whole(fake_smeltd):
    daemon = fake_smeltd()
    wire = daemon.wire()
    job = wire.compile(b"model", "lines:200000,edit,edit,same,edit")["job"]
    text = wire.text("ir", job, "last")
    assert text.count("\n") == 200_004
    assert wire.text("diff", job, "1").count("\n+line") == 200_000
    sizes = [size for (size,) in query(daemon, "SELECT length(text) FROM snapshots ORDER BY position")]
    assert sizes[4] == 0
    assert max(sizes[2:]) < len(text) / 1000


def test_a_full_dump_replays_the_job_unless_its_build_is_gone(fake_smeltd):
    daemon = fake_smeltd()
    model = noise(0, 2 * MIB)
    job = daemon.wire().compile(model, "edit,edit")["job"]
    daemon.stop()
    daemon = fake_smeltd()
    wire = daemon.wire()
    dump = wire("dump", job=job[:8], **{"pass": "1"})
    dump = wire("wait", job=dump["job"], wait_ms=60_000)
    assert wire.artifact(dump) == b"import at 0\nedit at 12\n" + model
    assert listed(wire) == [job]
    daemon.stop()
    query(daemon, "UPDATE jobs SET build = 'older'")
    wire = fake_smeltd().wire()
    assert "compile the model again" in wire("dump", "not_found", job=job, **{"pass": "1"})["error"]
    assert wire.compile(model, "same")["miss"]["parts"] == ["build", "pipeline"]


def test_jobs_are_listed_by_use_and_by_model(fake_smeltd):
    wire = fake_smeltd().wire()
    first, second, other = wire.compile(b"a", label="A"), wire.compile(b"a", "edit"), wire.compile(b"b")
    wire.compile(b"a")
    assert listed(wire) == [first["job"], other["job"], second["job"]]
    assert listed(wire, model_hash=first["model_hash"][:10]) == [first["job"], second["job"]]
    assert listed(wire, files=[describe("<model>", b"b", inline=False)]) == [other["job"]]
    reply = wire("jobs", limit=1)
    (row,) = reply["jobs"]
    assert (reply["more"], row["label"], row["hits"], row["artifact_bytes"]) == (True, "A", 1, 1)


def test_a_job_that_has_just_been_a_hit_is_none_once_it_has_gone_or_falls_short(fake_smeltd):
    wire = fake_smeltd().wire()

    def hits(**keys):
        return [wire.compile(b"model", "edit", **keys).get("hit", False) for _ in range(3)]

    assert hits(no_snapshots=True) == hits() == [False, True, True]
    assert hits(no_cache=True) == [False] * 3
    assert "data" not in wire.compile(b"model", "edit", no_data=True)["result"]["files"][0]
    assert [wire.compile(b"model", "edit")["result"]["files"][0]["data"] for _ in range(2)] == [b"model"] * 2
    wire("gc", all=True)
    assert hits() == [False, True, True]
    assert wire("jobs")["jobs"][0]["hits"] == 2


def test_an_ambiguous_prefix_is_refused(fake_smeltd):
    wire = fake_smeltd().wire()
    seen = set()
    for number in range(5000):
        prefix = wire.compile(str(number).encode())["job"][:4]
        if prefix in seen:
            break
        seen.add(prefix)
    for method in ("wait", "trace"):
        assert "more digits" in wire(method, "bad_request", job=prefix)["error"]


def test_the_least_recently_used_job_goes_first(fake_smeltd):
    daemon = fake_smeltd("--cache-size", "4M")
    wire = daemon.wire()
    jobs = []
    for seed in range(8):
        jobs.append(wire.compile(noise(seed))["job"])
        assert seed == 0 or wire.compile(noise(0))["hit"]
        assert wire.count("cache_bytes") <= 4 * MIB
    assert listed(wire) == [jobs[0], jobs[7], jobs[6]]
    assert wire.count("evictions") == 5
    wait_until(lambda: disk_use(daemon) <= 4 * MIB + 128 * 1024)
    assert wire.artifact(wire.compile(noise(1))) == noise(1)


def test_a_job_over_the_limit_stays_while_it_is_downloaded(fake_smeltd):
    wire = fake_smeltd("--cache-size", "1M").wire()
    large = wire.compile(noise(0, 3 * MIB))
    wire.compile(b"small")
    wire("gc", all=True)
    assert wire.artifact(large) == noise(0, 3 * MIB)
    last = wire.compile(b"last")
    assert listed(wire) == [last["job"]]


def test_eviction_spares_a_running_job_and_shared_chunks(fake_smeltd, tmp_path):
    wire = fake_smeltd().wire()
    model = noise(0)
    wire.compile(model)
    running = wire.submit(model, f"gate:{tmp_path}/gate")
    assert wire("gc", all=True)["removed_jobs"] == 1
    (tmp_path / "gate").touch()
    assert wire.artifact(wire("wait", job=running["job"], wait_ms=60_000)) == model


def test_gc_gives_the_space_back(fake_smeltd):
    daemon = fake_smeltd()
    wire = daemon.wire()
    jobs = [wire.compile(noise(seed), "edit")["job"] for seed in range(4)]
    wire("submit", **submission(noise(9)))
    assert "removed_jobs" not in wire("gc")
    reply = wire("gc", max_bytes=3 * MIB)
    assert (reply["removed_jobs"], listed(wire)) == (2, [jobs[3], jobs[2]])
    assert reply["freed_bytes"] >= 2 * MIB
    wire("gc", all=True)
    assert disk_use(daemon) < MIB / 2
    for table in ("jobs", "chunks", "claims", "blobs", "snapshots"):
        assert query(daemon, f"SELECT count(*) FROM {table}") == [(0,)]


def test_gc_moves_what_it_keeps_into_the_gaps(fake_smeltd):
    daemon = fake_smeltd()
    wire = daemon.wire()
    for seed in range(3):
        wire.compile(noise(seed, 6 * MIB), no_data=True)
    assert wire("gc", max_bytes=7 * MIB)["removed_jobs"] == 2
    assert disk_use(daemon) < 7 * MIB
    reply = wire.compile(noise(2, 6 * MIB))
    assert (reply["hit"], wire.artifact(reply)) == (True, noise(2, 6 * MIB))
    assert "damaged_chunks" not in wire("verify")


def test_gaps_that_gc_leaves_beside_a_mapped_model_are_closed_afterwards(fake_smeltd, tmp_path):
    daemon = fake_smeltd()
    wire, model = daemon.wire(), noise(1, 2 * MIB)
    wire.compile(noise(0, 6 * MIB), no_data=True)
    job = wire.submit(model, f"load,gate:{tmp_path}/gate")["job"]
    wait_until(lambda: wire("wait", job=job).get("progress", {}).get("pass") == "gate")
    assert wire("gc", all=True)["removed_jobs"] == 1
    chunks = daemon.cache / "cache.db-chunks"
    assert chunks.stat().st_size == 8 * MIB
    (tmp_path / "gate").touch()
    reply = wire("wait", job=job, wait_ms=60_000)
    wait_until(lambda: chunks.stat().st_size == 2 * MIB)
    assert (wire.artifact(reply), wire.count("compiles")) == (model, 2)
    assert "damaged_chunks" not in wire("verify")


def test_many_clients_on_a_cache_over_its_limit(fake_smeltd):
    daemon = fake_smeltd("--cache-size", "8M", "--workers", 3)

    def work(client):
        wire = daemon.wire()
        for turn in range(12):
            model = noise(client * 100 + turn, CHUNK + 1 if turn % 3 else 5 * CHUNK)
            assert wire.artifact(wire.compile(model, "lines:2000,edit")) == model

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert daemon.wire().count("evictions") > 0


def test_a_cache_of_a_later_format_is_left_alone(fake_smeltd):
    daemon = fake_smeltd()
    daemon.wire().compile(b"model")
    daemon.stop()
    query(daemon, "PRAGMA user_version = 99")
    daemon = fake_smeltd(wait=False)
    assert daemon.process.wait(PATIENCE_SECONDS) == 3
    assert "format 99" in daemon.log.read_text()
    assert query(daemon, "SELECT count(*) FROM jobs") == [(1,)]
