"""Arrays without allocation: views into a caller's workspace, for use in kernels."""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numpy.typing import DTypeLike

from .jit import inlined
from .vectors import LANES, VECTOR_BYTES, Emitter, lanes, primitive


def aligned_empty(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """`np.empty` starting on a cache line, where no vector access is split across two."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(size + VECTOR_BYTES, np.uint8)
    address = addressof(c_char.from_buffer(raw.data))  # `raw.ctypes` takes several times as long
    return np.ndarray(shape, dtype, raw, -address % VECTOR_BYTES)


def aligned_copy(values: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
    copy = aligned_empty(values.shape, dtype)
    copy[...] = values
    return copy


def _view_type(array: Any, dtype: Any, ndim: int) -> Any:
    if array.layout != "C":
        raise TypeError(f"a view needs a C-contiguous array, not {array}")
    return types.Array(dtype, ndim, "C", readonly=not array.mutable)


def emit_array(e: Emitter, kind: Any, data: Any, extents: list[Any]) -> Any:
    """A C-contiguous array of the Numba type `kind`, over memory that it does not own."""
    context, builder = e.context, e.builder
    strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for extent in reversed(extents[1:]):
        strides.insert(0, builder.mul(strides[0], extent))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(data, array.data.type)
    context.populate_array(
        array, data=data, shape=extents, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


def _emit_view(e: Emitter, array: Any, shape: Any = None) -> Any:
    """The memory of argument 0 in the shape that the last argument gives, or else flat."""
    context, builder = e.context, e.builder
    source = context.make_array(e.types[0])(context, builder, array)
    extents = [source.nitems]
    if shape is not None:
        given = zip(cgutils.unpack_tuple(builder, shape), e.types[-1], strict=True)
        extents = [context.cast(builder, extent, kind, types.intp) for extent, kind in given]
    viewed = emit_array(e, e.result, source.data, extents)
    if config.BOUNDSCHECK:
        target = context.make_array(e.result)(context, builder, viewed)
        needed, held = (builder.mul(each.nitems, each.itemsize) for each in (target, source))
        cgutils.do_boundscheck(context, builder, needed, builder.add(held, held.type(1)))
    return viewed


@primitive(lambda array, shape: _view_type(array, array.dtype, len(shape)))
def view(e: Emitter, array: Any, shape: Any) -> Any:
    """The start of `array` with another shape (a tuple); `reshape` would need Numba's runtime."""
    return _emit_view(e, array, shape)


@primitive(lambda array, dtype, shape: _view_type(array, dtype.dtype, len(shape)))
def view_as(e: Emitter, array: Any, dtype: Any, shape: Any) -> Any:
    """`view`, with the bytes read as another type."""
    return _emit_view(e, array, shape)


@primitive(lambda array: _view_type(array, array.dtype, 1))
def flat(e: Emitter, array: Any) -> Any:
    return _emit_view(e, array)


@inlined
def padded(n_values: int) -> int:
    """`n_values` rounded up to whole vectors: what `carve` takes from a workspace for them."""
    return (n_values + LANES - 1) & -LANES


@inlined
def n_vectors(like: np.ndarray, n_values: int) -> int:
    """How many vectors it takes to hold `n_values` of the type of `like`."""
    return (n_values + lanes(like) - 1) // lanes(like)


@primitive(lambda _: types.intp)
def to_cache_line(e: Emitter, array: Any) -> Any:
    """How many of an array's values lie before its first whole cache line."""
    data = e.context.make_array(e.types[0])(e.context, e.builder, array).data
    address, size = e.builder.ptrtoint(data, cgutils.intp_t), e.types[0].dtype.bitwidth // 8
    n_bytes = e.builder.and_(e.builder.neg(address), address.type(VECTOR_BYTES - 1))
    return e.builder.udiv(n_bytes, address.type(size))


@inlined
def carve(work: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Split a one-dimensional workspace into an array of `shape` and the rest."""
    taken = view(work, shape)
    return taken, work[padded(taken.size) :]


@inlined
def carve_as(work: np.ndarray, dtype: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """`carve` for another type."""
    taken = view_as(work, dtype, shape)
    return taken, work[padded(-(-taken.size * lanes(work) // lanes(taken))) :]


@primitive(lambda _: types.uintp)
def unsigned(e: Emitter, index: Any) -> Any:
    """An index known not to be negative, which spares Numba's wrap-around test.

    Use it last, inside the brackets: Numba makes a float of unsigned plus signed.
    """
    return e.cast(index, 0)


@primitive(lambda array, index: types.none)
def prefetch(e: Emitter, array: Any, index: Any) -> None:
    """Start loading the value at a flat index into the cache. Any index is safe."""
    data = e.context.make_array(e.types[0])(e.context, e.builder, array).data
    for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
    address = e.builder.gep(data, [e.cast(index, 1)])
    e.call("prefetch.p0", ir.VoidType(), address, for_reading, keep_close, is_data)
