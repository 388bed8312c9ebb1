"""Distances from rows to centres: one at a time, or a whole table."""

import numpy as np

from .._core.entries import call
from .._core.jit import inlined, kernel
from .._core.memory import flat, n_vectors
from .._core.threads import map_chunks
from .._core.tiles import transpose
from .._core.vectors import (
    Vec,
    bits,
    convert,
    fma,
    lanes,
    load,
    load_like,
    lowest_bit,
    splat,
    sqrt,
    store,
    store_part,
    total,
)
from .codebook import BLOCK_ROWS, Block, Codebook, carve_block, new_workspace, row_ns, score_rows

FEW_ROWS = 3  # so few would leave a block's lanes idle, and are measured directly
_CANCELLED = 2.0**-9  # below this share of |row|², too few of a distance's digits are left
_DOUBLES = 8  # in a vector


@inlined
def squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    """Summed in float64, whatever the type of the rows."""
    squares = other_squares = splat(np.float64, 0)
    for pair in range((len(a) + 2 * _DOUBLES - 1) // (2 * _DOUBLES)):
        gap, other_gap = _gap(a, b, 2 * pair * _DOUBLES), _gap(a, b, (2 * pair + 1) * _DOUBLES)
        squares, other_squares = fma(gap, gap, squares), fma(other_gap, other_gap, other_squares)
    return total(squares + other_squares)


@inlined
def _gap(a: np.ndarray, b: np.ndarray, at: int) -> Vec:
    one = load_like(a, at, len(a) - at, np.float64)
    other = load_like(b, at, len(a) - at, np.float64)
    return convert(one, np.float64) - convert(other, np.float64)


def fill_table(
    codebook: Codebook, rows: np.ndarray, table: np.ndarray, n_jobs: int | None, *, by_centre: bool
) -> None:
    """Fill (rows, centres) with distances or, `by_centre`, (centres, rows) with their squares.

    The codebook's scores must have the type of the rows.
    """

    def measure(start: int, stop: int) -> None:
        work = new_workspace(codebook)
        call(_fill_table, rows.dtype, codebook, rows[start:stop], table, start, by_centre, work)

    map_chunks(measure, len(rows), n_jobs, row_ns(codebook), multiple=BLOCK_ROWS)


@kernel
def _fill_table(
    codebook: Codebook,
    rows: np.ndarray,
    table: np.ndarray,
    first_row: int,
    by_centre: bool,
    work: np.ndarray,
) -> None:
    block, _ = carve_block(work, codebook)
    n_centres, size = len(codebook.centres), len(block.norms)
    for start in range(0, len(rows), size):
        some, row = rows[start : start + size], first_row + start
        if len(some) > FEW_ROWS:
            score_rows(codebook, rows[start:], block.picks[: len(rows) - start], block)
        for centre in range(n_centres):
            _to_squared_distances(some, codebook.centres[centre], block, centre)
        for centre in range(n_centres):
            for vector in range(n_vectors(table, len(some))):
                first = vector * lanes(table)
                squares = load(block.scores, centre * size + first)
                if by_centre:
                    store_part(table[centre], row + first, len(some) - first, squares)
                else:
                    store(block.scores, centre * size + first, sqrt(squares))
        if not by_centre:
            shape = n_centres, len(some)
            transpose(flat(block.scores), size, flat(table[row:]), n_centres, shape)


@inlined
def _to_squared_distances(rows: np.ndarray, centre: np.ndarray, block: Block, index: int) -> None:
    """Turn a centre's scores into squared distances, measuring directly where they cannot tell."""
    scores, is_trusted = block.scores[index], 0
    for half in range(2 if len(rows) > FEW_ROWS else 0):
        first = half * lanes(scores)
        norms = load(block.norms, first)
        squares = load(scores, first) + norms
        store(scores, first, squares)
        is_trusted |= bits(squares >= norms * _CANCELLED) << first
    doubtful = ~is_trusted & ((1 << len(rows)) - 1)
    while doubtful:
        slot = lowest_bit(doubtful)
        doubtful &= doubtful - 1
        scores[slot] = squared_distance(rows[slot], centre)
