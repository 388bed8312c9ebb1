"""Which patterns occur together in a stretch of steps, however strongly: saturated second moments.

With C the second moments of the steps, the result is the upper triangle of C (C + FLOOR I)^-1.
It keeps C's eigenvectors and squashes its eigenvalues towards 1, much as a matrix logarithm does,
but needs no eigenvectors: it is Z'Z, where Z is the steps made orthonormal.
"""

import math

import numpy as np

from .._core.jit import inlined, piece
from .._core.memory import carve, padded, unsigned
from .._core.vectors import (
    LANES,
    fma,
    lane_index,
    load,
    load_part,
    select,
    splat,
    store,
    store_part,
    total,
)

FLOOR = 0.15
TILE_ROWS, TILE_COLUMNS = 4, 2 * LANES


@inlined
def triangle_size(width: int) -> int:
    return width * (width + 1) // 2


@inlined
def moments_workspace_size(n_steps: int, width: int) -> int:
    return n_steps * (width + padded(n_steps)) + width * width


@piece
def fill_moments(steps: np.ndarray, width: int, out: np.ndarray, work: np.ndarray) -> None:
    """Describe the first `width` columns of `steps`, a multiple of TILE_COLUMNS."""
    n_steps = len(steps)
    rows, work = carve(work, (n_steps, width + padded(n_steps)))
    square, work = carve(work, (width, width))
    # Beside each step goes a row of the identity, which adds FLOOR to every eigenvalue.
    for step in range(n_steps):
        for vector in range(rows.shape[1] // LANES):
            column = vector * LANES
            if column < width:
                values = load(steps, step * steps.shape[1] + column)
            else:
                is_own = lane_index(rows) == width + step - column
                values = select(is_own, splat(rows, math.sqrt(FLOOR * n_steps)), 0)
            store(rows, step * rows.shape[1] + column, values)
    _orthonormalise(rows)
    multiply_transposed(rows, rows, square, True)
    at = 0
    for row in range(width):
        for vector in range(padded(width - row) // LANES):
            done = vector * LANES
            values = load_part(square, row * width + row + done, width - row - done)
            store_part(out, at + done, width - row - done, values)
        at += width - row


@piece
def _orthonormalise(rows: np.ndarray) -> None:
    """Modified Gram-Schmidt, in place."""
    n_rows, width = rows.shape
    for row in range(n_rows):
        scale = 1 / math.sqrt(dot(rows, row * width, rows, row * width, width))
        for vector in range(width // LANES):
            at = row * width + vector * LANES
            store(rows, at, load(rows, at) * scale)
        for later in range(row + 1, n_rows):
            overlap = -dot(rows, row * width, rows, later * width, width)
            for vector in range(width // LANES):
                at, unit = later * width + vector * LANES, row * width + vector * LANES
                store(rows, at, fma(load(rows, unit), overlap, load(rows, at)))


@inlined
def dot(a: np.ndarray, a_start: int, b: np.ndarray, b_start: int, length: int) -> float:
    sums = splat(a, 0)
    for vector in range(length // LANES):
        sums = fma(load(a, a_start + vector * LANES), load(b, b_start + vector * LANES), sums)
    return total(sums)


@piece
def multiply_transposed(a: np.ndarray, b: np.ndarray, out: np.ndarray, upper_only: bool) -> None:
    """The top left corner of a'b, as large as `out`, which is made of whole tiles.

    With `upper_only`, tiles below the diagonal are left as they were.
    """
    width = out.shape[1]
    for strip in range(width // TILE_COLUMNS):
        column = strip * TILE_COLUMNS
        for tile in range((column + TILE_COLUMNS if upper_only else len(out)) // TILE_ROWS):
            row = tile * TILE_ROWS
            left0 = left1 = left2 = left3 = right0 = right1 = right2 = right3 = splat(out, 0)
            for k in range(len(a)):
                left, right = (
                    load(b, k * b.shape[1] + column),
                    load(b, k * b.shape[1] + column + LANES),
                )
                a0, a1 = a[k, unsigned(row)], a[k, unsigned(row + 1)]
                a2, a3 = a[k, unsigned(row + 2)], a[k, unsigned(row + 3)]
                left0, right0 = fma(left, a0, left0), fma(right, a0, right0)
                left1, right1 = fma(left, a1, left1), fma(right, a1, right1)
                left2, right2 = fma(left, a2, left2), fma(right, a2, right2)
                left3, right3 = fma(left, a3, left3), fma(right, a3, right3)
            at = row * width + column
            for left, right in ((left0, right0), (left1, right1), (left2, right2), (left3, right3)):
                store(out, at, left)
                store(out, at + LANES, right)
                at += width
