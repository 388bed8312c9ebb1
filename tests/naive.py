"""Plain, slow formulas that the kernels are tested against."""

import numpy as np


def fill_gaps(clip):
    """Tracked frames only, with each missing joint interpolated in time."""
    clip = np.array(clip, float)
    clip[np.isnan(clip).any(axis=2)] = np.nan
    clip = clip[~np.isnan(clip).all(axis=(1, 2))]
    for series in clip.reshape(len(clip), -1).T:
        if (seen := np.flatnonzero(~np.isnan(series))).size:
            series[:] = np.interp(np.arange(len(series)), seen, series[seen])
    return clip


def mean3dj(clip, n_selected):
    """Equations 1 to 3 of the paper, with the whole matrix Mc."""
    clip = fill_gaps(clip)
    clip = np.where(np.isnan(clip), np.nanmean(clip, axis=1, keepdims=True), clip)
    jump, joints = len(clip) // (n_selected + 1), range(clip.shape[1])
    selected = [clip[k * jump] for k in range(1, n_selected + 1)] if jump else clip
    columns = []
    for pose in selected:
        posture = [pose[i] - pose[j] for i in joints for j in joints if j > i]
        dynamics = [pose[j] - clip[0][k] for j in joints for k in joints]
        columns.append(np.ravel(posture + dynamics))
    return np.mean(columns, axis=0)


def gini(y, weights):
    """Impurity times weight."""
    totals = np.bincount(y, weights)
    return totals.sum() * (1 - np.sum((totals / totals.sum()) ** 2))


def split_impurity(goes_left, y, weights):
    return sum(gini(y[side], weights[side]) for side in (goes_left, ~goes_left))


def best_split_impurity(X, y, weights, min_leaf=1):
    """The least impurity of any split, by trying them all; None if there is no split."""
    sides = (column <= value for column in X.T for value in np.unique(column))
    allowed = (left for left in sides if min_leaf <= left.sum() <= len(y) - min_leaf)
    return min((split_impurity(left, y, weights) for left in allowed), default=None)


def forest_probabilities(trees, row):
    """Follow a row down each saved tree, one node at a time."""
    leaves = np.vstack([np.eye(trees["mixtures"].shape[1]), trees["mixtures"]])
    votes = []
    for link in trees["roots"]:
        while link >= 0:
            link = trees["children"][
                link, int(row[trees["features"][link]] > trees["thresholds"][link])
            ]
        votes.append(leaves[~link])
    return np.mean(votes, axis=0)
