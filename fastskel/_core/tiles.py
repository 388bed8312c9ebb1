"""Square tiles of vectors: transposing them, and how many of them the registers hold."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .jit import inlined, piece
from .memory import unsigned
from .vectors import Emitter, Vector, lanes, primitive


@primitive(lambda: types.boolean)
def has_wide_registers(e: Emitter) -> Any:
    """Whether this CPU has 32 registers of a whole vector each; a constant."""
    *_, features = e.context.codegen().magic_tuple()
    return e.context.get_constant(types.boolean, "+avx512f" in features.split(","))


def _tile_rows(e: Emitter, place: Any, place_type: Any) -> list[Any]:
    """Pointers to the vectors of the tile at `place`, which is (array, position, stride)."""
    array, position, stride = (e.builder.extract_value(place, i) for i in range(3))
    addressing = Emitter(e.context, e.builder, types.none(*place_type))
    vector = Vector(place_type[0].dtype)
    positions = (
        e.builder.add(position, e.builder.mul(stride, stride.type(row)))
        for row in range(vector.count)
    )
    return [addressing.address(array, each, vector) for each in positions]


@primitive(lambda source, target: types.none)
def transpose_tile(e: Emitter, source: Any, target: Any) -> None:
    """Copy a square of whole vectors, transposed. Each side is (array, position, stride)."""
    rows = [e.builder.load(row, align=1) for row in _tile_rows(e, source, e.types[0])]
    count = len(rows)
    picks = ir.VectorType(ir.IntType(32), count)
    # Each round swaps one bit of the row number with the same bit of the lane number.
    for bit in (1 << power for power in range(count.bit_length() - 1)):
        low = picks([count + i - bit if i & bit else i for i in range(count)])
        high = picks([count + i if i & bit else i + bit for i in range(count)])
        rows = [
            e.builder.shuffle_vector(rows[i & ~bit], rows[i | bit], high if i & bit else low)
            for i in range(count)
        ]
    for row, pointer in zip(rows, _tile_rows(e, target, e.types[1]), strict=True):
        e.builder.store(row, pointer, align=1)


@primitive(lambda array, index: types.none)
def prefetch(e: Emitter, array: Any, index: Any) -> None:
    """Start bringing a flat position into the cache. It need not be inside the array."""
    data = e.context.make_array(e.types[0])(e.context, e.builder, array).data
    pointer = e.builder.bitcast(e.builder.gep(data, [e.cast(index, 1)]), ir.IntType(8).as_pointer())
    for_reading, to_second_level, of_data = (ir.IntType(32)(flag) for flag in (0, 2, 1))
    e.call("prefetch.p0", ir.VoidType(), pointer, for_reading, to_second_level, of_data)


@inlined
def whole_vectors(like: np.ndarray, n_values: int) -> int:
    """`n_values` rounded up to whole vectors of the type of `like`."""
    return (n_values + lanes(like) - 1) & -lanes(like)


@piece
def transpose(
    source: np.ndarray,
    source_stride: int,
    target: np.ndarray,
    target_stride: int,
    shape: tuple[int, int],
) -> None:
    """Copy a matrix of `shape` between flat arrays, transposed."""
    (n_rows, n_columns), side = shape, lanes(source)
    if n_rows < side or n_columns < side:
        for row in range(n_rows):
            for column in range(n_columns):
                value = source[unsigned(row * source_stride + column)]
                target[unsigned(column * target_stride + row)] = value
        return
    for i in range(whole_vectors(source, n_rows) // side):
        row = min(i * side, n_rows - side)  # the last tiles overlap their neighbours
        for j in range(whole_vectors(source, n_columns) // side):
            column = min(j * side, n_columns - side)
            transpose_tile(
                (source, row * source_stride + column, source_stride),
                (target, column * target_stride + row, target_stride),
            )
