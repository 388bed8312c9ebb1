"""The best Gini split of a node, searched without sorting.

Features come as integer ranks. A node's samples are grouped by class, so a candidate split is
scored by adding up one class at a time, and each vector lane scores a different threshold.
Where thresholds are few, each sample is compared with them all; else it goes into a histogram.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, int32, int64

from .._core.jit import inlined, piece, relaxed
from .._core.memory import unsigned
from .._core.vectors import (
    LANES,
    Vec,
    bits,
    fma,
    greatest,
    lane,
    lane_index,
    least,
    load,
    lowest_bit,
    maximum,
    minimum,
    select,
    shuffler,
    splat,
    store,
)

GROUP = 4  # features that a small node scores at once
TALLY_SIZE = 4 * LANES
_NO_RANK = 2**31 - 1
_TINY = 1e-30


class Node(NamedTuple):
    """The node being split. Its samples of one class form a run."""

    weights: np.ndarray  # float32, one a sample
    run_ends: np.ndarray  # int32, one a class that is present
    run_weights: np.ndarray  # float32, likewise


class Split(NamedTuple):
    """Samples whose rank is at most `rank` go left. `feature` is -1 until a split is found."""

    cost: float  # half the children's Gini impurities, each times its weight
    feature: int
    rank: int


@inlined
def gather_ranks(column: np.ndarray, samples: np.ndarray, ranks: np.ndarray) -> None:
    for i in range(len(samples)):
        ranks[i] = column[samples[i]]


@inlined
def rank_range(ranks: np.ndarray, n_samples: int) -> tuple[int, int]:
    low, high = splat(ranks, _NO_RANK), splat(ranks, 0)
    for start in range(0, n_samples, LANES):
        block, is_sample = load(ranks, start), lane_index(ranks) < n_samples - start
        low = select(is_sample, minimum(low, block), low)
        high = select(is_sample, maximum(high, block), high)
    return least(low), greatest(high)


@relaxed
def leaf_bound(
    ranks: np.ndarray, node: Node, span: tuple[int, int], leaf: tuple[int, float], on_left: bool
) -> int:
    """By bisection, the lowest threshold in `span` that leaves enough for a leaf on the left or,
    without `on_left`, too little on the right. `leaf` is the least (samples, weight) of one.
    """
    low, high = span
    while low < high:
        middle, count, weight = (low + high) >> 1, int32(0), float32(0)
        for i in range(len(node.weights)):
            is_on_side = (ranks[i] <= int32(middle)) == on_left
            count = int32(count + is_on_side)
            weight += node.weights[i] * float32(is_on_side)
        is_enough = count >= leaf[0] and weight >= leaf[1]
        low, high = (low, middle) if is_enough == on_left else (middle + 1, high)
    return low


# A tally is four vectors: each side's weight, and each side's sum of products of two different
# classes' weights. Impurity follows from these with no subtraction, so float32 is enough even
# where one sample in a million is of another class.


@inlined
def _add_class(tally: Vec, left: Vec, class_weight: float) -> Vec:
    left_weight, right_weight, left_pairs, right_pairs = tally
    right = maximum(class_weight - left, 0)
    return (
        left_weight + left,
        right_weight + right,
        fma(left, left_weight, left_pairs),
        fma(right, right_weight, right_pairs),
    )


@inlined
def _better(best: Split, tally: Vec, thresholds: Vec, allowed: Vec, feature: int) -> Split:
    left_weight, right_weight, left_pairs, right_pairs = tally
    costs = left_pairs / (left_weight + _TINY) + right_pairs / (right_weight + _TINY)
    if bits(allowed & (costs < best.cost)) == 0:
        return best
    costs = select(allowed, costs, np.inf)
    cost = least(costs)
    return Split(cost, int64(feature), int64(lane(thresholds, lowest_bit(bits(costs == cost)))))


@inlined
def _thresholds(ranks: np.ndarray, queued: np.ndarray, n_samples: int, start: int) -> Vec:
    """A vector's worth of the samples' ranks or, if those are fewer, of all ranks in range."""
    if queued[2] - queued[1] < n_samples:
        return lane_index(ranks) + (queued[1] + start)
    return select(lane_index(ranks) < n_samples - start, load(ranks, start), _NO_RANK)


@piece
def best_by_counting(
    best: Split, node: Node, ranks: np.ndarray, queued: np.ndarray, n_queued: int
) -> Split:
    """Try every threshold, for GROUP features side by side.

    Row i of `ranks` belongs to `queued[i]`: (feature, lowest allowed threshold, first too high).
    """
    weights, zero = node.weights, splat(node.weights, 0)
    empty = zero, zero, zero, zero
    a, b, c, d = ranks[0], ranks[1], ranks[2], ranks[3]
    widest = 0
    for slot in range(n_queued):
        widest = max(widest, queued[slot, 2] - queued[slot, 1])
    for start in range(0, min(widest, len(weights)), LANES):
        limits = (
            _thresholds(a, queued[0], len(weights), start),
            _thresholds(b, queued[1], len(weights), start),
            _thresholds(c, queued[2], len(weights), start),
            _thresholds(d, queued[3], len(weights), start),
        )
        tallies = empty, empty, empty, empty
        first = 0
        for run in range(len(node.run_ends)):
            left_a = left_b = left_c = left_d = zero
            for sample in range(first, node.run_ends[run]):
                i = unsigned(sample)
                left_a = select(limits[0] >= a[i], left_a + weights[i], left_a)
                left_b = select(limits[1] >= b[i], left_b + weights[i], left_b)
                left_c = select(limits[2] >= c[i], left_c + weights[i], left_c)
                left_d = select(limits[3] >= d[i], left_d + weights[i], left_d)
            first, class_weight = node.run_ends[run], node.run_weights[run]
            tallies = (
                _add_class(tallies[0], left_a, class_weight),
                _add_class(tallies[1], left_b, class_weight),
                _add_class(tallies[2], left_c, class_weight),
                _add_class(tallies[3], left_d, class_weight),
            )
        for slot in range(GROUP):
            if slot < n_queued:
                limit = limits[slot]
                allowed = (limit >= queued[slot, 1]) & (limit < queued[slot, 2])
                best = _better(best, tallies[slot], limit, allowed, queued[slot, 0])
    return best


_up_1, _up_2, _up_4, _up_8 = (
    shuffler(lambda n, step=step: range(n - step, 2 * n - step))  # type: ignore[misc]
    for step in (1, 2, 4, 8)
)


@inlined
def _running_sum(values: Vec) -> Vec:
    values += _up_1(0, values)
    values += _up_2(0, values)
    values += _up_4(0, values)
    return values + _up_8(0, values)


@inlined
def _load_tally(tallies: np.ndarray, block: int) -> Vec:
    at = block * TALLY_SIZE
    return (
        load(tallies, at),
        load(tallies, at + LANES),
        load(tallies, at + 2 * LANES),
        load(tallies, at + 3 * LANES),
    )


@inlined
def _store_tally(tallies: np.ndarray, block: int, tally: Vec) -> None:
    for part in range(4):
        store(tallies, block * TALLY_SIZE + part * LANES, tally[part])


@piece
def best_by_histogram(
    best: Split,
    node: Node,
    ranks: np.ndarray,
    candidate: tuple[int, int, int, int],
    histogram: np.ndarray,
    tallies: np.ndarray,
) -> Split:
    """Try thresholds `2 ** shift` ranks apart; `candidate` is (feature, low, high, shift).

    `histogram` and `tallies` must be zero, and are left so. `ranks` is overwritten.
    """
    feature, low, high, shift = candidate
    weights, zero = node.weights, splat(node.weights, 0)
    for start in range(0, len(weights), LANES):
        store(ranks, start, (minimum(maximum(load(ranks, start), low), high) - low) >> shift)
    n_blocks = ((high - low) >> shift) // LANES + 1
    first = 0
    for run in range(len(node.run_ends)):
        for sample in range(first, node.run_ends[run]):
            histogram[unsigned(ranks[unsigned(sample)])] += weights[unsigned(sample)]
        first, class_weight, below = node.run_ends[run], node.run_weights[run], zero
        for block in range(n_blocks):
            within = _running_sum(load(histogram, block * LANES))
            store(histogram, block * LANES, zero)
            tally = _add_class(_load_tally(tallies, block), below + within, class_weight)
            _store_tally(tallies, block, tally)
            below += lane(within, LANES - 1)
    for block in range(n_blocks):
        bins = lane_index(ranks) + block * LANES
        thresholds, allowed = ((bins + 1) << shift) + (low - 1), bins < (high - low) >> shift
        best = _better(best, _load_tally(tallies, block), thresholds, allowed, feature)
        _store_tally(tallies, block, (zero, zero, zero, zero))
    return best


@inlined
def histogram_is_faster(node: Node, n_ranks: int, max_bins: int) -> bool:
    """Compares the two searches' costs, in sixteenths of a vector operation."""
    n_samples, n_bins = len(node.weights), min(n_ranks, max_bins)
    counting = n_samples * min(n_samples, n_ranks)
    return 48 * n_samples + 10 * (len(node.run_ends) + 1) * (n_bins + LANES) < counting
