"""Judging a forest by each sample's votes from the trees that did not see it."""

import numpy as np

from .._core.jit import kernel
from .._core.memory import flat
from .tree_growth import Grove
from .tree_training import Training
from .tree_votes import add_vote, walk


def leaves_of_unseen(training: Training, tree: Grove, left_out: np.ndarray) -> np.ndarray:
    """The link to each row's leaf in a grove of one tree, or 0 for a row that it saw."""
    links = np.full(len(training.rows), tree.roots[0], np.int32)
    is_seen = np.zeros(len(links), bool)
    is_seen[training.order] = True
    is_seen[training.order[left_out]] = False
    links[is_seen] = -1  # spares these the walk
    _walk_rows(tree.nodes, training.rows, links, np.empty(len(links), np.uint32))
    links[is_seen] = 0
    return links


@kernel
def _walk_rows(nodes: np.ndarray, rows: np.ndarray, links: np.ndarray, active: np.ndarray) -> None:
    walk(nodes, flat(rows), rows.shape[1], links, active)


class OutOfBag:
    """Votes, gathered tree by tree."""

    def __init__(self, codes: np.ndarray, n_classes: int) -> None:
        self._codes = codes
        self._votes = np.zeros((len(codes), n_classes))
        self._winners = np.full(len(codes), -1, np.int32)

    def add(self, tree: Grove, links: np.ndarray) -> None:
        _add_votes(tree.mixtures, links, self._votes, self._winners)

    def error_is_below(self, tolerance: float) -> bool:
        """A sample without a vote counts as wrong, lest a lucky first tree end the forest."""
        return bool(np.mean(self._winners != self._codes) < tolerance)

    def accuracy(self) -> float:
        """Among the samples that have a vote."""
        n_voted = np.count_nonzero(self._winners >= 0)
        if n_voted == 0:
            raise ValueError("no sample was left out of any tree; grow more trees, on more samples")
        return float(np.count_nonzero(self._winners == self._codes) / n_voted)

    def shares(self) -> np.ndarray:
        """NaN for a sample that every tree saw."""
        totals = self._votes.sum(axis=1, keepdims=True)
        return self._votes / np.where(totals > 0, totals, np.nan)


@kernel
def _add_votes(
    mixtures: np.ndarray, links: np.ndarray, votes: np.ndarray, winners: np.ndarray
) -> None:
    for row in range(len(links)):
        if links[row] < 0:
            add_vote(mixtures, links[row], votes[row])
            winner = 0
            for label in range(votes.shape[1]):
                if votes[row, label] > votes[row, winner]:
                    winner = label
            winners[row] = winner
