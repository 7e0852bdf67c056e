"""Runs a .tflite file in LiteRT, through its signatures."""

from pathlib import Path
from typing import Any

import numpy.typing as npt
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.schema_py_generated import Model

Tensors = dict[str, npt.NDArray[Any]]


def count_ops(path: Path) -> int:
    """In all subgraphs."""
    model = Model.GetRootAs(path.read_bytes())
    return sum(model.Subgraphs(index).OperatorsLength() for index in range(model.SubgraphsLength()))


class LiteModel:
    """One loaded artifact; calls with other input sizes resize it in place."""

    def __init__(self, path: Path, xnnpack: bool = True) -> None:
        resolver = OpResolverType.BUILTIN if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self._interpreter = Interpreter(model_path=str(path), experimental_op_resolver_type=resolver)
        self._runners: dict[str | None, Any] = {}
        #: {key: {"inputs": names, "outputs": names}}
        self.signatures: dict[str, dict[str, list[str]]] = self._interpreter.get_signature_list()

    @property
    def ops(self) -> list[str]:
        """The first subgraph's operators, such as "CONV_2D", in order and without any delegate's."""
        names = [op["op_name"] for op in self._interpreter._get_ops_details()]
        return [name for name in names if name != "DELEGATE"]

    def _runner(self, signature: str | None) -> Any:
        if signature not in self._runners:
            self._runners[signature] = self._interpreter.get_signature_runner(signature)
        return self._runners[signature]

    def input_shapes(self, signature: str | None = None) -> dict[str, list[int]]:
        """Declared shapes, with -1 for an unknown dimension."""
        details = self._runner(signature).get_input_details()
        return {name: detail["shape_signature"].tolist() for name, detail in details.items()}

    def run(self, inputs: Tensors, signature: str | None = None) -> Tensors:
        outputs: Tensors = self._runner(signature)(**inputs)
        return outputs
