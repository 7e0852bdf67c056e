"""libsmelt-ir through ctypes. smelt_ir.h has the contracts."""

import ctypes
import threading
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_int64, c_size_t, c_void_p
from functools import cache
from typing import Any

from ._native import find_library
from .errors import RejectedError, UnavailableError


class IrError(RejectedError):
    """The IR API refused a call. The module is as it was."""


class _Handles(ctypes.Structure):
    _fields_ = (("items", POINTER(c_void_p)), ("count", c_size_t))


# One letter a type: handle or other pointer, text, size, bool, integer, list of handles, list of integers.
_TYPES: dict[str, Any] = {
    "p": c_void_p,
    "t": c_char_p,
    "s": c_size_t,
    "b": c_bool,
    "i": c_int64,
    "H": _Handles,
    "I": POINTER(c_int64),
}
# The result, and the parameters after the SmeltIr.
_READERS = {
    "error": "t:",
    "parse": "p:ts",
    "print": "t:pb",
    "verify": "b:p",
    "walk": "H:p",
    "name": "t:p",
    "source": "t:p",
    "parent": "p:p",
    "operands": "H:p",
    "results": "H:p",
    "attribute_name": "t:ps",
    "attribute": "t:pt",
    "attribute_string": "p:ptp",
    "attribute_integers": "I:ptp",
    "attribute_float": "b:ptp",
    "producer": "p:p",
    "use_count": "i:p",
    "type": "t:p",
    "dtype": "t:p",
    "shape": "I:pp",
    "constant": "p:pp",
    "function": "p:pt",
    "inputs": "H:p",
    "outputs": "H:p",
    "input_name": "t:ps",
    "output_name": "t:ps",
}
_WRITERS = {
    "build": "p:ptpstt",
    "build_constant": "p:ptts",
    "copy": "p:pppps",
    "set_operand": "b:psp",
    "set_attribute": "b:ptt",
    "replace": "b:pp",
    "erase": "b:p",
    "add_function": "p:ptb",
    "add_input": "p:ptt",
    "add_output": "b:ppt",
    "clone_function": "p:ppt",
    "rename": "b:pt",
}


@cache
def _library() -> ctypes.CDLL:
    path = find_library("libsmelt-ir.so")
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise UnavailableError(f"cannot load {path}: {error}") from error
    library.smelt_ir_new.restype, library.smelt_ir_new.argtypes = c_void_p, [c_size_t]
    library.smelt_ir_free.restype, library.smelt_ir_free.argtypes = None, [c_void_p]
    for name, signature in (_READERS | _WRITERS).items():
        function = getattr(library, f"smelt_ir_{name}")
        function.restype = _TYPES[signature[0]]
        function.argtypes = [c_void_p, *(_TYPES[letter] for letter in signature[2:])]
    return library


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def handle_array(handles: list[int]) -> Any:
    return (c_void_p * len(handles))(*handles)


class Session:
    """A SmeltIr, which lives as long as any of its handles."""

    def __init__(self) -> None:
        self.pointer = _library().smelt_ir_new(0)
        if not self.pointer:
            raise MemoryError
        weakref.finalize(self, _library().smelt_ir_free, self.pointer).atexit = False
        #: ctypes lets other threads run during a call. Hold this too while reading what a call gave.
        self.lock = threading.RLock()
        self.edits = 0
        #: By another session: its count of edits when it was copied into this one, and the copy's handles.
        self.mirrors: weakref.WeakKeyDictionary[Session, tuple[int, dict[int, int]]] = (
            weakref.WeakKeyDictionary()
        )

    def __reduce__(self) -> Any:
        raise TypeError("an op or value cannot be copied or pickled without its module")

    def __call__(self, name: str, *arguments: Any) -> Any:
        if any(isinstance(argument, str) and "\0" in argument for argument in arguments):
            raise IrError("a name, type or attribute cannot hold a zero character")
        encoded = [encode(argument) if isinstance(argument, str) else argument for argument in arguments]
        with self.lock:
            self.edits += name in _WRITERS
            result = getattr(_library(), f"smelt_ir_{name}")(self.pointer, *encoded)
            if isinstance(result, _Handles):
                result = result.items[: result.count] if result.items else None
            if isinstance(result, bytes):
                return decode(result)
            if isinstance(result, list) or (result >= 0 if name == "use_count" else result):
                return result
            message = decode(_library().smelt_ir_error(self.pointer))
        raise MemoryError(message) if message == "out of memory" else IrError(message)

    def attempt(self, name: str, *arguments: Any) -> Any:
        """None if the call is refused."""
        try:
            return self(name, *arguments)
        except IrError:
            return None
