"""Which joints a model relies on for each class, by swapping them between held-out clips."""

from collections import defaultdict
from typing import Any

import numpy as np

from .._core import progress
from .report import Fold, Report

_CLIPS_PER_CLASS = 12
_MOST_GROUPS = 80
_LEAST_PROBABILITY = 1e-6


def joint_relevance(report: Report) -> tuple[list[str], dict[Any, np.ndarray]]:
    """Names of joints, and for each class the mean fall in its log-odds when that joint of a
    tested clip is made to move as in a clip of another class.

    A skeleton with hundreds of joints is judged in groups.
    """
    groups = _groups(report.folds[0])
    rng = np.random.default_rng(0)
    falls: dict[Any, list[np.ndarray]] = defaultdict(list)
    for done, fold in enumerate(report.folds):
        progress.report("weighing joints", done, len(report.folds))
        truth, picks = fold.truth, []
        for label in np.intersect1d(truth, fold.model.classes_).tolist():
            if (truth != label).any():
                members = rng.permutation(np.flatnonzero(truth == label))
                picks += members[: _CLIPS_PER_CLASS - len(falls[label])].tolist()
        if picks:
            for label, fall in zip(
                truth[picks].tolist(), _falls(fold, picks, groups, rng), strict=True
            ):
                falls[label].append(fall)
    progress.report("weighing joints", 1, 1)
    nothing = [np.zeros(len(groups))]
    return list(groups), {c: np.mean(falls[c] or nothing, axis=0) for c in report.per_class}


def _groups(fold: Fold) -> dict[str, list[int]]:
    n_joints, skeleton = fold.test.clips[0].shape[1], fold.test.skeleton
    names = skeleton.joints if skeleton else [f"joint {i}" for i in range(n_joints)]
    groups = defaultdict(list)
    for joint, name in enumerate(names):
        groups[name if n_joints <= _MOST_GROUPS else name.rstrip("0123456789_ ")].append(joint)
    return groups


def _falls(
    fold: Fold, picks: list[int], groups: dict[str, list[int]], rng: np.random.Generator
) -> np.ndarray:
    """(picked clips, groups) falls in the log-odds of the true class."""
    clips, truth = [fold.test.clips[i] for i in picks], fold.truth[picks]
    donors = [
        _moved_onto(clip, fold.test.clips[rng.choice(np.flatnonzero(fold.truth != label))])
        for clip, label in zip(clips, truth, strict=True)
    ]

    def log_odds(swapped: list[int]) -> np.ndarray:
        is_swapped = np.isin(np.arange(clips[0].shape[1]), swapped)[:, None]
        mixed = [np.where(is_swapped, *pair) for pair in zip(donors, clips, strict=True)]
        shares = fold.model.predict_proba(mixed).astype(float)
        is_true = fold.model.classes_ == truth[:, None]
        true, others = ((shares * side).sum(axis=1) for side in (is_true, ~is_true))
        return np.log((true + _LEAST_PROBABILITY) / (others + _LEAST_PROBABILITY))

    return log_odds([])[:, None] - np.column_stack([log_odds(joints) for joints in groups.values()])


def _moved_onto(clip: np.ndarray, donor: np.ndarray) -> np.ndarray:
    """`donor` at the pace and place of `clip`; where either has a gap, `clip` itself."""
    donor = donor[np.linspace(0, len(donor) - 1, len(clip)).round().astype(int)]
    shift = np.ma.median(np.ma.masked_invalid(clip - donor), axis=1, keepdims=True)
    moved = donor + shift.filled(np.nan)
    return np.where(np.isnan(moved + clip), clip, moved)
