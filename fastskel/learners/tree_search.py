"""Drawing features for a node, and finding the best split among them."""

from typing import NamedTuple

import numpy as np
from numba import float32, int64

from .._core.jit import inlined, piece
from .._core.memory import aligned_empty, padded, unsigned
from .tree_splits import (
    GROUP,
    Node,
    Split,
    best_by_counting,
    best_by_histogram,
    gather_ranks,
    histogram_is_faster,
    leaf_bound,
    rank_range,
)
from .tree_training import Limits, Training


class SplitSearch(NamedTuple):
    """Workspace for finding one node's split."""

    random: np.ndarray  # the generator's state
    features: np.ndarray  # shuffled as they are drawn
    ranks: np.ndarray
    queued: np.ndarray
    histogram: np.ndarray
    tallies: np.ndarray


def new_search(training: Training, limits: Limits) -> SplitSearch:
    (n_features, n_samples), n_bins = training.ranks.shape, padded(limits.max_bins)
    search = SplitSearch(
        random=np.empty(1, np.uint64),
        features=np.empty(n_features, np.uint32),
        ranks=aligned_empty((GROUP, padded(n_samples)), np.int32),
        queued=np.empty((GROUP, 3), np.int32),
        histogram=aligned_empty(n_bins),
        tallies=aligned_empty(4 * n_bins),
    )
    search.histogram[:] = search.tallies[:] = 0
    return search


@inlined
def random_below(state: np.ndarray, bound: int) -> int:
    """A step of a 64-bit linear congruential generator, of which only the high bits are used."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (int64(state[0] >> np.uint64(32)) * bound) >> 32


@piece
def best_split(
    training: Training, limits: Limits, search: SplitSearch, node: Node, samples: np.ndarray
) -> Split:
    """Draw `max_features` features, and more for as long as none can split the node."""
    features = search.features
    best, n_queued, n_drawn = Split(float32(np.inf), int64(-1), int64(0)), 0, 0
    while n_drawn < len(features) and best.cost > 0:
        pick = unsigned(n_drawn + random_below(search.random, len(features) - n_drawn))
        feature = int64(features[pick])
        features[pick], features[unsigned(n_drawn)] = features[unsigned(n_drawn)], feature
        n_drawn += 1

        ranks = search.ranks[unsigned(n_queued)]
        gather_ranks(training.ranks[unsigned(feature)], samples, ranks)
        low, high = _allowed_thresholds(ranks, node, limits)
        if low < high and histogram_is_faster(node, high - low, limits.max_bins):
            shift = 0
            while (high - low) >> shift >= limits.max_bins:
                shift += 1
            candidate = feature, low, high, shift
            best = best_by_histogram(best, node, ranks, candidate, search.histogram, search.tallies)
        elif low < high:
            queued = search.queued[unsigned(n_queued)]
            queued[0], queued[1], queued[2] = feature, low, high
            n_queued += 1

        drew_enough = n_drawn >= limits.max_features
        if n_queued == GROUP or (n_queued > 0 and drew_enough):
            best, n_queued = best_by_counting(best, node, search.ranks, search.queued, n_queued), 0
        if drew_enough and best.feature >= 0:
            break
    return best


@inlined
def _allowed_thresholds(ranks: np.ndarray, node: Node, limits: Limits) -> tuple[int, int]:
    """Thresholds with `low <= threshold < high` leave enough for a leaf on each side."""
    lowest, highest = rank_range(ranks, len(node.weights))
    low, high = int64(lowest), int64(highest)
    if limits.min_leaf > 1 or limits.min_leaf_weight > 0:
        leaf = limits.min_leaf, limits.min_leaf_weight
        low = leaf_bound(ranks, node, (low, high), leaf, True)
        high = leaf_bound(ranks, node, (low, high), leaf, False)
    return low, high
