"""The means of the clusters, kept up as rows change sides."""

import math
from typing import NamedTuple

import numpy as np

from .._core.entries import call
from .._core.jit import inlined, kernel, relaxed
from .._core.threads import map_chunks
from .._core.vectors import LANES, bits, load_part, lowest_bit
from .codebook import Codebook, lay_out

_FEW_FEATURES = 64  # threads that count rows so short would fight over cache lines


class Totals(NamedTuple):
    """Sums of each cluster's rows, kept up as rows come and go."""

    members: np.ndarray  # the cluster in which each row is counted
    counts: np.ndarray
    sums: np.ndarray
    residues: np.ndarray  # what rounding took from the sums: an outlier leaves no trace
    changed: np.ndarray


def count_all(rows: np.ndarray, labels: np.ndarray, n_clusters: int, n_jobs: int) -> Totals:
    """Each cluster is one thread's, so its rows are added in their order."""
    shape = n_clusters, rows.shape[1]
    counts, changed = np.zeros(n_clusters, np.int64), np.zeros(n_clusters, np.bool_)
    totals = Totals(labels.copy(), counts, np.zeros(shape), np.zeros(shape), changed)
    map_chunks(
        lambda start, stop: call(_count_clusters, rows.dtype, rows, totals, start, stop),
        n_clusters,
        n_jobs,
        item_ns=(rows.size / 4 + 4 * len(rows)) / n_clusters,
        multiple=-(-n_clusters // n_jobs) if rows.shape[1] > _FEW_FEATURES else n_clusters,
    )
    return totals


@kernel
def _count_clusters(rows: np.ndarray, totals: Totals, start: int, stop: int) -> None:
    for row in range(len(rows)):
        if start <= totals.members[row] < stop:
            _add_row(totals, totals.members[row], rows[row], 1.0)


@kernel
def recount(rows: np.ndarray, labels: np.ndarray, totals: Totals) -> bool:
    """Move rows to the totals that their labels name. Returns whether a cluster is empty."""
    for first in range(0, len(rows), LANES):
        count = len(rows) - first
        differing = bits(load_part(labels, first, count) != load_part(totals.members, first, count))
        while differing:
            row = first + lowest_bit(differing)
            differing &= differing - 1
            _add_row(totals, totals.members[row], rows[row], -1.0)
            _add_row(totals, labels[row], rows[row], 1.0)
            totals.members[row] = labels[row]
    fewest = len(rows)
    for cluster in range(len(totals.counts)):
        fewest = min(fewest, totals.counts[cluster])
    return fewest == 0


@inlined
def _add_row(totals: Totals, cluster: int, row: np.ndarray, sign: float) -> None:
    totals.counts[cluster] += int(sign)
    totals.changed[cluster] = True
    sums, residues = totals.sums[cluster], totals.residues[cluster]
    for feature in range(len(row)):  # Knuth's two-sum
        before, term = sums[feature], sign * row[feature]
        after = before + term
        added = after - before
        sums[feature] = after
        residues[feature] += (before - (after - added)) + (term - added)


@kernel
def move_centres(
    totals: Totals, codebook: Codebook, drift: np.ndarray, others_drift: np.ndarray
) -> float:
    """Put centres at their clusters' means. Returns the sum of the squared distances gone."""
    centres, shift, farthest, runner_up = codebook.centres, 0.0, 0.0, 0.0
    for cluster in range(len(centres)):
        squared = 0.0
        if totals.changed[cluster] and totals.counts[cluster]:
            squared = _move_centre(totals, cluster, centres[cluster])
        totals.changed[cluster] = False
        drift[cluster] = math.sqrt(squared)
        shift += squared
        runner_up = max(runner_up, min(farthest, drift[cluster]))
        farthest = max(farthest, drift[cluster])
    for cluster in range(len(centres)):
        others_drift[cluster] = runner_up if drift[cluster] == farthest else farthest
    lay_out(codebook)
    return shift


@relaxed
def _move_centre(totals: Totals, cluster: int, centre: np.ndarray) -> float:
    sums, residues, count = totals.sums[cluster], totals.residues[cluster], totals.counts[cluster]
    squared = 0.0
    for feature in range(len(centre)):
        before = np.float64(centre[feature])
        centre[feature] = (sums[feature] + residues[feature]) / count
        squared += (centre[feature] - before) * (centre[feature] - before)
    return squared
