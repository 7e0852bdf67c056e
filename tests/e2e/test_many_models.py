"""`smelt compile` with many models."""

import json
import shutil
import signal

import pytest

from tests.support.cases import Case
from tests.support.daemon import free_tcp_url, wait_until
from tests.support.paths import MODELS

DENSE, CONVNET, ADD = Case(MODELS / "dense"), Case(MODELS / "convnet"), Case(MODELS / "add")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def write_models(folder, count):
    for index in range(count):
        (folder / f"m{index}.pb").write_text(f"model {index}")
    return [f"m{index}.pb" for index in range(count)]


def test_results_and_messages_come_in_order_and_a_bad_model_stops_no_other(smelt, tmp_path):
    shutil.copytree(CONVNET.model, "conv net.v2")
    shutil.copytree(DENSE.model, "dénse")
    (tmp_path / "junk.onnx").write_bytes(b"\xff" * 64)
    (tmp_path / "cut.mlir").write_text("func.func @main(")
    models = ["conv net.v2/", "junk.onnx", "dénse/saved_model.pb", "cut.mlir", str(ADD.model)]
    done = smelt("compile", *models, "--output-dir", "out/lite", "--json", status=1)
    assert [(row["model"], row["output"], row["status"]) for row in lines(done)] == [
        (models[0], "out/lite/conv net.v2.tflite", "ok"),
        (models[1], "out/lite/junk.tflite", "rejected"),
        (models[2], "out/lite/dénse.tflite", "ok"),
        (models[3], "out/lite/cut.tflite", "rejected"),
        (models[4], "out/lite/add.tflite", "ok"),
    ]
    for case, name in [(CONVNET, "conv net.v2"), (DENSE, "dénse"), (ADD, "add")]:
        case.check(tmp_path / "out" / "lite" / f"{name}.tflite")
    assert len(list((tmp_path / "out" / "lite").iterdir())) == 3

    alone = [(model, smelt("compile", model, "-o", "a.tflite", status=None).stderr) for model in models]
    expected = "".join(f"In {model}:\n{text}" for model, text in alone if text)
    assert done.stderr == expected + "smelt: note: 2 of 5 models failed\n"


def test_the_exit_status_is_the_highest(shared_smelt, tmp_path):
    (tmp_path / "junk.onnx").write_bytes(b"\xff" * 64)
    done = shared_smelt("compile", "absent.onnx", "junk.onnx", ADD.model, "-o", "out", status=2)
    assert done.stdout.startswith("out/add.tflite: ")


@pytest.mark.parametrize(("target", "names"), [("c", ["add.c", "add.h"]), ("stablehlo", ["add.mlir"])])
def test_the_target_chooses_the_extension(shared_smelt, tmp_path, target, names):
    shared_smelt("compile", ADD.model, "--output-dir", "out", "--target", target)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == names


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a/x.onnx y.pb b/X.pb -o out", "'a/x.onnx' and 'b/X.pb' would both be written to 'out/X.tflite'"),
        ("a b", "--output-dir DIR is missing"),
        ("a b -o -", "is one file"),
        ("a - -o out", "standard input"),
        ("a -o a.tflite --output-dir out", "not both"),
        ("a b -o out --target c --weights w.bin", "--weights names one file"),
        ("a b -o out --depfile a.d", "--depfile names one file"),
        ("a -o a.tflite --depfile a.tflite", "a file of its own"),
        ("a b --output-dir /dev/null/out", "cannot make the folder '/dev/null'"),
    ],
)
def test_wrong_usage_compiles_nothing(smelt, tmp_path, line, message):
    assert message in smelt("compile", *line.split(), status=2).stderr
    assert not smelt.cache.exists()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("over_tcp", [False, True])
def test_the_workers_are_kept_full(smelt, fake_smeltd, tmp_path, over_tcp):
    daemon = fake_smeltd("--workers", 3, url=free_tcp_url() if over_tcp else "")
    models = write_models(tmp_path, 20)
    flags = ["-o", "out", "--pipeline", f"gate:{tmp_path}/gate", "--json"]
    command = smelt.start("compile", *models, *flags, env=daemon.env)
    wait_until(lambda: [smelt.json("stats", env=daemon.env)[key] for key in ("running", "queued")] == [3, 3])
    (tmp_path / "gate").touch()
    output, _ = command.communicate(timeout=120)
    assert [json.loads(line)["model"] for line in output.splitlines()] == models
    assert command.returncode == 0
    assert [(tmp_path / "out" / f"m{i}.tflite").read_text() for i in range(20)] == [
        f"model {i}" for i in range(20)
    ]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ending_the_command_cancels_every_job(smelt, fake_smeltd, tmp_path, number):
    daemon = fake_smeltd("--workers", 2)
    flags = ["-o", "out", "--pipeline", f"gate:{tmp_path}/gate"]
    command = smelt.start("compile", *write_models(tmp_path, 9), *flags, env=daemon.env)
    wait_until(lambda: smelt.json("stats", env=daemon.env)["queued"] == 2)
    command.send_signal(number)
    command.communicate(timeout=120)
    assert command.returncode == -number
    wait_until(lambda: not any(smelt.json("stats", env=daemon.env)[key] for key in ("running", "queued")))
    assert not list((tmp_path / "out").iterdir())


def test_without_a_daemon_each_model_gets_its_line(smelt, tmp_path):
    env = {"SMELT_SERVER": f"ipc://{smelt.folder}/absent", "SMELT_RETRY_SECONDS": "0"}
    done = smelt("compile", *write_models(tmp_path, 6), "-o", "out", "--json", env=env, status=3)
    assert [row["status"] for row in lines(done)] == ["unavailable"] * 6


def test_detached_jobs_print_their_keys(shared_smelt, tmp_path):
    keys = shared_smelt("compile", DENSE.model, ADD.model, "--detach").stdout.split()
    for case, key in zip([DENSE, ADD], keys, strict=True):
        shared_smelt("fetch", key, "-o", "fetched.tflite")
        case.check(tmp_path / "fetched.tflite")


def test_a_depfile_names_every_file_read(shared_smelt, tmp_path):
    shutil.copytree(DENSE.model, "my $model")
    shared_smelt("compile", "my $model", "-o", "a#.tflite", "--depfile", "a.d")
    names = ["saved_model.pb", "variables/variables.data-00000-of-00001", "variables/variables.index"]
    folder = str(tmp_path.resolve()).replace(" ", "\\ ")
    paths = [f"{folder}/my\\ $$model/{name}" for name in names]
    rules = [" \\\n  ".join(["a\\#.tflite:", *paths]), *(f"{path}:" for path in paths)]
    assert (tmp_path / "a.d").read_text() == "\n".join(rules) + "\n"
