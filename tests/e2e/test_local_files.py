"""The short cuts for large files: remembered digests, outputs that are already there, and extents."""

import ctypes
import fcntl
import hashlib
import mmap
import os
import random
import signal
import socket
import subprocess
import sys
import time

import pytest

from tests.support.daemon import free_tcp_url, private_wire, wait_until
from tests.support.paths import FAKE_SMELTD, SMELT
from tests.support.wire import CHUNK, Wire, describe, submission

SIZE = 9 * CHUNK + 5
SOURCES_LIMIT = 16 * CHUNK
NOTED_FILE_SYSTEMS = {"ext2/ext3", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlayfs"}


def noise(seed, size=SIZE):
    return random.Random(seed).randbytes(size)


@pytest.fixture
def compile_file(smelt):
    """Through a private daemon whose compiler gives each model back as its artifact."""
    smelt.env["SMELT_DAEMON"] = str(FAKE_SMELTD)

    def run(model, output=None):
        report = smelt.compile(model, output or model.with_suffix(".tflite"), "--pipeline=edit")
        assert (output or model.with_suffix(".tflite")).read_bytes() == model.read_bytes()
        return report["cache"]

    return run


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "modèle un.pb"
    path.write_bytes(noise(0))
    return path


@pytest.fixture
def noted(tmp_path):
    kind = subprocess.check_output(["stat", "-f", "-c%T", tmp_path], text=True).strip()
    if kind not in NOTED_FILE_SYSTEMS:
        pytest.skip(f"files on {kind} are always read")


def settle(path):
    wait_until(lambda: time.time() > path.stat().st_ctime + 2.1)


def rewrite_in_place(path, seed, *, keep_times=False):
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(3 * CHUNK)
        file.write(noise(seed, 16))
    if keep_times:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def notes(smelt):
    return list(smelt.cache.glob("digests/*"))


def test_a_file_rewritten_in_place_at_once_with_the_same_size_is_a_miss(compile_file, model):
    for seed in range(1, 9):
        assert compile_file(model) == "miss"
        rewrite_in_place(model, seed, keep_times=seed % 2)


@pytest.mark.usefixtures("noted")
def test_a_settled_file_is_remembered_until_it_changes(smelt, compile_file, model):
    def count_reads():
        """The bytes that a hit reads, which the kernel adds to those of the process that waited for it."""
        script = '"$0" compile "$1" --detach --pipeline=edit --target=tflite >/dev/null; cat /proc/$$/io'
        folder = model.parent
        done = subprocess.run(
            ["sh", "-ec", script, SMELT, folder / "saved"], env=smelt.env, capture_output=True
        )
        return int(done.stdout.split()[1]) if done.stdout else pytest.skip("the kernel does not count reads")

    saved = model.parent / "saved"
    saved.mkdir()
    (saved / "saved_model.pb").hardlink_to(model)
    smelt("stats")
    settle(model)
    assert count_reads() >= SIZE
    assert count_reads() < CHUNK
    (note,) = notes(smelt)
    note.write_bytes(bytes(8) + note.read_bytes()[8:])
    assert count_reads() >= SIZE
    assert [compile_file(model) for _ in range(2)] == ["miss", "hit"]
    rewrite_in_place(model, 1, keep_times=True)
    assert compile_file(model) == "miss"


def test_a_file_that_is_written_through_a_mapping_is_a_miss(compile_file, model):
    with model.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:4] = b"once"
        settle(model)
        assert compile_file(model) == "miss"
        mapping[:4] = b"more"
        assert compile_file(model) == "miss"


@pytest.mark.usefixtures("noted")
def test_an_output_that_is_already_there_is_only_dated(compile_file, model):
    output = model.with_suffix(".tflite")
    compile_file(model)
    first = output.stat()
    if not first.st_mtime_ns % 10**9:
        pytest.skip("this file system counts whole seconds")
    wait_until(lambda: model.touch() or model.stat().st_mtime_ns > first.st_mtime_ns)
    for _ in range(2):
        assert compile_file(model) == "hit"
        assert output.stat().st_ino == first.st_ino
        assert output.stat().st_mtime_ns >= model.stat().st_mtime_ns


def test_an_output_that_was_changed_or_is_of_another_job_is_written_again(compile_file, model, tmp_path):
    output, other = tmp_path / "out.tflite", tmp_path / "other.pb"
    other.write_bytes(noise(1))
    for seed in range(2, 6):
        compile_file(model, output)
        rewrite_in_place(output, seed)
    for path in (model, other, model):
        compile_file(path, output)


@pytest.mark.parametrize("size", [CHUNK - 1, SIZE, SOURCES_LIMIT, SOURCES_LIMIT + SIZE])
def test_a_job_whose_files_the_daemon_read_survives_a_kill(smelt, compile_file, model, tmp_path, size):
    model.write_bytes(noise(0, size))
    assert compile_file(model) == "miss"
    stats = smelt.json("stats")
    assert stats["uploaded_bytes"] == size
    os.kill(stats["pid"], signal.SIGKILL)
    assert compile_file(model, tmp_path / "again.tflite") == "hit"
    assert smelt.json("cache", "verify")["checked_bytes"] == size


def source_of(path):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int64], ctypes.c_int64
    data = path.read_bytes()
    chunks = [data[start : start + CHUNK] for start in range(0, len(data), CHUNK)]
    sums = [xxh3(chunk, len(chunk), xxh3(hashlib.sha256(chunk).digest(), 32, 0)) for chunk in chunks]
    return {"path": str(path), "checksums": sums}


@pytest.mark.usefixtures("compile_file")
def test_a_private_daemon_reads_sources_that_hold_what_was_hashed(smelt, model, tmp_path):
    wire, data, source = private_wire(smelt), model.read_bytes(), source_of(model)
    changed, longer, large = (tmp_path / name for name in ("changed", "longer", "large"))
    changed.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    longer.write_bytes(data + b"\0")
    large.write_bytes(noise(1, SOURCES_LIMIT + 1))
    for path in (changed, longer, tmp_path, tmp_path / "absent", "/dev/zero"):
        assert (
            wire("submit", **submission(data, sources=[source | {"path": str(path)}]))["state"]
            == "needs_chunks"
        )
    for keys in (
        submission(data, sources=[source, source]),
        submission(data, sources=[source | {"checksums": source["checksums"][:-1]}]),
        submission(data, sources=[source], detach=True),
        submission(large.read_bytes(), sources=[source_of(large)]),
    ):
        assert wire("submit", **keys)["state"] == "needs_chunks"
    assert wire.artifact(wire("submit", **submission(data, sources=[source], wait_ms=60_000))) == data


@pytest.mark.usefixtures("compile_file")
def test_behind_a_long_queue_sources_are_asked_for_as_chunks_and_nobody_is_refused(smelt, model, tmp_path):
    smelt.env["SMELT_WORKERS"] = "1"
    model.write_bytes(noise(0, SOURCES_LIMIT))
    wire, data, gate = private_wire(smelt), model.read_bytes(), tmp_path / "gate"
    keys = submission(data, sources=[source_of(model)])
    jobs = [wire.submit(b"first", f"gate:{gate}")["job"]]
    for number in range(40):
        wire.send("submit", **keys | {"options": [{"name": "pipeline", "value": f"lines:{number}"}]})
    states = sorted(wire.receive().get("state", "busy") for _ in range(40))
    assert states == ["needs_chunks"] * 36 + ["queued"] * 4
    jobs += [wire.submit(data, f"lines:{number}", sources=keys["sources"])["job"] for number in range(40)]
    assert (wire.count("queued") + wire.count("running"), wire.count("busy")) == (41, 0)
    gate.touch()
    assert wire.artifact(wire("wait", job=jobs[-1], wait_ms=60_000)) == data


@pytest.mark.usefixtures("compile_file")
def test_sources_count_as_the_upload_that_they_spare(smelt, model, tmp_path):
    model.write_bytes(bytes(3 * CHUNK) + b"tail")
    wire, gate = private_wire(smelt), tmp_path / "gate"
    for pipeline in (f"gate:{gate}", "edit"):
        reply = wire("submit", **submission(model.read_bytes(), pipeline, sources=[source_of(model)]))
        assert wire.count("uploaded_bytes") == CHUNK + 4
        gate.touch()
        assert wire.artifact(wire("wait", job=reply["job"], wait_ms=60_000)) == model.read_bytes()


@pytest.mark.usefixtures("compile_file")
def test_a_daemon_keeps_its_lock_when_that_file_is_named_as_a_source(smelt):
    wire, lock = private_wire(smelt), smelt.cache / "smeltd.lock"
    lock.write_bytes(bytes(128))  # as after a crash
    files = [describe("<model>", bytes(128), inline=False)]
    assert wire("submit", files=files, sources=[source_of(lock)])["state"] == "needs_chunks"
    with lock.open("r+b") as file, pytest.raises((BlockingIOError, PermissionError)):
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_the_paths_of_many_small_files_do_not_take_a_request_over_its_limit(smelt, tmp_path):
    smelt.env["SMELT_DAEMON"] = str(FAKE_SMELTD)
    folder, count = tmp_path.joinpath(*["x" * 250] * 14), 5000
    (folder / "variables").mkdir(parents=True)
    (folder / "saved_model.pb").write_bytes(bytes(CHUNK))
    for number in range(count):
        (folder / "variables" / f"variables.data-{number:05}-of-{count:05}").write_bytes(b"\0")
    smelt.compile(folder, tmp_path / "out.tflite", "--pipeline=edit")
    assert (tmp_path / "out.tflite").read_bytes() == bytes(CHUNK + count)


def test_a_daemon_that_cannot_open_a_source_is_sent_it(smelt, compile_file, tmp_path):
    model = tmp_path / os.fsdecode(b"no \xff text") / "model.pb"
    model.parent.mkdir()
    model.write_bytes(noise(0))
    assert compile_file(model, tmp_path / "out.tflite") == "miss"
    assert smelt.json("stats")["uploaded_bytes"] == SIZE


@pytest.mark.usefixtures("compile_file")
def test_a_private_daemon_gives_its_owner_extents_and_checks_those_it_takes(smelt, model):
    wire, data = private_wire(smelt), model.read_bytes()
    reply = wire.compile(data)
    digest = reply["result"]["files"][0]["digest"]
    found = wire("read", digest=digest, in_place=True)
    assert (reply["is_local"], len(found["extents"]), "data" in found) == (True, 9, False)
    with open(found["path"], "rb") as file:
        parts = [os.pread(file.fileno(), CHUNK, extent.get("offset", 0)) for extent in found["extents"]]
    assert b"".join(parts) == data[: 9 * CHUNK]

    extents = [extent | {"offset": index * CHUNK} for index, extent in enumerate(found["extents"])]
    wire("read", digest=digest, offset=SIZE, skipped=SIZE)
    wire("gc", all=True)
    assert len(wire("submit", **submission(data))["missing_chunks"]) == 10 * 32
    rewrite_in_place(model, 1)
    wire("put", path=str(model), chunks=[], extents=extents[:3])
    wire("put", "not_found", path=str(model), chunks=[], extents=extents[3:4])
    wire("put", "not_found", path=str(model), chunks=[], extents=[extents[0] | {"offset": -1}])
    wire("put", "not_found", path=str(model.parent), chunks=[], extents=extents[:1])
    wire("put", "bad_request", path=str(model), chunks=[], extents=extents)
    assert len(wire("submit", **submission(data))["missing_chunks"]) == 7 * 32


@pytest.mark.parametrize("transport", ["ipc", "tcp"])
def test_a_shared_daemon_takes_nobodys_word_for_a_digest(fake_smeltd, model, transport):
    wire = fake_smeltd(url=free_tcp_url() if transport == "tcp" else "").wire()
    wanted = noise(1)
    model.write_bytes(wanted)
    reply = wire("submit", **submission(wanted, sources=[source_of(model)]))
    assert (reply["state"], "is_local" in reply) == ("needs_chunks", False)
    extent = {"digest": hashlib.sha256(wanted[:CHUNK]).digest(), "checksum": 1}
    wire("put", "denied", path=str(model), chunks=[], extents=[extent])
    reply = wire.compile(wanted)
    assert wire.artifact(reply) == wanted
    found = wire("read", digest=reply["result"]["files"][0]["digest"], in_place=True)
    assert (found["data"], "path" in found) == (wanted[: 4 * CHUNK], False)


@pytest.mark.usefixtures("compile_file")
def test_a_private_daemon_takes_no_other_users_word(smelt, model):
    if os.geteuid():
        pytest.skip("only root can connect as another user")
    smelt("stats")
    address = smelt.cache / "smeltd.sock"
    for path in (smelt.folder, smelt.cache, address):
        path.chmod(0o777)
    connection = socket.socket(socket.AF_UNIX)
    script = f"import socket; socket.socket(fileno={connection.fileno()}).connect({str(address)!r})"
    script = "import os, socket; os.setuid(65534); " + script
    if subprocess.run([sys.executable, "-c", script], pass_fds=[connection.fileno()]).returncode:
        pytest.skip("another user cannot reach the socket")
    wire = Wire(connection)
    assert "is_local" not in wire("submit", **submission(noise(1)))
    wire("put", "denied", path=str(model), chunks=[], extents=[{"digest": bytes(32)}])
