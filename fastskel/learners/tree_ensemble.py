"""Grown trees joined into one model: its arrays, its saved form and its votes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.archive import Saved
from .._core.checks import require_finite
from .._core.jit import inlined, kernel
from .._core.memory import aligned_empty
from .._core.threads import map_chunks
from . import tree_votes
from .tree_growth import Grove
from .tree_votes import FEATURE, LEFT, RIGHT, THRESHOLD, Sweep, Trees

MAX_NODES = 2**29 - 1
_WHOLLY_SWEPT_NODES = 128
_SWEPT_SHARE = 32  # in larger trees, a node is swept if it holds a 32nd of the samples


class Ensemble:
    """`sizes` is each node's number of training samples, which tells the busy nodes."""

    def __init__(self, trees: Trees, sizes: np.ndarray) -> None:
        self.trees, self._sizes = trees, sizes
        self._row_workspace = tree_votes.row_workspace_size(trees, 1)
        # A tree's nodes run from its root to the next tree's; a lone leaf has none.
        bounds = np.append(np.where(trees.roots < 0, len(sizes), trees.roots), len(sizes))
        bounds = np.minimum.accumulate(bounds[::-1])[::-1]
        self._n_nodes = n_nodes = np.diff(bounds)
        root_sizes = np.append(sizes, np.int32(0))[bounds[:-1]]
        smallest = np.where(n_nodes > _WHOLLY_SWEPT_NODES, root_sizes // _SWEPT_SHARE, 0)
        swept = bounds[0] + np.flatnonzero(sizes[bounds[0] :] >= np.repeat(smallest, n_nodes))
        self._sweep = Sweep(swept.astype(np.uint32), np.searchsorted(swept, bounds))
        self._row_ns = 0.5 * trees.n_features + len(n_nodes) * np.log2(2 + n_nodes.mean()) ** 2 / 12

    @classmethod
    def join(cls, groves: Sequence[Grove], n_features: int) -> "Ensemble":
        counts = [(len(grove.nodes), len(grove.mixtures), len(grove.roots)) for grove in groves]
        starts = np.cumsum([(0, 0, 0), *counts], axis=0)
        if starts[-1, 0] > MAX_NODES:
            raise ValueError(f"the forest has over {MAX_NODES:,} nodes; limit its trees or depth")
        roots, nodes, mixtures, sizes, _ = zip(*groves, strict=True)
        trees = Trees(
            np.concatenate(roots), np.concatenate(nodes), np.concatenate(mixtures), n_features
        )
        _renumber(trees, starts)
        return cls(trees, np.concatenate(sizes))

    def importances(self, gains: np.ndarray) -> np.ndarray:
        """Each feature's share of a tree's fall in impurity, averaged over the trees."""
        tree_of_node = np.repeat(np.arange(len(self._n_nodes)), self._n_nodes)
        totals = np.bincount(tree_of_node, gains)
        shares = gains / np.where(totals > 0, totals, 1)[tree_of_node]
        sums = np.bincount(self.trees.nodes[:, FEATURE], shares, self.trees.n_features)
        return sums / (np.count_nonzero(totals) or 1)

    def shares(self, rows: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Each class's share of the votes, for float32 rows of the right width."""
        trees = self.trees
        shares = np.empty((len(rows), trees.mixtures.shape[1]))
        if len(rows) < tree_votes.FEWEST_SWEPT_ROWS:
            work = np.empty(self._row_workspace, np.float32)
            is_finite = tree_votes.classify_few(trees, rows, shares, work)
        else:
            is_finite = self._classify_blocks(rows, shares, n_jobs)
        if not is_finite:
            require_finite(rows)
        return shares

    def _classify_blocks(self, rows: np.ndarray, shares: np.ndarray, n_jobs: int | None) -> bool:
        n_rows, n_features = rows.shape
        size = tree_votes.block_rows(n_rows, n_features)

        def classify(start: int, stop: int) -> bool:
            work = aligned_empty(tree_votes.batch_workspace_size(size, n_features))
            blocks = (slice(first, first + size) for first in range(start, stop, size))
            return all(
                tree_votes.classify_block(self.trees, self._sweep, rows[block], shares[block], work)
                for block in blocks
            )

        return all(map_chunks(classify, n_rows, n_jobs, self._row_ns, multiple=size))

    def as_dict(self) -> dict[str, Any]:
        nodes = self.trees.nodes
        return {
            "roots": self.trees.roots,
            "features": nodes[:, FEATURE],
            "thresholds": nodes[:, THRESHOLD].view(np.float32),
            "children": nodes[:, LEFT:],
            "sizes": self._sizes,
            "mixtures": self.trees.mixtures,
        }

    @classmethod
    def from_saved(cls, saved: Saved, n_features: int, n_classes: int) -> "Ensemble":
        mixtures = saved.array("mixtures", np.float32, (None, n_classes), 0, 1)
        features = saved.array("features", np.int32, (None,), 0, n_features - 1)
        n_nodes, last_leaf = len(features), -(n_classes + len(mixtures))
        thresholds = saved.array("thresholds", np.float32, (n_nodes,))
        children = saved.array("children", np.int32, (n_nodes, 2), last_leaf, n_nodes - 1)
        roots = saved.array("roots", np.int32, (None,), last_leaf, n_nodes - 1)
        leads_back = (children >= 0) & (children <= np.arange(n_nodes)[:, None])
        if not len(roots) or n_nodes > MAX_NODES or leads_back.any():
            raise ValueError("its nodes do not form trees")
        nodes = np.column_stack([features, thresholds.view(np.int32), children])
        sizes = saved.array("sizes", np.int32, (n_nodes,), 0)
        return cls(Trees(roots, nodes, mixtures, n_features), sizes)


@inlined
def _renumbered(link: int, start: np.ndarray, n_classes: int) -> int:
    if link >= 0:
        return link + start[0]
    return link - start[1] * (~link >= n_classes)


@kernel
def _renumber(trees: Trees, starts: np.ndarray) -> None:
    """Make links count from the forest's start, given each grove's first (node, mixture, tree)."""
    nodes, n_classes = trees.nodes, trees.mixtures.shape[1]
    for grove in range(len(starts) - 1):
        start, stop = starts[grove], starts[grove + 1]
        for tree in range(start[2], stop[2]):
            trees.roots[tree] = _renumbered(trees.roots[tree], start, n_classes)
        for node in range(start[0], stop[0]):
            nodes[node, LEFT] = _renumbered(nodes[node, LEFT], start, n_classes)
            nodes[node, RIGHT] = _renumbered(nodes[node, RIGHT], start, n_classes)
