"""Joint energy and window features, straight from their formulas."""

import numpy as np


def joint_energy(clip):
    travelled = np.zeros(clip.shape[1])
    for joint, track in enumerate(clip.astype(float).transpose(1, 0, 2)):
        seen = track[~np.isnan(track).any(axis=1)]
        travelled[joint] = np.linalg.norm(np.diff(seen, axis=0), axis=1).sum()
    return travelled / (travelled.sum() or 1)


def haar(values):
    if len(values) == 1:
        return values
    odd = values[len(values) // 2 * 2 :]
    a, b = values[: len(values) - 1 : 2], values[1::2]
    return np.concatenate([haar(np.concatenate([(a + b) / 2**0.5, odd])), (a - b) / 2**0.5])


def window_groups(frames, torso):
    """The groups of one joint's (window, dims) positions, by name."""
    n = np.arange(len(frames))
    cosines = np.cos(np.pi * n[:, None] * (n + 0.5) / len(n))
    spectrum = np.exp(-2j * np.pi * n[: len(n) // 2 + 1, None] * n / len(n)) @ frames
    return {
        "haar": haar(frames).T,
        "dct": (cosines / np.linalg.norm(cosines, axis=1, keepdims=True) @ frames).T,
        "magnitude": np.abs(spectrum).T,
        "phase": np.angle(spectrum.round(12) + 0).T,
        "torso": (frames - torso).T,
        "covariance": np.cov(frames.T)[np.triu_indices(frames.shape[1])],
        "displacement": frames[1] - frames[0],
        "range": np.ptp(frames, axis=0),
    }


def window_features(clip, window, step, torso):
    clip, rows = clip.astype(float), []
    for start in range(0, len(clip) - window + 1, step):
        frames = clip[start : start + window]
        centre = frames[:, torso].mean(axis=1)
        groups = [window_groups(track, centre) for track in frames.transpose(1, 0, 2)]
        rows.append(np.concatenate([part.ravel() for each in groups for part in each.values()]))
    return np.array(rows)
