"""Growing decision trees."""

from typing import NamedTuple

import numpy as np
from numba import float32, int64

from .._core.jit import inlined, kernel, piece, relaxed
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
from .tree_votes import FEATURE, LEFT, THRESHOLD

# Columns of a waiting node. LINK is the flat index of the cell that will point to it.
_START, _STOP, _DEPTH, _LINK, _FEATURE, _RANK = range(6)
# Entries of `Growth.counts`.
_N_NODES, _N_MIXTURES, _N_PLANTED, _N_LEAVES, _N_QUEUED, _N_WAITING = range(6)
_SAMPLES_PER_GROVE = 8192  # small trees are grown several to a call, or calls would cost the most
_VISITS_PER_CALL = 30_000_000  # then Python gets its turn, to notice Ctrl-C


class Grove(NamedTuple):
    """Some trees, laid out as in `Trees`, but with indices of their own."""

    roots: np.ndarray
    nodes: np.ndarray
    mixtures: np.ndarray
    sizes: np.ndarray  # distinct training samples in each node
    gains: np.ndarray  # each node's fall in weighted impurity


class Search(NamedTuple):
    """Workspace for finding one node's split."""

    random: np.ndarray  # the generator's state
    features: np.ndarray  # shuffled as they are drawn
    ranks: np.ndarray
    queued: np.ndarray
    histogram: np.ndarray
    tallies: np.ndarray


class Growth(NamedTuple):
    """A grove under way. A node's samples are a slice of `samples`, in rising order."""

    counts: np.ndarray
    bag: np.ndarray  # each sample's weight in this tree
    samples: np.ndarray
    spare: np.ndarray
    node: Node
    waiting: np.ndarray  # nodes whose split is known but not made
    waiting_gains: np.ndarray
    heap: np.ndarray  # int64: priority in the high half, row of `waiting` in the low
    links: np.ndarray  # the nodes, flat, then the roots
    mixtures: np.ndarray
    sizes: np.ndarray
    gains: np.ndarray


class Grower:
    """Grows trees one after another in one workspace, so it serves one thread."""

    def __init__(self, training: Training, limits: Limits) -> None:
        self._training, self._limits = training, limits
        n_features, n_samples = training.ranks.shape
        self.most_trees = max(1, _SAMPLES_PER_GROVE // n_samples)
        most_nodes = self.most_trees * n_samples
        n_classes, n_bins = training.n_classes, padded(limits.max_bins)
        self._search = Search(
            random=np.empty(1, np.uint64),
            features=np.empty(n_features, np.uint32),
            ranks=aligned_empty((GROUP, padded(n_samples)), np.int32),
            queued=np.empty((GROUP, 3), np.int32),
            histogram=aligned_empty(n_bins),
            tallies=aligned_empty(4 * n_bins),
        )
        self._search.histogram[:] = self._search.tallies[:] = 0
        runs = np.empty(n_classes, np.int32), np.empty(n_classes, np.float32)
        self._growth = Growth(
            counts=np.empty(6, np.int64),
            bag=np.empty(n_samples, np.float32),
            samples=np.empty(n_samples, np.uint32),
            spare=np.empty(n_samples, np.uint32),
            node=Node(np.empty(n_samples, np.float32), *runs),
            waiting=np.empty((n_samples, 6), np.int32),
            waiting_gains=np.empty(n_samples, np.float32),
            heap=np.empty(n_samples, np.int64),
            links=np.empty(4 * most_nodes + self.most_trees, np.int32),
            mixtures=np.empty(
                (self.most_trees * min(n_samples // 2, limits.max_leaves), n_classes), np.float32
            ),
            sizes=np.empty(most_nodes, np.int32),
            gains=np.empty(most_nodes, np.float32),
        )

    def grow(self, seeds: np.ndarray) -> Grove:
        """A tree for each of at most `most_trees` seeds."""
        growth = self._growth
        growth.counts[:] = 0
        while _grow(self._training, self._limits, growth, self._search, seeds):
            pass
        n_nodes, n_mixtures = growth.counts[: _N_MIXTURES + 1].tolist()
        return Grove(
            growth.links[-len(seeds) :].copy(),
            growth.links[: 4 * n_nodes].reshape(-1, 4).copy(),
            growth.mixtures[:n_mixtures].copy(),
            growth.sizes[:n_nodes].copy(),
            growth.gains[:n_nodes].copy(),
        )

    def left_out(self) -> np.ndarray:
        """The samples that the last tree did not see."""
        return np.flatnonzero(self._growth.bag == 0)


@kernel
def _grow(
    training: Training, limits: Limits, growth: Growth, search: Search, seeds: np.ndarray
) -> bool:
    """Work on a grove for a while, and say whether to call again."""
    counts, visits = growth.counts, 0
    while visits < _VISITS_PER_CALL:
        if counts[_N_WAITING]:
            entry = _pop(growth)
            waiting = growth.waiting[entry]
            start, middle, stop = waiting[_START], waiting[_STOP], waiting[_STOP]
            link, depth = waiting[_LINK], limits.max_depth  # examined again, it becomes a leaf
            if counts[_N_LEAVES] < limits.max_leaves:
                link, depth = 4 * counts[_N_NODES] + LEFT, waiting[_DEPTH] + 1
                middle = _make_split(training, growth, entry)
        elif counts[_N_PLANTED] < len(seeds):
            search.random[0] = seeds[counts[_N_PLANTED]]
            start, depth, link = 0, 0, len(growth.links) - len(seeds) + counts[_N_PLANTED]
            middle = stop = _plant(training, limits, growth, search)
        else:
            return False
        for side in range(2):
            first, last = (start, middle) if side == 0 else (middle, stop)
            if first < last:
                _examine(training, limits, growth, search, (first, last, depth, link + side))
        visits += (stop - start) * limits.max_features
    return True


@inlined
def _random_below(state: np.ndarray, bound: int) -> int:
    """A step of a 64-bit linear congruential generator, of which only the high bits are used."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (int64(state[0] >> np.uint64(32)) * bound) >> 32


@piece
def _plant(training: Training, limits: Limits, growth: Growth, search: Search) -> int:
    """Draw the tree's samples and return how many distinct ones there are."""
    bag, n_drawn = growth.bag, 0
    growth.counts[_N_PLANTED] += 1
    growth.counts[_N_LEAVES], growth.counts[_N_QUEUED] = 1, 0
    for feature in range(len(search.features)):
        search.features[feature] = feature
    for sample in range(len(bag)):
        bag[sample] = limits.n_draws == 0
    for _ in range(limits.n_draws):
        bag[unsigned(_random_below(search.random, len(bag)))] += 1
    for sample in range(len(bag)):
        growth.samples[unsigned(n_drawn)] = sample
        n_drawn += bag[sample] > 0
        bag[sample] *= training.weights[sample]
    return n_drawn


@piece
def _examine(
    training: Training, limits: Limits, growth: Growth, search: Search, place: tuple[int, ...]
) -> None:
    """Queue the node at (start, stop, depth, link) with its best split, or make it a leaf."""
    start, stop, depth, link = place
    samples = growth.samples[start:stop]
    first_class = training.classes[samples[0]]
    if first_class == training.classes[samples[-1]]:
        growth.links[link] = ~first_class
        return
    node = _summarise(training, growth, samples)
    weight = pairs = 0.0
    for run in range(len(node.run_ends)):
        pairs += weight * node.run_weights[run]
        weight += node.run_weights[run]
    if depth < limits.max_depth and len(samples) >= limits.min_split:
        split = _best_split(training, limits, search, node, samples)
        if split.feature >= 0:
            _push(growth, limits, place, split, max(0.0, pairs / weight - split.cost))
            return
    mixture = growth.counts[_N_MIXTURES]
    growth.counts[_N_MIXTURES] += 1
    growth.links[link] = ~(training.n_classes + mixture)
    for label in range(training.n_classes):
        growth.mixtures[mixture, label] = 0
    for run in range(len(node.run_ends)):
        label = training.classes[samples[node.run_ends[run] - 1]]
        growth.mixtures[mixture, label] = node.run_weights[run] / weight


@relaxed
def _sum(weights: np.ndarray) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    return total


@inlined
def _summarise(training: Training, growth: Growth, samples: np.ndarray) -> Node:
    weights, run_ends, run_weights = growth.node
    run, previous = -1, -1
    for i in range(len(samples)):
        label = training.classes[samples[i]]
        run += label != previous
        weights[i], run_ends[unsigned(run)], previous = growth.bag[samples[i]], i + 1, label
    n_runs, first = run + 1, 0
    for run in range(n_runs):
        run_weights[run], first = _sum(weights[first : run_ends[run]]), run_ends[run]
    return Node(weights[: len(samples)], run_ends[:n_runs], run_weights[:n_runs])


@piece
def _best_split(
    training: Training, limits: Limits, search: Search, node: Node, samples: np.ndarray
) -> Split:
    """Draw `max_features` features, and more for as long as none can split the node."""
    features = search.features
    best, n_queued, n_drawn = Split(float32(np.inf), int64(-1), int64(0)), 0, 0
    while n_drawn < len(features) and best.cost > 0:
        pick = unsigned(n_drawn + _random_below(search.random, len(features) - n_drawn))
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


@piece
def _make_split(training: Training, growth: Growth, entry: int) -> int:
    """Turn a waiting node into a node of the tree; returns where its right child starts."""
    waiting, index = growth.waiting[entry], growth.counts[_N_NODES]
    feature, rank = waiting[_FEATURE], waiting[_RANK]
    samples, column = growth.samples[waiting[_START] : waiting[_STOP]], training.ranks[feature]
    # Ranks carry their sample in the low half, to find the two samples beside the threshold.
    last_left, first_right, n_left = -1, 2**63 - 1, 0
    for i in range(len(samples)):
        sample = samples[i]
        tagged, goes_left = (int64(column[sample]) << 32) + sample, column[sample] <= rank
        last_left = max(last_left, tagged & -int64(goes_left))
        first_right = min(first_right, tagged | (int64(goes_left) << 62))
        samples[unsigned(n_left)] = growth.spare[unsigned(i - n_left)] = sample
        n_left += goes_left
    right = samples[n_left:]
    for i in range(len(right)):
        right[i] = growth.spare[i]

    below = training.rows[training.order[last_left & 0xFFFFFFFF], feature]
    above = training.rows[training.order[first_right & 0xFFFFFFFF], feature]
    halfway = float32((np.float64(below) + above) / 2)
    threshold = halfway if halfway < above else below  # neighbouring floats have no middle
    growth.links[4 * index + FEATURE] = feature
    growth.links[4 * index + THRESHOLD] = np.float32(threshold).view(np.int32)
    growth.links[waiting[_LINK]] = index
    growth.sizes[index], growth.gains[index] = len(samples), growth.waiting_gains[entry]
    growth.counts[_N_NODES] += 1
    growth.counts[_N_LEAVES] += 1
    return waiting[_START] + n_left


@piece
def _push(
    growth: Growth, limits: Limits, place: tuple[int, ...], split: Split, gain: float
) -> None:
    """With few leaves allowed, the greatest gain goes first; else the newest, still in cache."""
    entry, heap = growth.counts[_N_QUEUED], growth.heap
    waiting = growth.waiting[entry]
    waiting[_START], waiting[_STOP], waiting[_DEPTH], waiting[_LINK] = place
    waiting[_FEATURE], waiting[_RANK], growth.waiting_gains[entry] = split.feature, split.rank, gain
    key = entry
    if limits.max_leaves < len(growth.samples):
        key += int64(np.float32(gain).view(np.int32)) << 32  # ordered as the float is
    slot = growth.counts[_N_WAITING]
    while slot > 0 and heap[(slot - 1) >> 1] < key:
        heap[slot], slot = heap[(slot - 1) >> 1], (slot - 1) >> 1
    heap[slot] = key
    growth.counts[_N_QUEUED] += 1
    growth.counts[_N_WAITING] += 1


@piece
def _pop(growth: Growth) -> int:
    growth.counts[_N_WAITING] -= 1
    heap, size = growth.heap, growth.counts[_N_WAITING]
    top, key, slot = heap[0], heap[size], 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[child] <= key:
            break
        heap[slot], slot = heap[child], child
    heap[slot] = key
    return top & 0xFFFFFFFF
