"""The scaled forward and backward passes of a hidden Markov model, on vectors of states.

Scaling alone is not exact: a state that falls 300 orders of magnitude behind is lost, though later
symbols may favour it. So the forward pass adds `NUDGE` to every state and the backward pass takes
it away. They then bound the likelihood from above and below, and where they disagree the kernels
give NaN, for the caller to use logarithms.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import inlined, kernel, piece
from .._core.memory import aligned_empty, unsigned
from .._core.vectors import Vec, bits, fma, load, maximum, splat, store, total
from .hmm_sequences import Sequences

STATES_PER_VECTOR = 8
NUDGE = 1e-250
TOLERANCE = 1e-9  # between the two bounds
_RESCALE_BELOW = 1e-100
# While no transition is rarer and no step less likely than these, the nudges cannot matter.
_RARE_TRANSITION, _UNLIKELY_STEP = 1e-50, 1e-150


class Chain(NamedTuple):
    """A model's float64 probabilities, with the states padded to whole vectors."""

    start: np.ndarray  # (states,)
    onward: np.ndarray  # (from, to)
    backward: np.ndarray  # (to, from)
    emissions: np.ndarray  # (symbols, states)
    n_states: int  # without the padding
    mixes: bool  # whether every state leads to every other


class Counts(NamedTuple):
    """Expected counts, laid out like a Chain."""

    start: np.ndarray
    onward: np.ndarray
    emissions: np.ndarray


class Trellis(NamedTuple):
    """Workspace for up to `len(scales)` steps."""

    alphas: np.ndarray  # (steps, states)
    betas: np.ndarray  # (steps + 1, states)
    scales: np.ndarray  # (steps,)
    prior: np.ndarray  # the states' probabilities before the next step
    message: np.ndarray  # the likelihood of all later symbols, by the state that emits the first


def make_chain(start: np.ndarray, transitions: np.ndarray, emissions: np.ndarray) -> Chain:
    n_states, n_symbols = emissions.shape
    width = -(-n_states // STATES_PER_VECTOR) * STATES_PER_VECTOR
    table = aligned_empty((1 + 2 * width + n_symbols, width), np.float64)
    table[:] = 0
    onward, backward = table[1 : 1 + width], table[1 + width : 1 + 2 * width]
    table[0, :n_states], table[-n_symbols:, :n_states] = start, emissions.T
    onward[:n_states, :n_states], backward[:n_states, :n_states] = transitions, transitions.T
    mixes = bool(transitions.min() >= _RARE_TRANSITION)
    return Chain(table[0], onward, backward, table[-n_symbols:], n_states, mixes)


def make_counts(chain: Chain) -> Counts:
    width = len(chain.start)
    return Counts(np.zeros(width), np.zeros((width, width)), np.zeros(chain.emissions.shape))


def make_trellis(chain: Chain, n_steps: int = 2) -> Trellis:
    rows = aligned_empty((2 * n_steps + 3, len(chain.start)), np.float64)
    return Trellis(rows[:n_steps], rows[n_steps:-2], np.empty(n_steps), rows[-2], rows[-1])


@inlined
def _weighted_rows(matrix: np.ndarray, column: int, weights: np.ndarray, n_rows: int) -> Vec:
    """One vector of `weights @ matrix`. Four sums, since each step waits for the one before."""
    width = len(weights)
    a = b = c = d = splat(matrix, 0)
    row = 0
    while row < n_rows:
        at = row * width + column
        a = fma(load(matrix, at), weights[unsigned(row)], a)
        b = fma(load(matrix, at + width), weights[unsigned(row + 1)], b)
        c = fma(load(matrix, at + 2 * width), weights[unsigned(row + 2)], c)
        d = fma(load(matrix, at + 3 * width), weights[unsigned(row + 3)], d)
        row += 4
    return (a + b) + (c + d)


@inlined
def copy_states(source: np.ndarray, target: np.ndarray) -> None:
    for vector in range(len(source) // STATES_PER_VECTOR):
        store(target, vector * STATES_PER_VECTOR, load(source, vector * STATES_PER_VECTOR))


@piece
def _forward(
    chain: Chain, symbols: np.ndarray, nudge: float, trellis: Trellis
) -> tuple[float, bool]:
    """A bound on the log-likelihood, and whether it is surely tight. Leaves `trellis.prior`.

    A trellis that is too short for the sequence keeps the last two steps only.
    """
    n_vectors, alpha = len(chain.start) // STATES_PER_VECTOR, chain.start
    kept_bits = -1 if len(symbols) <= len(trellis.scales) else 1
    log_likelihood, is_tight, scale = 0.0, chain.mixes, 1.0
    for step in range(len(symbols)):
        row, before = unsigned(step & kept_bits), alpha
        alpha, emitting = trellis.alphas[row], chain.emissions[unsigned(symbols[step])]
        sums = splat(alpha, 0)
        for vector in range(n_vectors):
            at = vector * STATES_PER_VECTOR
            if step:
                prior = _weighted_rows(chain.onward, at, before, chain.n_states)
            else:
                prior = load(chain.start, at)
            values = maximum(fma(prior, load(emitting, at) * scale, nudge), 0)
            store(alpha, at, values)
            sums += values
        scale = 1.0
        if not bits(sums > _RESCALE_BELOW) or step == len(symbols) - 1:
            mass = total(sums)
            if mass < _UNLIKELY_STEP:
                is_tight = False
                if mass == 0 or _is_all_zero(emitting):
                    return -math.inf, nudge > 0
            log_likelihood += math.log(mass)
            scale = 1 / mass
        trellis.scales[row] = scale
    for vector in range(n_vectors):
        at = vector * STATES_PER_VECTOR
        store(trellis.prior, at, _weighted_rows(chain.onward, at, alpha, chain.n_states) * scale)
    return log_likelihood, is_tight


@inlined
def _is_all_zero(values: np.ndarray) -> bool:
    index = 0
    while index < len(values) and values[index] == 0:
        index += 1
    return index == len(values)


@piece
def _backward(chain: Chain, symbols: np.ndarray, end: np.ndarray, trellis: Trellis) -> float:
    """The lower bound as a share of the upper one. Leaves `trellis.message`."""
    width, message = len(chain.start), trellis.message
    copy_states(end, message)
    for steps_back in range(len(symbols)):
        step = unsigned(len(symbols) - 1 - steps_back)
        beta, emitting = trellis.betas[step], chain.emissions[unsigned(symbols[step])]
        for vector in range(width // STATES_PER_VECTOR):
            at = vector * STATES_PER_VECTOR
            mixed = _weighted_rows(chain.backward, at, message, chain.n_states)
            store(beta, at, maximum(fma(mixed, trellis.scales[step], -NUDGE), 0))
        for vector in range(width // STATES_PER_VECTOR):
            at = vector * STATES_PER_VECTOR
            store(message, at, load(beta, at) * load(emitting, at))
    share = 0.0
    for state in range(chain.n_states):
        share += chain.start[state] * message[state]
    return share


@piece
def _count_symbols(chain: Chain, symbols: np.ndarray, trellis: Trellis, counts: Counts) -> None:
    """Also turns the alphas and betas into the two factors of each transition's count."""
    width = len(chain.start)
    for step in range(len(symbols)):
        for vector in range(width // STATES_PER_VECTOR):
            at = step * width + vector * STATES_PER_VECTOR
            emitted = symbols[step] * width + vector * STATES_PER_VECTOR
            alpha, beta = load(trellis.alphas, at), load(trellis.betas, at)
            store(counts.emissions, emitted, fma(alpha, beta, load(counts.emissions, emitted)))
            store(trellis.alphas, at, alpha * trellis.scales[step])
            store(trellis.betas, at, beta * load(chain.emissions, emitted))
    for state in range(chain.n_states):
        counts.start[state] += chain.start[state] * trellis.message[state]


@piece
def _count_transitions(trellis: Trellis, n_steps: int, n_states: int, sums: np.ndarray) -> None:
    width = len(sums)
    for group in range((n_states + 3) // 4):
        for vector in range(width // STATES_PER_VECTOR):
            state, column = 4 * group, vector * STATES_PER_VECTOR
            at = state * width + column
            a, b = load(sums, at), load(sums, at + width)
            c, d = load(sums, at + 2 * width), load(sums, at + 3 * width)
            for step in range(n_steps):
                arriving = load(trellis.betas, (step + 1) * width + column)
                leaving = trellis.alphas[step]
                a = fma(arriving, leaving[unsigned(state)], a)
                b = fma(arriving, leaving[unsigned(state + 1)], b)
                c = fma(arriving, leaving[unsigned(state + 2)], c)
                d = fma(arriving, leaving[unsigned(state + 3)], d)
            store(sums, at, a)
            store(sums, at + width, b)
            store(sums, at + 2 * width, c)
            store(sums, at + 3 * width, d)


@kernel
def bound_block(
    chain: Chain, symbols: np.ndarray, nudge: float, trellis: Trellis
) -> tuple[float, bool]:
    return _forward(chain, symbols, nudge, trellis)


@kernel
def score_sequences(
    chain: Chain, batch: Sequences, longest: int, trellis: Trellis, scores: np.ndarray
) -> None:
    """Each sequence's log-likelihood; NaN if it is in doubt, or has over `longest` steps."""
    for index in range(len(scores)):
        symbols = batch.symbols[batch.offsets[index] : batch.offsets[index + 1]]
        scores[index] = math.nan
        if len(symbols) <= longest:
            upper, is_tight = _forward(chain, symbols, NUDGE, trellis)
            if is_tight or upper - _forward(chain, symbols, -NUDGE, trellis)[0] < TOLERANCE:
                scores[index] = upper


class Expected(NamedTuple):
    """Where `expect_sequences` puts its results."""

    scores: np.ndarray  # as from `score_sequences`
    counts: Counts  # where the score is finite; `onward` is yet to be multiplied by the chain's
    posteriors: np.ndarray  # (all steps, states), wanted in place of the counts unless empty


@kernel
def expect_sequences(
    chain: Chain, batch: Sequences, end: np.ndarray, goes_on: bool, trellis: Trellis, out: Expected
) -> None:
    """Baum-Welch's expectation step, for the sequences that fit in the trellis.

    `end` is all ones, unless a sequence `goes_on` in another block and this is its message.
    """
    for index in range(len(out.scores)):
        first = batch.offsets[index]
        symbols = batch.symbols[first : batch.offsets[index + 1]]
        out.scores[index] = math.nan
        if len(symbols) > len(trellis.scales):
            continue
        upper = _forward(chain, symbols, NUDGE, trellis)[0]
        if upper == -math.inf or not _backward(chain, symbols, end, trellis) > 1 - TOLERANCE:
            continue
        out.scores[index] = upper
        if len(out.posteriors):
            for step in range(len(symbols)):
                row = out.posteriors[first + step]
                for state in range(chain.n_states):
                    row[state] = trellis.alphas[step, state] * trellis.betas[step, state]
        else:
            _count_symbols(chain, symbols, trellis, out.counts)
            copy_states(end, trellis.betas[len(symbols)])
            n_moves = len(symbols) if goes_on else len(symbols) - 1
            _count_transitions(trellis, n_moves, chain.n_states, out.counts.onward)
