"""The module in programs that fork, ignore signals or outlive the cache, and among the user's own files."""

import os
import subprocess
import sys

import numpy as np
import pytest

import smelt
from smelt import lite
from tests.support.paths import MODELS, ROOT

MIXED, DENSE = MODELS / "mixed.mlir", MODELS / "dense" / "model"
IGNORES_CHILDREN = """
import signal, smelt
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
try:
    smelt.compile(b"junk", output="junk.tflite")
except smelt.RejectedError:
    print("ok")
"""
FORKS_MEANWHILE = """
import os, sys, threading, smelt
os.mkfifo("rules")
thread = threading.Thread(target=lambda: print(smelt.compile(sys.argv[1], rules="rules").status))
thread.start()
with open("rules", "w") as rules:
    if not os.fork():
        sys.exit()
    os.wait()
    rules.write("add(x, y) -> mul(x, y)")
thread.join()
"""
TWO_INPUTS = b"""
func.func @main(%a: tensor<2xf32> {smelt.name = "a"}, %b: tensor<2xf32> {smelt.name = "b"}) -> tensor<2xf32> {
  %0 = "nn.sub"(%a, %b) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
"""


@pytest.mark.parametrize("script", [IGNORES_CHILDREN, FORKS_MEANWHILE], ids=["sigchld", "fork"])
def test_the_hosts_own_processes_change_no_outcome(script, tmp_path):
    env = os.environ | {"PYTHONPATH": str(ROOT / "client" / "python")}
    command = [sys.executable, "-c", script, MIXED]
    assert subprocess.check_output(command, env=env, cwd=tmp_path, timeout=120) == b"ok\n"


def test_a_job_that_holds_its_files_saves_them_without_the_cache(tmp_path, monkeypatch, smeltd):
    job = smelt.compile(MIXED, "c")
    monkeypatch.setenv("SMELT_SERVER", smeltd().url)
    job.save(tmp_path / "model.c")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == job.files


def test_a_dump_removes_only_dumps(tmp_path):
    for name in ("001-my-input.mlir", "2024-notes.mlir", "099-cse.mlir"):
        (tmp_path / name).touch()
    smelt.compile(MIXED).dump_ir(tmp_path, "^import$")
    assert sorted(os.listdir(tmp_path)) == ["000-import.mlir", "001-my-input.mlir", "2024-notes.mlir"]


def test_a_detached_jobs_diagnostics_wait_for_it():
    key = smelt.compile(MIXED, rewrite="add(x, y) -> sub(x, y)").key
    assert "matched 1 time" in str(
        smelt.Job({"job": key, "status": "pending", "diagnostics": []}).diagnostics
    )


def test_a_path_may_be_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    smelt.compile(MIXED, "tflite", output=b"net.tflite")
    assert os.listdir() == ["net.tflite"]
    assert lite.TFLiteConverter.from_saved_model(os.fsencode(DENSE), tags="serve").convert()


def test_the_converters_own_options_choose_signatures():
    converter = lite.TFLiteConverter.from_saved_model(MODELS / "two_signatures" / "model")
    converter.smelt_options = {"signature": "score"}
    converter.convert()
    assert list(converter.job.signatures) == ["score"]


def test_listed_samples_follow_the_chosen_input_order(tmp_path):
    (tmp_path / "sub.mlir").write_bytes(TWO_INPUTS)
    a, b = np.float32([0, 1]), np.float32([0, 100])

    def convert(sample):
        converter = lite.TFLiteConverter.from_saved_model(tmp_path / "sub.mlir")
        converter.optimizations = [lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [sample]
        converter.smelt_options = {"input_order": ["b", "a"]}
        return converter.convert()

    assert convert([b, a]) == convert({"a": a, "b": b})
