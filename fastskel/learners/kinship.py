"""How well a row's ridge scores fit its best class, judged by the classes akin to that one.

A class with close kin loses part of its score to them, while a class with none also takes in
rows of no class. So the best score alone is too low for the first, and too high for the second.

Kinship is a float32 (classes, classes) array: row c is what the rows of class c would score if it
were untaught. Saved models rely on the constants here.
"""

import numpy as np

from .._core.archive import Saved
from .._core.jit import kernel, relaxed

KIN_CREDIT = 0.9  # for what kin scored, as a share of the best score
CROWD_CREDIT = 0.12  # for having kin at all
STRAY_COST = 0.45  # for squared scores that kinship does not explain
NO_KINSHIP = np.empty((0, 0), np.float32)  # of a model that goes by the best score alone


def learn_kinship(weights: np.ndarray) -> np.ndarray:
    """Estimate it without refitting: kin are told apart by opposite weights."""
    overlaps = weights @ weights.T
    shares = -overlaps / np.maximum(overlaps.diagonal(), 1e-12)[:, None]
    np.fill_diagonal(shares, 0)
    return shares.clip(-1, 1)


def restore_kinship(saved: Saved, n_classes: int) -> np.ndarray:
    if "kinship" not in saved or np.size(saved["kinship"]) == 0:
        return NO_KINSHIP
    return saved.array("kinship", np.float32, (n_classes, n_classes), -1, 1)


@relaxed
def support(kinship: np.ndarray, scores: np.ndarray) -> float:
    """The best score, amended by the others: about 1 for a usual row of a class."""
    winner, best = 0, scores[0]
    for index in range(len(scores)):
        if scores[index] > best:
            winner, best = index, scores[index]
    on_kin, crowd, stray = 0.0, 0.0, 0.0
    for index in range(len(kinship)):
        share, score = kinship[winner, index], scores[index] * (index != winner)
        on_kin += share * score
        crowd += max(share, 0)
        stray += (score - share * (1 - best)) ** 2  # what the winner lacks should go to its kin
    # Among many classes, chance overlaps would add up without end.
    credit = KIN_CREDIT * best * on_kin + CROWD_CREDIT * min(crowd, 1)
    return best + credit - STRAY_COST * stray


@kernel
def fill_supports(kinship: np.ndarray, scores: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(scores)):
        out[row] = support(kinship, scores[row])
