"""smelt cache export and import."""

import hashlib
import json
import random

import msgpack
import pytest

from tests.caches.make import SAMPLES, describe_jobs
from tests.support.bundles import CHUNK_RECORD, JOB_RECORD, read_records, write_records
from tests.support.cli import isolated_smelt
from tests.support.paths import MODELS, SMELT
from tests.support.wire import CHUNK, submission

SAMPLE = (SAMPLES / "bundle-1.smeltbundle").read_bytes()
MODEL = random.Random(2).randbytes(6 * CHUNK + 5)
FILES = {"a": b"first", "b": MODEL}


@pytest.fixture
def pair(smelt, fake_smeltd):
    """Two daemons, each with a cache of its own."""
    return [fake_smeltd(url=f"ipc://{smelt.folder}/{name}.sock", cache=smelt.folder / name) for name in "ab"]


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("bundle-*.smeltbundle")), ids=lambda path: path.stem)
def test_a_sample_opens_whole(smelt, tmp_path, sample):
    expected = json.loads(sample.with_suffix(".json").read_text())
    assert smelt.json("cache", "import", sample)["jobs"] == len(expected)
    assert describe_jobs(SMELT, smelt.env, tmp_path) == expected
    smelt("cache", "verify")


def test_what_was_compiled_is_a_hit_after_an_import(smelt, tmp_path):
    model, bundle = MODELS / "dense" / "model", tmp_path / "nightly é.bundle"
    job = smelt.compile(model, tmp_path / "model.c")["job"]
    dump = smelt("ir", job, "--after", "last", "--full").stdout
    assert smelt.json("cache", "export", bundle) == {"jobs": 1, "bundle_bytes": bundle.stat().st_size}
    assert write_records(read_records(bundle.read_bytes())) == bundle.read_bytes()
    (tmp_path / "again").mkdir()
    with isolated_smelt() as other:
        for _ in range(2):
            done = other("cache", "import", bundle)
            assert (done.stdout, done.stderr) == ("imported 1 job\n", "")
        assert other.compile(model, tmp_path / "again" / "model.c")["cache"] == "hit"
        assert other("ir", job, "--after", "last", "--full").stdout == dump
    for name in ("model.c", "model.h"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / name).read_bytes()


def test_shared_chunks_are_written_once_and_mishaps_not_at_all(smelt, pair, tmp_path):
    source, target = pair
    wire = source.wire()
    jobs = [wire.compile(FILES, pipeline)["job"] for pipeline in ("edit", "same", "reject", "oom")]
    report = smelt.json("cache", "export", tmp_path / "all", env=source.env)
    assert (report["jobs"], report["bundle_bytes"] // len(MODEL)) == (3, 2)
    smelt("cache", "import", tmp_path / "all", env=target.env)
    wire = target.wire()
    assert {row["job"] for row in wire("jobs")["jobs"]} == set(jobs[:3])
    assert wire.artifact(wire("submit", **submission(FILES, "same"))) == b"first" + MODEL

    export = ["cache", "export", tmp_path / "some", "--job", jobs[0][:8], "--job"]
    assert "cannot be exported" in smelt(*export, jobs[3], env=source.env, status=2).stderr
    assert "there is no job" in smelt(*export, "0" * 12, env=source.env, status=2).stderr
    assert not (tmp_path / "some").exists()
    assert smelt.json(*export, jobs[2], env=source.env)["jobs"] == 2


def test_an_import_leaves_the_same_job_running_unharmed(smelt, pair, tmp_path):
    source, target = pair
    gate, pipeline = tmp_path / "open", f"gate:{tmp_path}/open"
    gate.touch()
    job = source.wire().compile(FILES, pipeline)["job"]
    smelt("cache", "export", tmp_path / "bundle", env=source.env)
    gate.unlink()
    wire = target.wire()
    wire.submit(FILES, pipeline, detach=True)
    smelt("cache", "import", tmp_path / "bundle", env=target.env)
    gate.touch()
    assert wire.artifact(wire("wait", job=job, wait_ms=60_000)) == b"first" + MODEL
    smelt("cache", "verify", env=target.env)


def test_a_job_does_without_its_model(smelt, pair, tmp_path):
    source, target = pair
    job = source.wire().compile(FILES, "edit")["job"]
    smelt("cache", "export", tmp_path / "bundle", env=source.env)
    records = read_records((tmp_path / "bundle").read_bytes())
    records.remove((CHUNK_RECORD, MODEL[:CHUNK]))
    (tmp_path / "bundle").write_bytes(write_records(records))
    smelt("cache", "import", tmp_path / "bundle", env=target.env)
    assert target.wire().compile(FILES, "edit")["hit"]
    assert "model has left" in smelt("ir", job, "--after", "last", "--full", env=target.env, status=2).stderr


def test_no_change_to_a_bundle_goes_unnoticed(smelt, tmp_path):
    chance = random.Random(3)
    places = [*range(0, 56, 5), *chance.sample(range(len(SAMPLE)), 24), len(SAMPLE) - 1]
    changed = [SAMPLE[:at] + bytes([SAMPLE[at] ^ 1 << at % 8]) + SAMPLE[at + 1 :] for at in places]
    changed += [SAMPLE[:at] for at in places[::4]] + [SAMPLE[:-72], SAMPLE + b"\n"]
    changed.append(write_records(read_records(SAMPLE)[:-1])[:-72] + SAMPLE[-72:])
    for bundle in changed:
        (tmp_path / "bundle").write_bytes(bundle)
        assert "nothing was imported" in smelt("cache", "import", tmp_path / "bundle", status=1).stderr
    assert smelt.json("jobs")["jobs"] == []


def rename(manifest):
    manifest["result"]["files"][0]["name"] = "../escaped"


def swap_artifact(manifest):
    manifest["chunk_lists"][0] = manifest["request"]["files"][0]["chunks"]


def smuggle_data(manifest):
    manifest["request"]["files"][0]["data"] = b"x" * manifest["request"]["files"][0]["size"]


def resize(manifest):
    manifest["result"]["files"][0]["size"] -= 1


@pytest.mark.parametrize(
    ("forge", "message"),
    [
        (rename, "name is not a plain one"),
        (swap_artifact, "does not match its digest"),
        (smuggle_data, "an input does not fit"),
        (resize, "lacks part of job"),
        (lambda manifest: manifest.update(format=2), "in format 2, and this smelt knows format 1"),
        (lambda manifest: manifest.update(options="other"), "is not that of its model and options"),
        (lambda manifest: manifest["frames"].pop(), "snapshots do not fit"),
        (lambda manifest: manifest["frames"].reverse(), "snapshot of the job is damaged"),
    ],
)
def test_a_job_whose_parts_do_not_fit_is_refused(smelt, fake_smeltd, tmp_path, forge, message):
    records = read_records(SAMPLE)
    manifests = [msgpack.unpackb(data) for kind, data in records if kind == JOB_RECORD]
    manifest = next(each for each in manifests if each.get("has_snapshots") and "chunk_lists" in each)
    forge(manifest)
    chunks = [record for record in records if record[0] == CHUNK_RECORD]
    (tmp_path / "bundle").write_bytes(write_records([*chunks, (JOB_RECORD, msgpack.packb(manifest))]))
    daemon = fake_smeltd()
    assert message in smelt("cache", "import", tmp_path / "bundle", env=daemon.env, status=None).stderr
    wire = daemon.wire()
    wire.send("import_job", manifest=msgpack.packb(manifest))
    wire.receive()
    wire("put", chunks=[{"digest": hashlib.sha256(data).digest(), "data": data} for _, data in chunks])
    wire("import_job", "bad_request", manifest=msgpack.packb(manifest), is_complete=True)
    assert wire.count("jobs") == 0


def test_the_user_hears_of_jobs_that_will_not_be_hits(smelt, fake_smeltd):
    done = smelt("cache", "import", SAMPLES / "bundle-1.smeltbundle", env=fake_smeltd().env)
    assert "came from another build of smelt" in done.stderr
