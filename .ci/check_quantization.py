"""Quantizes every float case of a corpus in every mode, runs the artifact in LiteRT, and bounds its error.

usage: PYTHONPATH=. python .ci/check_quantization.py CORPUS [PATTERN...]
"""

import sys
from pathlib import Path

import numpy as np

from tests.support.cases import Case, read_data
from tests.support.cli import Smelt, isolated_smelt
from tests.support.litert import LiteModel
from tests.support.quantization import relative_error, save_samples

# Of the outputs' root mean square. Most cases have random weights, which lose far more than trained ones.
MOST_ERROR = {"fp16": 0.01, "dynamic": 0.2, "int8": 0.2}
# These need more than one scale to a tensor can give, in any tool.
SENSITIVE = {
    ("onnx_yolo", "int8"): 0.5,  # its boxes are decoded within the model
    ("public_onnx_silero_vad", "int8"): 20,  # a spectrogram, and an output near 0
    ("public_onnx_yunet", "int8"): 1,  # one output is below a sigmoid's first step
    ("public_tf_basic_pitch", "fp16"): 0.06,  # the logarithm of a spectrogram
    ("public_tf_basic_pitch", "int8"): 1.2,
}


def check_mode(smelt: Smelt, case: Case, mode: str) -> float:
    """Returns the error on the case's first data set, which is also what int8 is calibrated on."""
    inputs, expected = read_data(case.folder / "data_0.npz")
    artifact = smelt.folder / "model.tflite"
    flags = ["--calibration", save_samples(smelt.folder / "samples.npz", [inputs])] if mode == "int8" else []
    smelt.compile(case.model, artifact, *case.flags, "--quantize", mode, "--no-snapshots", *flags)
    errors = [relative_error(LiteModel(artifact, xnnpack).run(inputs), expected) for xnnpack in (False, True)]
    return float(np.max(errors))


def main(corpus: Path, patterns: list[str]) -> int:
    folders = sorted(path.parent for pattern in patterns for path in corpus.glob(f"{pattern}/case.json"))
    cases = [case for case in map(Case, folders) if not case.settings.get("quantized")]
    faults = [] if cases else ["there is no float case"]
    with isolated_smelt() as smelt:
        for case in cases:
            figures = []
            for mode, usual in MOST_ERROR.items():
                most = SENSITIVE.get((case.folder.name, mode), usual)
                try:
                    error = check_mode(smelt, case, mode)
                    figures.append(f"{mode} {error:.2g}")
                    assert error <= most, f"the error {error:.2g} is above {most}"
                except (AssertionError, RuntimeError, ValueError) as fault:
                    faults.append(f"{case.folder.name}, {mode}: {fault}")
            print(f"{case.folder.name}: {', '.join(figures)}", flush=True)
    for line in faults:
        print("FAIL", line)
    print(f"{len(cases)} cases in {len(MOST_ERROR)} modes, {len(faults)} faults")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:] or ["*"]))
