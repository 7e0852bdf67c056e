"""`smelt report`: the file and the data in it. tests/browser has the page itself."""

import base64
import gzip
import json
import re

from tests.support.paths import MODELS

CONVNET = MODELS / "convnet" / "model"
PART = re.compile(r'<script type="text/plain" id="part-([\w-]+)">([^<]*)</script>')
MARKUP = "</script><img src=x>"
MODEL = f"""
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {{
  %y = "OP"(%x) : (tensor<4xf32>) -> tensor<4xf32> loc("{MARKUP}")
  return %y : tensor<4xf32>
}}
"""


def parts_of(page):
    return {name: gzip.decompress(base64.b64decode(digits)).decode() for name, digits in PART.findall(page)}


def test_it_holds_what_the_other_commands_print(shared_smelt, tmp_path):
    job = shared_smelt.compile(CONVNET, tmp_path / "model.tflite")
    key, path = job["job"], tmp_path / "a repört.html"
    assert shared_smelt.json("report", key, "-o", path) == {"report": str(path)}
    page = path.read_text()
    assert page == shared_smelt("report", key, "-o", "-").stdout
    assert "default-src 'none'" in page
    parts = parts_of(page)
    summary, passes = json.loads(parts["job-0"]), shared_smelt.json("trace", key)["passes"]
    assert (summary["passes"], summary["diagnostics"]) == (passes, job["diagnostics"])
    assert (summary["status"], summary["bytes"]) == ("ok", job["artifact"]["bytes"])
    changed = [row["index"] for row in passes if row["changed"]]
    assert [name for name in parts if name.startswith("ir-")] == [f"ir-{index}" for index in changed]
    for index in changed[1], changed[-1]:
        assert parts[f"ir-{index}"] == shared_smelt("ir", key, "--after", index).stdout
        assert parts[f"graph-{index}"] == shared_smelt("graph", key, "--after", index).stdout
        assert parts[f"diff-{index}"] == shared_smelt("diff", key, index).stdout.split("\n", 2)[2]
    assert shared_smelt.json("trace", key, "--node", "sequential/re_lu/Relu6") in json.loads(parts["nodes-0"])


def test_a_failed_job_has_one_and_no_name_reaches_its_markup(shared_smelt, tmp_path):
    model = tmp_path / '<b>"odd\\.mlir'
    model.write_text(MODEL.replace("OP", "my.unknown"))
    key = shared_smelt.compile(model, tmp_path / "out.tflite", status=1)["job"]
    page = shared_smelt("report", key, "-o", "-").stdout
    assert MARKUP not in page
    assert model.name not in page
    parts = parts_of(page)
    summary = json.loads(parts["job-0"])
    assert (summary["status"], summary["label"]) == ("rejected", model.name)
    assert MARKUP in [story["node"] for story in json.loads(parts["nodes-0"])]


def test_without_snapshots_it_has_the_figures_alone(shared_smelt, tmp_path):
    (tmp_path / "model.mlir").write_text(MODEL.replace("OP", "nn.sin"))
    key = shared_smelt.compile(tmp_path / "model.mlir", tmp_path / "out.tflite", "--no-snapshots")["job"]
    parts = parts_of(shared_smelt("report", key, "-o", "-").stdout)
    assert list(parts) == ["job-0"]
    assert json.loads(parts["job-0"])["passes"][0]["name"] == "import"


def test_a_failure_leaves_an_older_file_alone(shared_smelt, tmp_path):
    key = shared_smelt.compile(CONVNET, tmp_path / "model.tflite")["job"]
    older = tmp_path / "report.html"
    older.write_text("older")
    shared_smelt("report", "0" * 64, "-o", older, status=2)
    assert older.read_text() == "older"
    for output in tmp_path, tmp_path / "missing" / "report.html":
        assert str(output) in shared_smelt("report", key, "-o", output, status=2).stderr
