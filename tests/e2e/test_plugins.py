"""smeltd --plugin, and what is said when a pass fails."""

import re
import subprocess

import numpy as np
import pytest

from tests.support.cases import Case
from tests.support.cli import TIMEOUT_SECONDS
from tests.support.nn_module import Module
from tests.support.nn_ops import Constant
from tests.support.paths import BUILD, MODELS, ROOT, SMELTD

EXAMPLE = BUILD / "lib" / "example_plugin.so"
FAULTY = BUILD / "tests" / "faulty_plugin.so"
ADD = MODELS / "add" / "add.pbtxt"


@pytest.fixture
def plugged(smelt, smeltd):
    """The CLI, talking to a daemon with both plugins."""
    smelt.env |= smeltd("--plugin", EXAMPLE, "--plugin", FAULTY).env
    yield smelt
    del smelt.env["SMELT_SERVER"]


@pytest.fixture
def subtraction(tmp_path):
    path = tmp_path / "sub.pbtxt"
    path.write_text(ADD.read_text().replace('"Add"', '"Sub"'))
    return path


def convolution(folder):
    module = Module()
    weights = np.linspace(-1, 1, 64, dtype=np.float32).reshape(8, 1, 1, 8)
    module.output("conv", np.ones((1, 2, 2, 8), np.float32), Constant(weights), Constant(weights[0, 0, 0]))
    return module.write(folder / "conv.mlir")


def test_the_example_plugin(plugged, tmp_path):
    assert {"expand-relu", "widest-blocks"} <= {row["name"] for row in plugged.json("passes")["passes"]}
    case = Case(MODELS / "dense")
    pipeline = "tf-to-nn-pipeline, nn-optimize, expand-relu"
    job = plugged.compile(case.model, tmp_path / "m.tflite", "--pipeline", pipeline, "--check-each")["job"]
    case.check(tmp_path / "m.tflite")
    assert re.search(r'^-.*"nn.relu".*^\+.*"nn.max"', plugged("diff", job, "expand-relu").stdout, re.M | re.S)
    flags = ["-o", "-", "--check-each", "--pipeline", "nn-optimize, widest-blocks"]
    assert 'layout = "NCHW8c"' in plugged("compile", convolution(tmp_path), *flags).stdout
    assert (
        "did you mean 'expand-relu'"
        in plugged("compile", ADD, "-o", "-", "--pipeline=expandrelu", status=1).stderr
    )


def test_the_plugins_hash_is_in_the_job_key(smelt, smeltd, tmp_path):
    rebuilt, moved = tmp_path / "rebuilt.so", tmp_path / "moved.so"
    rebuilt.write_bytes(EXAMPLE.read_bytes() + b"\0")
    moved.write_bytes(EXAMPLE.read_bytes())
    reports = []
    for plugin in (EXAMPLE, moved, rebuilt):
        daemon = smeltd("--plugin", plugin)
        reports.append(smelt.compile(ADD, tmp_path / "m.tflite", env=daemon.env))
        if plugin == rebuilt:
            replay = smelt("ir", reports[0]["job"], "--after=0", "--full", env=daemon.env, status=2)
            assert "was made with other plugins" in replay.stderr
        assert daemon.stop() == 0
    assert [report["cache"] for report in reports] == ["miss", "hit", "miss"]


def test_a_client_cannot_name_a_plugin(shared_smelt):
    assert "--plugin" in shared_smelt("compile", ADD, "-o", "-", "--plugin", EXAMPLE, status=2).stderr


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (["tests/newer_plugin.so"], "built for version 2 of the IR API, and this smeltd has version 1"),
        (["tests/unbound_plugin.so"], "smelt_ir_not_yet_invented; was it built for a newer smelt?"),
        (["tests/clashing_plugin.so"], "its pass 'cse' has a name that is taken"),
        (["lib/example_plugin.so"] * 2, "its pass 'expand-relu' has a name that is taken"),
        (["lib/libsmelt.so"], "does not define smelt_ir_plugin"),
        (["CMakeCache.txt"], "cannot load the plugin"),
        (["lib"], "it is not a shared library"),
        (["absent.so"], "No such file"),
    ],
)
def test_a_bad_plugin_stops_the_start(smelt, files, reason):
    command = [SMELTD, *(f"--plugin={BUILD / name}" for name in files)]
    done = subprocess.run(command, env=smelt.env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert done.returncode == 2
    assert reason in done.stderr


def test_the_daemon_and_the_library_export_the_whole_api():
    header = (ROOT / "compiler" / "api" / "smelt_ir.h").read_text()
    declared = set(re.findall(r"\b(smelt_ir_\w+)\(", header))
    for binary in (SMELTD, BUILD / "lib" / "libsmelt-ir.so"):
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", binary], text=True)
        assert set(re.findall(r" T (smelt_ir_\w+)", symbols)) == declared
    assert set(re.findall(r" T ([a-z]\w+)", symbols)) == declared


@pytest.mark.parametrize("target", ["tflite", "stablehlo", "tosa", "c"])
def test_check_each_names_a_wrong_pass_wherever_it_stands(plugged, subtraction, tmp_path, target):
    flags = ["--target", target, "--check-each"]
    job = plugged.compile(subtraction, tmp_path / "out", *flags)["job"]
    passes = [row["name"] for row in plugged.json("trace", job)["passes"][1:]]
    # First, last, and on either side of each conversion.
    borders = [index for index, name in enumerate(passes) if "-to-" in name]
    for place in sorted({0, len(passes), *borders, *(index + 1 for index in borders)}):
        pipeline = ",".join([*passes[:place], "spoil-sub", *passes[place:]])
        report = plugged.compile(subtraction, tmp_path / "out", *flags, "--pipeline", pipeline, status=1)
        verdict = (
            "the module, and the result cannot be checked"
            if "nn-to-cgen" in passes[:place]
            else "the results"
        )
        assert f"the pass 'spoil-sub' ({place + 1}) changed {verdict}" in report["diagnostics"][0]["message"]


def test_misbehaving_passes_fail_their_job_alone(plugged, subtraction, tmp_path):
    def error_of(pipeline, *flags, status=1, model=subtraction):
        return plugged("compile", model, "-o", "-", "--pipeline", pipeline, *flags, status=status).stderr

    assert "the pass 'add-second-main' failed: the name 'main' is taken" in error_of("add-second-main")
    assert "the pass 'call-nothing' left IR that is not valid" in error_of("call-nothing")
    assert "the pass 'spoil-sub' failed: there is no subtraction" in error_of("spoil-sub", model=ADD)
    assert "(1) removed or renamed a signature" in error_of("rename-main{argument=other}", "--check-each")
    assert "needs more memory" in error_of("exhaust-memory", status=3)
    assert "changes values on purpose" in error_of("spoil-sub-openly", "--check-each", status=0)
    conv = convolution(tmp_path)
    assert "may read the IR, but not change it" in error_of(
        "meddling-layout{argument=NCHW4c}", model=conv, status=0
    )
    assert "sideways" in error_of("meddling-layout{argument=sideways}", model=conv)


def reproduce(smelt, *arguments):
    """Gives the command that a failing compile prints, once it has shown the same error."""
    first = smelt("compile", *arguments, status=1).stderr
    (command,) = re.findall(r"^  (smelt ir .*)$", first, re.M)
    env = smelt.env | {"PATH": f"{BUILD / 'bin'}:{smelt.env['PATH']}"}
    again = subprocess.run(
        ["sh", "-c", command], env=env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert again.returncode == 1, again.stderr
    # The pass has another index when it runs alone.
    first_lines = {re.sub(r" \(\d+\)", "", text.splitlines()[0]) for text in (first, again.stderr)}
    assert len(first_lines) == 1
    return command


@pytest.mark.parametrize("flags", [[], ["--no-snapshots"], ["--rewrite", "neg(x) -> x;" * 200]])
def test_the_printed_command_reproduces_a_failure(shared_smelt, tmp_path, flags):
    rule = """add(x, y) -> less(custom_call("it's $(false) `false` \\\\ é", x), y)"""
    reproduce(shared_smelt, ADD, "-o", tmp_path / "m.tflite", "--rewrite", rule, *flags)


def test_the_ir_of_a_failed_job_is_that_before_the_pass(shared_smelt, tmp_path):
    model = tmp_path / "m.pbtxt"
    model.write_text(ADD.read_text().replace('op: "Add"', 'op: "Frobnicate"'))
    command = reproduce(shared_smelt, model, "-o", tmp_path / "m.tflite")
    assert "--pipeline 'builtin.module(tf-to-nn)'" in command
    for name in ("last", "tf-to-nn"):
        assert "tf.Frobnicate" in shared_smelt("ir", command.split()[2], "--after", name).stdout


def test_a_failed_check_is_reproduced_on_the_same_inputs(plugged, subtraction, tmp_path):
    inputs = tmp_path / "Zoë's $inputs.npz"
    np.savez(inputs, input0=np.arange(4, dtype=np.int32), input1=np.full(4, 70, np.int32))
    flags = ["--check-each", "--inputs", inputs, "--pipeline", "tf-to-nn-pipeline, spoil-sub"]
    assert "--inputs" in reproduce(plugged, subtraction, "-o", "-", *flags)
