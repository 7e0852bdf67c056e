"""The functions of tf.mlir.experimental, with their argument names."""

import re

from ._compile import compile
from ._options import AnyPath, Texts

# Strings are matched too, so that nothing inside one is taken for a location.
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_STRING_OR_LOCATION = re.compile(rf'({_STRING})| loc\((?:{_STRING}|[^"()])*+\)')


def _text(artifact: bytes, show_debug_info: bool) -> str:
    text = artifact.decode()
    return text if show_debug_info else _STRING_OR_LOCATION.sub(r"\1", text)


def run_pass_pipeline(mlir_txt: str | bytes, pass_pipeline: str, show_debug_info: bool = False) -> str:
    """Runs just these passes on a module, and returns its text, with locations if `show_debug_info`."""
    module = mlir_txt.encode() if isinstance(mlir_txt, str) else mlir_txt
    return _text(compile(module, "mlir", pipeline=pass_pipeline).artifact, show_debug_info)


def convert_saved_model(
    saved_model_path: AnyPath, exported_names: Texts = "", show_debug_info: bool = False
) -> str:
    """The model in the tf dialect, weights included.

    `exported_names` are signatures or saved functions, as a list or with commas; by default every signature.
    """
    names = exported_names.split(",") if isinstance(exported_names, str) else exported_names
    names = [name.strip() for name in names if name.strip()]
    job = compile(saved_model_path, "mlir", pipeline="", signature=names, all_signatures=not names)
    return _text(job.artifact, show_debug_info)
