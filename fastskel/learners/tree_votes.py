"""Sending rows through a forest's trees.

Nothing branches on the data. One row walks all trees abreast. A batch is turned into columns,
and each tree's busiest nodes are tested for 64 rows at once; only rows that go deeper then walk.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from .._core.checks import FLOAT32_MAX
from .._core.jit import inlined, kernel, piece
from .._core.memory import carve, carve_as, flat, padded, prefetch, unsigned, view_as
from .._core.scan import find_not_within
from .._core.tiles import transpose
from .._core.vectors import LANES, Vec, bits, load, select, splat, store

FEATURE, THRESHOLD, LEFT, RIGHT = range(4)
SWEEP_ROWS = 4 * LANES
FEWEST_SWEPT_ROWS = 8


class Trees(NamedTuple):
    """All trees of a forest. A row goes left where its value is at most the threshold.

    A link (a root, LEFT or RIGHT) is a later node's index, or `~leaf`. A leaf below the number of
    classes holds that class alone; the others are rows of `mixtures`, counted from there.
    """

    roots: np.ndarray  # int32 (trees,)
    nodes: np.ndarray  # int32 (nodes, 4); THRESHOLD holds the bits of a float32
    mixtures: np.ndarray  # float32 (leaves of several classes, classes)
    n_features: int


class Sweep(NamedTuple):
    """Each tree's busiest nodes, in rising order: `nodes[offsets[tree]:offsets[tree + 1]]`."""

    nodes: np.ndarray
    offsets: np.ndarray


@piece
def walk(
    nodes: np.ndarray, values: np.ndarray, row_step: int, at: np.ndarray, active: np.ndarray
) -> None:
    """Move every link in `at` down to a leaf. Link i reads the row at `values[i * row_step]`.

    Links take one step each in turn, so that their loads overlap. `active` is workspace.
    """
    cells = flat(nodes)
    thresholds = view_as(nodes, np.float32, (nodes.size,))
    n_active = len(at)
    for slot in range(n_active):
        active[slot] = slot
    while n_active:
        n_left = 0
        for i in range(n_active):
            link = at[active[i]]
            prefetch(cells, 4 * link)
            active[unsigned(n_left)] = active[i]
            n_left += link >= 0
        n_active = n_left
        for i in range(n_active):
            slot = active[i]
            cell = 4 * at[slot]
            value = values[unsigned(int64(slot) * row_step + cells[unsigned(cell + FEATURE)])]
            goes_right = value > thresholds[unsigned(cell + THRESHOLD)]
            at[slot] = cells[unsigned(cell + LEFT + goes_right)]


@inlined
def add_vote(mixtures: np.ndarray, link: int, votes: np.ndarray) -> None:
    leaf = ~link
    if leaf < len(votes):
        votes[unsigned(leaf)] += 1
    else:
        for label in range(len(votes)):
            votes[label] += mixtures[unsigned(leaf - len(votes)), label]


@piece
def row_workspace_size(trees: Trees, _: int) -> int:
    return 2 * padded(len(trees.roots))


@piece
def classify_row(trees: Trees, row: np.ndarray, shares: np.ndarray, work: np.ndarray) -> float:
    """Fill in each class's share of the votes, and return the greatest."""
    n_trees = len(trees.roots)
    at, work = carve_as(work, np.int32, (n_trees,))
    active, work = carve_as(work, np.uint32, (n_trees,))
    for tree in range(n_trees):
        at[tree] = trees.roots[tree]
    walk(trees.nodes, row, int64(0), at, active)
    for label in range(len(shares)):
        shares[label] = 0
    for tree in range(n_trees):
        add_vote(trees.mixtures, at[tree], shares)
    return _to_shares(shares, n_trees)


@inlined
def _to_shares(votes: np.ndarray, n_trees: int) -> float:
    greatest = 0.0
    for i in range(len(votes)):
        votes[i] /= n_trees
        greatest = max(greatest, votes[i])
    return greatest


@kernel
def classify_few(trees: Trees, rows: np.ndarray, shares: np.ndarray, work: np.ndarray) -> bool:
    """Row by row; False if a value is not finite. `work` has `row_workspace_size`."""
    for row in range(len(rows)):
        classify_row(trees, rows[row], shares[row], work)
    return find_not_within(flat(rows), FLOAT32_MAX) < 0


def block_rows(n_rows: int, n_features: int) -> int:
    """Rows to send through one tree before the next.

    As many as stay in the second-level cache, while leaving several blocks for the threads.
    """
    return max(1, min(16, 2048 // n_features, n_rows // (8 * SWEEP_ROWS))) * SWEEP_ROWS


def batch_workspace_size(n_rows: int, n_features: int) -> int:
    return (n_features + 2) * n_rows


@kernel
def classify_block(
    trees: Trees, sweep: Sweep, rows: np.ndarray, shares: np.ndarray, work: np.ndarray
) -> bool:
    """As `classify_few`, for many rows; `work` has `batch_workspace_size`."""
    n_rows, n_groups = len(rows), (len(rows) + SWEEP_ROWS - 1) // SWEEP_ROWS
    columns, work = carve(work, (n_groups, rows.shape[1], SWEEP_ROWS))
    at, work = carve_as(work, np.int32, (n_groups * SWEEP_ROWS,))
    active, work = carve_as(work, np.uint32, (n_rows,))
    is_finite = find_not_within(flat(rows), FLOAT32_MAX) < 0
    for group in range(n_groups):
        part = rows[group * SWEEP_ROWS : (group + 1) * SWEEP_ROWS]
        transpose(flat(part), rows.shape[1], flat(columns[group]), SWEEP_ROWS, part.shape)
    votes = flat(shares)
    for i in range(len(votes)):
        votes[i] = 0
    for tree in range(len(trees.roots)):
        busiest = sweep.nodes[sweep.offsets[tree] : sweep.offsets[tree + 1]]
        unfinished = False
        for group in range(n_groups):
            links = at[group * SWEEP_ROWS :]
            unfinished |= _sweep(trees.nodes, busiest, trees.roots[tree], columns[group], links)
        if unfinished:
            walk(trees.nodes, flat(rows), rows.shape[1], at[:n_rows], active)
        for row in range(n_rows):
            add_vote(trees.mixtures, at[row], shares[row])
    _to_shares(votes, len(trees.roots))
    return is_finite


@inlined
def _step(at: Vec, values: Vec, node: int, test: tuple[float, int, int]) -> Vec:
    threshold, left, right = test
    return select(at == node, select(values > threshold, splat(at, right), left), at)


@inlined
def _sweep(
    nodes: np.ndarray, busiest: np.ndarray, root: int, columns: np.ndarray, at: np.ndarray
) -> bool:
    """Find how far SWEEP_ROWS rows get within the busiest nodes; True if some are in no leaf."""
    thresholds = view_as(nodes, np.float32, nodes.shape)
    a = b = c = d = splat(at, root)
    for i in range(len(busiest)):
        node = busiest[i]
        test = thresholds[node, THRESHOLD], nodes[node, LEFT], nodes[node, RIGHT]
        column = nodes[node, FEATURE] * SWEEP_ROWS
        a = _step(a, load(columns, column), node, test)
        b = _step(b, load(columns, column + LANES), node, test)
        c = _step(c, load(columns, column + 2 * LANES), node, test)
        d = _step(d, load(columns, column + 3 * LANES), node, test)
    store(at, 0, a)
    store(at, LANES, b)
    store(at, 2 * LANES, c)
    store(at, 3 * LANES, d)
    return bits((a & b & c & d) >= 0) != 0
