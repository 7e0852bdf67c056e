"""The protocol as its manual describes it, and messages that break its rules."""

import hashlib
import random
import struct

import msgpack
import pytest

from tests.support.daemon import free_tcp_url
from tests.support.wire import CHUNK, chunk_list, describe, submission

KEY = "ab" * 32


def request(method, **keys):
    return msgpack.packb({"v": 1, "method": method} | keys)


def submit_file(**changes):
    return request("submit", files=[describe("<model>", b"model") | changes])


@pytest.mark.parametrize("transport", ["ipc", "tcp"])
def test_a_small_model_takes_one_round_trip_hit_or_miss(fake_smeltd, transport):
    wire = fake_smeltd(url=free_tcp_url() if transport == "tcp" else "").wire()
    miss, hit = (wire("submit", **submission(b"model", "edit,header", wait_ms=60_000)) for _ in range(2))
    assert (miss.get("hit"), hit.get("hit")) == (None, True)
    assert miss["result"] == hit["result"]
    result = hit["result"]
    assert [(file["name"], file["data"]) for file in result["files"]] == [
        ("main", b"model"),
        ("header", b"header\n"),
    ]
    assert result["diagnostics"] == [{"severity": "remark", "message": "compiled as scripted"}]
    assert result["signatures"] == [
        {
            "key": "serving_default",
            "inputs": [{"name": "x", "dtype": "float32", "shape": [-1, 4]}],
            "outputs": [{"name": "y", "dtype": "int8", "unranked": True}],
        }
    ]


@pytest.mark.parametrize("size", [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 4 * CHUNK, 8 * CHUNK, 17 * CHUNK + 5])
def test_files_of_any_size_go_in_and_come_out(fake_smeltd, size):
    wire = fake_smeltd().wire()
    model = random.Random(size).randbytes(size)
    for _ in ("miss", "hit"):
        reply = wire.compile(model, "header")
        assert [wire.download(file) for file in reply["result"]["files"]] == [model, b"header\n"]


def test_read_takes_any_offset(fake_smeltd):
    wire = fake_smeltd().wire()
    model = random.Random(0).randbytes(5 * CHUNK + 7)
    (file,) = wire.compile(model, no_data=True)["result"]["files"]
    for offset in (1, CHUNK + 3, len(model) - 1, len(model)):
        reply = wire("read", digest=file["digest"].upper(), offset=offset)
        assert reply.get("data", b"") == model[offset : offset + 4 * CHUNK]
    for offset in (-1, len(model) + 1):
        wire("read", "bad_request", digest=file["digest"], offset=offset)
    wire("read", "not_found", digest=KEY)


def test_the_model_hash_is_as_documented(fake_smeltd):
    files = {"b/c": b"second", "a": b"first"}
    listing = "".join(
        f"{name} {len(data)} {hashlib.sha256(chunk_list(data)).hexdigest()}\n"
        for name, data in sorted(files.items())
    )
    assert fake_smeltd().wire().compile(files)["model_hash"] == hashlib.sha256(listing.encode()).hexdigest()


def test_unknown_keys_are_ignored(fake_smeltd):
    assert fake_smeltd().wire()("ping", future={"nested": [1.5, None, msgpack.ExtType(1, b"x")]})["pid"]


MALFORMED = [
    (b"", "cut short"),
    (b"GET / HTTP/1.1\r\n", "bytes follow"),
    (b"\xc1", "not msgpack"),
    (request("ping")[:-2], "cut short"),
    (msgpack.packb([1, "ping"]), "not a msgpack map"),
    (b"\xdf\x10\0\0\0", "cut short"),
    (b"\x91" * 100 + b"\0", "nested too deeply"),
    (request("ping", numbers=[0] * (1 << 20)), "too many values"),
    (msgpack.packb({"method": "ping"}), "'v' is missing"),
    (msgpack.packb({"v": 1}), "'method' is missing"),
    (msgpack.packb({"v": 1, "method": 7}), "string without zero bytes in 'method'"),
    (request("frobnicate"), "unknown method 'frobnicate'"),
    (request("ping\0"), "without zero bytes"),
    (request("ping").replace(b"ping", b"pi\xff\xfe"), "UTF-8"),
    (request("submit"), "'files' is missing"),
    (request("submit", files=[]), "not 0"),
    (request("submit", files=["model"]), "a map in 'files'"),
    (request("submit", files=[describe("a", b"1"), describe("a", b"2")]), "given twice"),
    (request("submit", files=[describe("a", b"1")], ticket="t" * 65), "ticket"),
    (submit_file(name=""), "name"),
    (submit_file(name="a\nb"), "one line"),
    (submit_file(size=-1), "does not fit"),
    (submit_file(size=1 << 62), "does not fit"),
    (submit_file(size=1 << 63), "64-bit integer in 'size'"),
    (submit_file(data=b"mod"), "all of the file"),
    (submit_file(data=b"other"), "does not match its digest"),
    (request("put", chunks=[{"digest": b"short", "data": b"x"}]), "32 bytes"),
    (request("put", chunks=[{"digest": bytes(32), "data": bytes(CHUNK + 1)}]), "262144"),
    (request("wait", job="abc"), "4 to 64"),
    (request("trace", job="' OR 1=1 --"), "not a job key"),
    (request("jobs", model_hash="%"), "not a model hash"),
    (request("read", digest="abcd"), "64 hexadecimal digits"),
    (request("gc", max_bytes=-1), "negative"),
]


def test_a_malformed_message_is_told_why_and_the_connection_goes_on(fake_smeltd):
    wire = fake_smeltd().wire()
    for body, cause in MALFORMED:
        wire.send_bytes(body)
        reply = wire.receive()
        assert reply["status"] == "bad_request", cause
        assert cause in reply["error"]
    assert wire.artifact(wire.compile(b"model")) == b"model"


def test_another_version_is_refused(fake_smeltd):
    assert "protocol 2" in fake_smeltd().wire()("ping", "bad_version", v=2)["error"]


def test_damaged_requests_all_get_an_answer(fake_smeltd):
    wire = fake_smeltd().wire()
    job = wire.compile(b"model", "edit")["job"]
    originals = [
        request("submit", **submission(b"model", "edit,same", ticket="t", wait_ms=100)),
        request("diff", job=job, **{"pass": "1"}),
        request("dump", job=job, **{"pass": "last"}),
        request("wait", job=job[:8], watch=True, step=1),
        request("jobs", files=[describe("<model>", b"model")], limit=3),
    ]
    generator = random.Random(1)
    statuses = set()
    for _ in range(2000):
        body = bytearray(generator.choice(originals))
        body[generator.randrange(len(body))] = generator.randrange(256)
        wire.send_bytes(bytes(body))
        statuses.add(wire.receive()["status"])
    assert {"ok", "bad_request"} <= statuses
    assert not statuses & {"internal", "storage", "out_of_memory"}


def test_an_oversized_message_costs_only_its_connection(fake_smeltd):
    daemon = fake_smeltd()
    wire = daemon.wire()
    wire.socket.sendall(b"\x01" + struct.pack(">Q", wire("ping")["max_message_size"] + 1))
    with pytest.raises(ConnectionResetError):
        wire.receive()
    daemon.wire()("ping")


def test_options_are_checked_before_any_upload(fake_smeltd):
    wire = fake_smeltd().wire()
    files = [describe("<model>", b"model", inline=False)]
    assert (
        wire("submit", "bad_option", files=files, options=[{"name": "nonsense"}])["error"] == "unknown option"
    )
    assert "jobs" not in wire("jobs")


def test_the_daemon_names_the_files_that_it_lacks(fake_smeltd):
    wire = fake_smeltd().wire()
    result = wire.compile({"<model>": b"graph"}, "need:weights.bin")["result"]
    assert (result["outcome"], result["missing_files"]) == ("needs_files", ["weights.bin"])
    reply = wire.compile({"<model>": b"graph", "weights.bin": b"+weights"}, "need:weights.bin")
    assert wire.artifact(reply) == b"graph+weights"
    assert [row["job"] for row in wire("jobs")["jobs"]] == [reply["job"]]


def test_the_registry_is_listed(fake_smeltd):
    wire = fake_smeltd().wire()
    assert wire("passes")["passes"] == [{"name": "edit", "kind": "module", "summary": "Appends a line"}]
    assert wire("ops")["ops"] == [{"dialect": "scripted", "name": "line"}]
