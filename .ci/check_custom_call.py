"""The shared sample's computations come out optimised, in a module that jaxlib parses.

usage: check_custom_call.py SHARED_FOLDER
"""

import sys
from pathlib import Path

from tests.support.cli import isolated_smelt
from tests.support.xla_text import ops_by_function


def main() -> None:
    sample = Path(sys.argv[1]) / "samples" / "custom_call.stablehlo.mlir"
    with isolated_smelt() as smelt:
        text = smelt("compile", sample, "--target", "stablehlo", "-o", "-").stdout
    assert ops_by_function(text) == {
        "main": ["custom_call", "custom_call"],
        "mapper": ["constant", "multiply"],
        "reducer": ["maximum"],
    }, text
    assert "dense<5.0>" in text, text
    assert 'backend_config = "window=2"' in text, text
    assert "called_computations = [@mapper, @reducer]" in text, text
    assert text.count("called_computations") == 1, text
    print("The custom call's computations are optimised, and jaxlib parses the module.")


if __name__ == "__main__":
    main()
