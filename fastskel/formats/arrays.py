"""NumPy's .npy and .npz files, among them our own. Nothing is ever unpickled."""

import functools
import io
import json
import math
import os
import tokenize
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._core.archive import Saved
from ..data.intake import Intake
from ..data.skeleton import saved_skeleton
from .people import Crowd
from .recording import Reading, Recording, Source, Span, Take, require_size
from .timeline import Timeline, arrange, gather

NATIVE_VERSION = 1
_FRAME_KEYS = ("frames", "clips", "x", "data", "keypoints", "landmarks", "poses", "sequences")
_LABEL_KEYS = ("labels", "y", "label")
_BYTES_PER_READ = 2**18
_MAX_COMPRESSION = 1100  # the most that deflate achieves
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, tokenize.TokenError, SyntaxError)


def is_frame_file(path: Path) -> bool:
    with open(path, "rb") as file:
        shape = _header(path, file)[0]
    return _is_frame(shape) or (len(shape) == 3 and shape[0] <= 1)  # (people, joints, values)


def _is_frame(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and shape[1] <= 4)


def read_npy(source: Source, reading: Reading) -> Recording:
    arrays = []
    for path in source.frame_files or [str(source.path)]:
        with open(path, "rb") as file:
            arrays.append(_read_array(path, file, os.fstat(file.fileno()).st_size))
    if len(arrays) == 1:
        return _clips(source, "npy", _numbers(source.path, arrays[0]))
    seen = [index for index, array in enumerate(arrays) if array.size] or [0]
    people = [arrays[i] if arrays[i].ndim == 3 else arrays[i][None] for i in seen]
    for index, each in zip(seen, people, strict=True):
        if each.shape[1:] != people[0].shape[1:] or each.dtype.kind not in "fiu":
            raise ValueError(
                f"{source.frame_files[index]} holds {each.dtype} {arrays[index].shape}, "
                f"but the other frames are numbers of shape {people[0].shape[1:]}"
            )
    poses = _frames(source, _numbers(source.path, np.concatenate(people)))
    owners = np.repeat(seen, list(map(len, people)))
    timeline = Timeline(np.array(source.times), owners, source.is_count)
    crowd = Crowd.of(poses, "xy") if len(poses) > len(seen) else None
    frames, takes = gather(source.name, poses, list(arrange(source.name, timeline, reading, crowd)))
    return Recording(source.path, "npy", frames, takes)


def read_npz(source: Source, reading: Reading) -> Recording:
    path, arrays = source.path, _read_archive(source.path)
    key = next((key for key in _FRAME_KEYS if key in arrays), None)
    if key is None and len(arrays) != 1:
        raise ValueError(
            f"{path} holds the arrays {', '.join(arrays)}; call the poses frames or X, "
            "and their labels labels or y"
        )
    values = _numbers(path, arrays.pop(key) if key else arrays.popitem()[1])
    if "lengths" in arrays:
        recording = _packed_clips(source, values, arrays.pop("lengths"))
    else:
        recording = _clips(source, "npz", values)
    try:
        _describe(recording, arrays)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None
    if arrays:
        reading.notes.append(f"arrays that were not used: {', '.join(arrays)}")
    return recording


def _clips(source: Source, format: str, values: np.ndarray) -> Recording:
    """One frame, one clip, or clips of equal length."""
    values = values[None] if _is_frame(values.shape) else values
    if values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4):
        return Recording(
            source.path, format, _frames(source, values), [Take(source.name, 0, len(values))]
        )
    frames = values.reshape(-1, *values.shape[2:])
    return _packed_clips(source, frames, np.full(len(values), values.shape[1]), format)


def _packed_clips(
    source: Source, frames: np.ndarray, lengths: np.ndarray, format: str = "npz"
) -> Recording:
    is_valid = lengths.ndim == 1 and lengths.dtype.kind in "iu" and bool(np.all(lengths > 0))
    if not is_valid or sum(lengths.tolist()) != len(frames):
        raise ValueError(f"{source.path}: lengths must be positive and add up to {len(frames)}")
    bounds = pairwise([0, *lengths.cumsum().tolist()])
    takes = [Take(f"{source.name}/{index}", *at) for index, at in enumerate(bounds)]
    return Recording(source.path, format, _frames(source, frames), takes)


def _frames(source: Source, frames: np.ndarray) -> np.ndarray:
    if frames.ndim < 2 or frames.shape[2:] not in ((), (2,), (3,), (4,)) or frames.shape[1] < 2:
        raise ValueError(
            f"{source.path}: a frame has shape {frames.shape[1:]}; "
            "the axes must be (clips,) frames, joints, values, with at least two joints"
        )
    return frames


def _describe(recording: Recording, arrays: dict[str, np.ndarray]) -> None:
    """Take from `arrays` what they say about each clip."""
    keys = dict.fromkeys(_LABEL_KEYS, "label") | {"subjects": "subject", "names": "name"}
    for key, attribute in (keys | {"is_test": "is_test"}).items():
        if key not in arrays:
            continue
        values = np.atleast_1d(arrays.pop(key))
        if key == "is_test":
            values = np.atleast_2d(values).astype(bool).T
        elif values.ndim == 2:
            values = values.argmax(1) if values.shape[1] > 1 else values[:, 0]  # one-hot
        if len(values) != len(recording.takes) or values.ndim != 1 + (key == "is_test"):
            raise ValueError(f"{key} has shape {values.shape}, for {len(recording.takes)} clips")
        values = values.astype(str) if key == "names" or values.dtype.kind == "S" else values
        for take, value in zip(recording.takes, values.tolist(), strict=True):
            setattr(take, attribute, value)
    if "fastskel" in arrays:
        _restore(recording, Saved(json.loads(arrays.pop("fastskel").tobytes())))


def _restore(recording: Recording, saved: Saved) -> None:
    """Undo `writing.write_npz`."""
    if saved.integer("version") > NATIVE_VERSION:
        raise ValueError("it was written by a newer fastskel; upgrade to open it")
    _, n_joints, n_dims = recording.values.shape
    recording.skeleton = saved_skeleton(saved["skeleton"])
    if n_dims > 3 or (recording.skeleton and len(recording.skeleton) != n_joints):
        raise ValueError("its skeleton does not fit its frames")
    recording.format, recording.coords = str(saved["format"]), "xyz"[:n_dims]
    recording.zero_is_missing = False
    recording.window = saved.integer("window") if "window" in saved else None
    if "intake" in saved:
        recording.intake = Intake.from_saved(saved.part("intake"), n_joints, n_dims)
    if "segments" in saved:
        for take, segments in zip(recording.takes, saved["segments"], strict=True):
            take.spans = [
                Span(str(label), int(start), int(stop)) for label, start, stop in segments
            ]


def _numbers(path: Path, array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "fiu" or not array.size or not array.ndim:
        raise ValueError(f"{path} holds {array.dtype} of shape {array.shape}, not coordinates")
    with np.errstate(over="ignore", invalid="ignore"):  # becomes infinity, which is refused
        return np.ascontiguousarray(array, np.float32)


def _read_archive(path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            declared = sum(entry.file_size for entry in archive.infolist())
            require_size(path, declared)
            if declared > _MAX_COMPRESSION * path.stat().st_size:
                raise zipfile.BadZipFile("it declares more than it can hold")
            for entry in archive.infolist():
                with archive.open(entry) as file:
                    key = entry.filename.removesuffix(".npy").lower()
                    arrays[key] = _read_array(path, file, entry.file_size)
    except (*_DAMAGE, UnicodeError) as error:
        raise ValueError(f"{path} is damaged or not a .npz file ({error})") from None
    return arrays


def _read_array(path: Path | str, file: Any, n_bytes: int) -> np.ndarray:
    """Like np.load, but it believes no header that claims more than the file holds."""
    shape, is_fortran, dtype = _header(path, file)
    if dtype.hasobject:
        raise ValueError(
            f"{path} holds pickled Python objects, which could run code; "
            "save each clip as an array of numbers, and labels as an array of str"
        )
    size = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or not dtype.itemsize or max([size, *shape]) > n_bytes:
        raise ValueError(f"{path} claims shape {shape} but has {n_bytes:,} bytes; is it cut off?")
    require_size(path, size)
    content = np.empty(size, np.uint8)
    step = _BYTES_PER_READ if isinstance(file, zipfile.ZipExtFile) else size + 1
    if sum(file.readinto(content[at : at + step]) for at in range(0, size, step)) != size:
        raise ValueError(f"{path} is cut off")
    return np.ndarray(shape, dtype, content, order="F" if is_fortran else "C")


def _header(path: Path | str, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    start = file.read(10)
    try:
        return _parse_header(start + file.read(int.from_bytes(start[8:], "little")))
    except (*_DAMAGE, ValueError, TypeError, LookupError) as error:
        raise ValueError(f"{path} is damaged or not a .npy file ({error})") from None


@functools.lru_cache(64)  # parsing takes longer than reading a frame, and frames share a header
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    file = io.BytesIO(header)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("it is not a plain array")
    return np.lib.format.read_array_header_1_0(file)
