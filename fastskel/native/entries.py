"""The functions that C calls. They check raw input, then hand it to the model's own kernels."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import int64

from .._core.checks import FLOAT32_MAX
from .._core.inference import Inference
from .._core.jit import piece
from .._core.memory import carve, padded, view
from .._core.scan import find_not_within
from .._core.vectors import LANES, Primitive
from ..data.clips import first_too_large, has_tracked_frame
from ..recognizers.pooling import window_end
from .memory import Constants, address, aligned_floats, array_at, buffer_bytes

Entries = dict[str, Callable[..., Any]]

ERRORS = {
    "ARGUMENT": "a pointer is NULL, or n_frames is out of range",
    "VALUE": "a value is infinite or too large, or NaN where none may be missing",
    "UNTRACKED": "no frame has a tracked joint",
}
BAD_ARGUMENT, BAD_VALUE, UNTRACKED = -1, -2, -3


class Frames(NamedTuple):
    """The caller's frames, of which the model sees `frames[:, joints, :len(scale)] * scale`."""

    n_joints: int
    n_dims: int
    joints: np.ndarray
    scale: np.ndarray
    is_chosen: bool  # False if that changes nothing


@piece
def taken_size(layout: Frames, n_frames: int) -> int:
    return padded(n_frames * len(layout.joints) * len(layout.scale)) if layout.is_chosen else 0


@piece
def take(layout: Frames, pointer: Any, n_frames: int, work: np.ndarray) -> tuple[Any, Any]:
    """The frames at `pointer` as the model sees them, and the rest of `work`."""
    values = array_at(pointer, np.float32, n_frames * layout.n_joints * layout.n_dims)
    given = view(values, (n_frames, layout.n_joints, layout.n_dims))
    if not layout.is_chosen:
        return given, work
    clip, work = carve(work, (n_frames, len(layout.joints), len(layout.scale)))
    for frame in range(n_frames):
        for joint in range(len(layout.joints)):
            for axis in range(len(layout.scale)):
                value = given[frame, layout.joints[joint], axis]
                clip[frame, joint, axis] = value * layout.scale[axis]
    return clip, work


def label_entry(constants: Constants, labels: Sequence[Any]) -> Entries:
    texts = [str(label).encode(errors="backslashreplace") + b"\0" for label in labels]
    starts = np.cumsum([0, *map(len, texts[:-1])])
    frozen = constants.freeze((np.frombuffer(b"".join(texts), np.uint8), starts))

    def label(index: int) -> int:
        text, starts = frozen()
        return int64(text[starts[index] :].ctypes.data) if 0 <= index < len(starts) else 0

    return {"label": label}


def _classifier_entries(n_classes: int, n_floats: Any, judge: Any) -> Entries:
    """A workspace holds the last confidence, then probabilities, then what `judge` needs."""
    n_kept = LANES + padded(n_classes)

    def workspace_size(n_frames: int) -> int:
        return buffer_bytes(n_kept + n_floats(max(int64(n_frames), 1)))

    def predict(frames: Any, n_frames: int, probabilities: Any, workspace: Any) -> int:
        if address(frames) == 0 or address(workspace) == 0 or n_frames < 1:
            return BAD_ARGUMENT
        work = aligned_floats(workspace, n_kept + n_floats(int64(n_frames)))
        shares = work[LANES : LANES + n_classes]
        error, work[0] = judge(frames, int64(n_frames), shares, work[n_kept:])
        if error:
            return error
        best, out = 0, array_at(probabilities, np.float32, n_classes)
        for label in range(n_classes):
            best = label if shares[label] > shares[best] else best
            if address(probabilities):
                out[label] = shares[label]
        return best

    def confidence(workspace: Any) -> float:
        return aligned_floats(workspace, 1)[0] if address(workspace) else 0.0

    return {"workspace_size": workspace_size, "predict": predict, "confidence": confidence}


def forest_entries(
    constants: Constants, inference: Inference, n_features: int, n_classes: int
) -> Entries:
    trees, (_, classify, workspace_size) = constants.freeze(inference.model), inference

    @piece
    def n_floats(n_rows: int) -> int:
        return workspace_size(trees(), n_rows)

    @piece
    def judge(pointer: Any, n_rows: int, shares: np.ndarray, work: np.ndarray) -> tuple[int, float]:
        row = array_at(pointer, np.float32, n_features)
        if n_rows != 1:
            return BAD_ARGUMENT, 0.0
        if find_not_within(row, FLOAT32_MAX) >= 0:
            return BAD_VALUE, 0.0
        return 0, classify(trees(), row, shares, work)

    return _classifier_entries(n_classes, n_floats, judge)


def clip_entries(
    constants: Constants, inference: Inference, layout: Primitive, n_classes: int, window: int
) -> Entries:
    """`window` is the length that clips are judged in, or 0 for whole."""
    model, (_, classify, workspace_size) = constants.freeze(inference.model), inference

    @piece
    def n_floats(n_frames: int) -> int:
        own = taken_size(layout(), n_frames) + padded(n_classes)
        return own + workspace_size(model(), n_frames)

    @piece
    def judge(
        pointer: Any, n_frames: int, shares: np.ndarray, work: np.ndarray
    ) -> tuple[int, float]:
        clip, work = take(layout(), pointer, n_frames, work)
        if first_too_large(clip) >= 0:
            return BAD_VALUE, 0.0
        if not has_tracked_frame(clip):
            return UNTRACKED, 0.0
        latest, work = carve(work, (n_classes,))
        for label in range(n_classes):
            shares[label] = 0
        start, n_windows, confidence = 0, 0, 0.0
        while start < n_frames:
            end = window_end(clip, start, window) if window else n_frames
            n_windows += 1
            confidence += classify(model(), clip[start:end], latest, work)
            for label in range(n_classes):
                shares[label] += (latest[label] - shares[label]) / n_windows
            start = end
        return 0, confidence / n_windows

    return _classifier_entries(n_classes, n_floats, judge)
