"""What every reader takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Track
from ..data.intake import Intake
from ..data.skeleton import Joints, Skeleton

MAX_JOINTS = 2000
FEW_POSES = 4  # so few in a list are the people in a frame; more are the frames of a clip

# Below these a joint is missing. Each kind of pose estimator rates its joints in its own way.
MIN_VISIBILITY, MIN_LIKELIHOOD, MIN_CONFIDENCE = 0.5, 0.6, 0.1


class Source(NamedTuple):
    """One file, or the files that each hold a frame of one recording."""

    name: str
    path: Path  # the first file
    frame_files: Sequence[str] = ()
    times: Sequence[float] = ()  # of each frame file: frame numbers, or else seconds
    is_count: bool = True


class Span(NamedTuple):
    """Labelled frames of a take, with the name of their clip and the place that lists them."""

    label: Any
    start: int
    stop: int
    name: str = ""
    place: str = ""


@dataclass(slots=True)
class Take:
    """Frames `start` to `stop` of a Recording: one person, with no long gap in time."""

    name: str
    start: int
    stop: int
    label: Any = None
    subject: Any = None
    spans: list[Span] | None = None
    is_test: Sequence[bool] | None = None


@dataclass
class Recording:
    """A file's takes, end to end. What the file does not say is None, and is worked out later.

    Attributes:
        values: float32 (frames, joints, values); or (frames, columns); or (rows, 1, values) for
            one joint a row.
        coords: what a joint's values are: xy, xyz, xyc or xyzc, where c rates its visibility.
        min_rating: the threshold for c that suits the format.
        is_exact: whether nothing is left to guess: a joint at the origin was seen there, and
            joints without names have none.
        has_weak_labels: whether the labels may be a detector's, such as a hand's Left or Right.
        window, intake: as in a Dataset, for files that were written from one.
    """

    path: Path
    format: str
    values: np.ndarray
    takes: list[Take]
    skeleton: Skeleton | None = None
    coords: str | None = None
    min_rating: float | None = None
    is_exact: bool = False
    has_weak_labels: bool = False
    window: int | None = None
    intake: Intake | None = None


@dataclass
class Reading:
    """One call of `load`: its options, and what the readers have to tell."""

    skeleton: Skeleton | None = None
    coords: str | None = None
    person: int | str = 0
    max_gap: float = 60
    label_column: str | None = None
    subject_column: str | None = None
    folders: str | None = None
    joints: Joints | None = None
    dims: int | None = None
    image_size: tuple[int, int] | None = None
    min_visibility: float | None = None
    expected: Intake | None = None  # the raw frames that a model learned from
    labels_are_text: bool = False  # as a model's are, even if those at hand are all numbers
    notes: list[str] = field(default_factory=list)
    tracks: list[Track] = field(default_factory=list)


def untracked(source: Source, reading: Reading) -> Recording:
    """What a sound file gives if it shows nobody."""
    reading.notes.append(f"{source.name} has no tracked frame and was left out")
    return Recording(source.path, "", np.empty(0), [])
