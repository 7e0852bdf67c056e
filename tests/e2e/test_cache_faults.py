"""Flipped bits, truncated databases and full disks."""

import random
import resource
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import pytest

from tests.support.daemon import PATIENCE_SECONDS, private_wire, wait_until
from tests.support.paths import FAKE_SMELTD, MODELS, SMELT

MIB = 1 << 20
SIZES = pytest.mark.parametrize("size", [1000, 3 * MIB], ids=["inline", "streamed"])
# The daemon reads the smaller from the user's file, and maps the larger from its own.
INPUT_SIZES = pytest.mark.parametrize("size", [3 * MIB, 5 * MIB], ids=["read", "mapped"])


class Bench:
    """A private daemon whose compiler gives each model back as its artifact."""

    def __init__(self, smelt, folder):
        smelt.env["SMELT_DAEMON"] = str(FAKE_SMELTD)
        self.smelt, self.folder = smelt, folder
        self.database, self.chunks = smelt.cache / "cache.db", smelt.cache / "cache.db-chunks"

    def model(self, seed, size):
        path = self.folder / f"{seed}.pb"
        path.write_bytes(random.Random(seed).randbytes(size))
        return path

    def compile(self, model, pipeline="edit", *flags):
        output = model.with_suffix(".tflite")
        output.unlink(missing_ok=True)
        report = self.smelt.compile(model, output, f"--pipeline={pipeline}", *flags)
        assert output.read_bytes() == model.read_bytes()
        return report

    def flip_a_bit_of(self, content):
        self.smelt("stop")
        (path,) = (path for path in (self.database, self.chunks) if content in path.read_bytes())
        data = bytearray(path.read_bytes())
        data[data.index(content)] ^= 1
        path.write_bytes(data)

    def query(self, sql):
        with closing(sqlite3.connect(self.database, timeout=PATIENCE_SECONDS)) as database, database:
            return database.execute(sql).fetchall()

    def verify(self, status=0):
        report = self.smelt.json("cache", "verify", status=status)
        return {key: count for key, count in report.items() if count and key.startswith("damaged")}

    def set_aside(self):
        return [path for path in self.smelt.cache.glob("cache.db.damaged-*") if path.name[-1].isdigit()]

    @contextmanager
    def room_for(self, size):
        """No file of the daemon's can grow beyond that size."""
        pid = self.smelt.json("stats")["pid"]
        earlier = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, earlier[1]))
        yield
        resource.prlimit(pid, resource.RLIMIT_FSIZE, earlier)


@pytest.fixture
def bench(smelt, tmp_path):
    return Bench(smelt, tmp_path)


def is_at_gate(wire):
    running = [row["job"] for row in wire("jobs").get("jobs", []) if row["state"] == "running"]
    return running and wire("wait", job=running[0]).get("progress", {}).get("pass") == "gate"


def is_uncached(report):
    return any(
        row["severity"] == "warning" and "not cached" in row["message"] for row in report["diagnostics"]
    )


@SIZES
def test_a_flipped_bit_in_an_artifact_costs_a_compile_and_no_other_job(bench, size):
    model, other = bench.model(0, size), bench.model(1, size)
    bench.compile(model)
    bench.compile(other)
    bench.flip_a_bit_of(model.read_bytes()[-500:-484])
    assert [bench.compile(path)["cache"] for path in (model, model, other)] == ["miss", "hit", "hit"]
    assert bench.verify() == {}
    bench.smelt("stop")
    assert "chunk_damaged" in (bench.smelt.cache / "smeltd.log").read_text()


@INPUT_SIZES
def test_a_flipped_bit_in_an_input_costs_an_upload_of_that_chunk(bench, size):
    model = bench.model(0, size)
    bench.smelt.compile(model, bench.folder / "out.tflite", "--pipeline=reject", status=1)
    bench.flip_a_bit_of(model.read_bytes()[-500:-484])
    bench.compile(model)
    assert bench.smelt.json("stats")["uploaded_bytes"] == MIB // 4


@pytest.mark.parametrize("finder", ["verify", "use"])
@pytest.mark.parametrize("loss", ["truncated", "zeroed", "deleted"])
def test_the_loss_of_many_chunks_costs_one_compile(bench, loss, finder):
    model = bench.model(0, 3 * MIB)
    bench.compile(model)
    bench.smelt("stop")
    bench.chunks.unlink()
    if loss != "deleted":
        bench.chunks.write_bytes(bytes(3 * MIB if loss == "zeroed" else 1000))
    if finder == "verify":
        assert bench.verify(status=3) == {"damaged_chunks": 12, "damaged_jobs": 1}
    assert [bench.compile(model)["cache"] for _ in range(2)] == ["miss", "hit"]
    assert (bench.smelt.json("stats")["compiles"], bench.verify(), bench.set_aside()) == (1, {}, [])


@pytest.mark.parametrize("damage", ["overwritten", "truncated"])
@INPUT_SIZES
def test_damage_to_an_input_during_the_compile_harms_neither_artifact_nor_job(bench, damage, size):
    model, gate = bench.model(0, size), bench.folder / "gate"
    for name in ("ASAN_OPTIONS", "TSAN_OPTIONS"):
        bench.smelt.env[name] += ":handle_sigbus=0"
    # Twice, as a second crash of the job's own making would quarantine it.
    for _ in range(2):
        with ThreadPoolExecutor(1) as thread:
            wire = private_wire(bench.smelt)
            compiled = thread.submit(bench.compile, model, f"load,gate:{gate}", "--no-cache")
            wait_until(partial(is_at_gate, wire))
            with bench.chunks.open("r+b") as file:
                file.write(bytes(MIB)) if damage == "overwritten" else file.truncate(0)
            gate.touch()
            compiled.result()
        gate.unlink()
    assert (bench.smelt.json("stats")["damaged_chunks"] > 0, bench.verify()) == (True, {})


def test_a_database_beside_the_chunks_of_another_time_gives_no_wrong_artifact(bench):
    first, second = bench.model(0, 2 * MIB), bench.model(1, 2 * MIB)
    bench.compile(first)
    bench.smelt("stop")
    copy = bench.database.read_bytes()
    bench.database.unlink()
    bench.compile(second)
    bench.smelt("stop")
    bench.database.write_bytes(copy)
    assert [bench.compile(model)["cache"] for model in (first, second, first)] == ["miss", "miss", "hit"]


def test_a_flipped_bit_in_a_jobs_record_is_not_served(bench):
    model = bench.model(0, 1000)
    first = bench.compile(model)
    bench.flip_a_bit_of(b"float32")
    again = bench.compile(model)
    assert (again["cache"], again["inputs"]) == ("miss", first["inputs"])


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        ("UPDATE chunks SET data = zeroblob(length(data)) WHERE id = 1", {"damaged_chunks": 1}),
        ("UPDATE chunks SET data = x'00' WHERE id = 1", {"damaged_chunks": 1}),
        ("UPDATE chunks SET data = 7 WHERE id = 1", {"damaged_chunks": 1}),
        ("DELETE FROM chunks WHERE id = 1", {}),
        ("UPDATE blobs SET chunks = zeroblob(32) WHERE job = 1", {}),
        ("UPDATE blobs SET size = 999 WHERE job = 1", {}),
        ("UPDATE jobs SET result = x'c1' WHERE id = 1", {}),
        ("UPDATE snapshots SET text = x'0102' WHERE job = 1", {}),
    ],
)
@pytest.mark.parametrize("finder", ["verify", "use"])
def test_damage_is_found_and_dropped(bench, damage, found, finder):
    model, other = bench.model(0, 1000), bench.model(1, 1000)
    bench.compile(model)
    bench.compile(other)
    bench.query(damage)
    if finder == "verify":
        assert bench.verify(status=3) == found | {"damaged_jobs": 1}
    bench.compile(model, "edit", "--print-ir-after-all")
    assert bench.smelt.json("stats")["compiles"] == 3
    assert bench.verify() == {}
    assert bench.compile(other)["cache"] == "hit"


@pytest.mark.parametrize(
    "ruin",
    [lambda data: data[: len(data) // 2], lambda data: data[:50], lambda data: b"x" * 100 + data[100:]],
    ids=["half", "stub", "header"],
)
def test_a_damaged_database_is_set_aside_at_the_start(bench, ruin):
    model = bench.model(0, 2 * MIB)
    bench.compile(model)
    remains = []
    for _ in range(2):
        bench.smelt("stop")
        remains.append(ruin(bench.database.read_bytes()))
        bench.database.write_bytes(remains[-1])
        assert [bench.compile(model)["cache"] for _ in range(2)] == ["miss", "hit"]
    assert sorted(path.read_bytes() for path in bench.set_aside()) == sorted(remains)


def test_a_database_truncated_under_its_clients_is_set_aside_and_none_of_them_fails(bench):
    models = [bench.model(seed, 2 * MIB) for seed in range(6)]
    for model in models:
        bench.compile(model)
    bench.smelt("stop")
    pid = bench.smelt.json("stats")["pid"]
    with bench.database.open("r+b") as file:
        file.truncate(MIB // 16)
    with ThreadPoolExecutor(len(models)) as threads:
        list(threads.map(bench.compile, models))
    assert (len(bench.set_aside()), bench.verify(), bench.smelt.json("stats")["pid"]) == (1, {}, pid)


def test_verify_sets_aside_a_database_whose_structure_is_damaged(bench):
    model = bench.model(0, 1000)
    bench.compile(model)
    bench.smelt("stop")
    ((page,),) = bench.query("SELECT rootpage FROM sqlite_master WHERE name = 'jobs_by_label'")
    with bench.database.open("r+b") as file:
        file.seek((page - 1) * 16384)
        file.write(bytes(64))
    assert bench.verify(status=3) == {"damaged_databases": 1}
    assert (len(bench.set_aside()), bench.verify(), bench.compile(model)["cache"]) == (1, {}, "miss")


@pytest.mark.parametrize(
    ("size", "room"),
    [(1000, 0), (5 * MIB, 0), (5 * MIB, 2 * MIB)],
    ids=["inline", "streamed", "fills-halfway"],
)
def test_with_a_full_disk_jobs_are_answered_uncached(bench, size, room):
    earlier, model = bench.model(0, 1000), bench.model(1, size)
    bench.compile(earlier)
    with bench.room_for(room):
        for _ in range(2):
            report = bench.compile(model, "lines:100000")
            assert (report["cache"], is_uncached(report)) == ("miss", True)
        assert bench.smelt("ir", report["job"], "--after=last").stdout.count("\n") == 100_001
        assert bench.compile(earlier)["cache"] == "hit"
        assert bench.smelt.json("jobs")["jobs"]
    reports = [bench.compile(model, "lines:100000") for _ in range(2)]
    assert [(report["cache"], is_uncached(report)) for report in reports] == [("miss", False), ("hit", False)]
    assert bench.verify() == {}


@pytest.mark.parametrize("size", [1000, 3 * MIB, 5 * MIB])
def test_an_uncached_job_is_replayed_from_memory_though_the_disk_has_room_again(bench, size):
    model = bench.model(0, size)
    with bench.room_for(0):
        report = bench.compile(model)
    assert is_uncached(report)
    wire = private_wire(bench.smelt)
    dump = wire("dump", job=report["job"], wait_ms=60_000, **{"pass": "last"})
    assert wire.artifact(dump).endswith(model.read_bytes())


def test_a_daemon_that_starts_on_a_full_disk_caches_once_there_is_room(bench):
    model = bench.model(0, 2 * MIB)
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    stats = bench.smelt.json(
        "stats",
        env={"TMPDIR": str(bench.folder / "absent")},  # or ThreadSanitizer would write a file there
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard)),
    )
    assert is_uncached(bench.compile(model))
    resource.prlimit(stats["pid"], resource.RLIMIT_FSIZE, (hard, hard))
    wait_until(lambda: bench.compile(model)["cache"] == "hit")


def test_the_real_compiler_on_a_file_system_that_is_really_full(smelt, tmp_path):
    smelt.cache.mkdir()
    mount = 'mount -t tmpfs -o size=2m tmpfs "$SMELT_CACHE_DIR"'
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if subprocess.run([*unshare, mount], env=smelt.env, capture_output=True).returncode:
        pytest.skip("this user cannot mount a file system in a namespace")
    script = f"""{mount}; trap '"$0" stop' EXIT
        "$0" stats
        cat /dev/zero > "$SMELT_CACHE_DIR/filler" || true
        "$0" compile "$1" -o full.tflite"""
    model = MODELS / "convnet" / "model"
    done = subprocess.run([*unshare, script, SMELT, model], env=smelt.env, cwd=tmp_path, capture_output=True)
    assert (done.returncode, b"disk is full" in done.stderr) == (0, True), done.stderr
    smelt.compile(model, tmp_path / "roomy.tflite")
    assert (tmp_path / "full.tflite").read_bytes() == (tmp_path / "roomy.tflite").read_bytes()


def test_room_is_made_before_a_write_so_the_file_stays_within_its_limit(bench):
    bench.smelt.env["SMELT_CACHE_SIZE"] = "8M"
    for seed in range(10):
        bench.compile(bench.model(seed, 2 * MIB))
        ((pages,),) = bench.query("PRAGMA page_count")
        assert pages * 16384 <= 8 * MIB
    assert bench.smelt.json("stats")["evictions"] == 7
