"""Binary and text GraphDefs, with smelt's flags and with tf_tfl_translate's."""

import numpy as np
import pytest

from tests.support.cases import Case
from tests.support.graphs import float_op, node, placeholder
from tests.support.litert import LiteModel
from tests.support.paths import MODELS

ADD = Case(MODELS / "add")
FROZEN = Case(MODELS / "frozen")
TRANSLATE_FLAGS = [
    "-tf-input-arrays=input0,input1",
    "-tf-input-shapes=4:4",
    "-tf-input-data-types=DT_INT32,DT_INT32",
    "-tf-output-arrays=Add",
]


@pytest.fixture
def artifact(tmp_path):
    return tmp_path / "model.tflite"


def names(report, side):
    return [tensor["name"] for tensor in report[side]]


def test_the_command_line_of_tf_tfl_translate_works_as_it_is(shared_smelt, tmp_path):
    output = tmp_path / "output.lite"
    done = shared_smelt("compile", *TRANSLATE_FLAGS, ADD.model, "-o", output, "--print-ir-after-all")
    assert "// -----// IR Dump After " in done.stderr
    assert LiteModel(output).ops == ["ADD"]
    ADD.check(output)


def test_translate_flags_supply_what_the_placeholders_leave_out(shared_smelt, tmp_path, artifact):
    int32 = "type: DT_INT32"
    nodes = [node(name, "Placeholder", dtype=int32) for name in ("input0", "input1")]
    (tmp_path / "add.pbtxt").write_text("".join(nodes) + node("Add", "Add", "input0", "input1", T=int32))
    shared_smelt.compile(tmp_path / "add.pbtxt", artifact, *TRANSLATE_FLAGS)
    assert LiteModel(artifact).input_shapes() == {"input0": [4], "input1": [4]}
    ADD.check(artifact)


@pytest.mark.parametrize("flag", ["-tf-input-shapes=4", "-tf-input-data-types=DT_INT32,DT_NONSENSE"])
def test_a_malformed_translate_flag_is_named(shared_smelt, artifact, flag):
    done = shared_smelt("compile", ADD.model, TRANSLATE_FLAGS[0], flag, "-o", artifact, status=2)
    assert flag.split("=")[0].lstrip("-") in done.stderr


@pytest.mark.parametrize(
    ("case", "inputs", "outputs"),
    [(ADD, ["input0", "input1"], ["Add"]), (FROZEN, ["image"], ["label", "scores"])],
)
def test_inputs_and_outputs_are_inferred(shared_smelt, artifact, case, inputs, outputs):
    report = shared_smelt.compile(case.model, artifact)
    assert (names(report, "inputs"), names(report, "outputs")) == (inputs, outputs)
    case.check(artifact)


def test_the_flags_decide_the_order(shared_smelt, artifact):
    report = shared_smelt.compile(FROZEN.model, artifact, "--output-arrays", "scores,label")
    assert names(report, "outputs") == ["scores", "label"]
    FROZEN.check(artifact)
    report = shared_smelt.compile(ADD.model, artifact, "--input-arrays", "input1,input0")
    assert names(report, "inputs") == ["input1", "input0"]


def test_the_graph_is_cut_at_the_named_nodes(shared_smelt, artifact):
    case = Case(MODELS / "frozen" / "cut")
    shared_smelt.compile(case.model, artifact, *case.flags, "--input-shape", "features=-1,6,5,4")
    assert LiteModel(artifact).ops == ["MEAN", "FULLY_CONNECTED"]
    case.check(artifact)


def test_unsupported_ops_beyond_the_cut_do_not_matter(shared_smelt, tmp_path, artifact):
    nodes = [("decoded", "Frobnicate", "x"), ("y", "Neg", "decoded"), ("encoded", "Transmogrify", "y")]
    (tmp_path / "model.pbtxt").write_text(placeholder("x", 2) + "".join(float_op(*row) for row in nodes))
    flags = ["--input-arrays", "decoded", "--input-shape", "decoded=2", "--output-arrays", "y"]
    shared_smelt.compile(tmp_path / "model.pbtxt", artifact, *flags)
    assert LiteModel(artifact).run({"decoded": np.float32([1, -2])})["y"].tolist() == [-1, 2]


@pytest.mark.parametrize("flag", ["--input-arrays", "--output-arrays"])
def test_an_unknown_node_is_named(shared_smelt, artifact, flag):
    assert "logitz" in shared_smelt("compile", FROZEN.model, "-o", artifact, flag, "logitz", status=1).stderr


def test_a_long_chain_listed_backwards(shared_smelt, tmp_path, artifact):
    length = 20_000
    nodes = [float_op(f"n{index + 1}", "AddV2", f"n{index}", "n0") for index in range(length)]
    (tmp_path / "model.pbtxt").write_text("".join(reversed(nodes)) + placeholder("n0", 1))
    shared_smelt.compile(tmp_path / "model.pbtxt", artifact)
    outputs = LiteModel(artifact, xnnpack=False).run({"n0": np.float32([2])})
    assert outputs[f"n{length}"].tolist() == [2 * (length + 1)]


SPELLINGS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr_after_a_comment": lambda text: ("# a graph\n" + text).replace("\n", "\r"),
    "bom_and_crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank_lines_and_comments": lambda text: "\n\n# résumé\n" + text.replace("\n", "  # note\n\n"),
    "one_line": lambda text: " ".join(text.split()),
    "tabs": lambda text: text.replace("  ", "\t"),
    "angle_brackets": lambda text: text.replace(" {", ": <").replace("}", ">"),
    "single_quotes": lambda text: text.replace('"', "'"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_as_people_save_it_gives_the_same_bytes(shared_smelt, tmp_path, artifact, spelling):
    shared_smelt.compile(ADD.model, artifact)
    (tmp_path / "add.pbtxt").write_bytes(SPELLINGS[spelling](ADD.model.read_text()).encode())
    shared_smelt.compile(tmp_path / "add.pbtxt", tmp_path / "again.tflite")
    assert (tmp_path / "again.tflite").read_bytes() == artifact.read_bytes()


@pytest.mark.parametrize("name", ["mon modèle à 100%.PB", "graph", "misnamed.onnx", "-dash's.pbtxt"])
@pytest.mark.parametrize("case", [ADD, FROZEN], ids=["text", "binary"])
def test_the_content_decides_the_format_and_not_the_name(shared_smelt, tmp_path, case, name):
    folder = tmp_path / "données d'été"
    folder.mkdir()
    (folder / name).write_bytes(case.model.read_bytes())
    shared_smelt("compile", f"./{name}", "-o", "sortie é.tflite", "--no-cache", cwd=folder)
    case.check(folder / "sortie é.tflite")
