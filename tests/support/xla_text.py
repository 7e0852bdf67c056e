"""Reads StableHLO text with jaxlib's parser and verifier."""

from jax.interpreters import mlir
from jaxlib.mlir import ir


def ops_by_function(text: str) -> dict[str, list[str]]:
    """The names of each function's StableHLO ops, without their dialect."""
    with mlir.make_ir_context():
        module = ir.Module.parse(text)
        assert module.operation.verify()
        return {
            ir.StringAttr(function.attributes["sym_name"]).value: [
                op.operation.name.removeprefix("stablehlo.")
                for op in function.regions[0].blocks[0]
                if op.operation.name != "func.return"
            ]
            for function in module.body
        }
