"""Lloyd's iterations. Work is skipped only where that provably changes no label.

A row keeps bounds on its distances, as Hamerly proposed, and is left alone while they do not cross.
Otherwise it is compared with the centres that moved, and with all only if that leaves doubt.
"""

from typing import NamedTuple

import numpy as np

from .._core import progress
from .._core.entries import call
from .._core.jit import inlined, kernel, piece
from .._core.memory import unsigned
from .._core.threads import map_chunks
from .codebook import BLOCK_ROWS, Codebook, block_rows, make_codebook, row_ns
from .distances import squared_distance
from .kmeans_means import Totals, count_all, move_centres, recount
from .nearest import Search, carve_search, search_block, search_codebook, search_workspace

_FEW_MOVED = 0.7  # above this share, searching the moved centres first does not pay
_FEW_CENTRES = 32  # nor does it with no more than these
_LARGE_NS = 300_000_000


class Clustering(NamedTuple):
    codebook: Codebook
    labels: np.ndarray
    inertia: float
    n_iter: int


class _Bounds(NamedTuple):
    labels: np.ndarray
    upper: np.ndarray  # on the distance from a row to its centre
    lower: np.ndarray  # on the distance to any other


class _Step(NamedTuple):
    """The centres after an update."""

    everyone: Codebook
    movers: Codebook
    moved: np.ndarray  # which centres `movers` holds; empty if it is not to be used
    drift: np.ndarray  # how far each centre went
    others_drift: np.ndarray  # the farthest that any other went


def lloyd(
    rows: np.ndarray, centres: np.ndarray, max_iter: int, tol: float, n_jobs: int
) -> Clustering:
    """Improve `centres` until no label changes, or they move by less than `tol` of the variance."""
    n_rows, n_clusters, centres = len(rows), len(centres), centres.copy()
    codebook, drift = search_codebook(centres), np.zeros(n_clusters)
    step = _Step(codebook, codebook, np.empty(0, np.intp), drift, np.zeros(n_clusters))
    bounds = _Bounds(np.zeros(n_rows, np.int32), np.zeros(n_rows), np.zeros(n_rows))
    searched = _assign(rows, step, bounds, 1.0, n_jobs)
    totals = count_all(rows, bounds.labels, n_clusters, n_jobs)
    small_shift = tol and tol * _mean_variance(rows, totals, n_jobs)
    for n_iter in range(1, max_iter + 1):
        progress.report("k-means", n_iter - 1, max_iter)
        if call(recount, rows.dtype, rows, bounds.labels, totals):
            _fill_empty_clusters(rows, centres, bounds, totals, n_jobs)
        shift = call(move_centres, codebook.dtypes, totals, codebook, drift, step.others_drift)
        if shift > 0:
            searched = _assign(rows, _with_movers(step), bounds, searched, n_jobs)
        if shift <= small_shift:
            break
    progress.report("k-means", max_iter, max_iter)
    inertia = float(_distances_to_own(rows, centres, bounds.labels, n_jobs).sum())
    return Clustering(codebook, bounds.labels, inertia, n_iter)


def _with_movers(step: _Step) -> _Step:
    n_centres = len(step.drift)
    if n_centres <= _FEW_CENTRES or np.count_nonzero(step.drift) > _FEW_MOVED * n_centres:
        return step
    moved = step.drift.nonzero()[0]
    movers = make_codebook(step.everyone.centres[moved], step.everyone.weights.dtype)
    return step._replace(movers=movers, moved=moved)


def _assign(
    rows: np.ndarray, step: _Step, bounds: _Bounds, searched: float, n_jobs: int | None
) -> float:
    """Returns the share of the rows that had to be searched; `searched` is the last one."""

    def assign(start: int, stop: int) -> int:
        pending, work = np.empty(stop - start, np.int32), search_workspace(step.everyone)
        return call(_assign_range, step.everyone.dtypes, rows, step, bounds, start, pending, work)

    # A large job is cut up for the worst case, in which every row is measured twice, so that
    # Ctrl-C is noticed.
    full_ns = row_ns(step.everyone)
    item_ns = 4 * full_ns if len(rows) * full_ns > _LARGE_NS else 1 + searched * (2 + full_ns)
    return sum(map_chunks(assign, len(rows), n_jobs, item_ns, multiple=BLOCK_ROWS)) / len(rows)


@kernel
def _assign_range(
    rows: np.ndarray,
    step: _Step,
    bounds: _Bounds,
    start: int,
    pending: np.ndarray,
    work: np.ndarray,
) -> int:
    """Update the labels and bounds of `len(pending)` rows from `start`. Returns the searches."""
    stop, found = start + len(pending), carve_search(work, step.everyone)
    rows, unit = rows[start:stop], 1.0 / step.everyone.scale[0]
    bounds = _Bounds(bounds.labels[start:stop], bounds.upper[start:stop], bounds.lower[start:stop])
    n_searched = _loosen_bounds(step, bounds, pending)
    pending = pending[:n_searched]
    if len(step.moved):
        pending = pending[: _search_movers(rows, step, bounds, pending, found)]
    for first in range(0, len(pending), block_rows(found.upper)):
        picks = pending[first : first + block_rows(found.upper)]
        search_block(step.everyone, rows, pending[first:], found)
        for slot in range(len(picks)):
            upper, lower = found.upper[slot] * unit, found.lower[slot] * unit
            _set(bounds, picks[slot], int(found.labels[slot]), upper, lower)
    return n_searched


@inlined
def _set(bounds: _Bounds, row: int, label: int, upper: float, lower: float) -> None:
    row = unsigned(row)
    bounds.labels[row], bounds.upper[row], bounds.lower[row] = label, upper, lower


@piece
def _loosen_bounds(step: _Step, bounds: _Bounds, pending: np.ndarray) -> int:
    """Allow for the drift, and list the rows whose bounds now cross. Returns how many."""
    count = 0
    for row in range(len(pending)):
        label = unsigned(bounds.labels[row])
        upper = bounds.upper[row] + step.drift[label]
        bounds.upper[row] = upper
        bounds.lower[row] -= step.others_drift[label]
        pending[unsigned(count)] = row
        count += not upper < bounds.lower[row]
    return count


@piece
def _search_movers(
    rows: np.ndarray, step: _Step, bounds: _Bounds, pending: np.ndarray, found: Search
) -> int:
    """Settle the rows that the moved centres alone decide. Returns how many stay in `pending`."""
    count, unit = 0, 1.0 / step.movers.scale[0]
    for first in range(0, len(pending), block_rows(found.upper)):
        picks = pending[first : first + block_rows(found.upper)]
        search_block(step.movers, rows, pending[first:], found)
        for slot in range(len(picks)):
            row = picks[slot]
            label = bounds.labels[row]
            unmoved = bounds.lower[row] + step.others_drift[label]  # the bound as it was
            if step.drift[label] > 0:
                label, upper = step.moved[int(found.labels[slot])], found.upper[slot] * unit
                lower = min(unmoved, found.lower[slot] * unit)
            else:
                upper, lower = bounds.upper[row], min(unmoved, found.floor[slot] * unit)
            _set(bounds, row, label, upper, lower)
            pending[count] = row
            count += not upper < lower
    return count


def _fill_empty_clusters(
    rows: np.ndarray, centres: np.ndarray, bounds: _Bounds, totals: Totals, n_jobs: int | None
) -> None:
    """Give each empty cluster one of the rows that are farthest from their centres."""
    distances = _distances_to_own(rows, centres, bounds.labels, n_jobs)
    # A mean of equal rows may be off by rounding; moving those would go on for ever.
    rounding = np.square(4 * np.finfo(rows.dtype).eps * centres, dtype=np.float64).sum(1)
    apart = np.flatnonzero(distances > rounding[bounds.labels])
    if len(apart) > len(centres):  # enough, as a cluster either takes a row or holds one back
        apart = apart[np.argpartition(-distances[apart], len(centres))[: len(centres)]]
    counts, empty = totals.counts.copy(), np.flatnonzero(totals.counts == 0).tolist()
    for row in apart[np.argsort(-distances[apart], kind="stable")]:
        if empty and counts[bounds.labels[row]] > 1:
            counts[bounds.labels[row]] -= 1
            bounds.labels[row], bounds.upper[row], bounds.lower[row] = empty.pop(0), np.inf, 0
    recount(rows, bounds.labels, totals)


def _mean_variance(rows: np.ndarray, totals: Totals, n_jobs: int | None) -> float:
    mean = (totals.sums.sum(0, keepdims=True) / len(rows)).astype(rows.dtype)
    distances = _distances_to_own(rows, mean, np.zeros(len(rows), np.int32), n_jobs)
    return float(distances.sum()) / rows.size


def _distances_to_own(
    rows: np.ndarray, centres: np.ndarray, labels: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """The squared distance from each row to the centre that its label names."""
    distances = np.empty(len(rows))

    def measure(start: int, stop: int) -> None:
        _measure_own(rows[start:stop], centres, labels[start:stop], distances[start:stop])

    map_chunks(measure, len(rows), n_jobs, item_ns=2 + rows.shape[1] / 8)
    return distances


@kernel
def _measure_own(
    rows: np.ndarray, centres: np.ndarray, labels: np.ndarray, distances: np.ndarray
) -> None:
    for row in range(len(rows)):
        distances[row] = squared_distance(rows[row], centres[labels[row]])
