"""Training data and settings in the form that trees are grown from."""

from typing import NamedTuple

import numpy as np

from .._core.jit import kernel
from .._core.memory import unsigned, view_as
from .._core.threads import map_chunks
from .._core.vectors import LANES

MAX_SAMPLES = 2**28  # a tree's cells are indexed with int32
_LIGHTEST_WEIGHT = 1e-12  # relative to the heaviest, so that products of two stay in float32


class Training(NamedTuple):
    """Samples are the rows that have weight, sorted by class."""

    rows: np.ndarray  # float32 (rows, features), as given
    order: np.ndarray  # each sample's row
    ranks: np.ndarray  # int32 (features, samples); equal values share a rank
    classes: np.ndarray  # int32
    weights: np.ndarray  # float32
    n_classes: int


class Limits(NamedTuple):
    max_features: int
    max_depth: int
    max_leaves: int
    min_split: int
    min_leaf: int
    min_leaf_weight: float
    max_bins: int
    n_draws: int  # of the bootstrap; 0 uses every sample once


def prepare(
    rows: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_classes: int, n_jobs: int | None
) -> Training:
    if len(rows) > MAX_SAMPLES:
        raise ValueError(f"a forest takes at most {MAX_SAMPLES:,} samples, not {len(rows):,}")
    order = np.argsort(codes, kind="stable")
    order = order[weights[order] > 0]
    relative = np.maximum(weights[order] / weights.max(), _LIGHTEST_WEIGHT).astype(np.float32)
    ranks = np.empty((rows.shape[1], len(order)), np.int32)

    def rank_features(start: int, stop: int) -> None:
        keys = np.empty((stop - start, len(order)), np.int64)
        _sort_keys(rows, order, start, keys)
        keys.sort()  # NumPy sorts with vector instructions, and faster than it argsorts
        _ranks_from_keys(keys, ranks[start:stop])

    map_chunks(rank_features, len(ranks), n_jobs, 12 * len(order))
    return Training(rows, order, ranks, codes[order], relative, n_classes)


@kernel
def _sort_keys(rows: np.ndarray, order: np.ndarray, first_feature: int, keys: np.ndarray) -> None:
    """Each value as an integer of the same order, with its sample in the low half."""
    float_bits = view_as(rows, np.int32, rows.shape)
    for block in range(0, len(keys), LANES):  # a cache line of each row at a time
        for sample in range(len(order)):
            row = float_bits[order[sample], first_feature:]
            for feature in range(block, min(block + LANES, len(keys))):
                value = np.int64(row[unsigned(feature)])
                ordered = value if value >= 0 else -(value & 0x7FFFFFFF)
                keys[unsigned(feature), sample] = (ordered << 32) + sample


@kernel
def _ranks_from_keys(keys: np.ndarray, ranks: np.ndarray) -> None:
    for feature in range(len(keys)):
        rank, previous = 0, keys[feature, 0] >> 32
        for key in keys[feature]:
            rank += key >> 32 != previous
            ranks[feature, key & 0xFFFFFFFF], previous = rank, key >> 32
