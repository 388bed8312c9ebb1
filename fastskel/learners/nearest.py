"""Exact nearest centres and distances: a codebook's scores, checked wherever rounding matters."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._core.checks import require_finite
from .._core.entries import call
from .._core.jit import inlined, kernel, piece, relaxed
from .._core.memory import (
    aligned_empty,
    carve,
    carve_as,
    flat,
    n_vectors,
    padded,
    to_cache_line,
    unsigned,
    view,
)
from .._core.scan import find_not_within
from .._core.threads import map_chunks
from .._core.tiles import TILE_COLUMNS, transpose_tile
from .._core.vectors import (
    LANES,
    Vec,
    bits,
    lane,
    lanes,
    load,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
    store_part,
)
from .codebook import (
    BLOCK_ROWS,
    LIMITS,
    Codebook,
    block_size,
    carve_block,
    carve_picks,
    fill_block,
    score_block,
    score_in_lanes,
)

_SPAN = 512  # centres scored at a time for a table of distances, so that scores stay in cache
_CANCELLED = 2.0**-9  # below this share of |row|², too few of a distance's digits are left


class Found(NamedTuple):
    """For each row of a block: its nearest centre, and bounds on its distances."""

    labels: np.ndarray
    upper: np.ndarray  # the nearest centre is no farther than this
    lower: np.ndarray  # every other centre is no nearer than this
    floor: np.ndarray  # no centre at all is nearer than this


def new_workspace(codebook: Codebook) -> np.ndarray:
    """For `search_block`, with this codebook or one of fewer centres."""
    return np.empty(_workspace_size(codebook.panels.shape), codebook.centres.dtype)


@functools.lru_cache(16)
def _workspace_size(panels_shape: tuple[int, int, int]) -> int:
    n_groups, n_features, width = panels_shape
    scores = (BLOCK_ROWS + width) * n_groups * width
    return block_size(n_features) + scores + 5 * padded(BLOCK_ROWS) + LANES


def row_ns(codebook: Codebook) -> float:
    """A rough cost of searching for one row."""
    return 4 + codebook.panels.nbytes / 400 + codebook.norms.nbytes / 100


def find_nearest(
    codebook: Codebook, rows: np.ndarray, n_jobs: int | None, measure: bool = False
) -> tuple[np.ndarray, float]:
    """Each row's nearest centre and, if told to `measure`, the sum of the squared distances.

    Rows are checked here for NaN and size, while they are in the cache.
    """
    labels, limit = np.empty(len(rows), np.int32), LIMITS[rows.itemsize]

    def search(rows: np.ndarray, labels: np.ndarray) -> float:
        work = new_workspace(codebook)
        return call(_label_rows, rows.dtype, codebook, rows, limit, measure, labels, work)

    if len(rows) <= BLOCK_ROWS:  # for one row, cutting up would cost as much as the search
        inertia = search(rows, labels)
    else:
        parts = map_chunks(
            lambda start, stop: search(rows[start:stop], labels[start:stop]),
            len(rows),
            n_jobs,
            row_ns(codebook),
            multiple=BLOCK_ROWS,
        )
        inertia = sum(parts)
    if math.isnan(inertia):
        require_finite(rows, limit)
    return labels, inertia


@kernel
def _label_rows(
    codebook: Codebook,
    rows: np.ndarray,
    limit: float,
    measure: bool,
    labels: np.ndarray,
    work: np.ndarray,
) -> float:
    """Returns the inertia, 0 unless told to `measure`, or NaN for a value not within `limit`."""
    picks, work = carve_picks(work)
    inertia = 0.0
    for start in range(0, len(rows), BLOCK_ROWS):
        some = rows[start : start + BLOCK_ROWS]
        if find_not_within(flat(some), limit) >= 0:
            return math.nan
        found = search_block(codebook, some, picks[: len(some)], work)
        for first in range(0, BLOCK_ROWS, LANES):
            store_part(labels, start + first, len(some) - first, load(found.labels, first))
        for slot in range(len(some) if measure else 0):
            inertia += squared_distance(some[slot], codebook.centres[unsigned(found.labels[slot])])
    return inertia


@piece
def search_block(
    codebook: Codebook, rows: np.ndarray, picks: np.ndarray, work: np.ndarray
) -> Found:
    """Search for `rows[picks]`, at most BLOCK_ROWS of them. The result lives in `work`."""
    n_centres, width = len(codebook.centres), lanes(work)
    block, work = carve_block(work[to_cache_line(work) :], rows.shape[1])
    by_row, work = carve(work, (BLOCK_ROWS, len(codebook.norms)))
    scores, work = carve(work, (len(codebook.norms), width))  # with a row in each lane
    labels, work = carve_as(work, np.int32, (BLOCK_ROWS,))
    upper, work = carve(work, (BLOCK_ROWS,))
    lower, work = carve(work, (BLOCK_ROWS,))
    floor, work = carve(work, (BLOCK_ROWS,))
    is_narrow = _is_narrow(rows.shape[1], n_centres)
    if not is_narrow:
        fill_block(block, codebook.origin, rows, picks)
        score_block(block, len(picks), codebook.panels, codebook.norms, by_row)
    for first in range(0, len(picks), width):
        if is_narrow:
            norms = score_in_lanes(codebook, rows, picks[first:], scores, flat(block.parts))
        else:
            norms = load(block.norms, first)
        unturned = by_row[first : 0 if is_narrow else BLOCK_ROWS]
        nearest, best, second = _two_least(scores, n_centres, unturned)
        for place in range(width):
            labels[unsigned(first + place)] = lane(nearest, place)
        share = codebook.rounding
        slack = norms * share + codebook.underflow
        # Squared: the most that the winner's distance can be, and the least for it and the next.
        most = maximum(norms + best, 0) * (1 + share) + slack
        best, second = (norms + best) * (1 - share) - slack, (norms + second) * (1 - share) - slack
        doubtful = ~bits(second > most) & ((1 << min(len(picks) - first, width)) - 1)
        while doubtful:
            place = lowest_bit(doubtful)
            doubtful &= doubtful - 1
            slot, limit = first + place, lane((most + slack) / (1 - share) - norms, place)
            labels[slot] = _settle(codebook.centres, rows[picks[slot]], scores[:, place], limit)
        second = select(second > most, second, best)  # the runner-up may have won
        store(upper, first, sqrt(most))
        store(lower, first, sqrt(maximum(second, 0)))
        store(floor, first, sqrt(maximum(best, 0)))
    return Found(labels, upper, lower, floor)


@inlined
def _is_narrow(n_features: int, n_centres: int) -> bool:
    """Whether a row in each lane beats a centre in each, as measured.

    It does up to 8 features or 12 centres, and while both stay near those.
    """
    return (n_features - 8) * (n_centres - 12) <= 400


@inlined
def _two_least(scores: np.ndarray, n_centres: int, by_row: np.ndarray) -> tuple[Vec, Vec, Vec]:
    """In each lane: where the least score is, that score, and the next.

    Unless `by_row` is empty, the scores are transposed from there on the way.
    """
    best = second = splat(scores, math.inf)
    nearest, centre, width = splat(scores, 0), splat(scores, 0), lanes(scores)
    for index in range(n_centres):
        if len(by_row) and index % TILE_COLUMNS == 0:
            transpose_tile((by_row, index, len(scores)), (scores, index * width, width))
        values = load(scores, index * width)
        nearest = select(values < best, centre, nearest)
        second = minimum(second, maximum(values, best))
        best, centre = minimum(values, best), centre + 1
    return nearest, best, second


@piece
def _settle(centres: np.ndarray, row: np.ndarray, scores: np.ndarray, limit: float) -> int:
    """The nearest centre by plain distance, of those not ruled out by a score above `limit`."""
    label, shortest = 0, math.inf
    for centre in range(len(centres)):
        if not scores[centre] > limit:  # a score that overflowed to NaN rules nothing out
            distance = squared_distance(row, centres[centre])
            if distance < shortest:
                label, shortest = centre, distance
    return label


@relaxed
def squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    result = 0.0
    for feature in range(len(a)):
        difference = np.float64(a[feature]) - b[feature]
        result += difference * difference
    return result


def fill_squared_distances(
    codebook: Codebook, rows: np.ndarray, table: np.ndarray, centres: tuple[int, int]
) -> None:
    """Fill the columns of a (rows, centres) table in a range that starts on a whole vector."""
    size = block_size(rows.shape[1]) + BLOCK_ROWS * _SPAN + padded(BLOCK_ROWS)
    call(_fill_table, rows.dtype, codebook, rows, table, centres, aligned_empty(size, rows.dtype))


@kernel
def _fill_table(
    codebook: Codebook,
    rows: np.ndarray,
    table: np.ndarray,
    centres: tuple[int, int],
    work: np.ndarray,
) -> None:
    block, work = carve_block(work, rows.shape[1])
    picks, work = carve_picks(work)
    for start in range(0, len(rows), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(rows) - start)
        fill_block(block, codebook.origin, rows[start:], picks[:count])
        for first in range(centres[0], centres[1], _SPAN):
            last = min(first + _SPAN, centres[1])
            norms = codebook.norms[first : n_vectors(work, last) * lanes(work)]
            panels = codebook.panels[first // lanes(work) :][: len(norms) // lanes(work)]
            scores = view(work, (BLOCK_ROWS, len(norms)))
            score_block(block, count, panels, norms, scores)
            spanned = codebook.centres[first:last]
            for slot in range(count):
                target = table[start + slot][first:last]
                _finish_distances(
                    rows[start + slot], block.norms[slot], spanned, scores[slot], target
                )


@inlined
def _finish_distances(
    row: np.ndarray, norm: float, centres: np.ndarray, scores: np.ndarray, target: np.ndarray
) -> None:
    for group in range(len(scores) // lanes(scores)):
        first = group * lanes(scores)
        distances = load(scores, first) + norm
        store_part(target, first, len(target) - first, distances)
        cancelled = bits(distances < norm * _CANCELLED)  # never the padding, which is infinite
        while cancelled:
            centre = unsigned(first + lowest_bit(cancelled))
            cancelled &= cancelled - 1
            target[centre] = squared_distance(row, centres[centre])
