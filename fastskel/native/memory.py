"""What exported kernels have in place of Python's arrays: constants, and the caller's pointers."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .._core.jit import piece, slicing
from .._core.memory import emit_array, view_as
from .._core.vectors import VECTOR_BYTES, Emitter, Primitive, primitive

_SYMBOL = "fastskel.constants"


class Constants:
    """The bytes of every array that an export holds."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def freeze(self, value: Any) -> Primitive:
        """A function for kernels that gives `value`: an array, a number or nested tuples."""
        layout = self._place(value)

        @primitive(lambda: numba.typeof(value))
        def frozen(e: Emitter) -> Any:
            return _emit(e, e.result, value, layout)

        return frozen

    def _place(self, value: Any) -> Any:
        """Append the arrays in `value`, and return where each starts."""
        if isinstance(value, tuple):
            return [self._place(item) for item in value]
        if not isinstance(value, np.ndarray):
            return None
        if not value.flags.c_contiguous:
            raise TypeError("a model's arrays must be C-contiguous")
        self._bytes += bytes(-len(self._bytes) % VECTOR_BYTES) + value.tobytes()
        return len(self._bytes) - value.nbytes

    def llvm_ir(self) -> str:
        text = "\\" + self._bytes.hex("\\")
        return f'@"{_SYMBOL}" = constant [{len(self._bytes)} x i8] c"{text}", align {VECTOR_BYTES}'


def _emit(e: Emitter, kind: Any, value: Any, layout: Any) -> Any:
    if isinstance(value, tuple):
        items = [_emit(e, *each) for each in zip(kind, value, layout, strict=True)]
        return e.context.make_tuple(e.builder, kind, items)
    if not isinstance(value, np.ndarray):
        return e.context.get_constant_generic(e.builder, kind, value)
    module = e.builder.module
    start = module.globals.get(_SYMBOL) or ir.GlobalVariable(module, cgutils.int8_t, _SYMBOL)
    data = e.builder.gep(start, [cgutils.intp_t(layout)])
    return emit_array(e, kind, data, [cgutils.intp_t(extent) for extent in value.shape])


@primitive(lambda pointer, dtype, size: types.Array(dtype.dtype, 1, "C"))
def array_at(e: Emitter, pointer: Any, dtype: Any, size: Any) -> Any:
    return emit_array(e, e.result, pointer, [e.cast(size, 2)])


@primitive(lambda pointer: types.intp)
def address(e: Emitter, pointer: Any) -> Any:
    return e.builder.ptrtoint(pointer, cgutils.intp_t)


@slicing
def aligned_floats(pointer: Any, n_floats: int) -> np.ndarray:
    """Floats from the first cache line in a buffer of `buffer_bytes(n_floats)`."""
    skipped = -address(pointer) % VECTOR_BYTES
    raw = array_at(pointer, np.uint8, skipped + 4 * n_floats)
    return view_as(raw[skipped:], np.float32, (n_floats,))


@piece
def buffer_bytes(n_floats: int) -> int:
    return 4 * n_floats + VECTOR_BYTES
