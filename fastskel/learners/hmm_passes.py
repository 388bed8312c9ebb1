"""Likelihoods and expectations of whole batches.

A kernel takes all the short sequences of a share at once. A long one goes block by block, which
bounds memory and lets Ctrl-C through. What scaling cannot settle is done again in logarithms.
"""

import math
import threading

import numpy as np

from .hmm_logs import exact_expectation, exact_score
from .hmm_scaled import (
    NUDGE,
    TOLERANCE,
    Chain,
    Counts,
    Expected,
    bound_block,
    expect_sequences,
    make_counts,
    make_trellis,
    score_sequences,
)
from .hmm_sequences import Sequences, Share, map_shares

NO_POSTERIORS = np.empty((0, 0))
_LONGEST_SHARE_NS = 2e8
_VALUES_PER_BLOCK = 2**15  # a trellis then stays in the second-level cache


def _block_size(chain: Chain) -> int:
    return max(16, _VALUES_PER_BLOCK // len(chain.start))


def _step_ns(chain: Chain) -> float:
    return 8 + chain.onward.size / 30


def _bound(
    chain: Chain, symbols: np.ndarray, nudge: float, share: Share
) -> tuple[float, bool, list[np.ndarray]]:
    """A bound on the log-likelihood, whether it is surely tight, and each block's prior."""
    trellis, priors, bound, is_tight = make_trellis(chain), [chain.start], 0.0, True
    for block in share.blocks(slice(0, len(symbols)), _block_size(chain)):
        resumed = chain._replace(start=priors[-1])
        part, is_part_tight = bound_block(resumed, symbols[block], nudge, trellis)
        if part == -math.inf:
            return part, is_part_tight, []
        bound, is_tight = bound + part, is_tight and is_part_tight
        priors.append(trellis.prior.copy())
    return bound, is_tight, priors[:-1]


def log_likelihoods(chain: Chain, batch: Sequences, n_jobs: int | None) -> np.ndarray:
    scores = np.empty(batch.n_sequences)

    def score(share: Share) -> None:
        part = Sequences(batch.symbols, batch.offsets[share.first :])
        own = scores[share.first : share.stop]
        score_sequences(chain, part, _block_size(chain), make_trellis(chain), own)
        for index in np.isnan(own).nonzero()[0].tolist():
            symbols = batch.symbols[part.span(index)]
            upper, is_tight, _ = _bound(chain, symbols, NUDGE, share)
            is_tight = is_tight or upper - _bound(chain, symbols, -NUDGE, share)[0] < TOLERANCE
            own[index] = upper if is_tight else exact_score(chain, symbols, share)

    map_shares(score, batch, n_jobs, _step_ns(chain))
    return scores


def _expect_alone(chain: Chain, symbols: np.ndarray, share: Share, posteriors: np.ndarray) -> tuple:
    """The log-likelihood and counts of a sequence that the batch kernel left."""
    size, counts, block_score = _block_size(chain), make_counts(chain), np.empty(1)
    upper, _, priors = _bound(chain, symbols, NUDGE, share)
    if upper == -math.inf:
        return upper, counts
    trellis, end = make_trellis(chain, size), np.ones(len(chain.start))
    for block in share.blocks(slice(0, len(symbols)), size, backwards=True):
        counts.start[:] = 0  # only the first block's stay
        part = Sequences(symbols, np.array([block.start, block.stop]))
        resumed, goes_on = chain._replace(start=priors.pop()), block.stop < len(symbols)
        out = Expected(block_score, counts, posteriors)
        expect_sequences(resumed, part, end, goes_on, trellis, out)
        if np.isnan(block_score[0]):
            counts = make_counts(chain)
            return exact_expectation(chain, symbols, share, counts, posteriors), counts
        end = trellis.message.copy()
    counts.onward[:] *= chain.onward
    return upper, counts


def expectations(
    chain: Chain, batch: Sequences, n_jobs: int | None, posteriors: np.ndarray = NO_POSTERIORS
) -> tuple[np.ndarray, Counts]:
    """Log-likelihoods, and either the expected counts or, if given room, each step's posteriors."""
    scores, ones = np.empty(batch.n_sequences), np.ones(len(chain.start))

    summed = _OrderedSum()

    def expect(share: Share) -> None:
        part = Sequences(batch.symbols, batch.offsets[share.first :])
        n_steps = int(batch.offsets[share.stop] - batch.offsets[share.first])
        trellis = make_trellis(chain, min(n_steps, _block_size(chain)))
        out = Expected(scores[share.first : share.stop], make_counts(chain), posteriors)
        expect_sequences(chain, part, ones, False, trellis, out)
        out.counts.onward[:] *= chain.onward
        for index in np.isnan(out.scores).nonzero()[0].tolist():
            span = part.span(index)
            out.scores[index], counts = _expect_alone(
                chain, batch.symbols[span], share, posteriors[span]
            )
            _add(out.counts, counts)
        summed.add(share, out.counts)

    # Each share clears and adds up counts of its own, so it gets steps enough to outweigh that.
    step_ns = 2 * _step_ns(chain)
    min_steps = math.ceil(min(4 * chain.emissions.size, _LONGEST_SHARE_NS) / step_ns)
    map_shares(expect, batch, n_jobs, step_ns, min_steps)
    return scores, summed.counts


class _OrderedSum:
    """Adds up shares' counts in the batch's order, whichever thread finishes first."""

    counts: Counts

    def __init__(self) -> None:
        self._waiting: dict[int, tuple[int, Counts]] = {}
        self._next, self._lock = 0, threading.Lock()

    def add(self, share: Share, counts: Counts) -> None:
        with self._lock:
            self._waiting[share.first] = share.stop, counts
            while self._next in self._waiting:
                stop, counts = self._waiting.pop(self._next)
                if self._next:
                    _add(self.counts, counts)
                else:
                    self.counts = counts
                self._next = stop


def _add(counts: Counts, more: Counts) -> None:
    for sums, terms in zip(counts, more, strict=True):
        sums += terms
