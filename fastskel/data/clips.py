"""Batches of clips, checked and packed for kernels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.checks import as_numbers
from .._core.jit import inlined, kernel, piece, slicing
from .._core.scan import find_beyond
from .dataset import MAX_COORDINATE

Clips = Sequence[Any] | np.ndarray


class Packed(NamedTuple):
    """Clips end to end: clip i is `frames[offsets[i]:offsets[i + 1]]`."""

    frames: np.ndarray  # float32 (frames, joints, 2 or 3)
    offsets: np.ndarray  # int64 (clips + 1,)

    @property
    def n_clips(self) -> int:
        return len(self.offsets) - 1

    def longest(self, start: int, stop: int) -> int:
        """The most frames in any of the clips from `start` to `stop`."""
        return _longest(self.offsets, start, stop)


@kernel
def _longest(offsets: np.ndarray, start: int, stop: int) -> int:
    longest = 0
    for index in range(start, stop):
        longest = max(longest, offsets[index + 1] - offsets[index])
    return longest


@slicing
def clip_at(batch: Packed, index: int) -> np.ndarray:
    return batch.frames[batch.offsets[index] : batch.offsets[index + 1]]


@inlined
def is_seen(clip: np.ndarray, frame: int, joint: int) -> bool:
    """A joint with any NaN coordinate is missing."""
    coordinates = clip[frame, joint, 0] + clip[frame, joint, 1] + clip[frame, joint, -1]
    return coordinates == coordinates


@piece
def is_tracked(clip: np.ndarray, frame: int) -> bool:
    joint = 0
    while joint < clip.shape[1] and not is_seen(clip, frame, joint):
        joint += 1
    return joint < clip.shape[1]


@piece
def has_tracked_frame(clip: np.ndarray) -> bool:
    frame = 0
    while frame < len(clip) and not is_tracked(clip, frame):
        frame += 1
    return frame < len(clip)


@piece
def first_too_large(frames: np.ndarray) -> int:
    """Flat index of the first coordinate beyond MAX_COORDINATE, or -1. NaN passes."""
    return find_beyond(frames, MAX_COORDINATE, False)


@kernel
def _first_fault(batch: Packed, allow_untracked: bool) -> tuple[int, int]:
    """The first bad clip and the flat index of its bad value (-1: nothing tracked), or (-1, -1)."""
    for index in range(len(batch.offsets) - 1):
        clip = clip_at(batch, index)
        position = first_too_large(clip)
        if position >= 0 or not (allow_untracked or has_tracked_frame(clip)):
            return index, position
    return -1, -1


def pack(clips: Clips, *, allow_untracked: bool = False) -> Packed:
    """Check a list of clips, one 4-D array or a Dataset, and lay it out for kernels.

    The result may share memory with the input, so kernels never write to it.
    """
    if isinstance(clips, np.ndarray) and clips.ndim == 4 and len(clips):
        _require_clip_shape(0, clips.shape[1:])
        frames = as_numbers("clips", clips).reshape(-1, *clips.shape[2:])
        batch = Packed(frames, np.arange(len(clips) + 1) * clips.shape[1])
    else:
        batch = _concatenate(clips)
    index, position = _first_fault(batch, allow_untracked)
    if position >= 0:
        frame, joint = divmod(position // batch.frames.shape[2], batch.frames.shape[1])
        raise ValueError(
            f"clip {index}, frame {frame}, joint {joint} is infinite or beyond "
            f"{MAX_COORDINATE:g}; mark a missing joint with NaN"
        )
    if index >= 0:
        raise ValueError(f"clip {index} has no tracked frame (it is all NaN); leave it out")
    return batch


def _concatenate(clips: Clips) -> Packed:
    clips = getattr(clips, "clips", clips)  # of a Dataset
    if isinstance(clips, str) or not hasattr(clips, "__len__"):
        raise ValueError(
            f"clips must be a list of arrays or a 4-D array, not {type(clips).__name__}"
        )
    if len(clips) == 0:
        raise ValueError("there are no clips; pass at least one")
    arrays = [
        clip
        if type(clip) is np.ndarray and clip.dtype.kind == "f"
        else as_numbers(f"clip {i}", clip)
        for i, clip in enumerate(clips)
    ]
    pose_shape, offsets = arrays[0].shape[1:], [0]
    _require_clip_shape(0, arrays[0].shape)
    for index, clip in enumerate(arrays):
        if clip.shape[1:] != pose_shape or not len(clip):
            _require_clip_shape(index, clip.shape)
            raise ValueError(
                f"clip {index} has (joints, coordinates) {clip.shape[1:]} but clip 0 has "
                f"{pose_shape}; all clips need the same skeleton"
            )
        offsets.append(offsets[-1] + len(clip))
    if len(arrays) == 1:
        return Packed(as_numbers("clip 0", arrays[0]), np.array(offsets))
    frames = np.empty((offsets[-1], *pose_shape), np.float32)
    with np.errstate(over="ignore"):  # becomes infinity, which is refused
        np.concatenate(arrays, out=frames)
    return Packed(frames, np.array(offsets))


def _require_clip_shape(index: int, shape: tuple[int, ...]) -> None:
    if len(shape) != 3 or shape[2] not in (2, 3) or 0 in shape:
        hint = "; put a single clip in a list, as [clip]" if len(shape) == 2 else ""
        raise ValueError(
            f"clip {index} has shape {shape}, but a clip is (frames, joints, 2 or 3) "
            f"with at least one frame and joint{hint}"
        )
