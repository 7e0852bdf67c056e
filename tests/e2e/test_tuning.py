"""`smelt tune`, and what --tuning-log makes of a log. No test depends on a measured time."""

import json
import re
import signal
import time
from pathlib import Path

import pytest

from tests.support.c_model import CModel
from tests.support.cases import assert_same_outputs
from tests.support.convolutions import layer, random_network, run
from tests.support.dumps import assert_full_dumps_recompile
from tests.support.nn_module import Module, interpret
from tests.support.nn_ops import data
from tests.support.paths import MODELS

CONVNET = MODELS / "convnet/model"
# As `smelt tune` wrote it. Every later release must read it, so it is never written again.
VERSION_1 = Path(__file__).with_name("tuning_log_v1.jsonl")
FIXED = "--input-shape=image=1,12,10,3"
QUICK = {"CFLAGS": "-O0"}
PLAIN = "NHWC,OHWI"


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def layouts(smelt, model, log, *flags):
    """Of each convolution, and then the count of transforms."""
    ir = smelt("compile", model, "-o", "-", "--tuning-log", log, *flags).stdout
    found = re.findall(r'"nn\.conv(?:"|_blocked".* layout = "(\w+))', ir)
    return [layout or "NHWC" for layout in found], ir.count('"nn.layout_transform"')


def test_tune_appends_a_record_for_each_distinct_candidate(shared_smelt, tmp_path):
    m = Module()
    x = layer(m, data(1, 6, 7, 3), 3, 8, padding="same")
    x = layer(m, m.op("relu", layer(m, x, 8, 8, padding="same")), 8, 8, pads=[1, 1, 1, 1])
    m.output("relu", layer(m, x, 8, 12, window=(1, 1)))
    model, log = m.write(tmp_path / "model.mlir"), tmp_path / "my log é.jsonl"
    scratch = tmp_path / "a b$c"
    scratch.mkdir()
    earlier = VERSION_1.read_text().rstrip("\n")
    log.write_text(earlier)
    done = shared_smelt("tune", model, "-o", log, "--json", env=QUICK | {"TMPDIR": str(scratch)})
    assert "building 11 candidates" in done.stderr
    assert not list(scratch.iterdir())
    assert log.read_text().startswith(earlier + "\n")
    records = [json.loads(line) for line in log.read_text().removeprefix(earlier + "\n").splitlines()]
    assert records == json.loads(done.stdout)["records"]
    assert all(record["version"] == 1 and record["nanoseconds"] > 0 for record in records)
    assert [(r["filter"][0], r["layout"].split(",")[0]) for r in records if r["op"] == "conv2d"] == [
        *((8, layout) for layout in ("NHWC", "NCHW4c", "NCHW8c")),
        *((12, layout) for layout in ("NHWC", "NCHW4c")),
    ]
    report = shared_smelt.compile(model, tmp_path / "model.c", "--tuning-log", log)
    assert "has records for 3 of 4 convolutions" in report["diagnostics"][0]["message"]
    outputs = CModel(tmp_path / "model.c", report, ["-O0"]).run(m.inputs)
    assert_same_outputs(outputs, interpret(shared_smelt, model, m.inputs, tmp_path))


def test_tune_loses_nothing_when_it_fails(shared_smelt, tmp_path):
    log = tmp_path / "log"
    assert (
        "set CC and CFLAGS" in shared_smelt("tune", CONVNET, "-o", log, env={"CC": "false"}, status=2).stderr
    )
    assert "nothing to tune" in shared_smelt("tune", MODELS / "dense/model", "-o", log, status=1).stderr
    assert "cannot append" in shared_smelt("tune", CONVNET, "-o", log / "below", status=2).stderr
    assert "cannot append" in shared_smelt("tune", CONVNET, "-o", tmp_path, status=2).stderr
    assert not log.exists()
    log.write_text("my notes\n")
    assert f"{log}:1: error" in shared_smelt("tune", CONVNET, "-o", log, status=1).stderr
    assert log.read_text() == "my notes\n"


def test_an_interrupted_tune_cleans_up(shared_smelt, tmp_path):
    compiler, started, scratch = tmp_path / "cc.sh", tmp_path / "started", tmp_path / "scratch"
    scratch.mkdir()
    compiler.write_text('touch "$STARTED"; exec sleep 600\n')
    env = {"CC": "sh cc.sh", "STARTED": str(started), "TMPDIR": str(scratch)}
    tune = shared_smelt.start("tune", CONVNET, "-o", tmp_path / "log", env=env, cwd=tmp_path)
    deadline = time.monotonic() + 120
    while not started.exists():
        assert tune.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)
    tune.terminate()
    tune.communicate(timeout=120)  # the compiler holds stderr open until it has gone too
    assert tune.returncode == -signal.SIGTERM
    assert not list(scratch.iterdir())
    assert not (tmp_path / "log").exists()


def test_a_log_of_version_1_is_read(shared_smelt):
    assert layouts(shared_smelt, CONVNET, VERSION_1, FIXED) == (["NHWC", "NCHW8c"], 2)
    assert layouts(shared_smelt, CONVNET, VERSION_1, "--input-shape=image=2,12,10,3") == (["NHWC"] * 2, 0)


def test_full_dumps_hold_the_log(shared_smelt, tmp_path):
    artifact = tmp_path / "model.mlir"
    job = shared_smelt.compile(CONVNET, artifact, "--tuning-log", VERSION_1, FIXED)["job"]
    assert "nn.conv_blocked" in artifact.read_text()
    assert_full_dumps_recompile(shared_smelt, job, artifact, changed_only=True)


def test_a_long_log_enters_no_report_or_snapshot(shared_smelt, tmp_path):
    record, log = json.loads(VERSION_1.read_text().splitlines()[0]), tmp_path / "log"
    log.write_text(VERSION_1.read_text() + lines_of(record | {"input": [2, i, 5, 8]} for i in range(1, 2000)))
    report = shared_smelt.compile(CONVNET, tmp_path / "model.tflite", "--tuning-log", log, FIXED)
    assert "and blocks 1" in str(report["diagnostics"])
    assert len(str(report) + shared_smelt("ir", report["job"], "--after", "import").stdout) < 100_000


def test_a_blocked_model_is_blocked_anew(shared_smelt, tmp_path):
    blocked = tmp_path / "blocked.mlir"
    shared_smelt.compile(CONVNET, blocked, FIXED, "--layout=conv2d=NCHW2c")
    assert layouts(shared_smelt, blocked, VERSION_1) == (["NHWC", "NCHW8c"], 2)
    assert layouts(shared_smelt, blocked, VERSION_1, "--pipeline=alter-op-layout") == (["NHWC", "NCHW8c"], 2)
    assert "conv_blocked" not in shared_smelt("compile", blocked, "-o", "-", "--quantize=fp16").stdout


def chain_log(times, transform):
    """For a chain whose layer i has a window of (1, i + 1). Each has its times by block size, 0 for none."""
    common = {"version": 1, "dtype": "float32", "input": [1, 4, 4, 8]}
    for i, by_block in enumerate(times):
        window = {"strides": [1, 1], "dilations": [1, 1], "pads": [0, 0, i // 2, i - i // 2], "groups": 1}
        for block, nanoseconds in by_block.items():
            timed = {"layout": f"NCHW{block}c" if block else PLAIN, "nanoseconds": nanoseconds}
            yield common | {"op": "conv2d", "filter": [8, 1, i + 1, 8]} | window | timed
    for pair in ("NHWC,NCHW4c", "NCHW4c,NHWC", "NHWC,NCHW8c", "NCHW8c,NHWC"):
        yield common | {"op": "layout_transform", "layout": pair, "nanoseconds": transform}


@pytest.mark.parametrize(
    ("times", "transform", "blocks", "transforms"),
    [
        pytest.param([{0: 1000, 4: 700, 8: 600}], 100, [8], 2, id="the fastest"),
        pytest.param([{0: 1000, 4: 700}], 200, [0], 0, id="transforms cost more than is won"),
        pytest.param([{0: 1000, 4: 700}] * 3, 200, [4, 4, 4], 2, id="layers share their transforms"),
        pytest.param([{0: 1000, 4: 970}] * 3, 0, [0, 0, 0], 0, id="within the noise"),
        pytest.param(
            [{0: 900, 4: 100}, {0: 900, 4: 999}, {0: 900, 4: 100}], 200, [4, 4, 4], 2, id="a bridge"
        ),
        pytest.param([{0: 900, 4: 100}, {0: 900, 4: 2000}, {0: 900, 4: 100}], 200, [4, 0, 4], 4, id="a gap"),
        pytest.param([{0: 900, 4: 100, 8: 200}, {0: 900, 4: 300, 8: 100}], 200, [8, 8], 2, id="a compromise"),
        pytest.param([{0: 900, 4: 100}, {0: 900, 8: 100}], 10, [4, 8], 3, id="from block to block"),
        pytest.param([{0: 900, 4: 1}, {}, {4: 1}], 1, [4, 0, 0], 2, id="no record of the default"),
        pytest.param([{0: 900, 16: 1}], 1, [0], 0, id="a block that does not divide"),
    ],
)
def test_choice(times, transform, blocks, transforms, shared_smelt, tmp_path):
    m, x = Module(), data(1, 4, 4, 8)
    for i in range(len(times)):
        x = m.op("relu", layer(m, x, 8, 8, window=(1, i + 1), padding="same"))
    m.output("tanh", x)
    model, log = m.write(tmp_path / "model.mlir"), tmp_path / "log"
    outdated = chain_log([dict.fromkeys(by_block, 5) for by_block in times], 10**9)
    log.write_text(lines_of(outdated) + lines_of(chain_log(times, transform)))
    expected = [f"NCHW{block}c" if block else "NHWC" for block in blocks]
    assert layouts(shared_smelt, model, log) == (expected, transforms)


@pytest.mark.parametrize("seed", range(4))
def test_any_plan_keeps_the_values(seed, shared_smelt, tmp_path):
    m = random_network(seed)
    model, log = m.write(tmp_path / "model.mlir"), tmp_path / "log"
    probes = shared_smelt("compile", model, "-o", "-", "--pipeline", "nn-optimize, make-tuning-probes").stdout
    names = re.findall(r'smelt.name = "(\{.*?\})"', probes)
    records = [json.loads(name.replace("\\22", '"').replace('\\"', '"')) for name in names]
    for record, draw in zip(records, abs(data(len(records), seed=seed)), strict=True):
        scale = 10**5 if record["layout"] == PLAIN else 10**4 if record["op"] == "conv2d" else 10**3
        record["nanoseconds"] = scale * float(draw)
    log.write_text(lines_of(records))
    assert set(layouts(shared_smelt, model, log)[0]) - {"NHWC"}
    outputs = run(shared_smelt, model, m.inputs, tmp_path, "--tuning-log", log)
    assert_same_outputs(outputs, interpret(shared_smelt, model, m.inputs, tmp_path))


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: "\ufeff" + text, id="BOM"),
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(lambda text: "\n" + text.replace("\n", "\n \t\n"), id="blank lines"),
        pytest.param(lambda text: text.rstrip("\n"), id="no final newline"),
        pytest.param(lambda text: re.sub(r"(\d)([],}])", r"\1.0\2", text), id="numbers with a point"),
        pytest.param(lambda text: text + "\ufeff" + text, id="two logs joined"),
        pytest.param(lambda text: text.replace('{"version"', '{ "note": "é", "version"'), id="other keys"),
    ],
)
def test_a_log_reads_the_same_however_it_is_saved(save, shared_smelt, tmp_path):
    log = tmp_path / "log"
    log.write_bytes(save(VERSION_1.read_text()).encode())
    clean, saved = (
        shared_smelt("compile", CONVNET, "-o", "-", FIXED, "--tuning-log", path, "--print-pipeline")
        for path in (VERSION_1, log)
    )
    assert (saved.stdout, saved.stderr) == (clean.stdout, clean.stderr)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("{", "not one record of JSON"),
        ("[1]", 'has no "version"'),
        pytest.param("[" * 50000, "not one record of JSON", id="deep"),
        pytest.param("1" * 70000, "more than 65536 bytes", id="long"),
        ({"version": 2}, "has version 2, but this smelt reads version 1"),
        ({"op": "dense"}, '"op" must be'),
        ({"dtype": 1}, '"dtype" must be'),
        ({"input": [1, 2, 3]}, '"input" must be a list of 4 whole numbers'),
        ({"input": [2**40] * 4}, "more elements than"),
        ({"strides": [0, 1]}, '"strides" must be'),
        ({"groups": None}, '"groups" must be'),
        ({"layout": "NCHW0c"}, "is no layout"),
        ({"op": "layout_transform", "layout": "NCHW4c,NCHW8c"}, "must go from the plain layout"),
        ({"op": "layout_transform", "layout": "NHWC"}, "must go from the plain layout"),
        ({"nanoseconds": -1}, '"nanoseconds" must be'),
        ({"nanoseconds": "1"}, '"nanoseconds" must be'),
    ],
)
def test_a_bad_line_is_named(change, message, shared_smelt, tmp_path):
    good, log = VERSION_1.read_text().splitlines()[0], tmp_path / "my.log"
    bad = change if isinstance(change, str) else json.dumps(json.loads(good) | change)
    log.write_text(f"{good}\r\n\n{bad}\n")
    error = shared_smelt("compile", CONVNET, "-o", "-", "--tuning-log", log, status=1).stderr
    assert re.search(f"{re.escape(str(log))}:3: error: .*{re.escape(message)}", error), error


def test_flags_that_cannot_work(shared_smelt, tmp_path):
    both = ["--tuning-log", VERSION_1, "--layout", "conv2d=NCHW4c"]
    assert "not both" in shared_smelt("compile", CONVNET, "-o", "-", *both, status=2).stderr
    (tmp_path / "log").touch()
    assert (
        "has no records"
        in shared_smelt("compile", CONVNET, "-o", "-", "--tuning-log", tmp_path / "log").stderr
    )
