"""Centres laid out for vector instructions, and rough distances from rows to them.

A row's score for a centre is |centre|² - 2 row·centre, both measured from the codebook's origin.
Adding |row|² gives the squared distance, short of rounding that `Codebook.rounding` bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.entries import call
from .._core.jit import inlined, kernel, piece
from .._core.memory import aligned_empty, carve, flat, padded, unsigned, view_as
from .._core.threads import map_chunks
from .._core.tiles import has_wide_registers, transpose, whole_vectors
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


class Codebook(NamedTuple):
    """All arrays are of one float type, which rows and workspaces share."""

    centres: np.ndarray  # (centres, features), as given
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


def choose_origin(points: np.ndarray) -> np.ndarray:
    """The mean in features far from zero, for precision. Elsewhere 0, so that zeros stay zeros."""
    sample = points[:: 1 + len(points) // 32].astype(np.float64)
    mean = sample.sum(0) / len(sample)
    is_far = mean * mean > 0.8 * np.einsum("ij,ij->j", sample, sample) / len(sample)
    origin = np.zeros(padded(len(mean)), points.dtype)
    origin[: len(mean)] = mean * is_far
    return origin


def make_codebook(
    centres: np.ndarray, origin: np.ndarray | None = None, n_jobs: int | None = 1
) -> Codebook:
    """Lay out finite, C-ordered centres of float32 or float64."""
    (n_centres, n_features), width = centres.shape, VECTOR_BYTES // centres.itemsize
    n_groups = -(-n_centres // width)
    origin = choose_origin(centres) if origin is None else origin
    panels = aligned_empty((n_groups, n_features, width), centres.dtype)
    norms = np.empty(n_groups * width, centres.dtype)
    map_chunks(
        lambda *groups: call(_fill_panels, centres.dtype, centres, origin, panels, norms, groups),
        n_groups,
        n_jobs,
        item_ns=2 * n_features + 20,
    )
    limits = np.finfo(centres.dtype)
    rounding = min(4 * (n_features + 8) * float(limits.eps), 0.5)
    return Codebook(centres, origin, panels, norms, rounding, float(limits.tiny / limits.eps))


@kernel
def _fill_panels(
    centres: np.ndarray,
    origin: np.ndarray,
    panels: np.ndarray,
    norms: np.ndarray,
    groups: tuple[int, int],
) -> None:
    n_features, width = centres.shape[1], lanes(centres)
    for group in range(groups[0], groups[1]):
        panel, count = flat(panels[group]), min(width, len(centres) - group * width)
        transpose(flat(centres[group * width :]), n_features, panel, width, (count, n_features))
        squares = splat(panel, 0)
        for feature in range(n_features):
            column = load_part(panel, feature * width, count) - origin[feature]
            squares = fma(column, column, squares)
            store(panel, feature * width, column * -2)
        store(norms, group * width, select(lane_index(norms) < count, squares, math.inf))


@inlined
def block_size(n_features: int) -> int:
    """How much of a workspace `carve_block` takes."""
    starts = padded(BLOCK_TILES * (n_features // 8 + 1))
    return (
        BLOCK_ROWS * padded(n_features) + starts + LANES + BLOCK_ROWS * LANES + padded(BLOCK_ROWS)
    )


@inlined
def carve_block(work: np.ndarray, n_features: int) -> tuple[Block, np.ndarray]:
    most_parts = whole_vectors(work, n_features) // lanes(work)
    parts, work = carve(work, (BLOCK_TILES, most_parts, TILE_ROWS, lanes(work)))
    starts, work = carve_indices(work, (BLOCK_TILES, most_parts))
    n_parts, work = carve_indices(work, (BLOCK_TILES,))
    squares, work = carve(work, (BLOCK_ROWS, lanes(work)))
    norms, work = carve(work, (BLOCK_ROWS,))
    return Block(parts, starts, n_parts, squares, norms), work


@inlined
def carve_indices(work: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    indices = view_as(work, np.int32, shape)
    return indices, work[padded(indices.size) :]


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
