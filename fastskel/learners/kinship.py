"""How well a row's ridge scores fit its best class, judged by the classes akin to that one.

A class with close kin loses part of its score to them, while a class with none also takes in
rows of no class. So the best score alone is too low for the first, and too high for the second.

Saved models rely on the constants here.
"""

from typing import Any, NamedTuple

import numpy as np

from .._core.archive import Saved
from .._core.jit import kernel, relaxed

KIN_CREDIT = 0.9  # for what kin scored, as a share of the best score
CROWD_CREDIT = 0.12  # for having kin at all
STRAY_COST = 0.45  # for squared scores that kinship does not explain


class Kinship(NamedTuple):
    shares: np.ndarray  # float32 (classes, classes); row c is what c's rows score if c is untaught
    weight: float  # 1, or 0 to go by the best score alone

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


def learn_kinship(weights: np.ndarray) -> Kinship:
    """Estimate the shares without refitting: kin are told apart by opposite weights."""
    overlaps = weights @ weights.T
    shares = -overlaps / np.maximum(overlaps.diagonal(), 1e-12)[:, None]
    np.fill_diagonal(shares, 0)
    return Kinship(shares.clip(-1, 1), 1.0)


def restore_kinship(saved: Saved, n_classes: int) -> Kinship:
    """The part of `saved` called kinship. Models saved without one keep their confidences."""
    shape = (n_classes, n_classes)
    if "kinship" not in saved:
        return Kinship(np.zeros(shape, np.float32), 0.0)
    part = saved.part("kinship")
    return Kinship(part.array("shares", np.float32, shape, -1, 1), part.number("weight", 0, 1))


@relaxed
def support(kinship: Kinship, scores: np.ndarray) -> float:
    """The best score, amended by the others: about 1 for a usual row of a class."""
    winner, best = 0, scores[0]
    for index in range(len(scores)):
        if scores[index] > best:
            winner, best = index, scores[index]
    on_kin, crowd, stray = 0.0, 0.0, 0.0
    for index in range(len(scores)):
        share, score = kinship.shares[winner, index], scores[index] * (index != winner)
        on_kin += share * score
        crowd += max(share, 0)
        stray += (score - share * (1 - best)) ** 2  # what the winner lacks should go to its kin
    # Among many classes, chance overlaps would add up without end.
    credit = KIN_CREDIT * best * on_kin + CROWD_CREDIT * min(crowd, 1)
    return best + kinship.weight * (credit - STRAY_COST * stray)


@kernel
def fill_supports(kinship: Kinship, scores: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(scores)):
        out[row] = support(kinship, scores[row])
