"""Moving signals between an array and the buffers that transforms work in.

Transforms are written once, over buffers of *elements* that `get` and `put` reach. In a buffer of
shape (n, lanes) an element is a vector with a different signal in each lane; in a buffer of shape
(n,) it is one number of one signal. Signals never mix, so a NaN stays within its own.
"""

from typing import Any

import numpy as np
from numba import types

from .._core.jit import inlined, piece, slicing
from .._core.memory import flat, n_vectors, to_cache_line, unsigned, view
from .._core.tiles import transpose_ahead
from .._core.vectors import (
    Emitter,
    Vector,
    lanes,
    load_part,
    primitive,
    shuffler,
    store_part,
)

Element = Any  # a number or a vector
Span = tuple[int, int, int, int]  # first signal, stop, values in a signal, stride between them

# With a stride up to this, as along the frames of (joints, frames, xyz), few signals lie side by
# side. So a vector of whole rows, of `length * stride` values each, is transposed into the end of
# the buffer. That serves `stride` vectors of signals, each with one signal of every row;
# a span must therefore start on a multiple of `lanes * stride`.
NARROW_STRIDE = 4

zip_low = shuffler(lambda n: [i // 2 + i % 2 * n for i in range(n)])
zip_high = shuffler(lambda n: [i // 2 + i % 2 * n for i in range(n, 2 * n)])


def _element_type(buffer: Any, *_: Any) -> Any:
    return buffer.dtype if buffer.ndim == 1 else Vector(buffer.dtype)


def _element_address(e: Emitter, buffer: Any, index: Any) -> Any:
    vector = Vector(e.types[0].dtype, 1 if e.types[0].ndim == 1 else None)
    pointer = e.address(buffer, e.builder.mul(index, index.type(vector.count)), vector)
    element = e.context.get_value_type(_element_type(e.types[0]))
    return e.builder.bitcast(pointer, element.as_pointer())


@primitive(_element_type)
def get(e: Emitter, buffer: Any, index: Any) -> Any:
    return e.builder.load(_element_address(e, buffer, index), align=1)


@primitive(lambda *_: types.none)
def put(e: Emitter, buffer: Any, index: Any, value: Any) -> None:
    value = e.cast(value, 2, _element_type(e.types[0]))
    e.builder.store(value, _element_address(e, buffer, index), align=1)


@inlined
def signals_in(buffer: np.ndarray) -> int:
    return 1 if buffer.ndim == 1 else lanes(buffer)


def shape_of_work(size: int, width: int, is_batch: bool) -> tuple[int, ...]:
    """Of a workspace for `two_buffers` of `size` elements, with room to align them."""
    return (2 * size + 1, width) if is_batch else (2 * size + 2 * width,)


@inlined
def two_buffers(work: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Undo `shape_of_work`. Both buffers start on cache lines."""
    size = len(work) // 2 - (lanes(work) if work.ndim == 1 else 0)
    shape, memory = work[:size].shape, flat(work)[to_cache_line(work) :]
    second = n_vectors(work, size * signals_in(work)) * lanes(work)
    return view(memory, shape), view(memory[second:], shape)


@inlined
def copy_elements(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for index in range(count):
        put(target, index, get(source, index))


@slicing
def place_of(array: np.ndarray, span: Span, buffer: np.ndarray) -> np.ndarray:
    """A lone, contiguous signal is used where it lies. Others pass through `buffer`."""
    is_direct = signals_in(buffer) == 1 and span[3] == 1
    return view(array[span[0] * span[2] :] if is_direct else flat(buffer), buffer[: span[2]].shape)


@inlined
def _rows_at(span: Span, width: int) -> tuple[int, int, int]:
    """The first of the rows to transpose, their number (0 for none), and the signal in each."""
    first, stop, _, stride = span
    if width == 1 or stride > NARROW_STRIDE:
        return 0, 0, 0
    if stride == 1:
        return first, min(width, stop - first), 0
    group, signal = divmod(first // width, stride)
    return group * width, width if (group + 1) * width * stride <= stop else 0, signal


@piece
def read_signals(source: np.ndarray, span: Span, buffer: np.ndarray) -> None:
    """Bring the first signals of the span, as many as fit, to their `place_of`."""
    (first, stop, length, stride), width = span, signals_in(buffer)
    (row, n_rows, signal), size = _rows_at(span, width), length * stride
    if n_rows:
        rows, turned = source[row * size : stop * length], buffer[-size if stride > 1 else 0 :]
        if signal == 0:
            upcoming = rows[width * size :]
            transpose_ahead((rows, size), (flat(turned), width), (n_rows, size), upcoming)
        for index in range(length if stride > 1 else 0):
            put(buffer, index, get(turned, index * stride + signal))
    if n_rows or stride == 1:
        return
    count, lane = min(width, stop - first), 0
    while lane < count:  # a run of signals that lie side by side
        before, offset = divmod(first + lane, stride)
        run = min(count - lane, stride - offset)
        for index in range(length):
            at = (before * length + index) * stride + offset
            _copy_lanes((source, at), (buffer, index * width + lane), run, width)
        lane += run


@piece
def write_signals(buffer: np.ndarray, target: np.ndarray, span: Span, is_complex: bool) -> None:
    """Undo `read_signals`. In a complex target, the stride counts complex numbers."""
    (first, stop, length, stride), width = span, signals_in(buffer)
    (row, n_rows, signal), size = _rows_at(span, width), length * stride
    if n_rows:
        rows, turned = target[row * size : stop * length], buffer[-size if stride > 1 else 0 :]
        for index in range(length if stride > 1 else 0):
            put(turned, _place_in_row(index, signal, stride, is_complex), get(buffer, index))
        if signal == stride - 1:
            upcoming = rows[width * size :]
            transpose_ahead((flat(turned), width), (rows, size), (size, n_rows), upcoming)
    if n_rows or stride == 1:
        return
    count, lane = min(width, stop - first), 0
    while lane < count:
        before, offset = divmod(first + lane, stride)
        run, corner = min(count - lane, stride - offset), before * length * stride
        if is_complex and width > 1:
            for index in range(0, length, 2):
                real = load_part(buffer, index * width + lane, run)
                imaginary = load_part(buffer, (index + 1) * width + lane, run)
                at = corner + index * stride + 2 * offset
                store_part(target, at, 2 * run, zip_low(real, imaginary))
                if 2 * run > width:
                    store_part(target, at + width, 2 * run - width, zip_high(real, imaginary))
        else:
            for index in range(length):
                at = corner + _place_in_row(index, offset, stride, is_complex)
                _copy_lanes((buffer, index * width + lane), (target, at), run, width)
        lane += run


@inlined
def _place_in_row(index: int, signal: int, stride: int, is_complex: bool) -> int:
    part = index & is_complex  # a complex number's two parts stay neighbours
    return (index - part) * stride + (signal << is_complex) + part


@inlined
def _copy_lanes(
    reading: tuple[np.ndarray, int], writing: tuple[np.ndarray, int], count: int, width: int
) -> None:
    """Copy `count` values, of at most `width`, from one (array, flat index) to another."""
    (source, start), (target, at) = reading, writing
    if width == 1:
        flat(target)[unsigned(at)] = flat(source)[unsigned(start)]
    else:
        store_part(target, at, count, load_part(source, start, count))
