"""A database of each format that was ever released opens whole."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tests.caches.make import JOBS, SAMPLES, describe_jobs
from tests.support.paths import SMELT

FORMATS = sorted(path.stem for path in SAMPLES.glob("format-*.json"))


def install(smelt, sample):
    smelt.cache.mkdir()
    (smelt.cache / "cache.db").write_bytes(gzip.decompress((SAMPLES / f"{sample}.db.gz").read_bytes()))


def query(smelt, sql):
    with closing(sqlite3.connect(smelt.cache / "cache.db")) as database, database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("sample", FORMATS)
def test_a_sample_opens_whole(smelt, tmp_path, sample):
    install(smelt, sample)
    assert describe_jobs(SMELT, smelt.env, tmp_path) == json.loads((SAMPLES / f"{sample}.json").read_text())
    assert smelt.json("cache", "verify")["jobs"] == len(JOBS)
    model, *flags = JOBS[2]
    assert smelt.compile(model, tmp_path / "again", *flags)["status"] == "ok"
    smelt("stop")
    assert query(smelt, "PRAGMA user_version") == [(len(FORMATS),)], "a new format needs a sample"


def test_a_chunk_from_before_checksums_is_still_checked(smelt, tmp_path):
    install(smelt, "format-1")
    query(smelt, "UPDATE chunks SET data = zeroblob(length(data))")
    jobs = json.loads((SAMPLES / "format-1.json").read_text())
    job = next(key for key, job in jobs.items() if job["artifact"])
    assert "compile the model again" in smelt("fetch", job, "-o", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()
