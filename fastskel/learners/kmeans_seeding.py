"""Greedy k-means++: each centre is the best of a few rows drawn by squared distance.

Measuring a few rows at a time against all the data would be bound by memory. So rows are drawn
in pools, for several centres ahead, and measured together. As centres are added, each row of the
pool is kept with probability (its squared distance now) / (that when drawn), which leaves exactly
the distribution of a fresh draw.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core import progress
from .._core.jit import kernel, relaxed
from .codebook import make_codebook
from .distances import fill_table

_LARGEST_POOL = 96
_TABLE_BYTES = 8 << 20  # a pool's distances should stay in cache, if the data's size allows


class _Pool(NamedTuple):
    rows: np.ndarray  # indices into the data
    thresholds: np.ndarray  # a row is kept while its squared distance exceeds this
    distances: np.ndarray  # (pool, data), squared


def plus_plus(
    points: np.ndarray, n_clusters: int, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """Indices of starting centres among `points`."""
    n_trials = 2 + int(math.log(n_clusters))
    fitting = max(_TABLE_BYTES, points.nbytes // 4) // (len(points) * points.itemsize)
    table = np.empty((max(n_trials, min(fitting, _LARGEST_POOL)), len(points)), points.dtype)
    # Rows that are left over once every row is a centre's duplicate keep these values.
    chosen = rng.integers(len(points), size=n_clusters)
    closest = _measure(points, chosen[:1], table, n_jobs)[0].copy()
    count, cumulative = 1, np.empty(len(points))
    while count < n_clusters and _accumulate(closest, cumulative) > 0:
        # The first centres change the distribution most, so their pools are small.
        size = min(len(table), (n_trials + 1) * min(count, n_clusters - count))
        rows = cumulative.searchsorted((1 - rng.random(size)) * cumulative[-1])
        pool = _Pool(rows, rng.random(size) * closest[rows], _measure(points, rows, table, n_jobs))
        count += _choose_from(pool, n_trials, closest, chosen[count:])
        progress.report("k-means++", count, n_clusters)
    return chosen


def _measure(
    points: np.ndarray, rows: np.ndarray, table: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    table = table[: len(rows)]
    fill_table(make_codebook(points[rows], points.dtype), points, table, n_jobs, by_centre=True)
    return table


@kernel
def _accumulate(values: np.ndarray, cumulative: np.ndarray) -> float:
    running = 0.0
    for index in range(len(values)):
        running += values[index]
        cumulative[index] = running
    return running


@kernel
def _choose_from(pool: _Pool, n_trials: int, closest: np.ndarray, chosen: np.ndarray) -> int:
    """Choose centres while the pool lasts, updating `closest`. Returns how many."""
    count, tried, best, least_inertia = 0, 0, 0, math.inf
    for candidate in range(len(pool.rows)):
        if count == len(chosen) or closest[pool.rows[candidate]] < pool.thresholds[candidate]:
            continue
        inertia = _inertia_with(closest, pool.distances[candidate])
        if inertia < least_inertia:
            best, least_inertia = candidate, inertia
        tried += 1
        if tried == n_trials:
            chosen[count] = pool.rows[best]
            for row in range(len(closest)):
                closest[row] = min(closest[row], pool.distances[best, row])
            count, tried, least_inertia = count + 1, 0, math.inf
    return count


@relaxed
def _inertia_with(closest: np.ndarray, distances: np.ndarray) -> float:
    inertia = 0.0
    for row in range(len(closest)):
        inertia += closest[row] if closest[row] < distances[row] else distances[row]
    return inertia
