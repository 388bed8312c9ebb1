"""Centres laid out for vector instructions, and rough distances from a block of rows to them.

A row's score for a centre is |centre|² - 2 row·centre, both measured from the codebook's origin
and in its scale. Adding |row|² gives the squared distance, short of rounding.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from .._core.entries import call
from .._core.jit import inlined, kernel, piece, relaxed
from .._core.memory import (
    carve,
    carve_as,
    flat,
    n_vectors,
    padded,
    prefetch,
    to_cache_line,
    unsigned,
)
from .._core.products import N_SUMS, add_products, has_wide_registers, splat_sums, store_sums
from .._core.tiles import TILE_COLUMNS, transpose_tile
from .._core.vectors import (
    LANES,
    Vec,
    absolute,
    bits,
    convert,
    fma,
    greatest,
    lane_index,
    lanes,
    load,
    load_like,
    load_part,
    maximum,
    select,
    splat,
    store,
)

BLOCK_ROWS = 2 * LANES  # the most that `block_rows` gives
# By bytes per value: the largest value whose squares can be summed without overflow.
LIMITS = {4: 1e15, 8: 1e145}
_ORIGIN_SAMPLE = 32  # centres


class Codebook(NamedTuple):
    """Rows have the type of the centres; scores and workspaces have that of the weights."""

    centres: np.ndarray  # (centres, features), as given; call `lay_out` after changing them
    origin: np.ndarray  # (features rounded up to vectors,)
    scale: np.ndarray  # (1,): keeps float64 within float32's range; 1 if the types are the same
    weights: np.ndarray  # (groups, features, N_SUMS centres): -2 times each centre
    norms: np.ndarray  # (groups * N_SUMS,): |centre|²
    rounding: float  # a squared distance errs by less than this share of itself + |row|²

    @property
    def dtypes(self) -> tuple[np.dtype, np.dtype]:
        """What decides the types of a kernel's arguments."""
        return self.centres.dtype, self.weights.dtype


class Block(NamedTuple):
    """Two vectors of rows, with a row in each lane. A part is one vector's worth of features."""

    picks: np.ndarray  # 0, 1, 2, ...: for callers that take rows as they come
    columns: np.ndarray  # (2, features rounded up to parts, lanes)
    square: np.ndarray  # (lanes, lanes): a part, before it is turned
    starts: np.ndarray  # the first feature of each part that is not all zero
    norms: np.ndarray  # (2 * lanes,): |row|²
    scores: np.ndarray  # (groups * N_SUMS, 2 * lanes)


def make_codebook(centres: np.ndarray, score_type: Any) -> Codebook:
    """Lay out finite centres of float32 or float64, as `as_numbers` gives them."""
    n_centres, n_features = centres.shape
    n_groups = -(-n_centres // N_SUMS)
    codebook = Codebook(
        centres,
        origin=np.zeros(padded(n_features), centres.dtype),
        scale=np.ones(1, centres.dtype),
        weights=np.zeros((n_groups, n_features, N_SUMS), score_type),
        norms=np.zeros(n_groups * N_SUMS, score_type),
        rounding=min(4 * (n_features + 8) * _epsilon(score_type), 0.5),
    )
    call(_lay_out, codebook.dtypes, codebook)
    return codebook


@functools.cache
def _epsilon(dtype: Any) -> float:
    return float(np.finfo(dtype).eps)


@piece
def lay_out(codebook: Codebook) -> None:
    """Bring the other arrays into line with `codebook.centres`."""
    centres = codebook.centres
    _choose_origin(centres, codebook.origin)
    if lanes(centres) != lanes(codebook.weights):
        codebook.scale[0] = 1 / max(_reach(centres, codebook.origin), 1e-100)
    for centre in range(len(centres)):
        weights = flat(codebook.weights[centre // N_SUMS])[centre % N_SUMS :]
        codebook.norms[centre] = _weigh(centres[centre], codebook, weights)


_lay_out = kernel(lay_out)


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


@inlined
def _reach(centres: np.ndarray, origin: np.ndarray) -> float:
    """The farthest that any value lies from the origin's."""
    n_features, reach = centres.shape[1], splat(centres, 0)
    for centre in range(len(centres)):
        for part in range(n_vectors(centres, n_features)):
            start = part * lanes(centres)
            values = load_part(centres, centre * n_features + start, n_features - start)
            reach = maximum(reach, absolute(values - load(origin, start)))
    return greatest(reach)


@relaxed
def _weigh(centre: np.ndarray, codebook: Codebook, weights: np.ndarray) -> float:
    """Fill every sixth of `weights`, and return the centre's norm."""
    scale, norm = codebook.scale[0], 0.0
    for feature in range(len(centre)):
        value = (centre[feature] - codebook.origin[feature]) * scale
        weights[unsigned(feature * N_SUMS)] = -2 * value
        norm += value * value
    return norm


def row_ns(codebook: Codebook) -> float:
    """A rough cost of scoring one row and going through its scores."""
    n_centres, n_features = codebook.centres.shape
    reading = n_features * codebook.centres.itemsize / 24
    return 3 + reading + (codebook.weights.nbytes / 500 + n_centres / 12)


def new_workspace(codebook: Codebook, n_spare: int = 0) -> np.ndarray:
    """For `carve_block`, with this codebook or one of fewer centres, and `n_spare` values."""
    n_columns, n_scores = len(codebook.origin), len(codebook.norms)
    size = BLOCK_ROWS * (n_columns + n_scores + LANES + 3) + n_columns + LANES
    return np.empty(size + n_spare, codebook.norms.dtype)


@inlined
def block_rows(like: np.ndarray) -> int:
    """The rows of a block whose scores have the type of `like`."""
    return 2 * lanes(like)


@inlined
def carve_block(work: np.ndarray, codebook: Codebook) -> tuple[Block, np.ndarray]:
    n_columns, width = len(codebook.origin), lanes(work)
    picks, work = carve_as(work[to_cache_line(work) :], np.int32, (2 * BLOCK_ROWS,))
    columns, work = carve(work, (2, n_columns, width))
    square, work = carve(work, (width, width))
    starts, work = carve_as(work, np.int32, (n_columns // width,))
    norms, work = carve(work, (2 * width,))
    scores, work = carve(work, (len(codebook.norms), 2 * width))
    for first in range(0, len(picks), LANES):
        store(picks, first, lane_index(picks) + first)
    return Block(picks, columns, square, starts, norms, scores), work


@piece
def score_rows(codebook: Codebook, rows: np.ndarray, picks: np.ndarray, block: Block) -> None:
    """Fill the block's norms and scores for the first of `rows[picks]`, and prefetch the next.

    The last pick fills any spare lanes.
    """
    n_parts, width = 0, lanes(block.norms)
    low = high = splat(block.norms, 0)
    for part in range(n_vectors(block.norms, rows.shape[1])):
        low_squares = _turn_part(codebook, rows, picks, block, (0, part * width))
        high_squares = _turn_part(codebook, rows, picks, block, (1, part * width))
        low, high = low + low_squares, high + high_squares
        block.starts[unsigned(n_parts)] = part * width
        n_parts += bits(low_squares + high_squares != 0) != 0
    store(block.norms, 0, low)
    store(block.norms, width, high)
    for half in range(2 if len(picks) > width and not has_wide_registers() else 1):
        for group in range(len(codebook.weights)):
            _score_group(codebook, group, block, half, n_parts)


@inlined
def _turn_part(
    codebook: Codebook, rows: np.ndarray, picks: np.ndarray, block: Block, place: tuple[int, int]
) -> Vec:
    """Fill the columns at (half, first feature), and return each row's sum of their squares."""
    (half, start), square, width = place, block.square, lanes(block.square)
    n_left, last = rows.shape[1] - start, len(picks) - 1
    origin, scale = load_like(codebook.origin, start, width, square), codebook.scale[0]
    for slot in range(width):
        at = picks[unsigned(min(half * width + slot, last))] * rows.shape[1] + start
        ahead = picks[unsigned(min((half + 2) * width + slot, last))] * rows.shape[1] + start
        for line in range(width // lanes(rows)):
            prefetch(rows, ahead + line * lanes(rows))
        values = (load_like(rows, at, n_left, square) - origin) * scale
        store(square, slot * width, convert(values, square))
    columns, squares = block.columns[unsigned(half)], splat(square, 0)
    for first in range(0, width, TILE_COLUMNS):
        if first < n_left:
            transpose_tile((square, first, width), (columns, (start + first) * width, width))
            for offset in range(TILE_COLUMNS):
                column = load(columns, (start + first + offset) * width)
                squares = fma(column, column, squares)
    return squares


@inlined
def _score_group(codebook: Codebook, group: int, block: Block, half: int, n_parts: int) -> None:
    """Score one half of the block for N_SUMS centres; with wide registers, both at once."""
    weights, width = flat(codebook.weights[unsigned(group)]), lanes(block.norms)
    columns, upper_columns = block.columns[unsigned(half)], block.columns[1]
    sums = upper_sums = splat_sums(codebook.norms, group * N_SUMS)
    for part in range(n_parts):
        start = block.starts[part]
        for offset in range(min(width, codebook.weights.shape[1] - start)):
            at, first = (start + offset) * width, (start + offset) * N_SUMS
            sums = add_products(sums, load(columns, at), weights, first)
            if has_wide_registers():
                upper_sums = add_products(upper_sums, load(upper_columns, at), weights, first)
    corner = (2 * group * N_SUMS + half) * width
    store_sums(block.scores, corner, 2 * width, sums)
    if has_wide_registers():
        store_sums(block.scores, corner + width, 2 * width, upper_sums)
