"""Writing a Dataset: as .npz, which is fast and keeps everything, or as a tidy CSV."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._core.files import PathLike, replacing
from .._core.progress import report
from ..data.dataset import Dataset
from .arrays import NATIVE_VERSION
from .files import require_size
from .labels import spreadsheet_text


def write(data: Dataset, path: PathLike) -> None:
    """Write `data` so that `load` gives it back. A failure leaves an old file whole."""
    writer = writer_for(path)
    if not len(data):
        raise ValueError("there are no clips to write")
    with replacing(path) as file:
        writer(data, file)
        require_size(Path(path), file.tell())  # or it could not be read back


def writer_for(path: PathLike) -> Callable[[Dataset, BinaryIO], None]:
    writer = {".npz": write_npz, ".csv": write_csv}.get(Path(path).suffix.lower())
    if writer is None:
        raise ValueError(f"{path}: the name must end in .npz or .csv")
    return writer


def write_npz(data: Dataset, file: BinaryIO) -> None:
    header = {
        "version": NATIVE_VERSION,
        "format": data.format,
        "skeleton": data.skeleton and data.skeleton.as_dict(),
        "intake": data.intake and data.intake.as_dict(),
        "window": data.window,
        "segments": data.segments and [[span[:3] for span in each] for each in data.segments],
    }
    text = json.dumps(header, default=np.generic.item)
    known = {"labels": data.labels, "subjects": data.subjects, "is_test": data.splits}
    arrays: dict[str, Any] = {
        "frames": np.concatenate(data.clips),
        "lengths": [len(clip) for clip in data.clips],
        "names": data.names,
        "fastskel": np.frombuffer(text.encode(), np.uint8),
    } | {key: values.tolist() for key, values in known.items() if values is not None}
    np.savez(file, **arrays)


def write_csv(data: Dataset, file: BinaryIO) -> None:
    """A row a joint a frame. Nine digits bring every float32 back exactly."""
    if len(set(data.names)) < len(data):
        raise ValueError("clips need distinct names to be told apart in a CSV file")
    _, n_joints, n_dims = data.clips[0].shape
    per_clip: dict[str, Any] = {"clip": data.names, "subject": data.subjects}
    for number, is_test in enumerate([] if data.splits is None else data.splits, 1):
        per_clip[f"split_{number}"] = np.where(is_test, "test", "train")
    per_clip["label"] = data.labels if data.segments is None else None
    per_clip = {name: values for name, values in per_clip.items() if values is not None}
    per_frame = ["frame"] if data.segments is None else ["label", "segment", "frame"]
    file.write(
        ",".join([*per_clip, *per_frame, "joint", "parent", *"xyz"[:n_dims]]).encode() + b"\n"
    )
    joints = [f"{index}," for index in range(n_joints)]
    if data.skeleton is not None:
        names = [*map(_cell, data.skeleton.joints), ""]
        joints = [f"{names[i]},{names[parent]}" for i, parent in enumerate(data.skeleton.parents)]
    rows = ["", *(f",{joint}{',%.9g' * n_dims}\n" for joint in joints)]
    for index, clip in enumerate(data.clips):
        start = "".join(_cell(values[index]) + "," for values in per_clip.values())
        spans = (
            [""] * len(clip) if data.segments is None else _spans(data.segments[index], len(clip))
        )
        pattern = "".join(f"{start}{span}{frame}".join(rows) for frame, span in enumerate(spans))
        file.write((pattern % tuple(clip.ravel().tolist())).encode())
        report("writing", index + 1, len(data))


def _spans(segments: list[Any], n_frames: int) -> list[str]:
    """The label and segment cells of each frame."""
    cells = [",,"] * n_frames
    for number, (label, start, stop, *_) in enumerate(segments):
        if set(cells[start:stop]) != {",,"}:
            raise ValueError("a CSV file cannot hold segments that overlap; write .npz")
        cells[start:stop] = [f"{_cell(label)},{number},"] * (stop - start)
    return cells


def _cell(value: Any) -> str:
    """A cell, as part of a pattern for the % operator."""
    text = spreadsheet_text(value) if isinstance(value, str) else str(value)
    if "\n" in text or "\r" in text:
        raise ValueError(f"{text!r} has a line break, which a row cannot hold; write .npz")
    if any(mark in text for mark in ',";\t'):
        text = '"' + text.replace('"', '""') + '"'
    return text.replace("%", "%%")
