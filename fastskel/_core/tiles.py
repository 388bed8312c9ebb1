"""Transposing matrices, a tile of vectors at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .jit import inlined
from .memory import n_vectors, prefetch, unsigned
from .vectors import Emitter, Vector, lanes, primitive

TILE_COLUMNS = 8  # more target rows at once would evict each other, if they are pages apart


def _tile_rows(e: Emitter, place: Any, side: int, shape: tuple[int, int]) -> list[Any]:
    """Pointers to the rows of a tile. `place`, argument number `side`, says where it is."""
    array, position, stride = (e.builder.extract_value(place, i) for i in range(3))
    addressing = Emitter(e.context, e.builder, types.none(*e.types[side]))
    vector = Vector(e.types[side][0].dtype, shape[1])
    offsets = (e.builder.mul(stride, stride.type(row)) for row in range(shape[0]))
    return [addressing.address(array, e.builder.add(position, each), vector) for each in offsets]


@primitive(lambda source, target: types.none)
def transpose_tile(e: Emitter, source: Any, target: Any) -> None:
    """Turn TILE_COLUMNS columns of a vector's height into as many vectors.

    Each side is (array, position, stride).
    """
    count = Vector(e.types[0][0].dtype).count
    picks = ir.VectorType(ir.IntType(32), count)
    rows = [e.builder.load(at, align=1) for at in _tile_rows(e, source, 0, (count, TILE_COLUMNS))]
    if count > TILE_COLUMNS:
        halves = zip(rows[:TILE_COLUMNS], rows[TILE_COLUMNS:], strict=True)
        rows = [e.builder.shuffle_vector(*pair, picks(list(range(count)))) for pair in halves]
    # Each round swaps one bit of the row number with the same bit of the lane number.
    for bit in (4, 2, 1):
        low = picks([count + i - bit if i & bit else i for i in range(count)])
        high = picks([count + i if i & bit else i + bit for i in range(count)])
        rows = [
            e.builder.shuffle_vector(rows[i & ~bit], rows[i | bit], high if i & bit else low)
            for i in range(TILE_COLUMNS)
        ]
    for row, at in zip(rows, _tile_rows(e, target, 1, (TILE_COLUMNS, count)), strict=True):
        e.builder.store(row, at, align=1)


@inlined
def transpose(
    source: np.ndarray,
    source_stride: int,
    target: np.ndarray,
    target_stride: int,
    shape: tuple[int, int],
) -> None:
    """Copy a matrix of `shape` between flat arrays, transposed."""
    transpose_ahead((source, source_stride), (target, target_stride), shape, source[:0])


@inlined
def transpose_ahead(
    reading: tuple[np.ndarray, int],
    writing: tuple[np.ndarray, int],
    shape: tuple[int, int],
    upcoming: np.ndarray,
) -> None:
    """`transpose`, while fetching as much of `upcoming` bit by bit: bursts would be dropped."""
    (source, source_stride), (target, target_stride) = reading, writing
    (n_rows, n_columns), side, fetched = shape, lanes(source), 0
    if n_rows < side or n_columns < TILE_COLUMNS:
        for row in range(n_rows):
            for column in range(n_columns):
                value = source[unsigned(row * source_stride + column)]
                target[unsigned(column * target_stride + row)] = value
        return
    for j in range((n_columns + TILE_COLUMNS - 1) // TILE_COLUMNS):
        column = min(j * TILE_COLUMNS, n_columns - TILE_COLUMNS)  # the last tiles overlap others
        for i in range(n_vectors(source, n_rows)):
            row = min(i * side, n_rows - side)
            if fetched < len(upcoming):
                for _ in range(TILE_COLUMNS):
                    prefetch(upcoming, fetched)
                    fetched += side
            transpose_tile(
                (source, row * source_stride + column, source_stride),
                (target, column * target_stride + row, target_stride),
            )
