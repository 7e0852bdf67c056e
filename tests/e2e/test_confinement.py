"""No model, file name or link makes the daemon or the client read or write outside its place."""

import hashlib
import os
import shutil

import pytest

from tests.support.paths import MODELS
from tests.support.wire import describe

DENSE = MODELS / "dense" / "model"
FILES = ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"]
SECRET = b"a private key, for nobody else's eyes"


def content_hash(name):
    return hashlib.sha256((DENSE / name).read_bytes()).hexdigest()


STORES = {
    "a build sandbox": lambda name: f"{'generated' if 'data' in name else 'source'}/{name}",
    "a Hugging Face cache": lambda name: f"blobs/{content_hash(name)}",
    "a DVC cache": lambda name: f"md5/{content_hash(name)[:2]}/{content_hash(name)[2:32]}",
    "a training run": lambda name: name.replace("variables/variables", "checkpoints/ckpt-5"),
    "a store of numbered files": lambda name: f"objects/{FILES.index(name)}",
}


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / "home" / "id_rsa"
    path.parent.mkdir()
    path.write_bytes(SECRET)
    return path


@pytest.mark.parametrize("store", STORES)
def test_a_saved_model_of_links_into_a_store_compiles(shared_smelt, tmp_path, store):
    for name in FILES:
        target = tmp_path / "store" / STORES[store](name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DENSE / name, target)
        link(tmp_path / "model" / name, target)
    jobs = [
        shared_smelt.compile(model, tmp_path / "out.tflite")["job"] for model in (DENSE, tmp_path / "model")
    ]
    assert jobs[0] == jobs[1]


@pytest.mark.parametrize("names", [*([name] for name in FILES), FILES, FILES[1:]], ids=str)
def test_a_saved_model_cannot_link_to_other_files(smelt, fake_smeltd, tmp_path, secret, names):
    daemon = fake_smeltd()
    model = shutil.copytree(DENSE, tmp_path / "model")
    for name in names:
        link(model / name, secret)
    done = smelt("compile", model, "-o", tmp_path / "out.tflite", env=daemon.env, status=1)
    assert f"is a link to '{secret}', which is outside the model's folder" in done.stderr
    assert daemon.wire().count("requests") == 1


@pytest.mark.parametrize(
    "make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero")], ids=["pipe", "device"]
)
def test_a_saved_model_cannot_hold_a_file_without_end(shared_smelt, tmp_path, make):
    model = shutil.copytree(DENSE, tmp_path / "model")
    (model / FILES[2]).unlink()
    make(model / FILES[2])
    assert "is not a file" in shared_smelt("compile", model, "-o", tmp_path / "out.tflite", status=1).stderr


def test_external_data_may_link_to_where_the_model_does_and_nowhere_else(
    smelt, fake_smeltd, tmp_path, secret
):
    env = fake_smeltd().env
    (tmp_path / "blobs").mkdir()
    for name in ("model.onnx", "weights"):
        (tmp_path / "blobs" / name[0]).write_text(name)
        link(tmp_path / "snapshot" / name, f"../blobs/{name[0]}")
    link(tmp_path / "snapshot" / "stolen", secret)
    command = ["compile", tmp_path / "snapshot" / "model.onnx", "-o", "-", "--pipeline"]
    assert smelt(*command, "need:weights", env=env).stdout == "model.onnxweights"
    for name in ("stolen", "../blobs/w", "../home/id_rsa", secret):
        assert "outside its folder" in smelt(*command, f"need:{name}", env=env, status=1).stderr


@pytest.mark.parametrize("name", ["w;date", "w!=date", "w\\"])
def test_a_model_cannot_put_a_command_in_a_depfile(smelt, fake_smeltd, tmp_path, name):
    for file in ("model.onnx", name):
        (tmp_path / file).write_text("data")
    command = ["compile", "model.onnx", "-o", "out.mlir", "--depfile", "out.d", "--pipeline", f"need:{name}"]
    done = smelt(*command, cwd=tmp_path, env=fake_smeltd().env, status=1)
    assert "a depfile cannot name" in done.stderr
    assert not (tmp_path / "out.d").exists()


def test_a_header_is_not_written_through_a_link_to_elsewhere(shared_smelt, tmp_path, secret):
    output = tmp_path / "out" / "net.c"
    link(output.with_suffix(".h"), secret)
    assert "is a link out of" in shared_smelt("compile", DENSE, "-o", output, status=2).stderr
    assert (secret.read_bytes(), output.exists()) == (SECRET, False)

    (tmp_path / "generated").mkdir()
    for name in ("net.c", "net.h"):
        (tmp_path / "generated" / name).touch()
        link(output.with_name(name), tmp_path / "generated" / name)
    shared_smelt("compile", DENSE, "-o", output)
    assert "net_run" in (tmp_path / "generated" / "net.h").read_text()


@pytest.mark.parametrize("name", ["../escaped", "/escaped", ".profile"])
def test_a_job_cannot_name_a_file_outside_the_folder_of_whoever_fetches_it(smeltd, name):
    options = [{"name": "target", "value": "c"}, {"name": "weights", "value": name}]
    reply = smeltd().wire()("submit", "bad_option", files=[describe("<model>", b"model")], options=options)
    assert "no slash or leading dot" in reply["error"]


def test_the_daemon_takes_no_name_for_a_path(fake_smeltd, tmp_path, secret):
    wire = fake_smeltd().wire()
    for name in (str(secret), "../" * 20 + str(secret), f"@{secret}"):
        files = [describe("<model>", b"model"), describe(name, SECRET, inline=False)]
        assert wire("submit", files=files)["state"] == "needs_chunks"
    assert wire.compile(b"model", f"need:{secret}")["result"]["outcome"] == "needs_files"
    wire.compile({str(secret): b"new", f"{tmp_path}/made": b"new"}, label=f"{tmp_path}/label")
    wire("read", "bad_request", digest=str(secret))
    wire("wait", "bad_request", job=str(secret))
    assert (secret.read_bytes(), list(tmp_path.iterdir())) == (SECRET, [secret.parent])
