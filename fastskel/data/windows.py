"""Cutting long recordings into windows to learn from."""

import math
import re
from collections.abc import Iterable

import numpy as np

from .._core.checks import whole_number
from .dataset import Dataset

WindowFrames = int | str | None  # a length, "auto", or None for whole clips

_TRIMMED_FORMATS = ("msr-action3d", "msr-daily", "utkinect", "kard", "ntu", "synthetic")
_SHORTEST, _LONGEST = 8, 30  # frames in a window that is chosen for the user
_WINDOWS_PER_RECORDING = 5
_TRAINING_OVERLAP = 4  # training windows start this many times in a window's length


def window_length(data: Dataset, window_frames: WindowFrames = "auto") -> int | None:
    """The length to cut `data` into, or None.

    "auto" cuts what looks like actions repeated at length: one recording a class of five
    seconds of video or more, or a few of ten seconds. Anything shorter may be a single action.
    """
    if window_frames != "auto":
        return None if window_frames is None else whole_number("window_frames", window_frames)
    if data.labels is None or data.window or not len(data) or data.format in _TRIMMED_FORMATS:
        return None
    per_class = np.median(np.unique(data.labels, return_counts=True)[1])
    lengths = [len(clip) for clip in data.clips]
    if (per_class < 2 and np.median(lengths) >= 5 * _LONGEST) or (
        per_class <= 5 and np.median(lengths) >= 10 * _LONGEST
    ):
        return int(np.clip(min(lengths) // _WINDOWS_PER_RECORDING, _SHORTEST, _LONGEST))
    return None


def training_windows(data: Dataset, length: int) -> Dataset:
    return cut_windows(data, length, max(1, length // _TRAINING_OVERLAP))


def cut_windows(data: Dataset, length: int, step: int | None = None) -> Dataset:
    """Windows of `length` frames every `step` (by default end to end), named `clip[start:stop]`.

    The last window ends with its clip, so every frame is in one. A clip shorter than a window
    stays whole. A window with no tracked frame is left out.
    """
    length = whole_number("length", length)
    step = length if step is None else whole_number("step", step)
    spans = (
        (index, start, min(start + length, len(clip)))
        for index, clip in enumerate(data.clips)
        for start in (*range(0, len(clip) - length, step), max(len(clip) - length, 0))
    )
    return cut_spans(data, spans, length)


def cut_spans(
    data: Dataset, spans: Iterable[tuple[int, int, int]], window: int | None = None
) -> Dataset:
    """The (clip, start, stop) stretches in which something is tracked, as clips."""
    origins = [_origin(name) for name in data.names.tolist()]
    has_gaps = [math.isnan(np.vdot(clip, clip)) for clip in data.clips]
    indices, clips, names = [], [], []
    for index, start, stop in spans:
        clip, (name, offset) = data.clips[index][start:stop], origins[index]
        if len(clip) and (not has_gaps[index] or _is_tracked(clip)):
            indices.append(index)
            clips.append(clip)
            names.append(f"{name}[{offset + start}:{offset + stop}]")
    changes = {"clips": clips, "names": names, "segments": None, "window": window or data.window}
    return data.pick(np.array(indices, int), **changes)


def _is_tracked(clip: np.ndarray) -> bool:
    return not math.isnan(sum(clip[0, 0].tolist())) or not np.isnan(clip.sum(axis=2)).all()


def _origin(name: str) -> tuple[str, int]:
    """A clip's recording and its first frame there, by which a span of a span is named."""
    within = re.fullmatch(r"(.*)\[(\d+):\d+\]", name)
    return (within[1], int(within[2])) if within else (name, 0)
