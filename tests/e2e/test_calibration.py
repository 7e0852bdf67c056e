"""--calibration: the file's forms and faults, the methods, threads, and the cache of ranges."""

import numpy as np
import pytest

from tests.support.litert import LiteModel
from tests.support.paths import MODELS
from tests.support.quantization import operators, relative_error
from tests.support.quantized_models import convnet, float_model, weights

PAIR = "g (float[N,4] a, float[2,4] b) => (float[N,4] y, float[2,4] z) { y = Tanh (a) z = Tanh (b) }"
A, B = np.linspace(-1, 3, 24, dtype=np.float32).reshape(6, 4), np.ones((12, 4), np.float32)
RECALLED = "the ranges come from the cache"


def is_recalled(report):
    return any(RECALLED in row["message"] for row in report["diagnostics"])


def input_steps(path):
    return next(outputs[0]["quantization"] for name, _, outputs in operators(path) if name == "QUANTIZE")


FORMS = {
    "joined": lambda path: np.savez(path, a=A, b=B),
    "stacked": lambda path: np.savez(path, a=A[:, None], b=B.reshape(6, 2, 4)),
    "mixed, with more arrays": lambda path: np.savez(path, labels=np.arange(6), b=B.reshape(6, 2, 4), a=A),
    "compressed": lambda path: np.savez_compressed(path, a=A, b=B),
    "other types": lambda path: np.savez(path, a=A.astype(">f8"), b=B.astype(np.uint8)),
    "Fortran order": lambda path: np.savez(path, a=np.asfortranarray(A), b=np.asfortranarray(B)),
    "with the signature": lambda path: np.savez(path, **{"serving_default/a": A, "a": 9 * A, "in:b": B}),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_the_file(shared_smelt, tmp_path, form):
    model = float_model(tmp_path, PAIR)
    FORMS[form](model.calibration)
    assert input_steps(model.quantize(shared_smelt)["path"]) == (np.float32(4 / 255), -64)


def damaged(path):
    np.savez(path, a=A, b=B)
    path.write_bytes(path.read_bytes().replace(A[5].tobytes(), A[4].tobytes()))


def truncated(path):
    np.savez_compressed(path, a=A, b=B)
    path.write_bytes(path.read_bytes()[:-30])


def with_number(number):
    return lambda path: np.savez(path, a=np.where(A[4, 1] == A, number, A), b=B)


EXPECTED = "float32[N, 4] (N samples joined along the batch axis) or float32[N, ?, 4] (stacked)"
FAULTS = {
    "no bytes": (
        lambda path: path.write_bytes(b""),
        f"expected 'a' as {EXPECTED}, but the file has no arrays",
    ),
    "no arrays": (np.savez, "but the file has no arrays"),
    "no samples": (
        lambda path: np.savez(path, a=A[:0], b=B[:0]),
        f"is empty, float32[0, 4]; expected {EXPECTED}",
    ),
    "misnamed": (
        lambda path: np.savez(path, x=A, b=B),
        f"expected 'a' as {EXPECTED}, but the file has 'x', 'b'",
    ),
    "misshapen": (lambda path: np.savez(path, a=A[:, :3], b=B), f"'a' is float32[6, 3]; expected {EXPECTED}"),
    "low rank": (lambda path: np.savez(path, a=A[0], b=B), f"'a' is float32[4]; expected {EXPECTED}"),
    "part of a batch": (lambda path: np.savez(path, a=A, b=B[:11]), "expected float32[N * 2, 4]"),
    "unequal counts": (lambda path: np.savez(path, a=A, b=B[:4]), "'a' has 6 samples and 'b' has 2"),
    "NaN": (with_number(np.nan), "sample 4 of the input 'a' holds NaN at element 1; expected finite numbers"),
    "infinity": (with_number(-np.inf), "holds -inf at element 1"),
    "objects": (lambda path: np.savez(path, a=A.astype(object), b=B), "does not hold plain"),
    "text": (lambda path: path.write_text("1,2,3,4\n"), "not as numpy.savez writes it"),
    "damaged": (damaged, "truncated or corrupt"),
    "truncated": (truncated, "truncated or corrupt"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_of_the_file(shared_smelt, tmp_path, fault):
    model, (write, message) = float_model(tmp_path, PAIR), FAULTS[fault]
    write(model.calibration)
    flags = ["--quantize", "int8", "--calibration", model.calibration]
    assert (
        message in shared_smelt("compile", model.path, "-o", tmp_path / "m.tflite", *flags, status=1).stderr
    )


def test_no_file(shared_smelt, tmp_path):
    command = ["compile", float_model(tmp_path, PAIR).path, "-o", tmp_path / "m.tflite"]
    said = shared_smelt(*command, "--quantize", "int8", status=1).stderr
    assert "needs --calibration FILE.npz" in said
    assert f"'a': {EXPECTED}" in said
    assert (
        "needs --quantize"
        in shared_smelt(*command, "--calibration", tmp_path / "samples.npz", status=2).stderr
    )


def test_the_first_sample_that_cannot_run_is_named(shared_smelt, tmp_path):
    samples = [{"ids": np.array([index])} for index in (0, 1, 2, 9, 8, 7)]
    model = float_model(
        tmp_path, "g (int64[1] ids) => (float[1,4] y) { y = Gather (table, ids) }", samples, table=A
    )
    flags = ["--quantize", "int8", "--calibration", model.calibration]
    assert (
        "cannot be run on sample 3" in shared_smelt("compile", model.path, "-o", "-", *flags, status=1).stderr
    )


def test_every_signature_is_calibrated(shared_smelt, tmp_path):
    model, artifact = MODELS / "two_signatures" / "model", tmp_path / "m.tflite"
    inputs = {}
    for key in ("embed", "score"):
        with np.load(model.with_name(key) / "data_0.npz") as arrays:
            inputs[key] = {name[3:]: arrays[name] for name in arrays if name.startswith("in:")}
    np.savez(
        tmp_path / "s.npz", **{f"{key}/{name}": x[None] for key in inputs for name, x in inputs[key].items()}
    )
    shared_smelt.compile(model, tmp_path / "float.tflite", "--all-signatures")
    shared_smelt.compile(
        model,
        artifact,
        "--all-signatures",
        "--quantize=int8",
        "--integer-only",
        "--calibration",
        tmp_path / "s.npz",
    )
    for key, given in inputs.items():
        exact = LiteModel(tmp_path / "float.tflite").run(given, key)
        assert relative_error(LiteModel(artifact).run(given, key), exact) < 0.03


def test_state_carries_from_sample_to_sample(shared_smelt, tmp_path):
    (tmp_path / "sum.mlir").write_text("""
        "nn.global"() {sym_name = "total", value = dense<0.0> : tensor<2xf32>} : () -> ()
        func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
          %old = "nn.load"() {global = @total} : () -> tensor<2xf32>
          %new = "nn.add"(%old, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
          "nn.store"(%new) {global = @total} : (tensor<2xf32>) -> ()
          return %new : tensor<2xf32>
        }""")
    np.savez(tmp_path / "s.npz", np.ones((51, 2), np.float32))
    shared_smelt.compile(
        tmp_path / "sum.mlir", tmp_path / "m.tflite", "--quantize=int8", "--calibration", tmp_path / "s.npz"
    )
    model = LiteModel(tmp_path / "m.tflite")
    totals = [model.run({"arg0": np.ones(2, np.float32)})["result0"][0] for _ in range(40)]
    np.testing.assert_allclose(totals, np.arange(1, 41), atol=0.2)


def test_methods_leave_an_outlier_out(shared_smelt, tmp_path):
    x = np.random.default_rng(1).normal(size=(100, 1, 40000)).astype(np.float32)
    x[50, 0, 0] = 30
    model = float_model(
        tmp_path, "g (float[1,40000] x) => (float[1,40000] y) { y = Tanh (x) }", [{"x": row} for row in x]
    )
    widths = {
        method: 255 * input_steps(model.quantize(shared_smelt, "--calibration-method", method)["path"])[0]
        for method in ("minmax", "percentile", "mse")
    }
    assert widths["minmax"] == pytest.approx(np.ptp(x))
    assert widths["percentile"] == pytest.approx(np.ptp(np.percentile(x, [0.01, 99.99])), abs=0.05)

    def squared_error(low, high):
        step = (high - low) / 255
        return np.mean((np.round(x.clip(low, high) / step) * step - x) ** 2)

    scale, zero = input_steps(model.quantize(shared_smelt, "--calibration-method", "mse")["path"])
    least = min(squared_error(-4, high) for high in range(4, 31, 2))
    assert (
        squared_error((-128 - zero) * scale, (127 - zero) * scale) < 1.02 * least < squared_error(x.min(), 30)
    )


def test_ranges_are_cached_apart_from_the_artifact(smelt, tmp_path):
    model = convnet(tmp_path)
    fixed = "--input-shape=x=1,3,12,12"
    assert not is_recalled(model.quantize(smelt, fixed))
    for flags in (["--io-type", "int8"], ["--keep-float", "sum"], ["--target", "tosa"]):
        recalled = model.quantize(smelt, fixed, *flags)
        assert (recalled["cache"], is_recalled(recalled)) == ("miss", True)
        smelt("stop")
    fresh = model.quantize(smelt, fixed, *flags, "--no-cache")
    assert (fresh["artifact"], is_recalled(fresh)) == (recalled["artifact"], False)
    assert not is_recalled(model.quantize(smelt, fixed, "--calibration-method", "mse"))
    np.savez(model.calibration, x=2 * model.samples[0]["x"])
    assert not is_recalled(model.quantize(smelt, fixed))


@pytest.mark.parametrize("method", ["minmax", "mse"])
def test_any_number_of_threads_gives_the_same_job(smelt, smeltd, tmp_path, method):
    model, results = convnet(tmp_path), []
    for workers in (1, 3):
        daemon = smeltd(
            "--workers", workers, url=f"ipc://{smelt.folder}/{workers}.sock", cache=tmp_path / str(workers)
        )
        flags = [
            "--quantize=int8",
            "--calibration",
            model.calibration,
            "--calibration-method",
            method,
            "--layer-errors",
        ]
        report = smelt.compile(model.path, tmp_path / "m.tflite", *flags, env=daemon.env)
        results.append((report["artifact"], report["diagnostics"]))
    assert results[0] == results[1]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_samples_need_not_fit_the_jobs_memory(smelt, smeltd, tmp_path, save):
    model = float_model(
        tmp_path, "g (float[1,4096] x) => (float[1,2] y) { y = MatMul (x, w) }", w=weights(4096, 2)
    )
    x = np.zeros((2500, 4096), np.float32)  # 41 MB
    x[-1, -1] = 255
    save(model.calibration, x=x)
    daemon = smeltd("--workers", 2, "--job-memory", "32M")
    smelt.compile(
        model.path,
        tmp_path / "m.tflite",
        "--quantize=int8",
        "--calibration",
        model.calibration,
        env=daemon.env,
    )
    assert input_steps(tmp_path / "m.tflite") == (1, -128)
