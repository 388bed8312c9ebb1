"""Which patterns occur together in a stretch of steps, however strongly: saturated second moments.

With C the second moments of the steps, the result is the upper triangle of C (C + FLOOR I)^-1.
It keeps C's eigenvectors and squashes its eigenvalues towards 1, much as a matrix logarithm does,
but needs no eigenvectors: it is Z'Z, where Z is the steps made orthonormal.
"""

import math

import numpy as np

from .._core.jit import inlined, piece
from .._core.memory import carve, padded, unsigned
from .._core.products import Sums, has_wide_registers
from .._core.vectors import (
    LANES,
    Vec,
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
MOMENT_ROWS, MOMENT_COLUMNS = 4, 2 * LANES


@inlined
def triangle_size(width: int) -> int:
    return width * (width + 1) // 2


@inlined
def moments_workspace_size(n_steps: int, width: int) -> int:
    return n_steps * (width + padded(n_steps)) + width * width


@piece
def fill_moments(steps: np.ndarray, width: int, out: np.ndarray, work: np.ndarray) -> None:
    """Describe the first `width` columns of `steps`, a multiple of MOMENT_COLUMNS."""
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
    width, apart = out.shape[1], LANES * has_wide_registers()
    for strip in range(width // (LANES + apart)):
        column = strip * (LANES + apart)
        for tile in range((column + LANES + apart if upper_only else len(out)) // MOMENT_ROWS):
            row, zero = tile * MOMENT_ROWS, splat(out, 0)
            left = right = zero, zero, zero, zero
            for k in range(len(a)):
                at = k * b.shape[1] + column
                left = _add_products(left, load(b, at), a[k], row)
                if apart:
                    right = _add_products(right, load(b, at + apart), a[k], row)
            for place in range(MOMENT_ROWS):
                store(out, (row + place) * width + column, left[place])
                if apart:
                    store(out, (row + place) * width + column + apart, right[place])


@inlined
def _add_products(sums: Sums, vector: Vec, numbers: np.ndarray, at: int) -> Sums:
    """`products.add_products` for MOMENT_ROWS sums; six do not divide the patterns."""
    return (
        fma(vector, numbers[unsigned(at)], sums[0]),
        fma(vector, numbers[unsigned(at + 1)], sums[1]),
        fma(vector, numbers[unsigned(at + 2)], sums[2]),
        fma(vector, numbers[unsigned(at + 3)], sums[3]),
    )
