"""What `Attention` makes of the keys that a mask hides, against onnxruntime."""

import numpy as np
import pytest

from tests.support.onnx_models import Input, check, image, node

QKV = image(2, 4, 3, 8), image(2, 2, 5, 8), image(2, 2, 5, 7)


def masks(visible, *fills):
    return [visible, *(np.where(visible, 0, fill).astype(np.float32) for fill in fills)]


@pytest.mark.parametrize("mask", masks(np.tri(3, 5, -1, dtype=bool), -np.inf))
def test_a_query_that_sees_no_key_gives_zeros(shared_smelt, tmp_path, mask):
    check(shared_smelt, tmp_path, node("Attention", *QKV, Input(mask), opset=23))


@pytest.mark.parametrize("mask", masks(np.tri(3, 5, 1, dtype=bool), -np.inf, np.finfo(np.float32).min))
def test_a_cap_keeps_masked_keys_hidden(shared_smelt, tmp_path, mask):
    check(shared_smelt, tmp_path, node("Attention", *QKV, Input(mask), softcap=2.0, opset=23))


def test_a_cap_keeps_the_future_hidden(shared_smelt, tmp_path):
    check(shared_smelt, tmp_path, node("Attention", *QKV, is_causal=1, softcap=2.0, opset=23))
