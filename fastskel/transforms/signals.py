"""Running a transform along one axis of an array.

Transforms are written once, over buffers of *elements* that `get` and `put` reach. In a buffer of
shape (n, lanes) an element is a vector with a different signal in each lane; in a buffer of shape
(n,) it is one number of one signal. Signals never mix, so a NaN stays within its own.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numpy.typing import ArrayLike

from .._core.floats import as_floats
from .._core.jit import inlined, piece
from .._core.memory import flat, view
from .._core.threads import map_chunks, thread_count
from .._core.tiles import transpose
from .._core.vectors import (
    VECTOR_BYTES,
    Emitter,
    Vector,
    lanes,
    load_part,
    primitive,
    shuffler,
    store_part,
)

Element = Any  # a number or a vector
Transform = Callable[[np.ndarray, np.ndarray, Any, tuple[int, int], np.ndarray], None]

_CACHED_LENGTH = 4096  # a vector of longer signals does not fit in the second-level cache

zip_low = shuffler(lambda n: [i // 2 + i % 2 * n for i in range(n)])
zip_high = shuffler(lambda n: [i // 2 + i % 2 * n for i in range(n, 2 * n)])


def as_signals(x: ArrayLike, axis: int, n_jobs: int | None) -> tuple[np.ndarray, int]:
    """Checked input, with its axis counted from the front."""
    values = as_floats("x", x)
    try:
        length = values.shape[axis]
    except (IndexError, TypeError):
        length = None
    if not isinstance(length, int):
        raise ValueError(f"x has shape {values.shape}, which has no axis {axis!r}")
    if length == 0:
        raise ValueError(f"x has shape {values.shape}, with nothing to transform on axis {axis}")
    if n_jobs is not None:
        thread_count(n_jobs)
    return values, operator.index(axis) % values.ndim


def is_batch(values: np.ndarray, axis: int) -> bool:
    """Whether to give each vector lane a signal, rather than take the signals one by one."""
    length = values.shape[axis]
    fills_lanes = 2 * values.nbytes >= length * VECTOR_BYTES
    return fills_lanes and (length <= _CACHED_LENGTH or values.strides[axis] >= VECTOR_BYTES)


def run_along(
    transform: Transform,
    plan: Any,
    values: np.ndarray,
    result: np.ndarray,
    axis: int,
    n_jobs: int | None,
) -> np.ndarray:
    """Fill `result` by `transform(source, target, plan, range of signals, work)`.

    Source and target are (before, along, after the axis), in real numbers. The plan tells the
    `buffer_size` in elements, whether it `is_batch`, and the `signal_ns` that a signal takes.
    """
    if values.size == 0:
        return result
    length, before = values.shape[axis], math.prod(values.shape[:axis])
    source = values.reshape(before, length, -1)
    target = result.view(values.dtype).reshape(before, result.shape[axis], -1)
    width = VECTOR_BYTES // values.itemsize
    shape = (2 * plan.buffer_size + 1, width) if plan.is_batch else 2 * plan.buffer_size + 3 * width

    def run(start: int, stop: int) -> None:
        transform(source, target, plan, (start, stop), np.empty(shape, values.dtype))

    multiple = width if plan.is_batch else 1
    map_chunks(run, values.size // length, n_jobs, plan.signal_ns, multiple=multiple)
    return result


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


@inlined
def two_buffers(work: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Buffers of `size` elements each, starting on cache lines."""
    shape, memory = work[:size].shape, flat(work)
    memory = memory[(-np.intp(work.ctypes.data) & VECTOR_BYTES - 1) // work.itemsize :]
    second = (size * signals_in(work) + lanes(work) - 1) & -lanes(work)
    return view(memory, shape), view(memory[second:], shape)


@inlined
def copy_elements(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for index in range(count):
        put(target, index, get(source, index))


@piece
def read_signals(source: np.ndarray, first: int, count: int, buffer: np.ndarray) -> None:
    """Bring `count` signals, from number `first`, into the buffer's lanes."""
    (_, length, after), width = source.shape, signals_in(buffer)
    if after == 1:
        rows = flat(source)[first * length :]
        if width == 1:
            copy_elements(rows, flat(buffer), length)
        else:
            transpose(rows, length, flat(buffer), width, (count, length))
        return
    lane = 0
    while lane < count:  # a run of signals that lie side by side
        before, offset = divmod(first + lane, after)
        run = min(count - lane, after - offset)
        for index in range(length):
            values = load_part(source, (before * length + index) * after + offset, run)
            store_part(buffer, index * width + lane, run, values)
        lane += run


@piece
def write_signals(
    buffer: np.ndarray, target: np.ndarray, first: int, count: int, parts: int
) -> None:
    """Undo `read_signals`, for a target whose values have 1 (real) or 2 (complex) `parts`."""
    length, after, width = target.shape[1], target.shape[2] // parts, signals_in(buffer)
    if after == 1:
        rows = flat(target)[first * length * parts :]
        if width == 1:
            copy_elements(flat(buffer), rows, length * parts)
        else:
            transpose(flat(buffer), width, rows, length * parts, (length * parts, count))
        return
    lane = 0
    while lane < count:
        before, offset = divmod(first + lane, after)
        run = min(count - lane, after - offset)
        for index in range(length):
            at = ((before * length + index) * after + offset) * parts
            values = load_part(buffer, index * parts * width + lane, run)
            if parts == 2:
                imaginary = load_part(buffer, (2 * index + 1) * width + lane, run)
                high, values = zip_high(values, imaginary), zip_low(values, imaginary)
                store_part(target, at + lanes(target), 2 * run - lanes(target), high)
            store_part(target, at, run * parts, values)
        lane += run
