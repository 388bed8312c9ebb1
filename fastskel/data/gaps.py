"""Mending lost tracking, inside kernels."""

import numpy as np

from .._core.jit import piece
from .._core.memory import flat
from .._core.vectors import LANES, bits, load, load_part
from .clips import is_seen, is_tracked


@piece
def has_gaps(clip: np.ndarray) -> bool:
    values = flat(clip)
    whole = len(values) & -LANES
    sums = load_part(values, whole, len(values) - whole)
    for step in range(whole // LANES):
        sums += load(values, step * LANES)
    return bits(sums != sums) != 0


@piece
def fill_gaps(clip: np.ndarray, out: np.ndarray) -> int:
    """Copy the tracked frames of `clip` to `out`, fill their missing joints and count them.

    A missing joint moves in a straight line between its nearest readings in time, and holds still
    before the first and after the last. A joint that is never seen stays missing.
    """
    n_tracked = 0
    for frame in range(len(clip)):
        if is_tracked(clip, frame):
            source, target = flat(clip[frame]), flat(out[n_tracked])
            for i in range(len(source)):
                target[i] = source[i]
            n_tracked += 1
    for joint in range(clip.shape[1]):
        last_seen = -1
        for frame in range(n_tracked):
            if is_seen(out, frame, joint):
                if frame > last_seen + 1:
                    _bridge(out, joint, last_seen, frame, n_tracked)
                last_seen = frame
        if last_seen >= 0:
            _bridge(out, joint, last_seen, n_tracked, n_tracked)
    return n_tracked


@piece
def _bridge(clip: np.ndarray, joint: int, before: int, after: int, n_frames: int) -> None:
    """Fill the frames between `before` and `after`, one of which may lie outside the clip."""
    for axis in range(clip.shape[2]):
        start = clip[before if before >= 0 else after, joint, axis]
        end = clip[after if after < n_frames else before, joint, axis]
        for frame in range(before + 1, after):
            clip[frame, joint, axis] = start + (end - start) * (frame - before) / (after - before)
