"""Each command, against a real daemon."""

import json
import os
import re
import shutil
import signal

import pytest

from tests.support.cases import Case
from tests.support.daemon import free_tcp_url
from tests.support.paths import MODELS

DENSE = Case(MODELS / "dense")
ADD = Case(MODELS / "add")
HEADER = re.compile(r"^// -----// IR Dump After (\S+) //----- //\n", re.MULTILINE)
TWICE = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "nn.add"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %b = "nn.add"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %c = "nn.mul"(%a, %b) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %c : tensor<2xf32>
}
"""


@pytest.fixture
def twice(tmp_path):
    """A module in which `cse` has one op to remove."""
    path = tmp_path / "twice.mlir"
    path.write_text(TWICE)
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.mlir"


def test_a_miss_then_a_hit(smelt, tmp_path):
    first, second = tmp_path / "first.tflite", tmp_path / "second.TFLITE"
    miss = smelt.compile(DENSE.model, first)
    moved = shutil.copytree(DENSE.model, tmp_path / "another name")
    hit = smelt.compile(moved / "saved_model.pb", second)
    DENSE.check(first)
    assert first.read_bytes() == second.read_bytes()
    assert (miss["status"], miss["cache"]) == ("ok", "miss")
    assert hit == miss | {"cache": "hit", "miss_reason": None}
    assert re.fullmatch("[0-9a-f]{192}", miss["job"] + miss["model_hash"] + miss["artifact"]["digest"])
    assert miss["artifact"]["bytes"] == miss["files"][0]["bytes"] == first.stat().st_size
    assert miss["signatures"] == [
        {"key": "serving_default", "inputs": miss["inputs"], "outputs": miss["outputs"]}
    ]
    assert [(tensor["dtype"], tensor["shape"][0]) for tensor in miss["inputs"]] == [("float32", -1)]
    assert smelt.compile(DENSE.model, first, "--no-cache")["cache"] == "miss"


def test_a_miss_is_explained(smelt, twice, out):
    job = smelt.compile(twice, out, "--pipeline=cse")["job"]
    assert f"job {job[:12]}, cache hit\n" in smelt("compile", twice, "-o", out, "--pipeline=cse").stdout
    assert re.search(
        "cache miss: .*pipeline", smelt("compile", twice, "-o", out, "--pipeline=cse,cse").stdout
    )
    twice.write_text(TWICE.replace("nn.mul", "nn.sub"))
    assert "model" in smelt.compile(twice, out, "--pipeline=cse")["miss_reason"]


def test_tf_tfl_translate_flags(shared_smelt, tmp_path):
    done = shared_smelt(
        *("compile", "-tf-input-arrays=input0,input1", "-tf-input-shapes=4:4", "-tf-output-arrays=Add"),
        *(
            "-tf-input-data-types=DT_INT32,DT_INT32",
            ADD.model,
            "-o",
            tmp_path / "a.lite",
            "-print-ir-after-all",
        ),
    )
    ADD.check(tmp_path / "a.lite")
    assert HEADER.findall(done.stderr)[0] == "import"


def test_standard_output_holds_the_artifact_alone(shared_smelt, twice, out):
    shared_smelt.compile(twice, out, "--pipeline=cse")
    done = shared_smelt("compile", "-", "-o", "-", "--pipeline=cse", "--print-pipeline", input=TWICE)
    assert done.stdout == out.read_text()
    assert "cse" in done.stderr


def test_the_printed_pipeline_gives_the_same_artifact(shared_smelt, tmp_path):
    pipeline = shared_smelt("compile", DENSE.model, "--print-pipeline").stdout
    default = shared_smelt.compile(DENSE.model, tmp_path / "a.tflite")
    spelled = shared_smelt.compile(DENSE.model, tmp_path / "b.tflite", "--pipeline", pipeline)
    assert pipeline == default["pipeline"] + "\n"
    assert spelled["artifact"] == default["artifact"]


def test_dumps_on_a_miss_and_on_a_hit(smelt, twice, out):
    command = ("compile", twice, "-o", out, "--pipeline=cse,cse")
    miss, hit = (smelt(*command, "--print-ir-after-all").stderr for _ in range(2))
    assert miss == hit
    assert HEADER.findall(miss) == ["import", "cse", "cse"]
    assert [dump.count("nn.add") for dump in HEADER.split(miss)[2::2]] == [2, 1, 1]
    assert HEADER.findall(smelt(*command, "--print-ir-after", "import").stderr) == ["import"]
    assert "did you mean 'cse'" in smelt(*command, "--print-ir-after", "ces", status=2).stderr


def test_dumps_of_a_job_that_was_first_compiled_without_them(smelt, twice, out):
    smelt.compile(twice, out, "--pipeline=cse", "--no-snapshots")
    assert "nn.mul" in smelt("compile", twice, "-o", out, "--pipeline=cse", "--print-ir-after=cse").stderr


def test_trace_ir_and_diff(shared_smelt, twice, out):
    job = shared_smelt.compile(twice, out, "--pipeline=cse,cse")["job"][:10]
    passes = shared_smelt.json("trace", job)["passes"]
    assert [(row["index"], row["name"], row["changed"]) for row in passes] == [
        (0, "import", True),
        (1, "cse", True),
        (2, "cse", False),
    ]
    before, after = passes[0]["ops"], passes[1]["ops"]
    assert before - after == 1
    assert re.search(
        rf"^ +1  cse +[\d.]+ ms +{before} +{after}  yes$", shared_smelt("trace", job).stdout, re.M
    )

    last = shared_smelt("ir", job, "--after", "last").stdout
    assert last.count("nn.add") == 1
    assert (
        last
        == shared_smelt("ir", job, "--after=1").stdout
        == shared_smelt.json("ir", job, "--after=cse")["ir"]
    )
    assert shared_smelt("ir", job, "--after", "import", "--full").stdout.count("nn.add") == 2
    assert re.search(r'^-.*"nn.add"', shared_smelt("diff", job, "cse").stdout, re.M)
    assert shared_smelt.json("diff", job, "2") == {"diff": ""}
    assert shared_smelt.json("ir", job, "--after", "absent", status=2)["status"] == "not_found"


@pytest.mark.parametrize("command", ["trace JOB", "ir JOB --after last", "diff JOB cse", "fetch JOB -o -"])
@pytest.mark.parametrize("job", ["0123456789", "not a key", ""])
def test_an_unknown_job(shared_smelt, command, job):
    done = shared_smelt(*(job if word == "JOB" else word for word in command.split()), status=2)
    assert "job" in done.stderr
    assert done.stdout == ""


def test_detach_then_fetch(smelt, twice, out):
    job = smelt("compile", twice, "--target=mlir", "--pipeline=cse", "--detach").stdout.strip()
    report = smelt.json("fetch", job[:8], "-o", out)
    assert (report["job"], report["status"]) == (job, "ok")
    assert out.read_text() == smelt("compile", twice, "--pipeline=cse", "-o", "-").stdout


def test_a_rejected_model_leaves_the_old_output(smelt, twice, out):
    twice.write_text(TWICE.replace("%c :", "%absent :"))
    out.write_text("old")
    report = smelt.compile(twice, out, status=1)
    assert (report["status"], report["artifact"]) == ("rejected", None)
    assert report["diagnostics"][0]["location"].startswith(f"{twice}:5:")
    assert smelt.json("fetch", report["job"], "-o", out, status=1)["status"] == "rejected"
    assert out.read_text() == "old"


def test_bad_pipelines_and_targets(shared_smelt, twice, out, tmp_path):
    done = shared_smelt("compile", twice, "-o", out, "--pipeline=cse,canonicalise", "--json", status=1)
    assert "^" in done.stderr
    assert "canonicalize" in json.loads(done.stdout)["diagnostics"][0]["message"]
    assert "tflite" in shared_smelt("compile", twice, "-o", tmp_path / "a.bin", status=2).stderr


def test_jobs(smelt, twice, out, tmp_path):
    other = tmp_path / "other.mlir"
    other.write_text("not a model")
    good = smelt.compile(twice, out, "--pipeline=cse")
    bad = smelt.compile(other, out, status=1)

    def listed(*flags):
        return {row["job"]: row["status"] for row in smelt.json("jobs", *flags)["jobs"]}

    assert listed() == {good["job"]: "ok", bad["job"]: "rejected"}
    assert listed("--model", twice) == listed("--model", good["model_hash"][:8]) == {good["job"]: "ok"}
    assert re.search(rf"^{good['job'][:12]}  ok .* twice.mlir .*cse", smelt("jobs").stdout, re.M)


def test_passes_ops_stats_and_gc(smelt, twice, out):
    assert "cse" in [row["name"] for row in smelt.json("passes")["passes"]]
    assert re.search(r"^cse +function +\w", smelt("passes").stdout, re.M)
    assert "nn" in {row["dialect"] for row in smelt.json("ops")["ops"]}
    assert smelt("ops").stdout.startswith("DIALECT")
    for _ in range(3):
        smelt.compile(twice, out, "--pipeline=cse")
    stats = smelt.json("stats")
    assert (stats["hits"], stats["misses"], stats["failures"]) == (2, 1, 0)
    assert re.search(r"^hits +2$", smelt("stats").stdout, re.M)
    assert smelt.json("cache", "gc")["removed_jobs"] == 0


@pytest.mark.parametrize("transport", ["ipc", "tcp"])
def test_a_large_model_through_a_named_server(smelt, smeltd, tmp_path, out, transport):
    daemon = smeltd(url=free_tcp_url() if transport == "tcp" else "")
    count = 700_000
    digits = "".join(f"{value:08X}" for value in range(count))
    tensor = f"tensor<{count}xi32>"
    model = tmp_path / "large.mlir"
    model.write_text(
        f"func.func @main() -> {tensor} {{\n"
        f'  %c = "nn.constant"() {{value = dense<"0x{digits}"> : {tensor}}} : () -> {tensor}\n'
        f"  return %c : {tensor}\n}}\n"
    )
    for cache in ("miss", "hit"):
        out.unlink(missing_ok=True)
        assert smelt.compile(model, out, "--pipeline=", env=daemon.env)["cache"] == cache
        assert digits in out.read_text().upper()
    assert not smelt.cache.exists()


@pytest.mark.parametrize("transport", ["ipc", "tcp"])
def test_a_server_that_is_absent_and_then_comes(smelt, smeltd, twice, out, transport):
    url = free_tcp_url() if transport == "tcp" else f"ipc://{smelt.folder}/late.sock"
    env = {"SMELT_SERVER": url}
    report = smelt.compile(twice, out, env=env | {"SMELT_RETRY_SECONDS": "0"}, status=3)
    assert report["status"] == "unavailable"
    assert url in report["diagnostics"][0]["message"]
    smelt("stop", env=env)

    waiting = smelt.start("compile", twice, "-o", out, "--pipeline=cse", env=env)
    smeltd(url=url)
    assert "cache miss" in waiting.communicate(timeout=60)[0]


def test_a_silent_server_over_tcp(smelt, smeltd):
    daemon = smeltd(url=free_tcp_url())
    server = smelt.json("stats", env=daemon.env)["server_pid"]
    os.kill(server, signal.SIGSTOP)
    try:
        done = smelt("stats", env=daemon.env | {"SMELT_RETRY_SECONDS": "0"}, status=3)
    finally:
        os.kill(server, signal.SIGCONT)
    assert "does not answer" in done.stderr


def test_stop_waits_for_a_named_server(smelt, smeltd):
    daemon = smeltd()
    smelt("stop", env=daemon.env)
    assert daemon.process.wait(timeout=5) == 0
