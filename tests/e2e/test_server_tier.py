"""Daemons that share their jobs through a tier."""

import hashlib
import random
import signal
import socket
from contextlib import closing
from itertools import count
from pathlib import Path

import msgpack
import pytest

from tests.support.daemon import PATIENCE_SECONDS, wait_until
from tests.support.mock_tier import MockTier
from tests.support.network import logged, make_certificate
from tests.support.paths import FAKE_SMELTD, MODELS, SMELTD
from tests.support.wire import CHUNK, submission

MODEL = random.Random(1).randbytes(5 * CHUNK + 1000)
# The fake compiler's artifact is its inputs end to end, so with two files it has chunks of its own.
FILES = {"a": b"first", "b": MODEL}
ARTIFACT = b"first" + MODEL


@pytest.fixture
def tier():
    server = MockTier()
    yield server
    server.close()


@pytest.fixture
def start(smelt, smeltd, tier):
    """Starts a daemon on the tier, with a cache of its own."""
    smelt.env = {name: value for name, value in smelt.env.items() if not name.startswith("AWS_")}
    smelt.env["no_proxy"] = "*"
    numbers = count()

    def start(*flags, url=f"{tier.url}/team/", timeout=120, program=FAKE_SMELTD, **options):
        place = smelt.folder / str(next(numbers))
        flags = ["--tier", url, "--tier-timeout", timeout, *flags]
        return smeltd(*flags, url=f"ipc://{place}.sock", cache=place, program=program, **options)

    yield start
    tier.gate.set()


def share(daemon, model=FILES, pipeline="edit"):
    """Compiles, and waits until the job is in the tier."""
    wire = daemon.wire()
    before = wire.count("tier_writes")
    reply = wire.compile(model, pipeline)
    wait_until(lambda: wire.count("tier_writes") > before)
    return reply


def path_of(data):
    return f"/team/cas/{hashlib.sha256(data).hexdigest()}"


def manifest_path(tier):
    return next(path for path, data in tier.objects.items() if b"chunk_lists" in data)


def test_what_one_compiled_is_a_hit_on_another(start, tier):
    share(start(), pipeline="edit,header")
    tier.requests.clear()
    wire = start().wire()
    for _ in range(2):
        reply = wire("submit", **submission(FILES, "edit,header"))
        assert (reply["hit"], wire.artifact(reply), len(reply["result"]["files"])) == (True, ARTIFACT, 2)
    assert [wire.count(name) for name in ("compiles", "uploaded_bytes", "tier_hits", "tier_up")] == [
        0,
        0,
        1,
        1,
    ]
    assert [verb for verb, _ in tier.requests] == ["GET"] * (1 + 1 + 6 + 1)
    assert not wire("verify").get("damaged_jobs")


def test_any_daemon_answers_for_any_job(smelt, start, tmp_path):
    first = start(program=SMELTD)
    job = smelt.compile(MODELS / "dense" / "model", tmp_path / "out.tflite", env=first.env)["job"]
    wait_until(lambda: first.wire().count("tier_writes"))
    for command in [
        ["trace", job],
        ["ir", job[:12], "--after", "last"],
        ["ir", job[:20], "--after", "last", "--full"],
        ["diff", job, "1"],
    ]:
        assert smelt(*command, env=start(program=SMELTD).env).stdout == smelt(*command, env=first.env).stdout
    other = start(program=SMELTD)
    assert "there is no job" in smelt("trace", job[:12] + "0" * 20, env=other.env, status=2).stderr
    smelt("fetch", job, "-o", tmp_path / "again.tflite", env=other.env)
    assert (tmp_path / "again.tflite").read_bytes() == (tmp_path / "out.tflite").read_bytes()


def test_a_full_dump_fetches_the_model(start, tier):
    job = share(start())["job"]
    wire = start().wire()
    wire("wait", job=job)
    assert ("GET", path_of(MODEL[:CHUNK])) not in tier.requests
    assert wire.artifact(wire("dump", job=job, wait_ms=60_000, **{"pass": "last"})).endswith(ARTIFACT)


def test_a_rejection_is_shared_but_not_a_mishap(start):
    first = start("--workers", 1)
    first.wire().compile(b"model", "oom")
    share(first, b"model", "reject")
    wire = start().wire()
    reply = wire.compile(b"model", "reject")
    assert (reply["hit"], reply["result"]["diagnostics"][0]["message"]) == (True, "rejected as scripted")
    assert not wire.compile(b"model", "oom").get("hit")


def test_equal_requests_make_one_fetch(start, tier):
    share(start())
    daemon = start()
    tier.gate.clear()
    wires = [daemon.wire() for _ in range(8)]
    for wire in wires:
        wire.send("submit", **submission(FILES, "edit"))
    tier.gate.set()
    assert all(wire.receive()["hit"] for wire in wires)
    assert tier.requests.count(("GET", path_of(ARTIFACT[:CHUNK]))) == 1


def test_large_chunks_that_the_tier_has_are_not_sent_again(start, tier):
    daemon = start()
    share(daemon, pipeline="edit")
    share(daemon, pipeline="same")
    assert tier.requests.count(("PUT", path_of(MODEL[:CHUNK]))) == 1


def flip_chunk(tier):
    tier.objects[path_of(ARTIFACT[:CHUNK])] = b"F" + ARTIFACT[1:CHUNK]


def lengthen_chunk(tier):
    tier.objects[path_of(ARTIFACT[:CHUNK])] += b"more"


def lose_chunk(tier):
    del tier.objects[path_of(ARTIFACT[:CHUNK])]


def cut_manifest(tier):
    tier.objects[manifest_path(tier)] = tier.objects[manifest_path(tier)][:-1]


def garble_entries(tier):
    tier.objects |= {path: b"<html>Please log in</html>" for path in tier.objects if "/ac/" in path}


def change_pipeline(tier):
    """Leaves every digest right, so that only the key is wrong."""
    old = manifest_path(tier)
    manifest = msgpack.unpackb(tier.objects[old])
    forged = msgpack.packb(manifest | {"pipeline": manifest["pipeline"].upper()})
    tier.objects[path_of(forged)] = forged
    for path in [path for path in tier.objects if "/ac/" in path]:
        tier.objects[path] = tier.objects[path].replace(old[-64:].encode(), path_of(forged)[-64:].encode())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_chunk, "does not match its digest"),
        (lengthen_chunk, "does not match its digest"),
        (lose_chunk, None),
        (cut_manifest, "does not match its digest"),
        (garble_entries, "is damaged"),
        (change_pipeline, "is not that of its model and options"),
    ],
)
def test_a_damaged_job_is_compiled_again_and_mended(start, tier, damage, message):
    share(start())
    damage(tier)
    second = start()
    reply = share(second)
    assert (reply.get("hit"), second.wire().artifact(reply)) == (None, ARTIFACT)
    assert second.stop() == 0
    assert {message in event["error"] for event in logged(second, "tier_read_failed")} == (
        {True} if message else set()
    )
    assert start().wire().compile(FILES, "edit")["hit"]


def test_an_entry_that_leads_to_another_job_is_not_taken(start, tier):
    daemon = start()
    share(daemon, b"one")
    wrong = next(data for path, data in tier.objects.items() if "/ac/" in path)
    share(daemon, b"two")
    tier.objects |= {path: wrong for path in tier.objects if "/ac/" in path}
    wire = start().wire()
    assert wire.artifact(wire.compile(b"two", "edit")) == b"two"


def test_a_tier_that_does_not_answer_holds_up_no_hit_and_fails_no_job(start, tier):
    patient = start()
    share(patient, b"known")
    tier.gate.clear()
    tier.requests.clear()
    waiting = [patient.wire() for _ in range(24)]
    for number, wire in enumerate(waiting):
        wire.send("submit", **submission(b"new %d" % number))
    wait_until(lambda: len(tier.requests) >= 16)
    assert patient.wire().compile(b"known", "edit")["hit"]

    wire = start(timeout=1).wire()
    assert wire.artifact(wire.compile(FILES, "edit")) == ARTIFACT
    assert (wire.count("tier_up"), wire.count("tier_pending")) == (0, 1)


def test_writes_wait_for_a_tier_that_is_down(start, tier):
    tier.status = 503
    daemon = start()
    wire = daemon.wire()
    assert wire.artifact(wire.compile(b"model")) == b"model"
    wait_until(lambda: logged(daemon, "tier_write_failed"))
    tier.status = 0
    wait_until(lambda: wire.count("tier_writes"))
    assert (wire.count("tier_up"), wire.count("tier_pending")) == (1, 0)
    assert start().wire().compile(b"model")["hit"]


def test_a_daemon_starts_works_and_stops_with_a_dead_tier(start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        daemon = start(url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        wire = daemon.wire()
        assert wire.artifact(wire.compile(b"model")) == b"model"
        wire("wait", "unknown_job", job="0" * 64)
        assert daemon.stop() == 0
    assert [event["jobs"] for event in logged(daemon, "tier_writes_dropped")] == [1]


def test_a_daemon_that_stops_finishes_its_writes(start, tier):
    daemon = start()
    tier.gate.clear()
    for number in range(5):
        daemon.wire().compile(b"model %d" % number, no_cache=True)
    daemon.process.send_signal(signal.SIGTERM)
    wait_until(lambda: logged(daemon, "stopping"))
    tier.gate.set()
    assert daemon.process.wait(PATIENCE_SECONDS) == 0
    wire = start().wire()
    assert all(wire.compile(b"model %d" % number)["hit"] for number in range(5))


@pytest.mark.parametrize(("flags", "variable"), [(["--tier-read-only"], "0"), ([], "1")])
def test_a_read_only_daemon_writes_nothing(smelt, start, tier, flags, variable):
    share(start(), b"known")
    tier.requests.clear()
    smelt.env["SMELT_TIER_READ_ONLY"] = variable
    daemon = start(*flags)
    assert [daemon.wire().compile(model, "edit").get("hit") for model in (b"known", b"new")] == [True, None]
    assert (daemon.stop(), {verb for verb, _ in tier.requests}) == (0, {"GET"})


@pytest.mark.parametrize("kind", ["s3", "http"])
def test_credentials_come_from_the_environment_and_stay_out_of_the_log(smelt, start, tier, kind):
    if kind == "s3":
        tier.s3_secrets, url, variable = (
            {"KEYID": "Basic s3cret"},
            "s3://bucket/team",
            "AWS_SECRET_ACCESS_KEY",
        )
        smelt.env |= {
            "AWS_ACCESS_KEY_ID": "KEYID",
            "AWS_REGION": "eu-north-1",
            "AWS_SESSION_TOKEN": "s3cret2",
        }
        smelt.env["AWS_ENDPOINT_URL"] = f"{tier.url}/"
    else:
        tier.authorization, url, variable = (
            "Basic s3cret",
            f"{tier.url}/bucket/team",
            "SMELT_TIER_AUTHORIZATION",
        )
    smelt.env[variable] = "Basic s3cret\n"
    share(start(url=url))
    assert all(path.startswith("/bucket/team/") for path in tier.objects)
    assert start(url=url).wire().compile(FILES, "edit")["hit"]

    smelt.env[variable] = "Basic s3cret-but-wrong"
    refused = start(url=url)
    assert not refused.wire().compile(FILES, "edit").get("hit")
    assert refused.stop() == 0
    assert "check the tier's URL, region, credentials" in logged(refused, "tier_write_failed")[0]["error"]
    assert "s3cret" not in refused.log.read_text()


def test_the_certificate_of_an_https_tier_is_checked(start, tmp_path):
    make_certificate(tmp_path, "ca")
    make_certificate(tmp_path, "tier", "ca")
    with closing(MockTier(tmp_path / "tier.pem")) as secure:
        doubter = start(url=secure.url)
        doubter.wire().compile(b"model")
        assert (doubter.stop(), secure.requests) == (0, [])
        assert "certificate" in logged(doubter, "tier_read_failed")[0]["error"]
        share(start("--tier-ca", tmp_path / "ca.pem", url=secure.url), b"model")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("file:///tmp", "takes s3://BUCKET[/PREFIX], http://HOST"),
        ("s3://", "takes s3://BUCKET"),
        ("s3://bucket/a b", "letters, digits"),
        ("http://user:s3cret@127.0.0.1/", "set SMELT_TIER_AUTHORIZATION"),
    ],
)
def test_a_bad_url_is_refused(start, url, message):
    daemon = start(url=url, wait=False)
    assert daemon.process.wait(PATIENCE_SECONDS) == 2
    assert message in daemon.log.read_text()
    assert "s3cret" not in daemon.log.read_text()


def test_only_a_tier_loads_libcurl(start, fake_smeltd):
    def has_curl(daemon):
        ping = daemon.wire()("stats")
        return "libcurl" in Path(f"/proc/{ping.get('server_pid', ping['pid'])}/maps").read_text()

    assert (has_curl(fake_smeltd()), has_curl(start())) == (False, True)


def test_one_compile_mends_a_job_that_is_damaged_throughout(start, tier):
    model = random.Random(2).randbytes(20 * CHUNK)  # more than is fetched at once
    files = FILES | {"b": model}
    share(start(), files)
    tier.objects |= {path: data[:-1] for path, data in tier.objects.items() if len(data) == CHUNK}
    second = start()
    assert not share(second, files).get("hit")
    wire = start().wire()
    reply = wire.compile(files, "edit")
    assert (reply.get("hit"), wire.artifact(reply) == b"first" + model) == (True, True)
    tier.requests.clear()
    share(second, files, "same")
    assert ("PUT", path_of(model[:CHUNK])) not in tier.requests


def test_a_verify_does_not_outlast_the_drain(start, tier):
    daemon = start("--drain", 0)
    wire = daemon.wire()
    tier.gate.clear()  # the job's write keeps the daemon up
    wire.submit(b"model", "edit", no_cache=True, detach=True)
    wait_until(lambda: wire.count("tier_pending"))
    daemon.process.terminate()
    wait_until(lambda: wire.send("verify") or wire.receive()["status"] == "unavailable")
    tier.gate.set()
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


def test_a_failing_tier_is_not_taken_to_say_that_there_is_no_job(start, tier):
    job = share(start())["job"]
    wire = start().wire()
    tier.status = 503
    assert "could not read it from the shared tier" in wire("wait", "unknown_job", job=job)["error"]
    tier.status = 0
    assert "there is no job" in wire("wait", "unknown_job", job="0" * 64)["error"]
    wire("wait", job=job)
