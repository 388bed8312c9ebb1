"""Reading files and folders into a Dataset."""

import warnings
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from .._core.checks import flag, one_of, real_number, whole_number
from .._core.errors import DataWarning
from .._core.files import PathLike
from ..data.dataset import Dataset
from ..data.intake import Intake
from ..data.skeleton import Joints, Skeleton, SkeletonLike, as_skeleton
from .assemble import assemble
from .folders import describe_by_paths
from .layout import COORDS, settle
from .manifest import find_manifest, read_manifest
from .recording import MAX_JOINTS, Reading, Recording
from .sources import SKELETON_FILE, find_sources, is_skeleton_file, read_sources

_NOTES_IN_WARNING = 6


def load(
    path: PathLike,
    *,
    cut: bool = True,
    joints: Joints | None = None,
    dims: int | None = None,
    image_size: tuple[int, int] | None = None,
    min_visibility: float | None = None,
    like: Any = None,
    person: int | str = 0,
    max_gap: float = 60,
    skeleton: SkeletonLike | int = None,
    coords: str | None = None,
    folders: str | None = None,
    label_column: str | None = None,
    subject_column: str | None = None,
) -> Dataset:
    """Read a file, a folder or a manifest. What is left out or mended is in the result's `notes`.

    Args:
        cut: whether labelled spans become clips; if not, recordings come whole, with `segments`.
        joints: the joints to keep: names, patterns, indices, ranges or a built-in skeleton.
        dims: 2 leaves out depth.
        image_size: (width, height) in pixels, for coordinates that are shares of the image.
        min_visibility: a joint that is rated lower is missing. The default suits the format.
        like: a fitted model. The data are read as its training data were, with its joints.
        person: whom to follow among several: 0 is the most prominent, 1 the next; or "all".
        max_gap: a recording is split where more frames than this are skipped.
        skeleton: for joints without names: a Skeleton, a built-in name, a JSON file or a count.
        coords: for columns without names, a joint's values: xy, xyz, xyc or xyzc.
        folders: what each level of folders is, such as "subject/label".
        label_column, subject_column: a column's name; or its number from 1, if none has a name.
    """
    root = Path(path)
    if min_visibility is not None:
        min_visibility = real_number("min_visibility", min_visibility, 0)
    try:
        reading = Reading(
            skeleton=_given_skeleton(root, skeleton),
            coords=None if coords is None else one_of("coords", coords, COORDS),
            person=person if person == "all" else whole_number('person, unless "all",', person, 0),
            max_gap=real_number("max_gap", max_gap, 1),
            label_column=None if label_column is None else str(label_column),
            subject_column=None if subject_column is None else str(subject_column),
            folders=folders,
            joints=joints,
            dims=dims,
            image_size=image_size,
            min_visibility=min_visibility,
            expected=None if like is None else _raw_frames_of(like),
            labels_are_text=isinstance(getattr(like, "classes_", [None])[0], str),
        )
        recordings = [each for each in _read(root, reading) if each.takes]
    except OSError as error:
        raise ValueError(f"{error.filename or root}: {error.strerror or error}") from None
    settle(recordings, reading)
    data = assemble(recordings, flag("cut", cut), reading) if recordings else Dataset([])
    if like is not None and len(data):
        data = _as_for(like, data, reading)
    return _announced(root, data, reading)


def _given_skeleton(root: Path, skeleton: Any) -> Skeleton | None:
    if isinstance(skeleton, Integral):
        return Skeleton.numbered(whole_number("skeleton", skeleton, 1, MAX_JOINTS))
    beside = (root if root.is_dir() else root.parent) / SKELETON_FILE
    if skeleton is None and is_skeleton_file(beside):
        return Skeleton.from_file(beside)
    return as_skeleton(skeleton)


def _read(root: Path, reading: Reading) -> list[Recording]:
    if manifest := find_manifest(root):
        return read_manifest(manifest, reading, is_for_folder=root.is_dir())
    sources, recordings = read_sources(find_sources(root, reading), reading)
    if root.is_dir():
        describe_by_paths(root, sources, recordings, reading)
    return recordings


def _raw_frames_of(model: Any) -> Intake:
    if not hasattr(model, "n_joints_"):
        raise ValueError("like must be a fitted model of clips")
    skeleton = model.skeleton_ or Skeleton.numbered(model.n_joints_)
    return getattr(model, "intake_", None) or Intake.choose(skeleton, model.n_dims_)


def _as_for(model: Any, data: Dataset, reading: Reading) -> Dataset:
    intake = getattr(model, "intake_", None)
    clips = data.replace(intake=None).clips_for(model.skeleton_, intake)
    if clips[0].shape[1:] != (model.n_joints_, model.n_dims_):
        raise ValueError(
            f"the data have {clips[0].shape[1]} joints in {clips[0].shape[2]}D, but the model "
            f"learned from {model.n_joints_} joints in {model.n_dims_}D; "
            "use the same skeleton for both, or the option dims to leave out depth"
        )
    data = data.replace(clips=clips, skeleton=model.skeleton_, intake=intake)
    is_empty = np.array([np.isnan(clip).all() for clip in clips])
    for name in data.names[is_empty]:
        reading.notes.append(f"{name} has none of the model's joints and was left out")
    return data[~is_empty]


def _announced(root: Path, data: Dataset, reading: Reading) -> Dataset:
    crowded = {track.clip for track in reading.tracks}
    if crowded and reading.person != "all":
        reading.notes.append(
            f"several people were seen in {len(crowded)} of the recordings, and only person "
            f"{reading.person} was kept; see the option person"
        )
    data.notes = tuple(dict.fromkeys(reading.notes))
    summary = "; ".join(data.notes[:_NOTES_IN_WARNING])
    if len(data.notes) > _NOTES_IN_WARNING:
        summary += f"; and {len(data.notes) - _NOTES_IN_WARNING} more in the data set's notes"
    if not len(data):
        raise ValueError(f"{root} gives no clips" + f": {summary}" * bool(summary))
    if summary:
        warnings.warn(f"{root}: {summary}", DataWarning, stacklevel=3)
    return data
