"""Turning each format's marks for a joint that was not seen into NaN."""

import numpy as np

from ..data.dataset import MAX_COORDINATE
from .recording import Recording

_BODY_JOINTS = 33  # MediaPipe's, which come before hands and face


def coordinates(recording: Recording, min_rating: float | None) -> tuple[np.ndarray, int]:
    """Contiguous (frames, joints, 2 or 3), and the number of readings that were rated too low."""
    values, is_rated = recording.values, (recording.coords or "").endswith("c")
    frames = np.ascontiguousarray(values[..., :-1] if is_rated else values)
    # Two quick passes clear most clips: one finds any NaN or huge value, and the other any two
    # equal neighbours, which every marker has.
    numbers = frames.reshape(-1)
    is_finite = np.vdot(numbers, numbers) < MAX_COORDINATE**2
    if not is_finite:
        _require_finite(recording, frames)
    may_be_marked = not recording.is_exact and (numbers[1:] == numbers[:-1]).any()
    has_marker = is_marked(frames) if may_be_marked else np.zeros(1, bool)
    if is_finite and not is_rated and not has_marker.any():
        return frames, 0
    axes = [frames[..., axis] for axis in range(frames.shape[2])]
    is_missing = np.zeros(frames.shape[:2], bool) if is_finite else np.isnan(sum(axes))
    if has_marker.any():
        is_real = values[..., -1] > 0 if is_rated else _is_origin(frames, has_marker | is_missing)
        is_missing |= has_marker & ~is_real
    n_hidden = 0
    if is_rated and min_rating is not None:
        ratings = values[..., -1]
        is_hidden = (ratings < np.float32(min_rating)) & _rated_joints(ratings) & ~is_missing
        n_hidden = int(np.count_nonzero(is_hidden))
        is_missing |= is_hidden
    for axis in axes:
        np.copyto(axis, np.nan, where=is_missing)
    return frames, n_hidden


def is_marked(frames: np.ndarray) -> np.ndarray:
    """The joints whose coordinates are all 0 or all -1, as estimators write what they lack."""
    x, y, last = frames[..., 0], frames[..., 1], frames[..., -1]
    return np.asarray((x == y) & (x == last) & ((x == 0) | (x == -1)))


def _rated_joints(ratings: np.ndarray) -> np.ndarray:
    """MediaPipe rates no hand or face, and writes 0. Within a rated body, 0 is the lowest mark."""
    is_rated = np.asarray((ratings > 0).any(0))
    is_rated[:_BODY_JOINTS] = is_rated[:_BODY_JOINTS].any()
    return is_rated


def _is_origin(frames: np.ndarray, is_absent: np.ndarray) -> np.ndarray:
    """Zeros mean missing, except for the one joint that centred data keep at the origin."""
    is_pinned = is_absent.all(0)
    if np.count_nonzero(is_pinned) != 1 or is_absent.all() or (frames[:, is_pinned] == -1).any():
        return np.zeros(1, bool)
    fullest = is_absent.sum(1).argmin()
    others = frames[fullest, ~is_absent[fullest]]
    is_around = others.min() < 0 and np.abs(others.mean(0)).max() < np.ptp(others, axis=0).max()
    return is_pinned & is_around & ~is_absent.all(1, keepdims=True)


def _require_finite(recording: Recording, frames: np.ndarray) -> None:
    if max(np.fmax.reduce(frames, None), -np.fmin.reduce(frames, None)) > MAX_COORDINATE:
        frame, joint, _ = np.argwhere(np.abs(frames) > MAX_COORDINATE)[0]
        raise ValueError(
            f"{recording.path}, frame {frame}, joint {joint} is infinite or beyond "
            f"{MAX_COORDINATE:g}; mark a missing joint with NaN"
        )
