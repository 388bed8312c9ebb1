"""Centres laid out for vector instructions, and rough distances from rows to them.

A row's score for a centre is |centre|² - 2 row·centre, both measured from the codebook's origin.
Adding |row|² gives the squared distance, short of rounding that `Codebook.rounding` bounds.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._core.entries import call
from .._core.jit import inlined, kernel, piece
from .._core.memory import aligned_empty, carve, carve_as, flat, n_vectors, padded, unsigned
from .._core.tiles import TILE_COLUMNS, has_wide_registers, transpose_tile
from .._core.vectors import (
    LANES,
    VECTOR_BYTES,
    Vec,
    absolute,
    bits,
    fma,
    lane_index,
    lanes,
    load,
    load_part,
    maximum,
    select,
    splat,
    store,
    total,
)

TILE_ROWS = 6  # with one vector of centres, as many sums as AVX2 or NEON has registers for
BLOCK_TILES = 8  # tiles that share one trip of the centres through the cache
BLOCK_ROWS = BLOCK_TILES * TILE_ROWS
# By bytes per value: the largest value whose squares can be summed without overflow.
LIMITS = {4: 1e15, 8: 1e145}
_ORIGIN_SAMPLE = 32  # centres


class Codebook(NamedTuple):
    """All arrays are of one float type, which rows and workspaces share."""

    centres: np.ndarray  # (centres, features), as given; call `lay_out` after changing them
    origin: np.ndarray  # (features rounded up to vectors,)
    panels: np.ndarray  # (groups of one vector of centres, features, lanes): -2 (centre - origin)
    norms: np.ndarray  # (groups * lanes,): |centre - origin|², infinite past the last centre
    rounding: float  # a squared distance errs by less than this share of itself + |row - origin|²
    underflow: float  # and by this much more, for products too small to hold


class Block(NamedTuple):
    """Up to BLOCK_ROWS rows, measured from the origin and cut into parts one vector wide."""

    parts: np.ndarray  # (tiles, parts, rows of a tile, lanes)
    starts: np.ndarray  # (tiles, parts): the first feature of each part that is not all zero
    n_parts: np.ndarray  # (tiles,)
    squares: np.ndarray  # (rows, lanes): these add up to the norms
    norms: np.ndarray  # (rows,)


def make_codebook(centres: np.ndarray) -> Codebook:
    """Lay out finite centres of float32 or float64, as `as_numbers` gives them."""
    (n_centres, n_features), dtype = centres.shape, centres.dtype
    width = VECTOR_BYTES // dtype.itemsize
    panels = aligned_empty((-(-n_centres // width), n_features, width), dtype)
    origin, norms = np.zeros(padded(n_features), dtype), np.empty(len(panels) * width, dtype)
    codebook = Codebook(centres, origin, panels, norms, *_error_bounds(n_features, dtype))
    lay_out(codebook)
    return codebook


@functools.lru_cache(16)
def _error_bounds(n_features: int, dtype: np.dtype) -> tuple[float, float]:
    limits = np.finfo(dtype)
    return min(4 * (n_features + 8) * float(limits.eps), 0.5), float(limits.tiny / limits.eps)


def lay_out(codebook: Codebook) -> None:
    """Bring the other arrays into line with `codebook.centres`."""
    work = np.empty(BLOCK_ROWS + (len(codebook.origin) + LANES) * LANES, codebook.centres.dtype)
    call(_lay_out, work.dtype, codebook, work)


@inlined
def _choose_origin(centres: np.ndarray, origin: np.ndarray) -> None:
    """The mean in features far from zero, for precision. Elsewhere 0, so that zeros stay zeros."""
    n_features, count = centres.shape[1], min(len(centres), _ORIGIN_SAMPLE)
    for part in range(n_vectors(centres, n_features)):
        start = part * lanes(centres)
        sums = squares = splat(centres, 0)
        for pick in range(count):
            at = pick * (len(centres) // count) * n_features + start
            values = load_part(centres, at, n_features - start)
            sums, squares = sums + values, fma(values, values, squares)
        store(origin, start, select(sums * sums > squares * (0.8 * count), sums / count, 0))


@kernel
def _lay_out(codebook: Codebook, work: np.ndarray) -> None:
    centres, norms, width = codebook.centres, codebook.norms, lanes(work)
    picks, columns = carve_picks(work)
    _choose_origin(centres, codebook.origin)
    for group in range(len(codebook.panels)):
        some, panel = centres[group * width :], codebook.panels[group]
        count = min(width, len(some))
        squares = _turn_rows(some, picks[:count], codebook.origin, columns)
        for feature in range(len(panel)):
            store(panel, feature * width, load(columns, feature * width) * -2)
        store(norms, group * width, select(lane_index(norms) < count, squares, math.inf))


def block_size(n_features: int) -> int:
    """How much of a workspace `carve_block` takes."""
    starts = padded(BLOCK_TILES * (n_features // 8 + 1))
    return (
        BLOCK_ROWS * padded(n_features) + starts + LANES + BLOCK_ROWS * LANES + padded(BLOCK_ROWS)
    )


@inlined
def carve_block(work: np.ndarray, n_features: int) -> tuple[Block, np.ndarray]:
    most_parts = n_vectors(work, n_features)
    parts, work = carve(work, (BLOCK_TILES, most_parts, TILE_ROWS, lanes(work)))
    starts, work = carve_as(work, np.int32, (BLOCK_TILES, most_parts))
    n_parts, work = carve_as(work, np.int32, (BLOCK_TILES,))
    squares, work = carve(work, (BLOCK_ROWS, lanes(work)))
    norms, work = carve(work, (BLOCK_ROWS,))
    return Block(parts, starts, n_parts, squares, norms), work


@inlined
def carve_picks(work: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """0 to BLOCK_ROWS - 1, which picks rows as they come."""
    picks, work = carve_as(work, np.int32, (BLOCK_ROWS,))
    for first in range(0, BLOCK_ROWS, LANES):
        store(picks, first, lane_index(picks) + first)
    return picks, work


@piece
def fill_block(block: Block, origin: np.ndarray, rows: np.ndarray, picks: np.ndarray) -> None:
    """Take in `rows[picks]`. The last of them is repeated to fill its tile."""
    n_features, width = rows.shape[1], lanes(rows)
    for tile in range((len(picks) + TILE_ROWS - 1) // TILE_ROWS):
        parts, count, top = block.parts[unsigned(tile)], 0, tile * TILE_ROWS
        for place in range(TILE_ROWS):
            store(block.squares, (top + place) * width, 0)
        for part in range(len(parts)):
            start, largest = part * width, splat(rows, 0)
            for place in range(TILE_ROWS):
                at = picks[unsigned(min(top + place, len(picks) - 1))] * n_features + start
                values = load_part(rows, at, n_features - start) - load(origin, start)
                store(parts, start * TILE_ROWS + place * width, values)
                squares = fma(values, values, load(block.squares, (top + place) * width))
                store(block.squares, (top + place) * width, squares)
                largest = maximum(largest, absolute(values))
            block.starts[unsigned(tile), unsigned(count)] = start
            count += bits(largest != 0) != 0
        block.n_parts[unsigned(tile)] = count
        for place in range(TILE_ROWS):
            block.norms[unsigned(top + place)] = total(load(block.squares, (top + place) * width))


@piece
def score_block(
    block: Block, n_rows: int, panels: np.ndarray, norms: np.ndarray, scores: np.ndarray
) -> None:
    """Fill `scores`, of shape (BLOCK_ROWS, len(norms)), for the first `n_rows` of the block."""
    n_groups, n_features, width = panels.shape
    group = 0
    while group < n_groups:
        # Wide registers need twice the sums to keep busy. An odd group out is scored twice.
        other = min(group + 1, n_groups - 1) if has_wide_registers() else group
        for tile in range((n_rows + TILE_ROWS - 1) // TILE_ROWS):
            parts = flat(block.parts[unsigned(tile)])
            sums, other_sums = (
                _repeat(load(norms, group * width)),
                _repeat(load(norms, other * width)),
            )
            for part in range(block.n_parts[unsigned(tile)]):
                start = block.starts[unsigned(tile), unsigned(part)]
                for offset in range(min(width, n_features - start)):
                    values = _tile_column(parts, start * TILE_ROWS + offset)
                    column = load(panels, (group * n_features + start + offset) * width)
                    sums = _add_products(sums, values, column)
                    if has_wide_registers():
                        column = load(panels, (other * n_features + start + offset) * width)
                        other_sums = _add_products(other_sums, values, column)
            corner = tile * TILE_ROWS * len(norms)
            _store_tile(scores, corner + group * width, sums)
            if has_wide_registers():
                _store_tile(scores, corner + other * width, other_sums)
        group = other + 1


@inlined
def _repeat(vector: Vec) -> tuple[Vec, ...]:
    return vector, vector, vector, vector, vector, vector


@inlined
def _tile_column(parts: np.ndarray, at: int) -> tuple[float, ...]:
    step = lanes(parts)
    return (
        parts[unsigned(at)],
        parts[unsigned(at + step)],
        parts[unsigned(at + 2 * step)],
        parts[unsigned(at + 3 * step)],
        parts[unsigned(at + 4 * step)],
        parts[unsigned(at + 5 * step)],
    )


@inlined
def _add_products(sums: tuple[Vec, ...], values: tuple[float, ...], column: Vec) -> tuple[Vec, ...]:
    return (
        fma(values[0], column, sums[0]),
        fma(values[1], column, sums[1]),
        fma(values[2], column, sums[2]),
        fma(values[3], column, sums[3]),
        fma(values[4], column, sums[4]),
        fma(values[5], column, sums[5]),
    )


@inlined
def _store_tile(scores: np.ndarray, at: int, sums: tuple[Vec, ...]) -> None:
    for place in range(TILE_ROWS):
        store(scores, at + place * scores.shape[1], sums[place])


@inlined
def score_in_lanes(
    codebook: Codebook, rows: np.ndarray, picks: np.ndarray, scores: np.ndarray, columns: np.ndarray
) -> Vec:
    """Fill `scores`, (len(norms), lanes), with the first of `rows[picks]` each in a lane.

    Few features or few centres would leave a block's lanes idle. Returns the rows' norms.
    `columns` is a workspace, for which a block's parts suffice.
    """
    n_features, width, norms = rows.shape[1], lanes(rows), codebook.norms
    squares = _turn_rows(rows, picks, codebook.origin, columns)
    for quad in range((len(codebook.centres) + 3) >> 2):
        first = 4 * quad
        weights = flat(codebook.panels[unsigned(first // width)])[first % width :]
        a, b = splat(rows, norms[unsigned(first)]), splat(rows, norms[unsigned(first + 1)])
        c, d = splat(rows, norms[unsigned(first + 2)]), splat(rows, norms[unsigned(first + 3)])
        for feature in range(n_features):
            at = feature * width
            column = load(columns, at)
            a = fma(weights[unsigned(at)], column, a)
            b = fma(weights[unsigned(at + 1)], column, b)
            c = fma(weights[unsigned(at + 2)], column, c)
            d = fma(weights[unsigned(at + 3)], column, d)
        store(scores, first * width, a)
        store(scores, (first + 1) * width, b)
        store(scores, (first + 2) * width, c)
        store(scores, (first + 3) * width, d)
    return squares


@inlined
def _turn_rows(rows: np.ndarray, picks: np.ndarray, origin: np.ndarray, work: np.ndarray) -> Vec:
    """Start `work` with a vector for each feature of `rows[picks]`, and return their norms.

    The last pick is repeated to fill the lanes. `work` holds `len(origin) + LANES` vectors.
    """
    n_features, width = rows.shape[1], lanes(rows)
    square, squares = work[len(origin) * width :], splat(rows, 0)
    for tile in range((n_features + TILE_COLUMNS - 1) // TILE_COLUMNS):
        start = tile * TILE_COLUMNS
        if start % width == 0:
            for place in range(width):
                at = picks[unsigned(min(place, len(picks) - 1))] * n_features + start
                values = load_part(rows, at, n_features - start) - load(origin, start)
                store(square, place * width, values)
        transpose_tile((square, start % width, width), (work, start * width, width))
    for feature in range(n_features):
        squares = fma(load(work, feature * width), load(work, feature * width), squares)
    return squares
