"""The module `smelt`, against a real daemon."""

import html.parser
import os
import pickle
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import smelt
from tests.support.cases import Case, assert_same_outputs, read_data
from tests.support.daemon import free_tcp_url, wait_until
from tests.support.paths import MODELS, ROOT

DENSE, ADD, CUT = Case(MODELS / "dense"), Case(MODELS / "add"), Case(MODELS / "frozen" / "cut")
STRANGE = b"""
node {name: "a" op: "Placeholder" attr {key: "dtype" value {type: DT_FLOAT}}
      attr {key: "shape" value {shape {dim {size: 2}}}}}
node {name: "b" op: "Strange" input: "a"}
"""
TWICE = """
func.func @main(%a: tensor<2xf32> {smelt.name = "file"}) -> (tensor<2xf32> {smelt.name = "z loc(\\"q\\")"}) {
  %0 = "nn.add"(%a, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32> loc("one (\\"1\\"))")
  %1 = "nn.add"(%a, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32> loc("two")
  %2 = "nn.mul"(%0, %1) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32> loc("product")
  return %2 : tensor<2xf32>
}
"""


def check(case, artifact, folder):
    (folder / "checked.tflite").write_bytes(artifact)
    case.check(folder / "checked.tflite")


def start_script(text, *arguments, env=None):
    env = os.environ | {"PYTHONPATH": str(ROOT / "client" / "python")} | (env or {})
    return subprocess.Popen(
        [sys.executable, "-c", text, *arguments], env=env, stdout=subprocess.PIPE, text=True
    )


@pytest.fixture
def cli(shared_smelt):
    return shared_smelt


def test_a_job_has_the_artifact_and_every_pass(cli, tmp_path):
    job = smelt.compile(DENSE.model, no_cache=True)
    check(DENSE, job.artifact, tmp_path)
    assert (job.status, job.cache, smelt.compile(str(DENSE.model)).cache) == ("ok", "miss", "hit")
    assert [(tensor.dtype, tensor.shape) for tensor in job.inputs] == [("float32", (-1, 128))]
    assert job.signatures["serving_default"].outputs == job.outputs
    assert [step.name for step in job.passes] == [row["name"] for row in cli.json("trace", job.key)["passes"]]
    assert '"tf.MatMul"' in job.ir(after=0)
    assert "tfl.fully_connected" in job.ir()
    assert re.search(r'^-.*"tf.MatMul"', job.diff("tf-to-nn"), re.MULTILINE)
    assert smelt.compile(job.ir(job.passes[3], full=True).encode()).artifact == job.artifact
    assert smelt.fetch(job.key[:10]).artifact == pickle.loads(pickle.dumps(job)).artifact == job.artifact
    assert job.key in [row["job"] for row in smelt.jobs(DENSE.model)]


def test_bytes_and_lists(tmp_path):
    shapes = {"features": [None, None, None, read_data(CUT.folder / "data_0.npz")[0]["features"].shape[3]]}
    arrays = {key: CUT.settings[key] for key in ("input_arrays", "output_arrays")}
    check(CUT, smelt.compile(CUT.model.read_bytes(), input_shape=shapes, **arrays).artifact, tmp_path)


def test_c_code_in_memory_and_on_disk(tmp_path):
    shape = {smelt.compile(DENSE.model).inputs[0].name: (3, 128)}
    job = smelt.compile(DENSE.model, "c", name="net", weights="net.bin", input_shape=shape)
    assert job.inputs[0].shape == (3, 128)
    assert list(job.files) == ["net.c", "net.h", "net.bin"]
    written = smelt.compile(
        DENSE.model, output=tmp_path / "net.c", weights=tmp_path / "net.bin", input_shape=shape
    )
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == job.files == written.files
    (tmp_path / "copy").mkdir()
    job.save(tmp_path / "copy" / "net.c")
    assert {path.name: path.read_bytes() for path in (tmp_path / "copy").iterdir()} == job.files


def test_warnings_are_pythons():
    with pytest.warns(smelt.CompileWarning, match="1") as caught:
        smelt.compile(DENSE.model, "stablehlo")
    assert caught[0].filename == __file__


def test_a_detached_job_is_waited_for_when_needed(tmp_path):
    job = smelt.compile(ADD.model, detach=True, no_cache=True)
    check(ADD, job.artifact, tmp_path)
    assert (job.status, job.cache) == ("ok", "miss")


def test_run_takes_and_gives_arrays():
    inputs, expected = read_data(DENSE.folder / "data_0.npz")
    assert_same_outputs(smelt.run(DENSE.model, inputs), expected)
    assert_same_outputs(smelt.run(DENSE.model, np.asfortranarray(*inputs.values())), expected)
    smelt.compile(DENSE.model, inputs=inputs, expect=expected, check_each=True)
    with pytest.raises(smelt.RejectedError, match="differs"):
        smelt.compile(
            DENSE.model, inputs=inputs, expect={name: value + 1 for name, value in expected.items()}
        )
    outputs = smelt.run(TWICE.encode(), {"file": [1.0, -3.0]})
    assert {name: value.tolist() for name, value in outputs.items()} == {'z loc("q")': [4, 36]}


def test_a_failure_has_its_diagnostics_and_its_job():
    with pytest.raises(smelt.RejectedError, match="Strange") as caught:
        smelt.compile(STRANGE)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.diagnostics[0].severity, error.diagnostics[0].location) == ("error", "b")
    assert error.job.passes[-1].failed
    assert "tf.Strange" in error.job.ir(0)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: smelt.compile("absent.onnx"), smelt.UsageError, "absent.onnx"),
        (lambda: smelt.compile("--help"), smelt.UsageError, "cannot read '--help'"),
        (lambda: smelt.compile(b"func.func @main("), smelt.RejectedError, "^<model>:1:"),
        (lambda: smelt.compile(ADD.model, pipline="cse"), smelt.UsageError, "did you mean '--pipeline'"),
        (lambda: smelt.compile(ADD.model, pipeline=True), smelt.UsageError, "needs a value"),
        (lambda: smelt.compile(ADD.model, pipeline="a\0"), smelt.UsageError, "null byte"),
        (lambda: smelt.compile(ADD.model, "wasm"), smelt.UsageError, "no target 'wasm'"),
        (lambda: smelt.compile(object()), TypeError, "a path or bytes"),
        (lambda: smelt.run(ADD.model, {"a": ["text"]}), smelt.UsageError, "array of numbers"),
        (lambda: smelt.compile(ADD.model).ir("absent"), smelt.NotFoundError, "absent"),
        (lambda: smelt.fetch("0" * 64), smelt.NotFoundError, "0000"),
    ],
)
def test_errors_are_typed(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_an_absent_daemon(cli, monkeypatch):
    monkeypatch.setenv("SMELT_SERVER", f"ipc://{cli.folder}/absent")
    monkeypatch.setenv("SMELT_RETRY_SECONDS", "0")
    with pytest.raises(smelt.UnavailableError, match="cannot reach"):
        smelt.compile(ADD.model)


def test_every_flag_of_compile_is_a_keyword(cli):
    flags = re.findall(r"^  --([a-z-]+)", cli("compile", "--help").stdout, re.MULTILINE)
    keywords = {flag.replace("-", "_") for flag in flags} - {"help", "json", "target", "output_dir"}
    assert keywords - set(smelt.Options.__annotations__) == set(), (
        "add them in client/python/smelt/_options.py"
    )


def test_printed_ir_reaches_standard_error(capsys):
    smelt.compile(ADD.model, print_ir_after="tf-to-nn")
    assert "IR Dump After tf-to-nn" in capsys.readouterr().err


def test_run_pass_pipeline():
    plain = smelt.run_pass_pipeline(TWICE, "cse")
    assert plain.count("nn.add") == 1
    assert plain.count("loc(") == 1
    assert r'"z loc(\22q\22)"' in plain or r'"z loc(\"q\")"' in plain
    assert smelt.run_pass_pipeline(plain, "") == plain
    assert 'loc("product")' in smelt.run_pass_pipeline(TWICE, "cse", show_debug_info=True)
    with pytest.raises(smelt.RejectedError, match=r"\^"):
        smelt.run_pass_pipeline(TWICE, "cse,absent")


@pytest.mark.filterwarnings("ignore:.*becomes 1")
def test_convert_saved_model(tmp_path):
    text = smelt.convert_saved_model(DENSE.model)
    assert "tf.MatMul" in text
    assert "loc(" not in text
    check(DENSE, smelt.compile(text.encode()).artifact, tmp_path)
    assert "stablehlo.dot" in smelt.run_pass_pipeline(
        text, "tf-to-nn-pipeline,fix-input-sizes,nn-to-stablehlo-pipeline"
    )
    both = MODELS / "two_signatures" / "model"
    assert re.findall(r"func.func @(\w+)", smelt.convert_saved_model(both)) == ["embed", "score"]
    assert re.findall(r"func.func @(\w+)", smelt.convert_saved_model(both, "score")) == ["score"]


def test_threads():
    def scaled(factor):
        return smelt.run(TWICE.encode(), [factor, 0.0]).popitem()[1][0]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(scaled, range(12))) == [4 * factor**2 for factor in range(12)]


FORKING = """
import multiprocessing, sys, smelt
first = smelt.compile(sys.argv[1])
with multiprocessing.get_context("fork").Pool(2) as pool:
    print([job.artifact == first.artifact for job in pool.map(smelt.compile, [sys.argv[1]] * 3)])
print([name for name in ("numpy", "tensorflow") if name in sys.modules])
"""


def test_forked_workers_reach_a_network_daemon(smeltd):
    script = start_script(FORKING, ADD.model, env=smeltd(url=free_tcp_url()).env)
    assert script.communicate(timeout=120)[0] == "[True, True, True]\n[]\n"


INTERRUPTED = """
import signal, sys, smelt
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    smelt.compile(b"model", pipeline=sys.argv[1])
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_cancels_the_job(cli, fake_smeltd, tmp_path):
    env = fake_smeltd().env
    script = start_script(INTERRUPTED, f"gate:{tmp_path}/gate", env=env)
    wait_until(lambda: cli.json("stats", env=env)["running"] == 1)
    script.send_signal(signal.SIGINT)
    assert script.communicate(timeout=120)[0] == "interrupted\n"
    wait_until(lambda: cli.json("stats", env=env)["running"] == 0)


@pytest.mark.parametrize("order", [[], ["file", "file"], ["other"]])
def test_an_input_order_names_each_input_once(order):
    with pytest.raises(smelt.RejectedError, match="they are file, not"):
        smelt.compile(TWICE.encode(), input_order=order)


def test_graphs_and_a_nodes_fate():
    job = smelt.compile(TWICE.encode(), "mlir")
    assert [node["op"] for node in job.graph(0)["nodes"]] == ["input", "nn.add", "nn.add", "nn.mul", "output"]
    assert [node["op"] for node in job.graph()["nodes"]] == ["input", "nn.add", "nn.square", "output"]
    assert job.graph(format="dot").startswith("digraph")
    assert "nn.square" in str(job.graph("last", "model-explorer"))
    assert job.trace_node("two")["fate"] == "merged"
    with pytest.raises(smelt.NotFoundError):
        job.trace_node("absent")


def test_a_notebook_shows_the_report_in_a_frame():
    job, tags = smelt.compile(TWICE.encode()), []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(job._repr_html_())
    ((tag, attributes),) = tags
    assert (tag, attributes["sandbox"], attributes["srcdoc"]) == ("iframe", "allow-scripts", job.report())
    assert job.report().lower().startswith("<!doctype html>")
    assert smelt.Job({"job": "0" * 64})._repr_html_().startswith("<pre>&lt;smelt.Job 000000000000")


def test_quantizing_on_arrays():
    samples = np.random.default_rng(0).uniform(-1, 1, (20, 128))
    job = smelt.compile(DENSE.model, quantize="int8", calibration=samples, io_type="int8", layer_errors=True)
    assert [tensor.dtype for tensor in job.inputs + job.outputs] == ["int8", "int8"]
    assert 0 < job.layer_errors[0].error < 0.05
    again = smelt.compile(
        DENSE.model, quantize="int8", calibration=samples, io_type=("int8", "int8"), layer_errors=True
    )
    assert (again.key, again.cache) == (job.key, "hit")
