"""Reads, changes and builds smelt's IR. `smelt.compile` takes a Module as it takes a file."""

import ctypes
import itertools
import numbers
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from ._compile import Model, compile
from ._ir_library import IrError, Session, decode, encode, handle_array
from ._options import Options

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["Builder", "Function", "IrError", "Mlir", "Module", "Op", "Value", "Visitor", "load"]

_ELEMENTS = {"bool": "i1", "bfloat16": "bf16"} | {
    f"{name}{bits}": f"{prefix}{bits}"
    for name, prefix in [("int", "i"), ("uint", "ui"), ("float", "f")]
    for bits in (8, 16, 32, 64)
}


@dataclass(frozen=True)
class Mlir:
    """An attribute that Python has no value for, as MLIR text: `Mlir("f32")`, `Mlir("@callee")`."""

    text: str


def _quoted(data: bytes) -> str:
    return '"' + "".join(chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02X}" for c in data) + '"'


def _attribute_text(value: object) -> str:
    match value:
        case Mlir(text):
            return text
        case bool():
            return str(value).lower()
        case str():
            return _quoted(encode(value))
        case bytes():
            return _quoted(value)
        case numbers.Integral():
            return str(value)
        case float():
            # By its bits, which also serves for infinities.
            single = ctypes.c_float(value).value
            return f"0x{struct.pack('>f', single).hex()} : f32"
        case Mapping():
            entries = (f"{_quoted(encode(key))} = {_attribute_text(item)}" for key, item in value.items())
            return "{" + ", ".join(entries) + "}"
        case list() | tuple() | range():
            return "[" + ", ".join(map(_attribute_text, value)) + "]"
    if to_list := getattr(value, "tolist", None):
        return _attribute_text(to_list())
    raise TypeError(f"an attribute cannot be a {type(value).__name__}; write it as Mlir(text)")


@dataclass(frozen=True, repr=False)
class _Handle:
    _session: Session
    _handle: int

    def _call(self, name: str, *arguments: Any) -> Any:
        return self._session(name, self._handle, *arguments)

    def _values(self, name: str) -> "list[Value]":
        return [Value(self._session, handle) for handle in self._call(name)]

    def _own(self, value: "Value") -> int:
        if not isinstance(value, Value):
            raise TypeError(
                f"expected a Value, not {type(value).__name__}; Builder.constant makes one of numbers"
            )
        if value._session is not self._session:
            raise IrError("the value belongs to another module; copy its op with Builder.copy")
        return value._handle


class Value(_Handle):
    """An op's result, or an argument of a function or region."""

    @property
    def type(self) -> str:
        """As in "tensor<1x?xf32>"."""
        return str(self._call("type"))

    @property
    def dtype(self) -> str:
        """As numpy names it."""
        return str(self._call("dtype"))

    @property
    def shape(self) -> tuple[int, ...] | None:
        """With -1 for an unknown size; None if the rank is unknown."""
        if "<*x" in self.type:
            return None
        rank = ctypes.c_size_t()
        return tuple(self._call("shape", ctypes.byref(rank))[: rank.value])

    @property
    def producer(self) -> "Op | None":
        """None for an argument."""
        self._call("type")
        handle = self._session.attempt("producer", self._handle)
        return _op(self._session, handle) if handle else None

    @property
    def use_count(self) -> int:
        return int(self._call("use_count"))

    @property
    def constant(self) -> "NDArray[Any] | None":
        """A copy of the elements, if constants alone decide them. bfloat16 comes as float32."""
        import numpy as np

        size, shape = ctypes.c_size_t(), self.shape or ()
        with self._session.lock:
            address = self._session.attempt("constant", self._handle, ctypes.byref(size))
            if not address:
                return None
            data = bytearray((ctypes.c_char * size.value).from_address(address))
        if shape.count(-1) > 1:
            raise IrError(f"the constant's type is {self.type}; run infer-shapes first")
        if self.dtype == "bfloat16":
            return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(shape)
        return np.frombuffer(data, self.dtype).reshape(shape)

    def replace_with(self, replacement: "Value") -> None:
        """In every use that comes after the replacement's definition."""
        self._call("replace", self._own(replacement))

    def __repr__(self) -> str:
        return f"<Value {self._session.attempt('type', self._handle) or 'of an erased op'}>"


class Op(_Handle):
    @property
    def name(self) -> str:
        """As in "nn.add"."""
        return str(self._call("name"))

    @property
    def source(self) -> str:
        """The model's node that it came from, or ""."""
        return str(self._call("source"))

    @property
    def parent(self) -> "Op":
        return _op(self._session, self._call("parent"))

    @property
    def is_erased(self) -> bool:
        return self._session.attempt("name", self._handle) is None

    @property
    def operands(self) -> list[Value]:
        return self._values("operands")

    @property
    def results(self) -> list[Value]:
        return self._values("results")

    @property
    def result(self) -> Value:
        if len(results := self.results) != 1:
            raise IrError(f"'{self.name}' has {len(results)} results, not one")
        return results[0]

    @property
    def attributes(self) -> dict[str, Any]:
        """Those that are written on the op."""
        self._call("name")
        names = (self._session.attempt("attribute_name", self._handle, index) for index in itertools.count())
        return {
            name: self.attribute(name) for name in itertools.takewhile(lambda name: name is not None, names)
        }

    def attribute(self, name: str) -> Any:
        """A bool, int, float, str, list of ints or else Mlir. One that is left out gives its default."""
        text = self._call("attribute", name)
        size, number = ctypes.c_size_t(), ctypes.c_double()
        if text in ("true", "false"):
            return text == "true"
        if text.startswith('"'):
            address = self._call("attribute_string", name, ctypes.byref(size))
            return decode(ctypes.string_at(address, size.value))
        if integers := self._session.attempt("attribute_integers", self._handle, name, ctypes.byref(size)):
            return integers[: size.value] if text.startswith(("[", "array")) else integers[0]
        if self._session.attempt("attribute_float", self._handle, name, ctypes.byref(number)):
            return number.value
        return Mlir(text)

    def walk(self) -> "list[Op]":
        """All that the op holds, in post-order: operands before their users, contents before their op."""
        return [_op(self._session, handle) for handle in self._call("walk")]

    def set_attribute(self, name: str, value: object) -> None:
        """None removes it."""
        self._call("set_attribute", name, None if value is None else _attribute_text(value))

    def set_operand(self, index: int, value: Value) -> None:
        self._call("set_operand", range(len(self.operands))[index], self._own(value))

    def replace_with(self, replacements: Value | Sequence[Value]) -> None:
        """Gives its results' uses to other values, and erases it. Its own results leave it as it is.

        If some use cannot take its replacement, this raises, and the uses that could have taken theirs.
        """
        values = list(replacements) if isinstance(replacements, Sequence) else [replacements]
        if len(values) != len(self.results):
            raise IrError(f"'{self.name}' has {len(self.results)} results, but is given {len(values)}")
        if values == self.results:
            return
        for result, value in zip(self.results, values, strict=True):
            result.replace_with(value)
        self.erase()

    def erase(self) -> None:
        """Its results must be unused."""
        self._call("erase")

    def __repr__(self) -> str:
        return "<erased Op>" if self.is_erased else f"<Op {self.name} {self.source!r}>"


class Function(Op):
    """Public functions are the model's signatures."""

    @property
    def symbol(self) -> str:
        """Its own name, such as "main"."""
        return str(self.attribute("sym_name"))

    @property
    def inputs(self) -> dict[str, Value]:
        return {self._call("input_name", i): value for i, value in enumerate(self._values("inputs"))}

    @property
    def outputs(self) -> dict[str, Value]:
        return {self._call("output_name", i): value for i, value in enumerate(self._values("outputs"))}

    def add_input(self, type: str, name: str | None = None) -> Value:
        return Value(self._session, self._call("add_input", type, name))

    def add_output(self, value: Value, name: str | None = None) -> None:
        self._call("add_output", self._own(value), name)

    def rename(self, name: str) -> None:
        self._call("rename", name)


class Module(Op):
    """`Module()` is empty; `Module(text)` parses MLIR of any dialect."""

    def __init__(self, text: str | bytes = "") -> None:
        session, data = Session(), encode(text) if isinstance(text, str) else text
        super().__init__(session, session("parse", data, len(data)))

    @property
    def functions(self) -> dict[str, Function]:
        return {op.symbol: op for op in self.walk() if isinstance(op, Function)}

    @property
    def main(self) -> Function:
        """The first public function. A SavedModel's is named by its signature's key."""
        for function in self.functions.values():
            if function.attribute("sym_visibility") == "public":
                return function
        raise IrError("the module has no public function")

    def __getitem__(self, name: str) -> Function:
        return Function(self._session, self._call("function", name))

    def add_function(self, name: str, public: bool = True) -> Function:
        return Function(self._session, self._call("add_function", name, public))

    def clone_function(self, function: Function, name: str | None = None) -> Function:
        """From this module or another, with the functions and variables that it refers to."""
        original = _mirror(self._session, function)(function)
        return Function(self._session, self._call("clone_function", original, name))

    def verify(self) -> None:
        self._call("verify")

    def __str__(self) -> str:
        """With large constants by name only."""
        return str(self._call("print", False))

    def __bytes__(self) -> bytes:
        """With all constants, so that it compiles."""
        return encode(self._call("print", True))

    def __reduce__(self) -> Any:
        return Module, (bytes(self),)


def _op(session: Session, handle: int) -> Op:
    kind = {"func.func": Function, "builtin.module": Module}.get(session("name", handle), Op)
    op: Op = object.__new__(kind)
    _Handle.__init__(op, session, handle)
    return op


def _all_handles(session: Session, module: int) -> list[int]:
    handles = []
    for op in session("walk", module):
        is_function = session("name", op) == "func.func"
        handles += [op, *session("inputs" if is_function else "results", op)]
    return handles


def _mirror(session: Session, op: Op) -> Callable[[Op | Value], int]:
    """Modules share no memory, so another's ops are reached through a copy, kept while that is unchanged."""
    if not isinstance(op, Op):
        raise TypeError(f"expected an Op, not {type(op).__name__}")
    source = op._session
    if source is session:
        return lambda item: item._handle if item._session is session else 0
    if session.mirrors.get(source, (None,))[0] != source.edits:
        while not isinstance(op, Module):
            op = op.parent
        text = bytes(op)
        copies = _all_handles(session, session("parse", text, len(text)))
        session.mirrors[source] = (
            source.edits,
            dict(zip(_all_handles(source, op._handle), copies, strict=True)),
        )
    handles = session.mirrors[source][1]
    return lambda item: handles.get(item._handle, 0) if item._session is source else 0


class Builder:
    """Builds before an op, or at the end of a function. Each op of nn is a method: `b.softmax(x, axis=1)`."""

    def __init__(self, place: Op) -> None:
        self.place = place

    def build(
        self,
        name: str,
        operands: Sequence[Value] = (),
        attributes: Mapping[str, object] | None = None,
        types: str | Sequence[str] | None = None,
    ) -> Op:
        """An op of any dialect. `types` are needed where they do not follow from the operands."""
        handles = [self.place._own(operand) for operand in operands]
        listed = types if types is None or isinstance(types, str) else f"({', '.join(types)})"
        text = _attribute_text(attributes or {})
        handle = self.place._call("build", name, handle_array(handles), len(handles), text, listed)
        return _op(self.place._session, handle)

    def __getattr__(self, name: str) -> Callable[..., Value]:
        if name.startswith("_"):
            raise AttributeError(name)

        def build_one(*operands: Value, types: str | None = None, **attributes: object) -> Value:
            return self.build(f"nn.{name.removesuffix('_')}", operands, attributes, types).result

        return build_one

    def constant(self, data: "ArrayLike", dtype: str | None = None) -> Value:
        """Python's own floats become float32, and its ints int32, unless `dtype` says otherwise."""
        import numpy as np

        array = np.asarray(data, dtype)
        if dtype is None and not hasattr(data, "dtype"):
            array = np.asarray(data, {"f": "float32", "i": "int32"}.get(array.dtype.kind))
        if array.dtype.name not in _ELEMENTS:
            raise IrError(f"a constant cannot hold {array.dtype.name}")
        text = f"tensor<{''.join(f'{size}x' for size in array.shape)}{_ELEMENTS[array.dtype.name]}>"
        content = array.astype(array.dtype.newbyteorder("="), copy=False).tobytes()
        return Value(self.place._session, self.place._call("build_constant", text, content, len(content)))

    def copy(self, op: Op, values: dict[Value, Value]) -> Op:
        """Copies an op of any module. `values` maps old values to new, and gains the results."""
        local = _mirror(self.place._session, op)
        used = {operand for user in [op, *op.walk()] for operand in user.operands} & values.keys()
        old, new = [local(value) for value in used], [self.place._own(values[value]) for value in used]
        handle = self.place._call("copy", local(op), handle_array(old), handle_array(new), len(old))
        copy = _op(self.place._session, handle)
        values.update(zip(op.results, copy.results, strict=True))
        return copy


class Visitor:
    """Define `visit_add(self, op, b)` for nn.add, `visit_tf_AddV2` for tf.AddV2, or `visit` for any other op.

    `b` builds before the op. Return a value, or a list of them, to replace the op, and None to keep it.
    """

    def visit(self, op: Op, b: Builder) -> Value | Sequence[Value] | None:
        return None

    def run(self, module: Module) -> Module:
        """One sweep in post-order, which changes the module and returns it. New ops are not visited."""
        for op in module.walk():
            if op.is_erased:
                continue
            method = getattr(self, "visit_" + op.name.removeprefix("nn.").replace(".", "_"), self.visit)
            replacements = method(op, Builder(op))
            if replacements is not None:
                op.replace_with(replacements)
        module.verify()
        return module


def load(model: Model, **options: Unpack[Options]) -> Module:
    """A model of any format as optimised nn, or as whatever `pipeline=` leaves."""
    return Module(compile(model, "mlir", **options).artifact)
