"""Runs ONNX's own node tests: enough must pass, and every other one must be refused by name.

usage: python .ci/check_onnx_nodes.py SHARED
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime

onnxruntime.disable_telemetry_events()

LEAST_SHARE = {"run": 0.98, "tflite": 0.97}
REFUSAL = re.compile(r"FAIL \w+: smelt exited 1: .* cannot be converted.*: (onnx|nn)\.\w")
# Their expected outputs wrap -236 around to 20, where the op's definition saturates.
WRONGLY_EXPECTED = "node_qlinearmatmul_*_int8_*"


def expect_onnxruntime(case: Path) -> None:
    """onnxruntime takes no float16 scales, so it gets the float32 twin of the model."""
    with np.load(case / "data_0.npz") as data:
        arrays = dict(data)
    inputs = {
        name.removeprefix("in:"): x.astype(np.float32) if x.dtype == np.float16 else x
        for name, x in arrays.items()
        if name.startswith("in:")
    }
    twin = case.with_name(case.name.replace("float16", "float32"))
    session = onnxruntime.InferenceSession(twin / "model.onnx", providers=["CPUExecutionProvider"])
    [arrays["out:y"]] = session.run(["y"], inputs)
    np.savez(case / "data_0.npz", **arrays)


def judge(target: str, output: str, case_count: int) -> list[str]:
    *failures, summary = output.splitlines() or ["no output"]
    print(f"{target}: {summary}")
    faults = [f"{target}: {line}" for line in failures if not REFUSAL.match(line)]
    passed = re.match(r"(\d+) passed", summary)
    if not passed or int(passed[1]) < LEAST_SHARE[target] * case_count:
        faults.append(f"{target}: under {LEAST_SHARE[target]:.0%} of {case_count} cases pass")
    return faults


def main(shared: Path) -> int:
    tests = Path(onnx.__file__).parent / "backend/test/data/node"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, shared / "corpus/make_onnx_node.py", tests, folder], check=True)
        for case in Path(folder).glob(WRONGLY_EXPECTED):
            expect_onnxruntime(case)
        case_count = len(list(Path(folder).iterdir()))
        conform = [sys.executable, str(shared / "conformance/conform"), "--corpus", folder, "--quiet"]
        runs = {
            target: subprocess.Popen([*conform, "--target", target], stdout=subprocess.PIPE, text=True)
            for target in LEAST_SHARE
        }
        faults = [
            fault for target, run in runs.items() for fault in judge(target, run.communicate()[0], case_count)
        ]
    for fault in faults:
        print(fault)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
