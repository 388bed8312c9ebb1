"""A model that learned from windows judges a longer clip window by window, and averages."""

import numpy as np

from .._core.jit import kernel, piece
from ..data.clips import Packed, clip_at, has_tracked_frame, is_tracked


@piece
def window_end(clip: np.ndarray, start: int, length: int) -> int:
    """Where the window at `start` ends, given that something is tracked from there on.

    A window grows to hold a tracked frame, and takes in a rest that is short or untracked.
    """
    while not is_tracked(clip, start):
        start += 1
    end = start + length
    return end if 2 * (len(clip) - end) >= length and has_tracked_frame(clip[end:]) else len(clip)


@kernel
def _find_windows(batch: Packed, length: int, offsets: np.ndarray, firsts: np.ndarray) -> None:
    n_windows, offsets[0], firsts[0] = 0, 0, 0
    for index in range(len(firsts) - 1):
        clip, end = clip_at(batch, index), 0
        while end < len(clip):
            end = window_end(clip, end, length)
            n_windows += 1
            offsets[n_windows] = batch.offsets[index] + end
        firsts[index + 1] = n_windows


def split_into_windows(batch: Packed, length: int) -> tuple[Packed, np.ndarray]:
    """The same frames as windows; those of clip i run from `firsts[i]` to `firsts[i + 1]`."""
    offsets = np.empty(len(batch.frames) // length + batch.n_clips + 1, np.int64)
    firsts = np.empty(batch.n_clips + 1, np.int64)
    _find_windows(batch, length, offsets, firsts)
    return Packed(batch.frames, offsets[: firsts[-1] + 1]), firsts


def mean_by_clip(values: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    sums = np.add.reduceat(values, firsts[:-1], dtype=np.float64)
    return (sums.T / np.diff(firsts)).T.astype(values.dtype)
