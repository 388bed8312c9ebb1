"""Ridge regression whose targets are intervals: an output inside its interval costs nothing.

So "at most 0" and "does not matter" are targets too, and the fit is spent on the hard rows.
"""

import numpy as np

from .._core import progress
from .._core.jit import kernel
from .._core.memory import aligned_empty
from .._core.vectors import LANES, fma, load, store
from ..learners.ridge import Rows, fill_scores

PENALTY = 0.7
BLOCK_ROWS = 4096
N_PASSES, N_SWEEPS = 2, 5


def fit_intervals(
    rows_at: Rows, intervals: np.ndarray, n_features: int, rng: np.random.Generator
) -> np.ndarray:
    """(outputs, features) weights for float32 `intervals`, (rows, outputs, lowest and highest).

    `rows_at(indices)` makes float32 rows of unit length, one block at a time.
    """
    n_rows, n_outputs, _ = intervals.shape
    weights = aligned_empty((n_outputs, n_features))
    weights.fill(0)
    duals, outputs = np.zeros((n_rows, n_outputs), np.float32), np.empty(n_outputs, np.float32)
    n_blocks = -(-n_rows // BLOCK_ROWS)
    for turn in range(N_PASSES):
        for number, picks in enumerate(np.array_split(rng.permutation(n_rows), n_blocks)):
            progress.report("fitting", turn * n_blocks + number, N_PASSES * n_blocks)
            picks.sort()
            if turn == 0 or n_blocks > 1:
                rows = rows_at(picks)
            block = rows, intervals[picks], duals[picks]
            for _ in range(N_SWEEPS):
                _sweep(block, rng.permutation(len(picks)), weights, outputs)
            duals[picks] = block[2]
    progress.report("fitting", N_PASSES * n_blocks, N_PASSES * n_blocks)
    return weights


@kernel
def _sweep(
    block: tuple[np.ndarray, np.ndarray, np.ndarray],
    order: np.ndarray,
    weights: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Dual coordinate ascent: give each row in turn its best share in the weights."""
    rows, intervals, duals = block
    width = rows.shape[1]
    for turn in range(len(order)):
        row = order[turn]
        fill_scores(weights, rows[row], outputs)
        for output in range(len(outputs)):
            without = outputs[output] - duals[row, output]
            nearest = min(max(without, intervals[row, output, 0]), intervals[row, output, 1])
            dual = (nearest - without) / (1 + PENALTY)
            change, duals[row, output] = dual - duals[row, output], dual
            for vector in range(width // LANES if change != 0 else 0):
                source, at = row * width + vector * LANES, output * width + vector * LANES
                store(weights, at, fma(load(rows, source), change, load(weights, at)))
