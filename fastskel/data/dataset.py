"""Clips with what is known about each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import as_labels, as_numbers, whole_number
from .intake import Intake
from .skeleton import Skeleton, SkeletonLike, as_skeleton

MAX_COORDINATE = 1e12  # sums of squares then stay far inside float32


class Segment(NamedTuple):
    """An action found in a recording, from frame `start` up to but not including `stop`."""

    label: Any
    start: int
    stop: int
    score: float


class Track(NamedTuple):
    """One of several people in a recording. `person` counts from the most prominent."""

    clip: str
    person: int
    start: int
    stop: int
    n_seen: int  # frames
    size: float  # the mean distance of the joints from their centre
    motion: float  # the mean distance of a joint from its usual place


class Dataset:
    """Clips, each with a name and perhaps a label and a subject. `data[mask]` selects clips.

    Attributes:
        clips: float32 arrays (frames, joints, 2 or 3), with NaN for what is missing.
        labels, subjects: arrays with one entry a clip, or None if unknown.
        names: one string a clip.
        skeleton: the joints, or None if unknown.
        segments: for uncut recordings, a list of (label, start, stop) a clip; otherwise None.
        splits: given splits, (splits, clips) with True for a test clip; otherwise None.
        window: the length of each clip if clips are windows of recordings; otherwise None.
        intake: the choices of joints, coordinates and scale that `clips` went through, or None.
        format: what the clips were read from.
        tracks: the people found in recordings that have several.
        notes: what was left out or mended while reading.
    """

    def __init__(
        self,
        clips: Sequence[Any] | np.ndarray,
        labels: ArrayLike | None = None,
        subjects: ArrayLike | None = None,
        names: ArrayLike | None = None,
        skeleton: SkeletonLike = None,
        *,
        segments: Sequence[Sequence[tuple[Any, int, int]]] | None = None,
        splits: ArrayLike | None = None,
        window: int | None = None,
        intake: Intake | None = None,
        format: str = "arrays",
        tracks: Sequence[Track] = (),
        notes: Sequence[str] = (),
    ) -> None:
        self.clips = [as_numbers(f"clip {i}", clip) for i, clip in enumerate(clips)]
        self.labels = None if labels is None else as_labels(labels, len(self))
        self.subjects = None if subjects is None else self._per_clip("subjects", subjects)
        names = [f"clip {i}" for i in range(len(self))] if names is None else names
        self.names = self._per_clip("names", names).astype(str)
        self.skeleton = as_skeleton(skeleton)
        self.segments = None if segments is None else [list(spans) for spans in segments]
        self.splits = None if splits is None else np.atleast_2d(np.asarray(splits, bool))
        self.window = None if window is None else whole_number("window", window)
        self.intake = intake
        self.format = format
        self.tracks = tuple(tracks)
        self.notes = tuple(notes)
        if self.segments is not None and len(self.segments) != len(self):
            raise ValueError(f"expected {len(self)} lists of segments, one a clip")
        if self.splits is not None and self.splits.shape[1:] != (len(self),):
            raise ValueError(f"splits must have shape (splits, {len(self)}), a column a clip")
        self._require_one_pose_shape()

    def _per_clip(self, name: str, values: ArrayLike) -> np.ndarray:
        array = np.asarray(values)
        if array.shape != (len(self),):
            raise ValueError(f"expected {len(self)} {name}, one a clip, not shape {array.shape}")
        return array

    def _require_one_pose_shape(self) -> None:
        are_alike = len({clip.shape[1:] for clip in self.clips}) == 1
        for name, clip in zip(
            self.names, self.clips[:1] if are_alike else self.clips, strict=False
        ):
            if clip.ndim != 3 or clip.shape[2] not in (2, 3):
                raise ValueError(f"{name} has shape {clip.shape}, not (frames, joints, 2 or 3)")
            n_joints = self.clips[0].shape[1] if self.skeleton is None else len(self.skeleton)
            if clip.shape[1:] != (wanted := (n_joints, self.clips[0].shape[2])):
                raise ValueError(
                    f"{name} has (joints, coordinates) {clip.shape[1:]}, not {wanted}; "
                    "all clips need the same skeleton"
                )

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, selection: Any) -> "Dataset":
        """The clips picked by a mask, indices, a slice or one index."""
        return self.pick(np.atleast_1d(np.arange(len(self))[selection]))

    def pick(self, indices: np.ndarray, **changes: Any) -> "Dataset":
        """The clips at `indices`, except for the given attributes."""
        picked = {
            "clips": [self.clips[i] for i in indices.tolist()],
            "labels": None if self.labels is None else self.labels[indices],
            "subjects": None if self.subjects is None else self.subjects[indices],
            "names": self.names[indices],
            "segments": self.segments and [self.segments[i] for i in indices],
            "splits": None if self.splits is None else self.splits[:, indices],
        }
        return self.replace(**picked | changes)

    def replace(self, **changes: Any) -> "Dataset":
        """A data set that differs in the given attributes, and shares the rest."""
        return Dataset(**vars(self) | changes)

    def skeleton_for(self, named: Skeleton | None) -> Skeleton | None:
        """The skeleton to learn with, for a model that was given the skeleton `named`."""
        if named is None or self.skeleton is None:
            return named or self.skeleton
        if list(map(self.skeleton.find, named.joints)) == list(range(len(self.skeleton))):
            return named
        if self.intake is not None and named == self.intake.source:
            return self.skeleton
        raise ValueError(
            f"the model's skeleton is {named.name}, but that of the data is {self.skeleton.name}; "
            "give the model none, or choose the joints with load(..., joints=...)"
        )

    def clips_for(self, skeleton: Skeleton | None, intake: Intake | None) -> list[np.ndarray]:
        """The clips as a model with this skeleton and intake needs them: joints go by name."""
        clips = self.clips
        if self.skeleton is not None and skeleton is not None and self.skeleton != skeleton:
            try:
                joints = self.skeleton.locate(skeleton)
            except ValueError as error:
                raise ValueError(
                    f"{error}, which the model learned from; train on the joints that both have"
                ) from None
            clips = [clip.take(joints, axis=1) for clip in clips]
        if intake is None:
            return clips
        if self.intake is not None and self.intake.source == intake.source:
            ours, theirs = self.intake.min_visibility, intake.min_visibility
            if None not in (ours, theirs) and ours != theirs:
                raise ValueError(
                    f"the data were read with min_visibility={ours}, but the model learned with "
                    f"{theirs}; read them with load(..., like=model)"
                )
        return [intake.apply(clip) for clip in clips]

    def __repr__(self) -> str:
        counts = [f"{len(self)} clips"] + [
            f"{len(np.unique(values))} {what}"
            for what, values in (("classes", self.labels), ("subjects", self.subjects))
            if values is not None
        ]
        return f"<Dataset {self.format}: {', '.join(counts)}>"
