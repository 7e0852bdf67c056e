"""A bad model gets a message that names the cause, leaves no output, and costs the daemon nothing."""

import random
import re
import shutil

import pytest

from tests.support.cases import Case
from tests.support.graphs import float_op, placeholder
from tests.support.paths import MODELS

DAMAGED = "truncated|corrupt|damaged"
GRAPH = "saved_model.pb"
INDEX = "variables/variables.index"
WEIGHTS = "variables/variables.data-00000-of-00001"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'5e' * 32}\nsize 34112\n"


@pytest.fixture
def daemon_survives(shared_smelt, tmp_path):
    pid = shared_smelt.json("stats")["pid"]
    yield
    case = Case(MODELS / "dense")
    shared_smelt.compile(case.model, tmp_path / "good.tflite", "--no-cache")
    case.check(tmp_path / "good.tflite")
    assert shared_smelt.json("stats")["pid"] == pid


@pytest.fixture
def assert_rejected(shared_smelt, daemon_survives, tmp_path):
    def check(model, *patterns):
        output = tmp_path / "out.tflite"
        message = shared_smelt("compile", model, "-o", output, status=1).stderr.replace(str(tmp_path), "")
        for pattern in patterns:
            assert re.search(pattern, message, re.IGNORECASE), f"{pattern!r} is not in: {message}"
        assert not output.exists()

    return check


@pytest.fixture
def saved_model(tmp_path):
    return shutil.copytree(MODELS / "dense" / "model", tmp_path / "model")


def cut(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])


def flip_bit(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
@pytest.mark.parametrize("name", [GRAPH, INDEX, WEIGHTS])
def test_truncated_saved_model(assert_rejected, saved_model, name, share):
    cut(saved_model / name, share)
    assert_rejected(saved_model, DAMAGED, name.removeprefix("variables/"))


@pytest.mark.parametrize(("name", "cause"), [("frozen/model.pb", DAMAGED), ("add/add.pbtxt", r":\d+:\d+")])
def test_truncated_graph(assert_rejected, tmp_path, name, cause):
    model = tmp_path / (MODELS / name).name
    shutil.copy(MODELS / name, model)
    cut(model, 0.55)
    assert_rejected(model, cause)


@pytest.mark.parametrize(("name", "offset"), [(WEIGHTS, 1000), (INDEX, 40)])
def test_one_flipped_bit_in_the_checkpoint(assert_rejected, saved_model, name, offset):
    flip_bit(saved_model / name, offset)
    assert_rejected(saved_model, "checksum", name.removeprefix("variables/"))


@pytest.mark.parametrize("name", [GRAPH, INDEX, WEIGHTS])
def test_lfs_pointer_in_a_saved_model(assert_rejected, saved_model, name):
    (saved_model / name).write_text(LFS_POINTER)
    assert_rejected(saved_model, "git lfs pull", name.removeprefix("variables/"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_lfs_pointer(assert_rejected, tmp_path, newline):
    (tmp_path / "model.pb").write_text(LFS_POINTER, newline=newline)
    assert_rejected(tmp_path / "model.pb", "git lfs pull")


def test_empty_file(assert_rejected, tmp_path):
    (tmp_path / "model.pb").touch()
    assert_rejected(tmp_path / "model.pb", "empty")


@pytest.mark.parametrize("name", [GRAPH, INDEX, WEIGHTS])
def test_empty_file_in_a_saved_model(assert_rejected, saved_model, name):
    (saved_model / name).write_bytes(b"")
    assert_rejected(saved_model, f"empty|{DAMAGED}", name.removeprefix("variables/"))


def test_folder_without_a_model(assert_rejected, saved_model):
    (saved_model / GRAPH).unlink()
    assert_rejected(saved_model, GRAPH)


@pytest.mark.parametrize("names", [[INDEX], [WEIGHTS], [INDEX, WEIGHTS]])
def test_missing_checkpoint(assert_rejected, saved_model, names):
    for name in names:
        (saved_model / name).unlink()
    assert_rejected(saved_model, "missing", names[0].removeprefix("variables/"))


def test_checkpoint_of_another_model(assert_rejected, saved_model):
    shutil.copytree(MODELS / "tf1" / "model" / "variables", saved_model / "variables", dirs_exist_ok=True)
    assert_rejected(saved_model, "checkpoint")


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
@pytest.mark.parametrize("renamed", [False, True])
def test_keras_file_says_how_to_export(assert_rejected, tmp_path, name, renamed):
    model = shutil.copy(MODELS / "unexported" / name, tmp_path / ("model.pb" if renamed else name))
    assert_rejected(model, "keras", r"\.export\(")


def test_web_page_saved_in_place_of_the_model(assert_rejected, tmp_path):
    (tmp_path / "model.pb").write_text("<!DOCTYPE html>\n<title>404</title>\n")
    assert_rejected(tmp_path / "model.pb", "web page")


def test_noise(assert_rejected, tmp_path):
    (tmp_path / "model.pb").write_bytes(random.Random(1).randbytes(999))
    assert_rejected(tmp_path / "model.pb", "SavedModel|GraphDef")


GRAPHS = {
    "cycle": (
        float_op("hen", "AddV2", "x", "egg") + float_op("egg", "Neg", "hen") + float_op("y", "Neg", "egg"),
        ["cycle", "hen|egg"],
    ),
    "cycle_without_an_end": (float_op("hen", "AddV2", "x", "egg") + float_op("egg", "Neg", "hen"), ["cycle"]),
    "cycle_of_control_edges": (
        float_op("hen", "Neg", "x", "^egg") + float_op("egg", "Neg", "hen") + float_op("y", "Neg", "egg"),
        ["cycle", "hen|egg"],
    ),
    "own_input": (
        float_op("snake", "AddV2", "x", "snake") + float_op("y", "Neg", "snake"),
        ["cycle", "snake"],
    ),
    "unknown_input": (float_op("y", "Neg", "nowhere"), ["nowhere"]),
    "unknown_result": (float_op("first", "Neg", "x") + float_op("y", "Neg", "first:7"), ["first"]),
    "repeated_name": (float_op("twin", "Neg", "x") + float_op("twin", "Abs", "x"), ["twin"]),
    "missing_operand": (float_op("lonely", "AddV2", "x"), ["lonely"]),
    "shapes_disagree": (placeholder("z", 5) + float_op("total", "AddV2", "x", "z"), ["total", "5"]),
    "unsupported_ops_all_at_once": (
        float_op("first", "Frobnicate", "x") + float_op("second", "Transmogrify", "first"),
        ["Frobnicate", "first", "Transmogrify", "second"],
    ),
    "deep_nesting": ("node { attr { value { " + "func { attr { value { " * 50_000, ["nest|deep"]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_bad_graph(assert_rejected, tmp_path, name):
    nodes, patterns = GRAPHS[name]
    (tmp_path / "model.pbtxt").write_text(placeholder("x", 2, 3) + nodes)
    assert_rejected(tmp_path / "model.pbtxt", *patterns)


def test_rejection_keeps_the_old_output_and_reports_json(shared_smelt, saved_model, tmp_path):
    cut(saved_model / GRAPH, 0.5)
    output = tmp_path / "out.tflite"
    output.write_text("earlier")
    report = shared_smelt.compile(saved_model, output, status=1)
    assert report["status"] != "ok"
    assert "error" in [diagnostic["severity"] for diagnostic in report["diagnostics"]]
    assert output.read_text() == "earlier"


@pytest.mark.usefixtures("daemon_survives")
@pytest.mark.parametrize(
    "name", ["convnet/model/" + GRAPH, "tf1/model/" + GRAPH, "frozen/model.pb", "add/add.pbtxt"]
)
def test_random_damage_is_compiled_or_rejected(shared_smelt, tmp_path, name):
    shutil.copytree((MODELS / name).parent, tmp_path / "copy")
    damaged = tmp_path / "copy" / (MODELS / name).name
    model = damaged.parent if damaged.name == GRAPH else damaged
    original = damaged.read_bytes()
    for seed in range(100):
        generator, data = random.Random(seed), bytearray(original)
        for _ in range(generator.randint(1, 3)):
            data[generator.randrange(len(data))] ^= 1 << generator.randrange(8)
        damaged.write_bytes(data)
        done = shared_smelt("compile", model, "-o", tmp_path / "out.tflite", status=None)
        assert done.returncode in (0, 1), f"seed {seed}: {done.stderr}"
