"""Growing decision trees."""

from typing import NamedTuple

import numpy as np
from numba import float32, int64

from .._core.jit import inlined, kernel, piece, relaxed
from .._core.memory import unsigned
from .tree_search import SplitSearch, best_split, new_search, random_below
from .tree_splits import (
    Node,
    Split,
)
from .tree_training import Limits, Training
from .tree_votes import FEATURE, LEFT, RIGHT, THRESHOLD

# Columns of a waiting node: its Place, then its split.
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


class Place(NamedTuple):
    """Where a node is: `samples[start:stop]` are its own."""

    start: int
    stop: int
    depth: int
    link: int  # the flat index of the cell that will point to it


_NOWHERE = Place(0, 0, 0, 0)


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
        n_samples = len(training.order)
        self.most_trees = max(1, _SAMPLES_PER_GROVE // n_samples)
        most_nodes = self.most_trees * n_samples
        self._search, n_classes = new_search(training, limits), training.n_classes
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
    training: Training, limits: Limits, growth: Growth, search: SplitSearch, seeds: np.ndarray
) -> bool:
    """Work on a grove for a while, and say whether to call again."""
    counts, visits = growth.counts, 0
    while visits < _VISITS_PER_CALL:
        if counts[_N_WAITING]:
            left, right = _take_waiting(training, limits, growth)
        elif counts[_N_PLANTED] < len(seeds):
            left, right = _plant(training, limits, growth, search, seeds), _NOWHERE
        else:
            return False
        for place in (left, right):
            if place.start < place.stop:
                _examine(training, limits, growth, search, place)
                visits += (place.stop - place.start) * limits.max_features
    return True


@piece
def _take_waiting(training: Training, limits: Limits, growth: Growth) -> tuple[Place, Place]:
    """Split the next waiting node, and return its children. With leaves enough, return itself."""
    entry = _pop(growth)
    waiting = growth.waiting[entry]
    start, stop = int64(waiting[_START]), int64(waiting[_STOP])
    if growth.counts[_N_LEAVES] >= limits.max_leaves:  # at the greatest depth it becomes a leaf
        return Place(start, stop, limits.max_depth, int64(waiting[_LINK])), _NOWHERE
    depth, cell = waiting[_DEPTH] + 1, 4 * growth.counts[_N_NODES]
    middle = _make_split(training, growth, entry)
    return Place(start, middle, depth, cell + LEFT), Place(middle, stop, depth, cell + RIGHT)


@piece
def _plant(
    training: Training, limits: Limits, growth: Growth, search: SplitSearch, seeds: np.ndarray
) -> Place:
    """Draw the next tree's samples, and return its root."""
    bag, n_drawn, tree = growth.bag, 0, growth.counts[_N_PLANTED]
    search.random[0] = seeds[tree]
    growth.counts[_N_PLANTED] += 1
    growth.counts[_N_LEAVES], growth.counts[_N_QUEUED] = 1, 0
    for feature in range(len(search.features)):
        search.features[feature] = feature
    for sample in range(len(bag)):
        bag[sample] = limits.n_draws == 0
    for _ in range(limits.n_draws):
        bag[unsigned(random_below(search.random, len(bag)))] += 1
    for sample in range(len(bag)):
        growth.samples[unsigned(n_drawn)] = sample
        n_drawn += bag[sample] > 0
        bag[sample] *= training.weights[sample]
    return Place(int64(0), n_drawn, int64(0), len(growth.links) - len(seeds) + tree)


@piece
def _examine(
    training: Training, limits: Limits, growth: Growth, search: SplitSearch, place: Place
) -> None:
    """Queue a node with its best split, or make it a leaf."""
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
        split = best_split(training, limits, search, node, samples)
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
def _push(growth: Growth, limits: Limits, place: Place, split: Split, gain: float) -> None:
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
