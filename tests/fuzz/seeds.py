"""Writes each fuzz target's seeds, made of the project's own models and tests, and a list of them.

usage: python -m tests.fuzz.seeds FOLDER
"""

import importlib
import io
import json
import re
import struct
import sys
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import onnx.parser

from tests.support import wire
from tests.support.cli import Smelt, isolated_smelt
from tests.support.paths import MODELS, ROOT

SEPARATOR = b"\n--next file--\n"
CHECKPOINT = ["variables/variables.index", "variables/variables.data-00000-of-00001"]
LARGEST = 65536
MIXED = MODELS / "mixed.mlir"
BUNDLE = ROOT / "tests" / "caches" / "bundle-1.smeltbundle"


def table(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"tests.e2e.{module}"), name)


def onnx_models(_: Smelt) -> Iterator[bytes]:
    examples = table("test_onnx_ops", "EXAMPLES") + table("test_onnx_rare_ops", "ONE_OF_EACH")
    examples += table("test_onnx_fused_transformers", "ONE_OF_EACH")
    for example in {example.model.graph.node[0].op_type: example for example in examples}.values():
        yield example.model.SerializeToString()
    for example in table("test_onnx_control_flow", "GRAPHS").values():
        yield example.model.SerializeToString()
    yield onnx.parser.parse_model(table("test_custom_calls", "ONNX")).SerializeToString()


def graph_defs(_: Smelt) -> Iterator[bytes]:
    yield (MODELS / "frozen" / "model.pb").read_bytes()


def protobuf_texts(_: Smelt) -> Iterator[bytes]:
    yield (MODELS / "add" / "add.pbtxt").read_bytes()
    yield table("test_custom_calls", "GRAPH_DEF").encode()


def pass_tests() -> list[Path]:
    return sorted((ROOT / "tests" / "passes").rglob("*.mlir"))


def converted(smelt: Smelt, models: list[bytes], target: str, *flags: str) -> Iterator[bytes]:
    given, made = smelt.folder / "given", smelt.folder / "made"
    for model in models:
        given.write_bytes(model)
        if smelt("compile", given, "-o", made, "--target", target, *flags, status=None).returncode == 0:
            yield made.read_bytes()


def mlir_texts(smelt: Smelt) -> Iterator[bytes]:
    for path in [*pass_tests(), MIXED]:
        yield re.sub(rb"(?m)^ *//.*\n", b"", path.read_bytes())
    for name in ("NESTED", "COMPOSITE"):
        yield table("test_custom_calls", name).encode()
    some = [MIXED.read_bytes(), *list(onnx_models(smelt))[::8]]
    for target in ("stablehlo", "tosa"):
        yield from converted(smelt, some, target)
    for pipeline in ("", "onnx-to-nn,nn-to-cgen-pipeline", "onnx-to-nn,nn-to-tfl-pipeline"):
        yield from converted(smelt, some[::2], "mlir", "--pipeline", pipeline)


def tflite_files(smelt: Smelt) -> Iterator[bytes]:
    models = [MIXED.read_bytes(), table("test_custom_calls", "NESTED").encode(), *onnx_models(smelt)]
    yield from converted(smelt, models + [path.read_bytes() for path in pass_tests()], "tflite")
    np.savez(smelt.folder / "samples.npz", arg0=samples())
    flags = "--quantize", "int8", "--calibration", str(smelt.folder / "samples.npz")
    yield from converted(smelt, models[:1], "tflite", *flags)


def folders(names: list[str], models: list[str]) -> Iterator[bytes]:
    for model in models:
        yield SEPARATOR.join((MODELS / model / "model" / name).read_bytes() for name in names)


def saved_models(_: Smelt) -> Iterator[bytes]:
    return folders(
        ["saved_model.pb", *CHECKPOINT], ["no_signatures", "tf1", "two_functions", "two_signatures"]
    )


def checkpoints(_: Smelt) -> Iterator[bytes]:
    return folders(CHECKPOINT, ["tf1", "two_signatures"])


def pipelines(smelt: Smelt) -> Iterator[bytes]:
    for path in pass_tests():
        yield from re.findall(rb"--pipeline '([^']+)'", path.read_bytes())
    for row in smelt.json("passes")["passes"]:
        yield row["name"].encode()
        if row["kind"] == "pipeline":
            yield row["detail"].encode()


def rules(_: Smelt) -> Iterator[bytes]:
    for path in [
        ROOT / "docs" / "rules.md",
        *sorted((ROOT / "tests").rglob("test_rules*.py")),
        *pass_tests(),
    ]:
        yield from re.findall(rb"[`'\"]([a-z_0-9]+\([^`'\n]* -> [^`'\n]*)[`'\"]", path.read_bytes())
    yield b"\xef\xbb\xbf# two rules\r\nrelu(x) -> tanh(x)\r\n\r\nmul(x, c) -> add(x, c) if constant(c)"


def tuning_logs(_: Smelt) -> Iterator[bytes]:
    common = {"version": 1, "dtype": "float32", "input": [1, 4, 4, 4]}
    conv = {"filter": [4, 3, 3, 4], "strides": [1, 1], "dilations": [1, 1], "pads": [1] * 4, "groups": 1}
    records = [
        common | conv | {"op": "conv2d", "layout": "NHWC,OHWI", "nanoseconds": 900},
        common | conv | {"op": "conv2d", "layout": "NCHW2c,OIHW2o2i", "nanoseconds": 50.5},
        common | {"op": "layout_transform", "layout": "NHWC,NCHW2c", "nanoseconds": 7},
        common | {"op": "layout_transform", "layout": "NCHW2c,NHWC", "nanoseconds": 7},
    ]
    for count in (2, 4):
        yield "\n".join(map(json.dumps, records[:count])).encode()


def samples() -> Any:
    return np.linspace(-1, 1, 64, dtype=np.float32).reshape(1, 4, 4, 4)


def npz_files(_: Smelt) -> Iterator[bytes]:
    x = samples()
    for array in (x, np.asfortranarray(x), x.astype(">f8"), x.astype(np.int8), np.stack([x, x])):
        for save in (np.savez, np.savez_compressed):
            out = io.BytesIO()
            save(out, arg0=array)
            yield out.getvalue()


def messages(smelt: Smelt) -> Iterator[bytes]:
    report = smelt.compile(MIXED, smelt.folder / "made", "--target", "tflite")
    bodies: dict[str, wire.Message] = {
        "submit": wire.submission(b"module {}", "cse", label="m", ticket="t", wait_ms=5, no_cache=True)
        | {"sources": [{"path": "m", "checksums": [1, -1]}]},
        "dump": {"job": "ab", "pass": "1", "ticket": "t"},
        "put": {"chunks": [{"digest": bytes(32), "data": b"abc"}]},
        "wait": {"job": "ab", "ticket": "t", "wait_ms": 1},
        "read": {"digest": "ab", "offset": 3},
        "ir": {"job": "ab", "pass": "last"},
        "jobs": {"model": "ab", "limit": 2},
        "gc": {"max_bytes": 1},
    }
    for method, body in bodies.items():
        yield msgpack.packb({"v": 1, "method": method, "token": "t"} | body)
    result = {key: report[key] for key in ("signatures", "diagnostics")}
    trace = [{"index": 0, "name": "import", "changed": True, "ops": 3}]
    for reply in ({"job": "ab", "state": "done", "result": result}, {"passes": trace}):
        yield msgpack.packb({"v": 1, "status": "ok"} | reply)
    yield msgpack.packb({"v": 1, "status": "rejected", "message": "no"})


def bundles(_: Smelt) -> Iterator[bytes]:
    """A bundle of one chunk, and the manifests of real jobs."""
    bundle = BUNDLE.read_bytes()
    chunk = struct.pack("<II", 1, 1) + sha256(b"a").digest()
    seal = sha256(bytes(32) + chunk).digest()
    yield bundle[:16] + chunk + b"a" + struct.pack("<II", 3, 32) + sha256(seal).digest() + seal
    at = 16
    while at < len(bundle):
        kind, size = struct.unpack_from("<II", bundle, at)
        at += 40 + size
        if kind == 2:
            yield bundle[at - size : at]


SEEDS: dict[str, Callable[[Smelt], Iterator[bytes]]] = {
    "onnx": onnx_models,
    "graph_def": graph_defs,
    "protobuf_text": protobuf_texts,
    "tflite": tflite_files,
    "mlir": mlir_texts,
    "saved_model": saved_models,
    "checkpoint": checkpoints,
    "pipeline": pipelines,
    "rules": rules,
    "tuning_log": tuning_logs,
    "npz": npz_files,
    "rpc": messages,
    "bundle": bundles,
}


def main() -> None:
    folder = Path(sys.argv[1])
    with isolated_smelt() as smelt:
        for target, make in SEEDS.items():
            (folder / target).mkdir(parents=True)
            findings = sorted((ROOT / "tests" / "fuzz" / "findings" / target).glob("*"))
            seeds = [*make(smelt), *(path.read_bytes() for path in findings)]
            paths: list[Path] = []
            for seed in dict.fromkeys(seed for seed in seeds if len(seed) <= LARGEST):
                paths.append(folder / target / str(len(paths)))
                paths[-1].write_bytes(seed)
            (folder / f"{target}.list").write_text(",".join(map(str, paths)))


if __name__ == "__main__":
    main()
