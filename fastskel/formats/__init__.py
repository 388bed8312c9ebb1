"""Reading files and folders into a Dataset."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._core.errors import DataWarning
from .._core.files import PathLike
from ..data.dataset import Dataset
from ..data.skeleton import Skeleton
from .recording import Reading, Recording
from .research import CLIP_NAME, UTKINECT_NAME, read_clip, read_utkinect


def load(path: PathLike, *, cut: bool = True) -> Dataset:
    """Read a file or folder. With `cut=False`, recordings stay whole and come with `segments`."""
    path, reading = Path(path), Reading()
    if not path.exists():
        raise ValueError(f"{path}: no such file or folder")
    found: list[Recording] = []
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if CLIP_NAME.match(file.name):
            found += read_clip(file, reading)
        elif UTKINECT_NAME.match(file.name):
            found += read_utkinect(file, reading)
        elif file.suffix == ".npz":
            found += _read_packed(file)
    if not found:
        raise ValueError(f"{path} holds no skeleton data in a known format")
    if cut:
        found = [clip for recording in found for clip in _cut(recording)]
    kept = []
    for clip in found:
        if np.isnan(clip.frames).all():
            reading.notes.append(f"{clip.name} has no tracked frame and was left out")
        else:
            kept.append(clip)
    if reading.notes:
        warnings.warn(f"{path}: {'; '.join(reading.notes)}", DataWarning, stacklevel=2)
    return Dataset(
        [clip.frames for clip in kept],
        None if kept[0].label is None else [clip.label for clip in kept],
        None if kept[0].subject is None else [clip.subject for clip in kept],
        [clip.name for clip in kept],
        kept[0].skeleton,
        segments=None if kept[0].segments is None else [clip.segments or [] for clip in kept],
        splits=None if kept[0].is_test is None else np.array([clip.is_test for clip in kept]).T,
        format=kept[0].format,
        notes=reading.notes,
    )


def _cut(whole: Recording) -> list[Recording]:
    if whole.segments is None:
        return [whole]
    return [
        replace(whole, frames=whole.frames[start:stop], name=name, label=label, segments=None)
        for (label, start, stop), name in zip(
            whole.segments, whole.segment_names or [], strict=True
        )
    ]


def _read_packed(path: Path) -> list[Recording]:
    with np.load(path) as arrays:
        clips = np.split(arrays["frames"], arrays["lengths"].cumsum()[:-1])
        labels, is_test, body = arrays["labels"], arrays["is_test"], Skeleton.named("jhmdb15")
    return [
        Recording(clip, f"{path.stem}/{i}", "npz", body, str(labels[i]), is_test=is_test[:, i])
        for i, clip in enumerate(clips)
    ]
