"""The passes of a hidden Markov model that work on logarithms.

They are Viterbi's, and an exact forward and backward pass for what scaling cannot settle.
"""

import math

import numpy as np
from numba import int64

from .._core.jit import kernel, piece
from .._core.memory import unsigned
from .._core.vectors import load, maximum, select, splat, store
from .hmm_scaled import STATES_PER_VECTOR, Chain, Counts, copy_states
from .hmm_sequences import Sequences, Share, map_shares

_TERMS_PER_BLOCK = 2**20
_NEGLIGIBLE = -40.0  # e to this power vanishes beside 1


def in_logarithms(chain: Chain) -> Chain:
    with np.errstate(divide="ignore"):
        start, onward, backward, emissions = map(np.log, chain[:4])
    return Chain(start, onward, backward, emissions, chain.n_states, chain.mixes)


def _block_size(chain: Chain) -> int:
    return max(1, _TERMS_PER_BLOCK // chain.onward.size)


@piece
def _viterbi_steps(logs: Chain, symbols: np.ndarray, rows: np.ndarray, origins: np.ndarray) -> None:
    """Carry `rows[0]`, the best score of arriving in each state, over `symbols`.

    Leaves in `rows[1]` the scores of ending in each state, and in `origins[step, state]` the state
    at `step` on the best path to `state` a step later.
    """
    width, arriving, ending, origin = len(logs.start), rows[0], rows[1], rows[2]
    for step in range(len(symbols)):
        emitting = logs.emissions[unsigned(symbols[step])]
        for vector in range(width // STATES_PER_VECTOR):
            at = vector * STATES_PER_VECTOR
            store(ending, at, load(arriving, at) + load(emitting, at))
        for vector in range(width // STATES_PER_VECTOR):
            at = vector * STATES_PER_VECTOR
            best, best_state, number = splat(rows, -math.inf), splat(rows, 0), splat(rows, 0)
            for state in range(logs.n_states):
                score = load(logs.onward, state * width + at) + ending[state]
                best_state = select(score > best, number, best_state)
                best = maximum(score, best)
                number += 1
            store(arriving, at, best)
            store(origin, at, best_state)
        for state in range(logs.n_states):
            origins[step, state] = np.int32(origin[state])


@piece
def _trace_back(ending: np.ndarray, origins: np.ndarray, path: np.ndarray) -> float:
    state = 0
    for other in range(origins.shape[1]):
        if ending[other] > ending[state]:
            state = other
    score = ending[state]
    path[len(path) - 1] = state
    for steps_back in range(2, len(path) + 1):
        step = unsigned(len(path) - steps_back)
        state = int64(origins[step, state])
        path[step] = state
    return score


@kernel
def _decode_sequences(
    logs: Chain,
    batch: Sequences,
    rows: np.ndarray,
    origins: np.ndarray,
    scores: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Best paths and their scores; NaN for a sequence that is too long for `origins`."""
    for index in range(len(scores)):
        first, stop = batch.offsets[index], batch.offsets[index + 1]
        scores[index] = math.nan
        if stop - first <= len(origins):
            copy_states(logs.start, rows[0])
            _viterbi_steps(logs, batch.symbols[first:stop], rows, origins)
            scores[index] = _trace_back(rows[1], origins, paths[first:stop])


@kernel
def _decode_block(
    logs: Chain, symbols: np.ndarray, rows: np.ndarray, origins: np.ndarray, path: np.ndarray
) -> float:
    """Go on over `symbols`, the last rows of `origins`; at the end of `path`, fill it."""
    _viterbi_steps(logs, symbols, rows, origins[len(origins) - len(symbols) :])
    return _trace_back(rows[1], origins, path) if len(origins) == len(path) else math.nan


def best_paths(logs: Chain, batch: Sequences, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The log-probability of each sequence with its best path, and those paths end to end."""
    scores, paths = np.empty(batch.n_sequences), np.empty(len(batch.symbols), np.int64)
    size = _block_size(logs)

    def decode(share: Share) -> None:
        rows, own = np.empty((3, len(logs.start))), scores[share.first : share.stop]
        part = Sequences(batch.symbols, batch.offsets[share.first :])
        _decode_sequences(logs, part, rows, np.empty((size, logs.n_states), np.uint16), own, paths)
        for index in np.isnan(own).nonzero()[0].tolist():
            span = part.span(index)
            origins = np.empty((span.stop - span.start, logs.n_states), np.uint16)
            rows[0] = logs.start
            for block in share.blocks(span, size):
                so_far = origins[: block.stop - span.start]
                own[index] = _decode_block(logs, batch.symbols[block], rows, so_far, paths[span])

    map_shares(decode, batch, n_jobs, 8 + logs.onward.size / 16)
    return scores, paths


@kernel
def _carry(
    matrix: np.ndarray, emissions: np.ndarray, symbols: np.ndarray, rows: np.ndarray
) -> None:
    """Each further row is `matrix @ (the row before * its symbol's emissions)`, in logarithms."""
    for step in range(len(symbols)):
        before, emitting = rows[step], emissions[symbols[step]]
        for target in range(len(matrix)):
            peak, ratios = -math.inf, 0.0
            for state in range(len(matrix)):
                peak = max(peak, matrix[target, state] + before[state] + emitting[state])
            for state in range(len(matrix) if peak > -math.inf else 0):
                gap = matrix[target, state] + before[state] + emitting[state] - peak
                if gap > _NEGLIGIBLE:
                    ratios += math.exp(gap)
            rows[step + 1, target] = peak + math.log(ratios)


def exact_score(chain: Chain, symbols: np.ndarray, share: Share) -> float:
    logs, size = in_logarithms(chain), _block_size(chain)
    rows, prior = np.empty((size + 1, len(logs.start))), logs.start
    for block in share.blocks(slice(0, len(symbols)), size):
        rows[0] = prior
        _carry(logs.backward, logs.emissions, symbols[block], rows)
        prior = rows[block.stop - block.start]
    return float(np.logaddexp.reduce(prior))


def exact_expectation(
    chain: Chain, symbols: np.ndarray, share: Share, counts: Counts, posteriors: np.ndarray
) -> float:
    """What `expect_sequences` does, for one sequence."""
    logs, size, steps = in_logarithms(chain), _block_size(chain), slice(0, len(symbols))
    priors, betas = np.empty((2, len(symbols) + 1, len(logs.start)))
    priors[0], betas[0] = logs.start, 0
    for block in share.blocks(steps, size):
        _carry(logs.backward, logs.emissions, symbols[block], priors[block.start :])
        _carry(logs.onward, logs.emissions, symbols[::-1][block].copy(), betas[block.start :])
    score = float(np.logaddexp.reduce(priors[-1]))
    if score == -math.inf:
        posteriors[:] = 0  # a scaled pass may have got part of the way
        return score
    betas = betas[-2::-1]
    for block in share.blocks(steps, size):
        emitted = logs.emissions[symbols[block]]
        occupied = np.exp(priors[block] + emitted + betas[block] - score)
        occupied /= occupied.sum(axis=1, keepdims=True)
        if len(posteriors):
            posteriors[block] = occupied[:, : chain.n_states]
            continue
        np.add.at(counts.emissions, symbols[block], occupied)
        counts.start[:] += occupied[0] if block.start == 0 else 0
        later = slice(block.start + 1, block.stop + 1)
        arriving = logs.emissions[symbols[later]] + betas[later]
        leaving = (priors[block] + emitted - score)[: len(arriving)]
        moves = np.exp(leaving[:, :, None] + logs.onward + arriving[:, None, :])
        counts.onward[:] += moves.sum(axis=0)
    return score
