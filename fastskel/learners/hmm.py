"""A hidden Markov model over a finite alphabet."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.archive import Saved
from .._core.checks import (
    RandomState,
    as_numbers,
    one_of,
    random_generator,
    real_number,
    whole_number,
)
from .._core.estimator import Estimator
from .._core.threads import thread_count
from .hmm_logs import best_paths, in_logarithms
from .hmm_passes import expectations, log_likelihoods
from .hmm_sampling import draw_sequence
from .hmm_scaled import Chain, make_chain
from .hmm_sequences import SequenceList, Sequences, pack_sequences
from .hmm_training import Parameters, baum_welch, ergodic_guess, left_to_right_guess

TOPOLOGIES = ("ergodic", "left-to-right")
MAX_STATES = 4096
MAX_EMISSIONS = 2**26  # states times symbols
_NAMES = ("startprob", "transmat", "emissionprob")
_SUM_TOLERANCE = 1e-5  # admits float32 probabilities


class DiscreteHMM(Estimator):
    """A hidden Markov model whose observations are the whole numbers below `n_symbols`.

    Every method takes a list of sequences of any lengths, or one 2-D array.

    Args:
        n_states: the number of hidden states.
        n_symbols: the size of the alphabet; by default, up to the largest symbol in `fit`.
        n_iter: the most Baum-Welch iterations.
        tol: stop once an iteration gains less log-likelihood than this; 0 never stops early.
        topology: "ergodic" allows every transition and starts from random emissions.
            "left-to-right" begins in state 0, stays or moves one state on, and starts from each
            sequence cut into equal parts.
        smoothing: a count added to every emission, and to every start and transition that the
            first parameters allow. With 0, a symbol that `fit` never saw is impossible.
        startprob, transmat, emissionprob: first parameters, in place of the topology's.

    Attributes:
        startprob_, transmat_, emissionprob_: (states,), (states, states) and (states, symbols).
            They are read-only, but may be replaced.
        history_: what Baum-Welch maximises, before each iteration: the log-likelihood, plus
            `smoothing` times the logarithms of the smoothed parameters.
        n_iter_: the number of iterations made.
    """

    def __init__(
        self,
        n_states: int = 4,
        n_symbols: int | None = None,
        n_iter: int = 100,
        tol: float = 1e-2,
        *,
        topology: str = "ergodic",
        smoothing: float = 1e-2,
        startprob: ArrayLike | None = None,
        transmat: ArrayLike | None = None,
        emissionprob: ArrayLike | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_states = n_states
        self.n_symbols = n_symbols
        self.n_iter = n_iter
        self.tol = tol
        self.topology = topology
        self.smoothing = smoothing
        self.startprob = startprob
        self.transmat = transmat
        self.emissionprob = emissionprob
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(
        cls, startprob: ArrayLike, transmat: ArrayLike, emissionprob: ArrayLike, **options: Any
    ) -> Self:
        """A model that is ready for use as given. `fit` would start from the same parameters."""
        given = _checked(startprob, transmat, emissionprob)
        n_states, n_symbols = given.emissions.shape
        first: dict[str, Any] = dict(zip(_NAMES, given, strict=True))
        model = cls(n_states, n_symbols, **first, **options)
        model._adopt(given, [])
        return model

    def fit(self, X: SequenceList, y: None = None) -> Self:
        """Learn from the sequences `X` by Baum-Welch."""
        n_iter, tol = whole_number("n_iter", self.n_iter, 0), real_number("tol", self.tol, 0)
        smoothing = real_number("smoothing", self.smoothing, 0, 1e12)
        thread_count(self.n_jobs)
        batch, first = self._prepare(X)
        self._adopt(*baum_welch(batch, first, smoothing, n_iter, tol, self.n_jobs))
        return self

    def score_samples(self, X: SequenceList) -> np.ndarray:
        """Each sequence's log-likelihood: minus infinity if the model cannot produce it."""
        chain, batch = self._pack(X)
        return log_likelihoods(chain, batch, self.n_jobs)

    def score(self, X: SequenceList, y: None = None) -> float:
        """The log-likelihood of all the sequences together."""
        return float(self.score_samples(X).sum())

    def decode(self, X: SequenceList) -> tuple[np.ndarray, list[np.ndarray]]:
        """By Viterbi: each sequence's log-probability with its best path, and those paths."""
        chain, batch = self._pack(X)
        if self._logs is None:
            self._logs: Chain | None = in_logarithms(chain)
        scores, paths = best_paths(self._logs, batch, self.n_jobs)
        return scores, batch.split(paths)

    def predict(self, X: SequenceList) -> list[np.ndarray]:
        """Each sequence's most probable path of states."""
        return self.decode(X)[1]

    def predict_proba(self, X: SequenceList) -> list[np.ndarray]:
        """Each sequence's (steps, states) posteriors; all zero if the model cannot produce it."""
        chain, batch = self._pack(X)
        posteriors = np.zeros((len(batch.symbols), chain.n_states))
        expectations(chain, batch, self.n_jobs, posteriors)
        return batch.split(posteriors)

    def sample(
        self, n_steps: int, random_state: RandomState = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw one sequence: its symbols and its states. The seed defaults to the model's."""
        self._current_chain()
        n_steps = whole_number("n_steps", n_steps)
        rng = random_generator(self.random_state if random_state is None else random_state)
        return draw_sequence(self._chained, n_steps, rng)

    def _prepare(self, X: SequenceList) -> tuple[Sequences, Parameters]:
        """The checked sequences, and the parameters to start from."""
        n_states = whole_number("n_states", self.n_states, 1, MAX_STATES)
        is_ergodic = one_of("topology", self.topology, TOPOLOGIES) == "ergodic"
        n_symbols = self.n_symbols
        if n_symbols is None and self.emissionprob is not None:
            n_symbols = np.atleast_1d(as_numbers("emissionprob", self.emissionprob)).shape[-1]
        if n_symbols is None:
            batch = pack_sequences(X, MAX_EMISSIONS // n_states)
            n_symbols = int(batch.symbols.max()) + 1
        else:
            n_symbols = whole_number("n_symbols", n_symbols, 1, MAX_EMISSIONS // n_states)
            batch = pack_sequences(X, n_symbols)
        first = [self.startprob, self.transmat, self.emissionprob]
        if any(each is None for each in first):
            if is_ergodic:
                guess = ergodic_guess(
                    batch, n_states, n_symbols, random_generator(self.random_state)
                )
            else:
                guess = left_to_right_guess(batch, n_states, n_symbols)
            first = [own if each is None else each for each, own in zip(first, guess, strict=True)]
        shapes = (n_states,), (n_states, n_states), (n_states, n_symbols)
        return batch, Parameters(*map(_distributions, _NAMES, first, shapes))

    def _adopt(self, parameters: Parameters, history: list[float]) -> None:
        for array in parameters:
            array.flags.writeable = False  # the chain is a copy, and would miss an edit in place
        self._chain, self._logs, self._chained = make_chain(*parameters), None, parameters
        self.startprob_, self.transmat_, self.emissionprob_ = parameters
        self.history_, self.n_iter_ = np.array(history), len(history)

    def _current_chain(self) -> Chain:
        self._require_fitted()
        current = [getattr(self, f"{name}_", None) for name in _NAMES]
        chained = getattr(self, "_chained", None)
        if chained is None or any(a is not b for a, b in zip(current, chained, strict=True)):
            self._adopt(_checked(*current), list(getattr(self, "history_", [])))
        return self._chain

    def _pack(self, X: SequenceList) -> tuple[Chain, Sequences]:
        chain = self._current_chain()
        return chain, pack_sequences(X, len(chain.emissions))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def _state(self) -> dict[str, Any]:
        self._current_chain()
        return dict(zip(_NAMES, self._chained, strict=True)) | {"history": self.history_}

    def _restore(self, saved: Saved) -> None:
        history = saved.array("history", np.float64, (None,))
        self._adopt(_checked(*(saved[name] for name in _NAMES)), history.tolist())


def _distributions(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A copy of `values`, whose rows must be probabilities."""
    rows = as_numbers(name, values, np.float64).copy()
    if rows.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {rows.shape}")
    if not (rows.min() >= 0 and rows.max() <= 1 + _SUM_TOLERANCE):
        raise ValueError(f"{name} must hold probabilities, from 0 to 1")
    sums = rows.sum(axis=-1, keepdims=True)
    errors = np.abs(sums - 1).ravel()
    if errors[row := errors.argmax()] > _SUM_TOLERANCE:
        raise ValueError(f"row {row} of {name} sums to {sums.flat[row]:.6g}; make it sum to 1")
    return rows if errors[row] < 1e-14 else rows / sums  # a saved model comes back bit for bit


def _checked(start: Any, transitions: Any, emissions: Any) -> Parameters:
    shape = as_numbers("emissionprob", emissions, np.float64).shape
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"emissionprob must have shape (states, symbols), not {shape}")
    n_states = whole_number("the number of states", shape[0], 1, MAX_STATES)
    given, shapes = (start, transitions, emissions), ((n_states,), (n_states, n_states), shape)
    return Parameters(*map(_distributions, _NAMES, given, shapes))
