"""Baum-Welch, and the parameters that it starts from."""

import math
from typing import NamedTuple

import numpy as np

from .._core import progress
from .._core.jit import kernel, piece
from .hmm_passes import expectations
from .hmm_scaled import Chain, Counts, make_chain
from .hmm_sequences import Sequences

_NO_COUNTS = 1e-200


class Parameters(NamedTuple):
    """Probabilities, or counts in their shapes."""

    start: np.ndarray  # (states,)
    transitions: np.ndarray  # (from, to)
    emissions: np.ndarray  # (states, symbols)


def ergodic_guess(
    batch: Sequences, n_states: int, n_symbols: int, rng: np.random.Generator
) -> Parameters:
    frequencies = np.bincount(batch.symbols, minlength=n_symbols)
    emissions = (frequencies + 0.1) * (0.05 + rng.exponential(size=(n_states, n_symbols)))
    emissions /= emissions.sum(axis=1, keepdims=True)
    transitions = rng.dirichlet(np.full(n_states, 4.0), n_states)
    return Parameters(np.full(n_states, 1 / n_states), transitions, emissions)


def equal_stages(lengths: np.ndarray, n_states: int) -> np.ndarray:
    """Each step's state, if every sequence spent an equal time in each that it can reach."""
    steps = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    return steps * n_states // np.maximum(lengths, n_states).repeat(lengths)


def left_to_right(staying: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Start and transition probabilities, from each state's chance of not moving one on."""
    transitions = np.diag(staying) + np.diag(1 - staying[:-1], 1)
    transitions[-1, -1] = 1
    return np.eye(1, len(staying))[0], transitions


def count_equal_stages(batch: Sequences, counts: np.ndarray) -> float:
    """Add to (states, symbols) counts by `equal_stages`, and return the chance of staying."""
    lengths = np.diff(batch.offsets)
    np.add.at(counts, (equal_stages(lengths, len(counts)), batch.symbols), 1.0)
    return max(1 - len(counts) / lengths.mean(), 0.5)


def left_to_right_guess(batch: Sequences, n_states: int, n_symbols: int) -> Parameters:
    emissions = np.full((n_states, n_symbols), 1 / n_symbols)
    staying = np.full(n_states, count_equal_stages(batch, emissions))
    return Parameters(*left_to_right(staying), emissions / emissions.sum(axis=1, keepdims=True))


def _unpadded(tables: Chain | Counts, n_states: int) -> Parameters:
    real = slice(n_states)
    return Parameters(tables.start[real], tables.onward[real, real], tables.emissions[:, real].T)


def expected_counts(model: Parameters, batch: Sequences, n_jobs: int | None) -> Parameters:
    """How often each parameter is expected to be used, over the sequences that are possible."""
    return _unpadded(expectations(make_chain(*model), batch, n_jobs)[1], len(model.start))


def baum_welch(
    batch: Sequences,
    first: Parameters,
    smoothing: float,
    n_iter: int,
    tol: float,
    n_jobs: int | None,
) -> tuple[Parameters, list[float]]:
    """Better parameters, and the objective before each iteration."""
    chain, history = make_chain(*first)._replace(mixes=False), list[float]()
    allowed = np.concatenate([first.start[None], first.transitions]) > 0
    for iteration in range(n_iter):
        progress.report("Baum-Welch", iteration, n_iter)
        scores, counts = expectations(chain, batch, n_jobs)
        history.append(_maximise(chain, scores, counts, allowed, smoothing))
        if history[-1] == -math.inf:
            raise ValueError(
                f"sequence {scores.argmin()} is impossible under the first parameters; "
                "replace their zeros with small probabilities"
            )
        if tol > 0 and iteration > 0 and history[-1] - history[-2] < tol:
            break
    progress.report("Baum-Welch", n_iter, n_iter)
    return Parameters(*(rows.copy() for rows in _unpadded(chain, chain.n_states))), history


@piece
def _reestimate(row: np.ndarray, counts: np.ndarray, allowed: np.ndarray, extra: float) -> float:
    """Set the probabilities of one row of moves, and return the sum of their old logarithms.

    A row with no counts, as of a state never left, stays as it is.
    """
    summed, logs = 0.0, 0.0
    for state in range(len(allowed)):
        if allowed[state] and extra > 0:
            counts[state] += extra
            logs += math.log(max(row[state], 1e-300))
        summed += counts[state]
    for state in range(len(allowed) if summed > _NO_COUNTS else 0):
        row[state] = counts[state] / summed
    return logs


@kernel
def _maximise(
    chain: Chain, scores: np.ndarray, counts: Counts, allowed: np.ndarray, extra: float
) -> float:
    """Update the chain, and return the objective that it had. `allowed` has the start first."""
    logs, log_likelihood = _reestimate(chain.start, counts.start, allowed[0], extra), 0.0
    for state in range(chain.n_states):
        logs += _reestimate(chain.onward[state], counts.onward[state], allowed[state + 1], extra)
        for target in range(chain.n_states):
            chain.backward[target, state] = chain.onward[state, target]
    sums = counts.start  # spent by now
    for state in range(chain.n_states):
        sums[state] = extra * len(chain.emissions)
    for symbol in range(len(chain.emissions)):
        for state in range(chain.n_states):
            sums[state] += counts.emissions[symbol, state]
    for symbol in range(len(chain.emissions)):
        row, seen = chain.emissions[symbol], counts.emissions[symbol]
        for state in range(chain.n_states):
            if extra > 0:
                logs += math.log(max(row[state], 1e-300))
            if sums[state] > _NO_COUNTS:
                row[state] = (seen[state] + extra) / sums[state]
    for index in range(len(scores)):
        log_likelihood += scores[index]
    return log_likelihood + extra * logs
