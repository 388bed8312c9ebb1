"""A linear classifier by ridge regression, for rows of unit length that need not fit in memory."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core import progress
from .._core.archive import Saved
from .._core.jit import piece
from .._core.memory import aligned_copy
from .._core.vectors import LANES, fma, load, splat, total

PENALTY = 0.1
MOST_AT_ONCE = 2048  # rows that are solved exactly
BLOCK_ROWS = 1024
N_PASSES = 4
RARITY = 2  # a class of n rows scores about n / (n + RARITY) of what a large one would
_N_RUNS = 4
_SMALL_MATRIX = 48
_USUAL_SHARPNESS = 10.0
_ONE_SHOT_SHARPNESS = 18.0  # where no row can be held out; scores are then low and close

Rows = Callable[[np.ndarray], np.ndarray]


class Linear(NamedTuple):
    weights: np.ndarray  # float32 (classes, features); features come in whole vectors
    sharpness: float  # probabilities are softmax(sharpness * scores)

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


@piece
def fill_scores(weights: np.ndarray, row: np.ndarray, scores: np.ndarray) -> None:
    """One score a class: about 1 for a row of that class, and 0 for any other."""
    n_classes, width = weights.shape
    for group in range((n_classes + 3) // 4):
        # Four classes share each load of the row. The last group may repeat a class.
        c0, last = 4 * group, n_classes - 1
        c1, c2, c3 = min(c0 + 1, last), min(c0 + 2, last), min(c0 + 3, last)
        sum0 = sum1 = sum2 = sum3 = splat(row, 0)
        for vector in range(width // LANES):
            at = vector * LANES
            values = load(row, at)
            sum0 = fma(load(weights, c0 * width + at), values, sum0)
            sum1 = fma(load(weights, c1 * width + at), values, sum1)
            sum2 = fma(load(weights, c2 * width + at), values, sum2)
            sum3 = fma(load(weights, c3 * width + at), values, sum3)
        scores[c0], scores[c1] = total(sum0), total(sum1)
        scores[c2], scores[c3] = total(sum2), total(sum3)


@piece
def fill_score_table(weights: np.ndarray, rows: np.ndarray, scores: np.ndarray) -> None:
    """`fill_scores` for a few rows, to the last bit. With enough, the weights are read once."""
    if len(rows) < 4:
        for row in range(len(rows)):
            fill_scores(weights, rows[row], scores[row])
    else:
        for label in range(len(weights)):
            fill_scores(rows, weights[label], scores[:, label])


@piece
def to_probabilities(scores: np.ndarray, sharpness: float) -> None:
    """A softmax, in place."""
    best, summed = scores[0], 0.0
    for index in range(len(scores)):
        best = max(best, scores[index])
    for index in range(len(scores)):
        scores[index] = math.exp(sharpness * (scores[index] - best))
        summed += scores[index]
    for index in range(len(scores)):
        scores[index] /= summed


def fit_linear(
    rows_at: Rows,
    codes: np.ndarray,
    n_classes: int,
    rng: np.random.Generator,
    *,
    in_runs: bool = False,
) -> tuple[Linear, np.ndarray]:
    """Regress each class's indicator on the float32 rows that `rows_at(indices)` makes.

    Ridge shrinks the scores of rare classes most, so their weights are scaled up to make amends.

    Also returns the scores of some rows while they were left out of the fit. With `in_runs`,
    neighbouring rows of a class are near copies, as windows are, so they are left out together.
    """
    places = _places_in_class(codes) if in_runs else None
    if len(codes) <= MOST_AT_ONCE:
        weights, scores = _solve_at_once(
            rows_at(np.arange(len(codes))), _indicators(codes, n_classes), places
        )
        checked = codes
    else:
        blocks = _deal_blocks(len(codes), places, rng)
        weights, scores = _solve_in_blocks(rows_at, codes, n_classes, blocks, rng)
        checked = codes[blocks[0]]
    counts = np.bincount(codes)
    gains = _class_gains(counts)
    weights, scores = weights * gains[:, None], scores * gains
    # Left out, the only row of a class cannot be got right, which says nothing about new rows.
    is_fair = counts[checked] > 1
    sharpness = _calibrate(scores[is_fair], checked[is_fair])
    return Linear(aligned_copy(weights), sharpness), scores[is_fair]


def restore_linear(saved: Saved, n_classes: int, n_features: int) -> Linear:
    weights = saved.array("weights", np.float32, (n_classes, n_features), -1e6, 1e6)
    return Linear(aligned_copy(weights), saved.number("sharpness", 0, 1e3))


def _indicators(codes: np.ndarray, n_classes: int) -> np.ndarray:
    return (codes[:, None] == np.arange(n_classes)).astype(np.float32)


def _class_gains(counts: np.ndarray) -> np.ndarray:
    """1 for a class at least half as large as the largest, and more for a rarer one."""
    gains = 1 + RARITY / np.minimum(counts, counts.max() / 2)
    return (gains / gains.min()).astype(np.float32)


def _places_in_class(codes: np.ndarray) -> np.ndarray:
    """How far through the rows of its class each row comes, between 0 and 1."""
    counts = np.bincount(codes)
    ranks = np.argsort(np.argsort(codes, kind="stable")) - (counts.cumsum() - counts)[codes]
    return (ranks + 0.5) / counts[codes]


def _inverse_gram(rows: np.ndarray) -> np.ndarray:
    gram = rows @ rows.T
    gram.flat[:: len(gram) + 1] += PENALTY
    factor = _inverse_factor(gram)
    return factor.T @ factor


def _inverse_factor(gram: np.ndarray) -> np.ndarray:
    """The inverse of the Cholesky factor, by halves.

    The work is then a few large products. LAPACK takes thrice as long, and its threads meet so
    often that they stall on a busy machine.
    """
    if len(gram) <= _SMALL_MATRIX:
        return np.linalg.inv(np.linalg.cholesky(gram))
    half, factor = len(gram) // 2, np.zeros_like(gram)
    first = factor[:half, :half] = _inverse_factor(gram[:half, :half])
    link = gram[half:, :half] @ first.T
    second = factor[half:, half:] = _inverse_factor(gram[half:, half:] - link @ link.T)
    factor[half:, :half] = -second @ (link @ first)
    return factor


def _solve_at_once(
    rows: np.ndarray, targets: np.ndarray, places: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each row's scores when left out: alone, or with those of like `places`."""
    inverse = _inverse_gram(rows)
    duals = inverse @ targets
    errors = duals / inverse.diagonal()[:, None]
    if places is not None:
        for number in range(_N_RUNS):
            run = np.flatnonzero((places * _N_RUNS).astype(int) == number)
            errors[run] = np.linalg.solve(inverse[np.ix_(run, run)], duals[run])
    return duals.T @ rows, targets - errors


def _deal_blocks(
    n_rows: int, places: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """Random blocks of rows. Given `places`, the first holds the opening run of each class."""
    n_blocks = -(-n_rows // BLOCK_ROWS)
    if places is None:
        return np.array_split(rng.permutation(n_rows), n_blocks)
    first, rest = np.split(np.argsort(places, kind="stable"), [n_rows // n_blocks])
    return [first, *np.array_split(rng.permutation(rest), n_blocks - 1)]


def _solve_in_blocks(
    rows_at: Rows,
    codes: np.ndarray,
    n_classes: int,
    blocks: list[np.ndarray],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Block coordinate ascent on the dual: the weights, and held-out scores of block 0.

    Each step solves one block exactly, given the others, and rows are made afresh for it. So time
    is linear in the rows, and memory is one block's Gram matrix per block.
    """
    inverses: dict[int, np.ndarray] = {}
    duals = np.zeros((len(codes), n_classes), np.float32)
    weights = np.zeros((n_classes, rows_at(blocks[0][:1]).shape[1]), np.float32)
    averages = []
    # Block 0 sits out the first passes, to be scored as new rows would be.
    passes = [
        rng.permutation(np.arange(turn < N_PASSES // 2, len(blocks))) for turn in range(N_PASSES)
    ]
    for turn, order in enumerate(passes):
        average = np.zeros_like(weights)
        for done, number in enumerate(order):
            progress.report("fitting", turn * len(blocks) + done, N_PASSES * len(blocks))
            block = blocks[number]
            rows = rows_at(block)
            if number not in inverses:
                inverses[number] = _inverse_gram(rows)
            errors = (
                _indicators(codes[block], n_classes) - rows @ weights.T - PENALTY * duals[block]
            )
            change = inverses[number] @ errors
            duals[block] += change
            weights += change.T @ rows
            average += weights / len(order)  # each step leans to its own block; the mean does not
        averages.append(average)
    progress.report("fitting", N_PASSES * len(blocks), N_PASSES * len(blocks))
    held_out = rows_at(blocks[0]) @ averages[N_PASSES // 2 - 1].T
    return np.mean(averages[N_PASSES // 2 :], axis=0), held_out


def _calibrate(scores: np.ndarray, codes: np.ndarray) -> float:
    """The sharpness under which held-out scores best predict their classes.

    A prior holds it near the usual value when there are few rows, or no mistakes to learn from.
    """
    if not len(codes):
        return _ONE_SHOT_SHARPNESS
    behind = (scores - scores.max(1, keepdims=True)).astype(np.float32)
    own = behind[np.arange(len(codes)), codes].sum()

    def loss(sharpness: float) -> float:
        fit = np.log(np.exp(sharpness * behind).sum(1)).sum() - sharpness * own
        return fit + 2 * math.log(sharpness / _USUAL_SHARPNESS) ** 2

    return min(np.geomspace(1, 64, 43).tolist(), key=loss)
