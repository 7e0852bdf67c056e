"""Every pass's IR is MLIR, and a full dump holds all that the job knew."""

import re

import pytest

from tests.support.cases import Case
from tests.support.dumps import assert_dumps_parse, assert_full_dumps_recompile
from tests.support.graphs import float_op, placeholder
from tests.support.paths import MODELS

JOBS = {
    "add": ["add/add.pbtxt"],
    "convnet": ["convnet/model"],
    "convnet_fixed_batch": ["convnet/model", "--input-shape", "image=2,12,10,3"],
    "dense": ["dense/model"],
    "frozen": ["frozen/model.pb"],
    "no_signatures": ["no_signatures/model"],
    "tf1": ["tf1/model"],
    "two_signatures": ["two_signatures/model", "--all-signatures"],
}


@pytest.fixture
def artifact(tmp_path):
    return tmp_path / "model.tflite"


@pytest.fixture(params=JOBS)
def job(request, shared_smelt, artifact):
    model, *flags = JOBS[request.param]
    return shared_smelt.compile(MODELS / model, artifact, *flags)["job"]


def test_mlir_opt_parses_every_dump(shared_smelt, job, mlir_opt):
    assert_dumps_parse(shared_smelt, job, mlir_opt)


def test_every_full_dump_compiles_to_the_same_bytes(shared_smelt, job, artifact):
    assert_full_dumps_recompile(shared_smelt, job, artifact)


def test_awkward_node_names_stay_text(shared_smelt, tmp_path, artifact, mlir_opt):
    names = [r"say \"hi\" \\ %0", "größe // @main", "0", r"line\nbreak {-# #-}"]
    nodes = [float_op(name, "Sin", source) for name, source in zip(names[1:], names, strict=False)]
    (tmp_path / "model.pbtxt").write_text(placeholder(names[0], 3) + "".join(nodes))
    job = shared_smelt.compile(tmp_path / "model.pbtxt", artifact)["job"]
    assert_dumps_parse(shared_smelt, job, mlir_opt)
    assert_full_dumps_recompile(shared_smelt, job, artifact)


def test_large_constants_appear_by_name_unless_asked_for(shared_smelt, artifact, tmp_path):
    weight_bytes = 128 * 64 * 4
    job = shared_smelt.compile(MODELS / "dense" / "model", artifact)["job"]
    short = shared_smelt("ir", job, "--after", "last").stdout
    assert "dense_resource<" in short
    assert len(short) < weight_bytes < len(shared_smelt("ir", job, "--after", "last", "--full").stdout)

    (tmp_path / "short.mlir").write_text(short)
    refusal = shared_smelt("compile", tmp_path / "short.mlir", "-o", tmp_path / "short.tflite", status=1)
    assert "--full" in refusal.stderr


def test_print_ir_after_all_has_a_header_for_each_pass_that_changed_the_ir(shared_smelt, artifact):
    model = MODELS / "convnet" / "model"
    passes = shared_smelt.json("trace", shared_smelt.compile(model, artifact)["job"])["passes"]
    printed = shared_smelt("compile", model, "-o", artifact, "--print-ir-after-all").stderr
    headers = iter(re.findall(r"^// -----// IR Dump After (.*) //----- //$", printed, re.MULTILINE))
    for row in passes:
        assert not row["changed"] or any(row["name"] in header for header in headers), row


def test_the_mlir_target_compiles_on_to_a_right_artifact(shared_smelt, tmp_path, artifact):
    case = Case(MODELS / "convnet")
    shared_smelt.compile(case.model, tmp_path / "model.mlir")
    text = (tmp_path / "model.mlir").read_text()
    assert '"nn.conv"' in text
    assert '"tf.' not in text
    shared_smelt.compile(tmp_path / "model.mlir", artifact)
    case.check(artifact)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_comment_ends_with_its_line(shared_smelt, tmp_path, newline):
    lines = [
        "// comment",
        "func.func @main(%x: tensor<f32>) -> tensor<f32> {",
        "return %x : tensor<f32>",
        "}",
    ]
    (tmp_path / "model.mlir").write_bytes(newline.join(lines).encode())
    assert "func.func @main" in shared_smelt("compile", tmp_path / "model.mlir", "-o", "-").stdout
