"""One window's vote: which action it shows, how well it frames it, and where that begins and ends.

A vote, like a finished action, is a row of four numbers: LABEL, START, STOP and SCORE.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core.archive import Saved
from .._core.jit import piece
from .._core.memory import aligned_copy, carve, padded
from ..features.descriptor import (
    Descriptor,
    describe,
    descriptor_workspace_size,
    restore_descriptor,
)
from ..learners.ridge import fill_scores
from .motion import motion
from .pace import PACE_SIZE, PACE_WORKSPACE, fill_pace

LABEL, START, STOP, SCORE = range(4)
SHORTEST_WINDOW, LONGEST_WINDOW = 3, 1024
MOST_TRIMMED = 0.4  # of a window, at either end


class Voter(NamedTuple):
    descriptor: Descriptor
    weights: np.ndarray  # float32 (classes + 2, features + pace): scores, then the shares to trim
    least_motion: np.ndarray  # float32 (classes,): a window that moves less is not of the class
    durations: np.ndarray  # float32 (classes, 2): the shortest and longest usual window
    lengths: np.ndarray  # int32: the lengths that windows take in turn
    longest: int  # of those
    hop: int  # frames from one window's end to the next one's, in a stream
    absence: int  # after more missing frames than this, the person has left
    pauses: np.ndarray  # float32 (classes,): a cyclic action goes on through so long a lull

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


def restore_voter(saved: Saved, n_classes: int, n_joints: int, n_dims: int) -> Voter:
    descriptor = restore_descriptor(saved.part("descriptor"), n_joints, n_dims)
    longest = saved.integer("longest", SHORTEST_WINDOW, LONGEST_WINDOW)
    lengths = saved.array("lengths", np.int32, (None,), SHORTEST_WINDOW, longest)
    if not len(lengths):
        raise ValueError("lengths is empty")
    shape = (n_classes + 2, len(descriptor.centre) + PACE_SIZE)
    weights = saved.array("weights", np.float32, shape, -1e6, 1e6)
    return Voter(
        descriptor,
        aligned_copy(weights),
        saved.array("least_motion", np.float32, (n_classes,), 0),
        saved.array("durations", np.float32, (n_classes, 2), 0.01),
        lengths,
        longest,
        saved.integer("hop", 1, LONGEST_WINDOW),
        saved.integer("absence", 1, LONGEST_WINDOW),
        saved.array("pauses", np.float32, (n_classes,), 0, LONGEST_WINDOW),
    )


@piece
def vote_workspace_size(voter: Voter) -> int:
    n_outputs, n_features = voter.weights.shape
    for_descriptor = descriptor_workspace_size(voter.descriptor, voter.longest)
    return padded(n_outputs) + n_features + max(for_descriptor, PACE_WORKSPACE)


@piece
def cast_vote(
    voter: Voter, frames: np.ndarray, length: int, stop: int, vote: np.ndarray, work: np.ndarray
) -> None:
    """Fill `vote` for the last `length` of checked frames that end at `stop`. Score 0 abstains."""
    window, n_classes = frames[len(frames) - length :], len(voter.least_motion)
    unit, n_described = voter.descriptor.body.unit, len(voter.descriptor.centre)
    vote[SCORE] = 0
    moved, is_still = motion(window, unit), True
    for label in range(n_classes):
        is_still &= moved < voter.least_motion[label]
    if is_still or length < SHORTEST_WINDOW:
        return
    outputs, work = carve(work, (n_classes + 2,))
    features, work = carve(work, (n_described + PACE_SIZE,))
    describe(voter.descriptor, window, features[:n_described], work)
    fill_pace(frames, length, voter.longest, unit, features[n_described:], work)
    fill_scores(voter.weights, features, outputs)
    for label in range(n_classes):
        if outputs[label] > vote[SCORE] and moved >= voter.least_motion[label]:
            oddness = max(voter.durations[label, 0] / length, length / voter.durations[label, 1])
            score = outputs[label] * math.exp(-(math.log(max(oddness, 1.0)) ** 2))
            if score > vote[SCORE]:
                vote[LABEL], vote[SCORE] = label, score
    vote[START] = stop - length + length * min(max(outputs[n_classes], 0.0), MOST_TRIMMED)
    vote[STOP] = stop - length * min(max(outputs[n_classes + 1], 0.0), MOST_TRIMMED)
