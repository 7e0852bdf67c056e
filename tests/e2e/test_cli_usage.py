"""What the command does before it needs a daemon."""

import json
import os
import re
import shutil

import pytest

from tests.support.paths import MODELS, ROOT

ADD = MODELS / "add" / "add.pbtxt"
COMMANDS = ["compile", "fetch", "jobs", "trace", "ir", "diff", "passes", "ops", "stats", "cache gc", "stop"]


@pytest.fixture(autouse=True)
def in_empty_folder(smelt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not smelt.cache.exists(), "a daemon was started"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(smelt, command):
    text = smelt(*command.split(), "--help").stdout
    assert f"Usage: smelt {command}" in text
    assert (
        text == smelt("help", *command.split()).stdout == smelt(*command.split(), "--nonsense", "-h").stdout
    )
    assert f"\n  {command} " in smelt("--help").stdout

    manual = (ROOT / "docs" / "cli.md").read_text()
    flags = re.findall(r"^  (--?[a-z-]+)", text, re.MULTILINE)
    assert "--json" in flags
    assert [word for word in [f"smelt {command}", *flags] if word not in manual] == []


def test_overview_and_version(smelt):
    assert "cache gc" in smelt("cache", "--help").stdout
    assert "Commands:" in smelt(status=2).stderr
    assert re.fullmatch(r"smelt \d+\.\d+\.\d+\n", smelt("--version").stdout)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("complie MODEL", "did you mean 'compile'"),
        ("cache", "did you mean 'cache gc'"),
        ("cahce gc", "did you mean 'cache gc'"),
        ("frobnicate", "'smelt --help' lists the commands"),
        ("compile MODEL -o a.tflite --pipline=cse", "unknown flag '--pipline'; did you mean '--pipeline'"),
        ("compile MODEL -o a.tflite --input_shape x=1", "did you mean '--input-shape'"),
        ("compile MODEL --output a.tflite", "did you mean '-o'"),
        ("stats --full", "'smelt stats --help' lists the flags"),
        ("compile -o a.tflite", "MODEL is missing"),
        ("compile MODEL", "-o OUT is missing"),
        ("compile MODEL -o", "-o needs a value"),
        ("compile MODEL -o --no-cache", "-o needs a value"),
        ("compile MODEL -o=", "needs a file's name"),
        ("compile MODEL -o a.tflite -o b.tflite", "given twice"),
        ("compile MODEL -o a.tflite --no-cache=no", "takes no value"),
        ("compile MODEL extra -o a.tflite", "unexpected argument 'extra'"),
        ("compile MODEL -o model", "give --target"),
        ("compile MODEL -o .", "it is a folder"),
        ("compile MODEL -o absent/a.tflite", "folder 'absent'"),
        ("compile MODEL -o a.tflite --print-ir-after-all --no-snapshots", "no IR to print"),
        ("compile MODEL --detach --print-pipeline", "does not wait"),
        ("compile absent.pb -o a.tflite", "cannot read 'absent.pb': No such file"),
        ("compile -o a.tflite -- --absent", "cannot read '--absent'"),
        ("compile /dev/zero -o a.tflite", "neither a file nor a pipe"),
        ("fetch 1234", "-o OUT is missing"),
        ("ir 1234", "--after PASS is missing"),
        ("diff 1234", "PASS is missing"),
        ("jobs --model absent.pb", "cannot read 'absent.pb'"),
    ],
)
def test_wrong_usage(smelt, line, message):
    words = [ADD if word == "MODEL" else word for word in line.split()]
    done = smelt(*words, status=2)
    assert message in done.stderr
    assert done.stdout == ""

    report = json.loads(smelt(words[0], "--json", *words[1:], status=2).stdout)
    assert report["status"] == "usage"
    assert [entry["severity"] for entry in report["diagnostics"]] == ["error"]
    assert os.listdir() == []


def test_a_failed_compile_has_every_key_of_a_report(smelt):
    done = smelt("compile", os.fsdecode(b'a "b"\n\xe9.pb'), "-o", "a.tflite", "--json", status=2)
    assert done.stdout.count("\n") == 1
    report = json.loads(done.stdout)
    assert 'a "b"\n?.pb' in report.pop("diagnostics")[0]["message"]
    absent = dict.fromkeys(["job", "model_hash", "artifact", "pipeline", "miss_reason"])
    empty = {key: [] for key in ["inputs", "outputs", "files", "signatures"]}
    assert report == {"status": "usage", "cache": "miss", **absent, **empty}


def test_json_and_the_artifact_cannot_share_standard_output(smelt):
    assert "standard output" in smelt("compile", ADD, "-o", "-", "--json", status=2).stderr


def test_the_model_is_not_overwritten(smelt, tmp_path):
    shutil.copy(ADD, "add.pbtxt")
    assert (
        "model itself" in smelt("compile", "add.pbtxt", "-o", "./add.pbtxt", "--target=mlir", status=2).stderr
    )
    assert (tmp_path / "add.pbtxt").read_bytes() == ADD.read_bytes()


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (["config.json", "metadata.json", "model.weights.h5"], "unzipped .keras file"),
        (["checkpoint", "ckpt-1.index", "ckpt-1.data-00000-of-00001"], "is a TensorFlow checkpoint"),
        (["9/saved_model.pb", "10/saved_model.pb", "11/notes.txt"], "compile 'folder/10'"),
        (["variables.index"], "the folder that holds saved_model.pb"),
        (["README", "frozen.PB"], "name it: 'folder/frozen.PB'"),
        ([], "not a SavedModel"),
    ],
)
def test_a_folder_that_is_no_saved_model(smelt, tmp_path, files, advice):
    (tmp_path / "folder").mkdir()
    for name in files:
        (tmp_path / "folder" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "folder" / name).touch()
    assert advice in smelt("compile", "folder", "-o", "a.tflite", status=1).stderr


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("SMELT_SERVER", "localhost", "ipc://PATH or tcp://HOST:PORT"),
        ("SMELT_SERVER", "ipc:///" + "x" * 200, "a socket's path"),
        ("SMELT_RETRY_SECONDS", "soon", "SMELT_RETRY_SECONDS must be"),
    ],
)
def test_a_bad_environment(smelt, variable, value, message):
    assert message in smelt("stats", env={variable: value}, status=2).stderr
