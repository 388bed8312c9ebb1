"""What the arrays in .npy and .npz files mean. Our own .npz is among them."""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from .._core.archive import Saved
from ..data.intake import Intake
from ..data.skeleton import saved_skeleton
from .files import blaming, read_archive, read_array
from .recording import FEW_POSES, Reading, Recording, Source, Span, Take, untracked
from .takes import crowd_in, label_runs
from .timeline import Timeline, arrange, gather

Arrays = dict[str, np.ndarray]
NATIVE_VERSION = 1
_X_FILE = re.compile(r"X\.npy|[Xx]_(train|test|val|data)\.npy")
_FRAME_KEYS = ("frames", "clips", "x", "data", "keypoints", "landmarks", "poses", "sequences")
_PER_CLIP = {  # what a take learns from the first of these arrays that a file has
    "label": ("label", "y", "labels"),
    "subject": ("subjects",),
    "name": ("names",),
    "is_test": ("is_test",),
}


def count_poses(path: Path) -> int:
    """How many frames or people a file holds. Rows of values are frames, never people."""
    shape = read_array(path).shape
    if 0 in shape or _is_frame(shape):
        return int(0 not in shape)
    return shape[0] if len(shape) == 3 and shape[2] <= 4 else FEW_POSES + 1


def _is_frame(shape: tuple[int, ...]) -> bool:
    """(values,) or (joints, values), perhaps behind axes of length 1."""
    shape = shape[_leading_ones(shape) :]
    return len(shape) == 1 or (len(shape) == 2 and shape[1] <= 4)


def _leading_ones(shape: tuple[int, ...]) -> int:
    return next((axis for axis, length in enumerate(shape[:-1]) if length != 1), len(shape[:-1]))


def _people(array: np.ndarray) -> np.ndarray:
    """A frame's array with one axis for its people."""
    array = array.reshape(array.shape[_leading_ones(array.shape) :])
    return array if array.ndim == 3 else array[None]


def read_npy(source: Source, reading: Reading) -> Recording:
    if source.frame_files:
        return of_frame_files(source, "npy", list(map(read_array, source.frame_files)), reading)
    if not (values := read_array(source.path)).size:
        return untracked(source, reading)
    if (name := labels_file_of(source.path.name)) and source.path.with_name(name).exists():
        labels = read_array(source.path.with_name(name))
        return _described(source, "npy", {"x": values, "y": labels}, reading)
    return _unlisted(source, "npy", _numbers(source.path, values), reading)


def labels_file_of(name: str) -> str | None:
    """The labels of `X.npy` are in `y.npy`, and those of `X_train.npy` in `y_train.npy`."""
    return "y" + name[1:] if _X_FILE.fullmatch(name) else None


def of_frame_files(
    source: Source, format: str, arrays: list[np.ndarray], reading: Reading
) -> Recording:
    """The recording in frame files, given what each holds."""
    seen = [index for index, array in enumerate(arrays) if array.size]
    if not seen:
        return untracked(source, reading)
    people = [_people(arrays[index]) for index in seen]
    for index, each in zip(seen, people, strict=True):
        if each.shape[1:] != people[0].shape[1:] or each.dtype.kind not in "fiu":
            raise ValueError(
                f"{source.frame_files[index]} holds {each.dtype} {arrays[index].shape}, "
                f"but the other frames are numbers of shape {people[0].shape[1:]}"
            )
    poses = _numbers(source.path, np.concatenate(people))
    owners = np.repeat(seen, list(map(len, people)))
    timeline = Timeline(np.array(source.times), owners, source.is_count)
    return _followed(source, format, poses, timeline, reading)


def _followed(
    source: Source, format: str, poses: np.ndarray, timeline: Timeline, reading: Reading
) -> Recording:
    _require_frames(source, poses)
    recording = Recording(source.path, format, poses, [])
    crowd = None if np.diff(timeline.frames).all() else crowd_in(recording, reading, slice(None))
    arranged = list(arrange(source.name, timeline, reading, crowd))
    recording.values, recording.takes = gather(source.name, recording.values, arranged)
    return recording


def read_npz(source: Source, reading: Reading) -> Recording:
    return _described(source, "npz", read_archive(source.path), reading)


def _described(source: Source, format: str, arrays: Arrays, reading: Reading) -> Recording:
    is_native = "fastskel" in arrays
    recording = _native(source, arrays) if is_native else _foreign(source, format, arrays, reading)
    with blaming(source.path):
        _describe(recording, arrays)
    if arrays:
        reading.notes.append(f"arrays that were not used: {', '.join(arrays)}")
    return recording


def _native(source: Source, arrays: Arrays) -> Recording:
    """Undo `writing.write_npz`."""
    with blaming(source.path):
        saved = Saved(json.loads(arrays.pop("fastskel").tobytes()))
        if saved.integer("version") > NATIVE_VERSION:
            raise ValueError("it was written by a newer fastskel; upgrade to open it")
        frames = _numbers(source.path, arrays.pop("frames"))
        skeleton = saved_skeleton(saved["skeleton"])
        if frames.shape[2:] not in ((2,), (3,)) or (skeleton and len(skeleton) != frames.shape[1]):
            raise ValueError(f"its frames, of shape {frames.shape}, do not fit its skeleton")
        takes, coords = _takes(source, len(frames), arrays.pop("lengths")), "xyz"[: frames.shape[2]]
        recording = Recording(
            source.path, str(saved["format"]), frames, takes, skeleton, coords, is_exact=True
        )
        recording.window = saved.integer("window") if "window" in saved else None
        if "intake" in saved:
            recording.intake = Intake.from_saved(saved.part("intake"), *frames.shape[1:])
        if "segments" in saved:
            for take, spans in zip(takes, saved["segments"], strict=True):
                take.spans = [
                    Span(str(label), int(start), int(stop)) for label, start, stop in spans
                ]
    return recording


def _foreign(source: Source, format: str, arrays: Arrays, reading: Reading) -> Recording:
    key = next((key for key in _FRAME_KEYS if key in arrays), None)
    if key is None and len(arrays) != 1:
        raise ValueError(
            f"{source.path} holds the arrays {', '.join(arrays)}; call the poses frames or X, "
            "and their labels labels or y"
        )
    values = _numbers(source.path, arrays.pop(key) if key else arrays.popitem()[1])
    if "lengths" not in arrays:
        is_labelled = any(key in arrays and arrays[key].size > 1 for key in _PER_CLIP["label"])
        return _unlisted(source, format, values, reading, may_be_people=not is_labelled)
    _require_frames(source, values)
    return Recording(
        source.path, format, values, _takes(source, len(values), arrays.pop("lengths"))
    )


def _unlisted(
    source: Source, format: str, values: np.ndarray, reading: Reading, may_be_people: bool = True
) -> Recording:
    """Values with no list of lengths: one frame, one clip, or clips of equal length."""
    values = _people(values) if _is_frame(values.shape) else values
    while may_be_people and not _is_clip(values.shape) and values.shape[1] == 1:
        values = values[:, 0]
    if _is_clip(values.shape):
        _require_frames(source, values)
        return Recording(source.path, format, values, [Take(source.name, 0, len(values))])
    (n_outer, n_inner), poses = values.shape[:2], values.reshape(-1, *values.shape[2:])
    if may_be_people and n_inner <= FEW_POSES < n_outer:
        timeline = Timeline.of(np.arange(n_outer).repeat(n_inner), True)
        return _followed(source, format, poses, timeline, reading)
    _require_frames(source, poses)
    if n_outer <= 3 and poses.shape[2:] == (2,) and poses.any() and not poses[..., 1].any():
        raise ValueError(
            f"{source.path}: shape {values.shape} looks like (values, frames, joints, people); "
            "transpose it to (frames, people, joints, values)"
        )
    return Recording(
        source.path, format, poses, _takes(source, len(poses), np.full(n_outer, n_inner))
    )


def _is_clip(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)


def _takes(source: Source, n_frames: int, lengths: np.ndarray) -> list[Take]:
    is_valid = lengths.ndim == 1 and lengths.dtype.kind in "iu" and bool(np.all(lengths > 0))
    if not is_valid or sum(lengths.tolist()) != n_frames:
        raise ValueError(f"{source.path}: lengths must be positive and add up to {n_frames}")
    name, bounds = source.name, pairwise([0, *lengths.cumsum().tolist()])
    return [Take(f"{name}/{index}", start, stop) for index, (start, stop) in enumerate(bounds)]


def _require_frames(source: Source, frames: np.ndarray) -> None:
    if frames.ndim < 2 or frames.shape[2:] not in ((), (2,), (3,), (4,)) or frames.shape[1] < 2:
        raise ValueError(
            f"{source.path}: a frame has shape {frames.shape[1:]}; "
            "the axes must be (clips,) frames, joints, values, with at least two joints"
        )


def _describe(recording: Recording, arrays: Arrays) -> None:
    """Take from `arrays` what they say about each clip. One clip may have a label a frame."""
    takes = recording.takes
    for attribute, keys in _PER_CLIP.items():
        if (key := next(filter(arrays.__contains__, keys), None)) is None:
            continue
        values = _per_clip(key, np.atleast_1d(arrays.pop(key)))
        if attribute == "label" and len(takes) == 1 and 1 < len(values) == len(recording.values):
            label_runs(takes[0], np.arange(len(values)), [values])
            recording.format = "labelled-rows"
        elif len(values) == len(takes):
            for take, value in zip(takes, values.tolist(), strict=True):
                setattr(take, attribute, value)
        else:
            raise ValueError(f"{key} has {len(values)} entries, for {len(takes)} clips")


def _per_clip(key: str, values: np.ndarray) -> np.ndarray:
    if not values.nbytes:
        raise ValueError(f"{key} is empty")
    if key == "is_test" and values.ndim <= 2:
        return np.atleast_2d(values).astype(bool).T
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8")
    if values.ndim == 2 and values.size and (values == values[:, :1]).all():
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all():
        values = values.argmax(1)
    if values.ndim != 1 or (values != values).any():
        raise ValueError(f"{key} must hold one value a clip, or a one-hot row, and no NaN")
    return values.astype(str) if key == "names" else values


def _numbers(path: Path, array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "fiu" or not array.size or not array.ndim:
        raise ValueError(f"{path} holds {array.dtype} of shape {array.shape}, not coordinates")
    with np.errstate(over="ignore", invalid="ignore"):  # becomes infinity, which is refused
        return np.ascontiguousarray(array, np.float32)
