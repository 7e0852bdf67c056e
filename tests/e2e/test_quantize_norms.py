"""--quantize int8 of L2 normalisation, and of the sums and roots that norms are made of."""

import numpy as np
import pytest

from tests.support.quantized_models import float_model

FORMS = {
    "LpNormalization": "y = LpNormalization <axis = 1> (x)",
    "a floor under the norm": "n = ReduceL2 (x, axis) c = Max (n, tiny) y = Div (x, c)",
    "a floor under the sum": (
        "q = Mul (x, x) s = ReduceSum (q, axis) c = Max (s, tiny) r = Sqrt (c) y = Div (x, r)"
    ),
}


def normalizer(folder, form, shape, gains, tiny=1e-12):
    random = np.random.default_rng(0)
    samples = [{"x": np.float32(random.normal(size=(1, *shape)) * gain)} for gain in gains]
    text = f"g (float[N,{','.join(map(str, shape))}] x) => (float[] y) {{ {FORMS[form]} }}"
    return float_model(folder, text, samples, axis=[1], tiny=tiny)


@pytest.mark.parametrize("shape", [(16,), (16, 3, 2), (16, 2, 3, 2)])
@pytest.mark.parametrize("form", FORMS)
def test_rows_of_any_norm_are_integer(shared_smelt, tmp_path, form, shape):
    model = normalizer(tmp_path, form, shape, range(12))
    assert model.error(model.quantize(shared_smelt, "--integer-only")["path"]) < 0.04


def test_rows_of_one_element(shared_smelt, tmp_path):
    samples = [{"x": np.float32([[number]])} for number in (-3, -0.1, 0, 0.2, 1, 5)]
    text = f"g (float[N,1] x) => (float[] y) {{ {FORMS['a floor under the sum']} }}"
    model = float_model(tmp_path, text, samples, axis=[1], tiny=1e-20)
    assert model.error(model.quantize(shared_smelt, "--integer-only")["path"]) < 0.01


@pytest.mark.parametrize("gain", [1, 100])
def test_long_rows_of_like_norms_keep_fine_steps(shared_smelt, tmp_path, gain):
    """LiteRT's kernel, with its steps of 1/128, would be off by 0.05."""
    model = normalizer(tmp_path, "a floor under the norm", (512,), np.linspace(gain, 2 * gain, 12))
    assert model.error(model.quantize(shared_smelt, "--integer-only")["path"]) < 0.025


def test_a_floor_that_matters_is_kept(shared_smelt, tmp_path):
    model = normalizer(tmp_path, "a floor under the norm", (16,), np.linspace(0, 4, 12), tiny=3.0)
    assert model.error(model.quantize(shared_smelt, "--integer-only")["path"]) < 0.06


@pytest.mark.parametrize("output", ["model.c", "model.tosa"])
@pytest.mark.parametrize("form", FORMS)
def test_other_targets_spell_it_out(shared_smelt, tmp_path, form, output):
    normalizer(tmp_path, form, (16,), [1] * 12).quantize(shared_smelt, "--integer-only", output=output)
