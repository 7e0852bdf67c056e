"""What a command writes never costs the user another file, or a part of the result."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.support.paths import MODELS

MIXED = MODELS / "mixed.mlir"
RULE = "add(x, y) -> mul(x, y)\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        "saved --target tflite -o saved/saved_model.pb",
        "saved -o net.c --weights saved/variables/variables.data-00000-of-00001",
        "saved -o net.tflite --depfile saved/variables/variables.index",
        "saved --rules fuse.h -o fuse.c",
        "split.onnx -o net.c --weights split.bin",
    ],
)
def test_no_file_that_the_job_reads_is_replaced(shared_smelt, words):
    shutil.copytree(MODELS / "dense" / "model", "saved")
    Path("fuse.h").write_text(RULE)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (float[4] x) => (float[4] y) {y = Add(x, w)}'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(4, dtype=np.float32), "w"))
    onnx.save(model, "split.onnx", save_as_external_data=True, location="split.bin", size_threshold=0)
    before = contents()
    assert "a file that the job reads" in shared_smelt("compile", *words.split(), status=2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "words",
    [
        "-o net.c --depfile ./net.c",
        "-o net.c --depfile net.h",
        "-o net.c --weights net.bin --depfile net.bin",
        "-o net.inc --target c --weights ./net.inc",
    ],
)
def test_two_files_are_not_written_to_one_place(shared_smelt, words):
    assert "two files would be written" in shared_smelt("compile", MIXED, *words.split(), status=2).stderr
    assert not contents()


def test_a_fetch_does_not_put_the_source_over_its_weights(shared_smelt):
    job = shared_smelt("compile", MIXED, "-o", "net.c", "--weights", "net.bin", "--detach").stdout.strip()
    assert "two files would be written" in shared_smelt("fetch", job, "-o", "net.bin", status=2).stderr


def test_c_code_may_be_a_header_and_a_run_may_replace_its_inputs(shared_smelt):
    shared_smelt("compile", MIXED, "--target", "c", "-o", "net.h")
    assert "SMELT_PLAIN_C" in Path("net.h").read_text()
    shutil.copy(MODELS / "tiny" / "inputs.npz", "state.npz")
    shared_smelt("run", MODELS / "tiny" / "model.onnx", "--inputs", "state.npz", "-o", "state.npz")


def test_no_header_is_written_beside_a_device(shared_smelt):
    source = shared_smelt("compile", MIXED, "--target", "c", "-o", "/dev/fd/2").stderr
    assert "_run(void *workspace" in source


def test_a_bundle_is_not_mixed_with_messages(shared_smelt):
    assert not shared_smelt("cache", "export", "/dev/stdout", status=2).stdout


def test_many_models_do_not_share_a_pipe(shared_smelt):
    os.mkfifo("rules")
    done = shared_smelt("compile", MIXED, MODELS / "dense" / "model", "--rules=rules", "-o", "out", status=2)
    assert "--rules is a pipe" in done.stderr


def test_no_artifact_is_left_without_its_depfile(shared_smelt):
    shared_smelt("compile", MIXED, "-o", "net.tflite", "--depfile", "absent/net.d", status=2)
    assert not contents()


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_sees_a_model_with_an_equals_sign_in_its_path(shared_smelt):
    shutil.copy(MIXED, "epoch=3.mlir")
    shared_smelt("compile", "epoch=3.mlir", "-o", "net.tflite", "--depfile", "net.d")
    Path("Makefile").write_text("net.tflite:\n\tfalse\ninclude net.d\n")
    assert subprocess.run(["make", "-q"]).returncode == 0
    later = os.stat("net.tflite").st_mtime_ns + 1
    os.utime("epoch=3.mlir", ns=(later, later))
    assert subprocess.run(["make", "-q"]).returncode == 1
