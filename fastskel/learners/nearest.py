"""Exact nearest centres and distances: a codebook's scores, checked wherever rounding matters."""

import math
from typing import NamedTuple

import numpy as np

from .._core.entries import call
from .._core.jit import inlined, kernel, piece, relaxed
from .._core.memory import aligned_empty, carve, padded, unsigned, view
from .._core.threads import map_chunks
from .._core.tiles import TILE_COLUMNS, transpose_tile, whole_vectors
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
    Codebook,
    block_size,
    carve_block,
    carve_indices,
    fill_block,
    score_block,
)

_SPAN = 512  # centres scored at a time for a table of distances, so that scores stay in cache
_CANCELLED = 2.0**-9  # below this share of |row|², too few of a distance's digits are left


class Found(NamedTuple):
    """For each row of a block: its nearest centre, and bounds on its distances."""

    labels: np.ndarray
    upper: np.ndarray  # the nearest centre is no farther than this
    lower: np.ndarray  # every other centre is no nearer than this
    floor: np.ndarray  # no centre at all is nearer than this


@inlined
def workspace_size(codebook: Codebook) -> int:
    """How many values, of the codebook's type, `nearest_centres` and `search_block` need."""
    scores = padded(BLOCK_ROWS * len(codebook.norms))
    return (
        block_size(codebook.centres.shape[1])
        + scores
        + 5 * padded(BLOCK_ROWS)
        + TILE_COLUMNS * LANES
    )


@kernel
def nearest_centres(
    codebook: Codebook, rows: np.ndarray, labels: np.ndarray, work: np.ndarray
) -> None:
    """Write each finite row's nearest centre, the first of equals, to the int32 `labels`."""
    picks, work = carve_indices(work, (BLOCK_ROWS,))
    for start in range(0, len(rows), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(rows) - start)
        for slot in range(count):
            picks[slot] = slot
        found = search_block(codebook, rows[start:], picks[:count], work)
        for slot in range(count):
            labels[start + slot] = found.labels[slot]


@piece
def search_block(
    codebook: Codebook, rows: np.ndarray, picks: np.ndarray, work: np.ndarray
) -> Found:
    """Search for `rows[picks]`, at most BLOCK_ROWS of them. The result lives in `work`."""
    block, work = carve_block(work, rows.shape[1])
    scores, work = carve(work, (BLOCK_ROWS, len(codebook.norms)))
    labels, work = carve_indices(work, (BLOCK_ROWS,))
    upper, work = carve(work, (BLOCK_ROWS,))
    lower, work = carve(work, (BLOCK_ROWS,))
    floor, work = carve(work, (BLOCK_ROWS,))
    fill_block(block, codebook.origin, rows, picks)
    score_block(block, len(picks), codebook.panels, codebook.norms, scores)
    for first in range(0, len(picks), lanes(work)):
        nearest, best, second = _two_least(scores[first:], len(codebook.centres), work)
        for place in range(lanes(work)):
            labels[unsigned(first + place)] = lane(nearest, place)
        norms, share = load(block.norms, first), codebook.rounding
        slack = norms * share + codebook.underflow
        # Squared: the most that the winner's distance can be, and the least for it and the next.
        most = maximum(norms + best, 0) * (1 + share) + slack
        best, second = (norms + best) * (1 - share) - slack, (norms + second) * (1 - share) - slack
        doubtful = ~bits(second > most) & ((1 << min(len(picks) - first, lanes(work))) - 1)
        while doubtful:
            place = lowest_bit(doubtful)
            doubtful &= doubtful - 1
            slot, limit = first + place, lane((most + slack) / (1 - share) - norms, place)
            labels[slot] = _settle(codebook.centres, rows[picks[slot]], scores[slot], limit)
        second = select(second > most, second, best)  # the runner-up may have won
        store(upper, first, sqrt(most))
        store(lower, first, sqrt(maximum(second, 0)))
        store(floor, first, sqrt(maximum(best, 0)))
    return Found(labels, upper, lower, floor)


@inlined
def _two_least(scores: np.ndarray, n_centres: int, work: np.ndarray) -> tuple[Vec, Vec, Vec]:
    """With a row of scores in each lane: where the least is, that score, and the next."""
    best = second = splat(scores, math.inf)
    nearest, centre, width = splat(scores, 0), splat(scores, 0), lanes(scores)
    for tile in range((n_centres + TILE_COLUMNS - 1) // TILE_COLUMNS):
        transpose_tile((scores, tile * TILE_COLUMNS, scores.shape[1]), (work, 0, width))
        for column in range(TILE_COLUMNS):
            values = load(work, column * width)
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


def row_ns(codebook: Codebook) -> float:
    """A rough cost of searching for one row."""
    return 8 + codebook.panels.nbytes / 400 + codebook.norms.nbytes / 100


def new_workspace(codebook: Codebook) -> np.ndarray:
    return aligned_empty(workspace_size(codebook), codebook.centres.dtype)


def find_nearest(codebook: Codebook, rows: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """The nearest centre of each finite row."""
    labels = np.empty(len(rows), np.int32)

    def search(start: int, stop: int) -> None:
        work = new_workspace(codebook)
        call(nearest_centres, rows.dtype, codebook, rows[start:stop], labels[start:stop], work)

    map_chunks(search, len(rows), n_jobs, row_ns(codebook), multiple=BLOCK_ROWS)
    return labels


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
    picks, work = carve_indices(work, (BLOCK_ROWS,))
    for start in range(0, len(rows), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(rows) - start)
        for slot in range(count):
            picks[slot] = slot
        fill_block(block, codebook.origin, rows[start:], picks[:count])
        for first in range(centres[0], centres[1], _SPAN):
            last = min(first + _SPAN, centres[1])
            norms = codebook.norms[first : whole_vectors(work, last)]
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
