"""Exact nearest centres: a codebook's rough scores, checked wherever rounding matters."""

import math
from typing import NamedTuple

import numpy as np

from .._core.checks import require_finite
from .._core.entries import call
from .._core.jit import inlined, kernel, piece
from .._core.memory import carve, flat, unsigned
from .._core.scan import find_not_within
from .._core.threads import map_chunks
from .._core.vectors import (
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
)
from .codebook import (
    BLOCK_ROWS,
    LIMITS,
    Block,
    Codebook,
    block_rows,
    carve_block,
    make_codebook,
    new_workspace,
    row_ns,
    score_rows,
)
from .distances import FEW_ROWS, squared_distance

_UNDERFLOW = 1e-31  # a squared distance errs by this much more, for products too small to hold
_BLUR = (
    1 / 64
)  # an error of this share of the squared gap between centres leaves many rows in doubt
_PROBES = 7  # centres whose gaps are measured


class Search(NamedTuple):
    """A block and, for each of its rows, the nearest centre and bounds in the codebook's scale."""

    block: Block
    labels: np.ndarray  # as floats, like the rest
    upper: np.ndarray  # the nearest centre is no farther than this
    lower: np.ndarray  # every other centre is no nearer than this
    floor: np.ndarray  # no centre at all is nearer than this


def search_codebook(centres: np.ndarray) -> Codebook:
    """A codebook with float32 scores, unless they would blur these float64 centres together."""
    codebook = make_codebook(centres, np.float32)
    if centres.dtype == np.float64 and call(_is_blurred, codebook.dtypes, codebook):
        return make_codebook(centres, np.float64)
    return codebook


@kernel
def _is_blurred(codebook: Codebook) -> bool:
    """Whether rounding hides the gap from most of a few centres to the next."""
    centres, n_blurred = codebook.centres, 0
    n_probes = min(len(centres), _PROBES)
    for probe in range(n_probes):
        centre, gap = probe * len(centres) // n_probes, math.inf
        for other in range(len(centres)):
            distance = squared_distance(centres[centre], centres[other])
            if distance > 0:
                gap = min(gap, distance)
        error = codebook.norms[centre] * codebook.rounding + _UNDERFLOW
        n_blurred += error > _BLUR * gap * codebook.scale[0] ** 2
    return 2 * n_blurred > n_probes


def search_workspace(codebook: Codebook) -> np.ndarray:
    return new_workspace(codebook, 4 * BLOCK_ROWS)


@inlined
def carve_search(work: np.ndarray, codebook: Codebook) -> Search:
    block, work = carve_block(work, codebook)
    results, _ = carve(work, (4, block_rows(work)))
    return Search(block, results[0], results[1], results[2], results[3])


def find_nearest(
    codebook: Codebook, rows: np.ndarray, n_jobs: int | None, measure: bool = False
) -> tuple[np.ndarray, float]:
    """Each row's nearest centre and, if told to `measure`, the sum of the squared distances.

    Rows are checked here for NaN and size, while they are in the cache.
    """
    labels, limit = np.empty(len(rows), np.int32), LIMITS[rows.itemsize]
    if len(rows) <= FEW_ROWS:
        inertia = _label_few(codebook.centres, rows, limit, labels)
    else:

        def search(start: int, stop: int) -> float:
            part, work = slice(start, stop), search_workspace(codebook)
            arguments = codebook, rows[part], limit, measure, labels[part], work
            return call(_label_rows, codebook.dtypes, *arguments)

        inertia = sum(map_chunks(search, len(rows), n_jobs, row_ns(codebook), multiple=BLOCK_ROWS))
    if math.isnan(inertia):
        require_finite(rows, limit)
    return labels, inertia


@kernel
def _label_few(centres: np.ndarray, rows: np.ndarray, limit: float, labels: np.ndarray) -> float:
    """As `_label_rows`, with no scores to rule centres out."""
    inertia = math.nan if find_not_within(flat(rows), limit) >= 0 else 0.0
    for row in range(len(rows)):
        labels[row], distance = _settle(centres, rows[row], labels[:0], 0.0)
        inertia += distance
    return inertia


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
    found, inertia = carve_search(work, codebook), 0.0
    for start in range(0, len(rows), block_rows(work)):
        some = rows[start : start + block_rows(work)]
        search_block(codebook, rows[start:], found.block.picks[: len(rows) - start], found)
        if find_not_within(flat(some), limit) >= 0:
            return math.nan
        for slot in range(len(some)):
            labels[unsigned(start + slot)] = np.int32(found.labels[slot])
        for slot in range(len(some) if measure else 0):
            inertia += squared_distance(
                some[slot], codebook.centres[unsigned(labels[start + slot])]
            )
    return inertia


@piece
def search_block(codebook: Codebook, rows: np.ndarray, picks: np.ndarray, found: Search) -> None:
    """Fill `found` for the first block of `rows[picks]`."""
    scores, share = found.block.scores, codebook.rounding
    score_rows(codebook, rows, picks, found.block)
    for first in range(0, min(len(picks), block_rows(scores)), lanes(scores)):
        norms = load(found.block.norms, first)
        nearest, best, second = _two_least(scores[: len(codebook.centres)], first)
        store(found.labels, first, nearest)
        slack = norms * share + _UNDERFLOW
        # Squared: the most that the winner's distance can be, and the least for it and the next.
        most = maximum(norms + best, 0) * (1 + share) + slack
        best, second = (norms + best) * (1 - share) - slack, (norms + second) * (1 - share) - slack
        doubtful = ~bits(second > most) & ((1 << min(len(picks) - first, lanes(scores))) - 1)
        while doubtful:
            place = lowest_bit(doubtful)
            doubtful &= doubtful - 1
            slot, limit = first + place, lane((most + slack) / (1 - share) - norms, place)
            row = rows[picks[slot]]
            found.labels[slot], _ = _settle(codebook.centres, row, scores[:, slot], limit)
        second = select(second > most, second, best)  # the runner-up may have won
        store(found.upper, first, sqrt(most))
        store(found.lower, first, sqrt(maximum(second, 0)))
        store(found.floor, first, sqrt(maximum(best, 0)))


@inlined
def _two_least(scores: np.ndarray, first: int) -> tuple[Vec, Vec, Vec]:
    """For a vector of columns from `first`: where the least score is, that score, and the next."""
    best = second = splat(scores, math.inf)
    nearest = centre = splat(scores, 0)
    for index in range(len(scores)):
        values = load(scores, index * block_rows(scores) + first)
        nearest = select(values < best, centre, nearest)
        second = minimum(second, maximum(values, best))
        best, centre = minimum(values, best), centre + 1
    return nearest, best, second


@piece
def _settle(
    centres: np.ndarray, row: np.ndarray, scores: np.ndarray, limit: float
) -> tuple[int, float]:
    """The nearest centre and its squared distance, of those that no score above `limit` rules out.

    A score that overflowed to NaN rules nothing out.
    """
    label, shortest = 0, math.inf
    for centre in range(len(centres)):
        if centre >= len(scores) or not scores[centre] > limit:
            distance = squared_distance(row, centres[centre])
            if distance < shortest:
                label, shortest = centre, distance
    return label, shortest
