"""Runs an outside conformance suite on its convolutional cases with blocked layouts, interpreted and as C.

Each case gets one of the block sizes, in turn; with --whole it gets all three.

usage: PYTHONPATH=. python .ci/check_layouts.py FOLDER_WITH_CONFORMANCE_AND_CORPUS [--whole]
"""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.cases import Case
from tests.support.cli import Smelt, isolated_smelt
from tests.support.paths import SMELT

BLOCKS = (4, 8, 16)
THREE_CHANNELS = "onnx_conv_3ch"


def flags(block: int) -> list[str]:
    ranks = enumerate(["W", "HW", "DHW"], 1)
    return [f"--layout=conv{rank}d=NC{axes}{block}c,OI{axes}{block}o{block}i" for rank, axes in ranks]


def optimised(smelt: Smelt, case: Case, *more: str) -> tuple[str, str]:
    """The nn ops, without large constants, and the diagnostics."""
    report = smelt.compile(case.model, smelt.folder / "model.mlir", *case.flags, *more)
    remarks = "\n".join(diagnostic["message"] for diagnostic in report["diagnostics"])
    return smelt("ir", report["job"], "--after", "last").stdout, remarks


def check_three_channels(smelt: Smelt, case: Case) -> None:
    ir, remarks = optimised(smelt, case, "--layout=conv2d=NCHW4c,OIHW4o4i")
    print(f"{THREE_CHANNELS}: {remarks}")
    assert re.search(r"convolution '.+' stays in NHWC: .* channels, 3, .* block size 4", remarks)
    first, *later = re.findall(r'"(nn\.conv\w*)"', ir)
    assert (first, set(later)) == ("nn.conv", {"nn.conv_blocked"}), (first, later)
    assert not re.search(r"[<x]0x", ir), "a shape has a 0"


def main(folder: Path, whole: bool) -> int:
    cases = {path.parent.name: Case(path.parent) for path in sorted(folder.glob("corpus/*/case.json"))}
    chosen: dict[int, list[str]] = {block: [] for block in BLOCKS}
    with isolated_smelt() as smelt:
        check_three_channels(smelt, cases[THREE_CHANNELS])
        names = [name for name, case in cases.items() if '"nn.conv' in optimised(smelt, case)[0]]
        for index, name in enumerate(names):
            counts = {
                b: optimised(smelt, cases[name], *flags(b))[0].count('"nn.conv_blocked"') for b in BLOCKS
            }
            fitting = [block for block in BLOCKS if counts[block]] or BLOCKS
            for block in BLOCKS if whole else [fitting[index % len(fitting)]]:
                chosen[block].append(name)
            print(f"{name}: blocked convolutions by block size: {counts}", flush=True)
    failures = 0
    for block in BLOCKS:
        for target in ("run", "c") if chosen[block] else ():
            print(f"Blocks of {block}, target {target}: ", end="", flush=True)
            command = [sys.executable, str(folder / "conformance/conform"), "--quiet", "--smelt", str(SMELT)]
            command += ["--target", target, *(f"--flag={flag}" for flag in flags(block)), *chosen[block]]
            failures += subprocess.run(command).returncode != 0
    return int(failures > 0)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--whole"]):
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), bool(sys.argv[2:])))
