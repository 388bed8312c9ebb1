"""Drawing a sequence from a hidden Markov model."""

import numpy as np

from .._core.jit import inlined, kernel
from .hmm_training import Parameters

_STEPS_AT_ONCE = 2**16


def draw_sequence(
    model: Parameters, n_steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Its symbols and its states."""
    moves = _thresholds(np.vstack([model.transitions, model.start]))
    emissions, state = _thresholds(model.emissions), len(model.start)  # the row of the start
    symbols, states = np.empty((2, n_steps), np.int64)
    for first in range(0, n_steps, _STEPS_AT_ONCE):
        draws = rng.random((min(_STEPS_AT_ONCE, n_steps - first), 2))
        state = _walk(moves, emissions, state, draws, symbols[first:], states[first:])
    return symbols, states


def _thresholds(rows: np.ndarray) -> np.ndarray:
    """Running sums that end on exactly 1, so that no draw lands on a probability of zero."""
    sums = rows.cumsum(axis=1)
    return np.ascontiguousarray(sums / sums[:, -1:])


@inlined
def _pick(thresholds: np.ndarray, draw: float) -> int:
    """The first threshold above `draw`, by a binary search whose steps do not branch."""
    low, size = 0, len(thresholds)
    while size > 1:
        half = size // 2
        low += half * (thresholds[low + half - 1] <= draw)
        size -= half
    return low


@kernel
def _walk(
    moves: np.ndarray,
    emissions: np.ndarray,
    state: int,
    draws: np.ndarray,
    symbols: np.ndarray,
    states: np.ndarray,
) -> int:
    for step in range(len(draws)):
        state = _pick(moves[state], draws[step, 0])
        states[step], symbols[step] = state, _pick(emissions[state], draws[step, 1])
    return state
