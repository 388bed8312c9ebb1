"""The choices made when data were read, kept so that later frames get the same treatment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.archive import Saved
from .._core.checks import as_numbers, real_number, whole_number
from .skeleton import Joints, Skeleton, saved_skeleton

# Shares of an image stay near 0..1 and pixels run to hundreds, so frames show which they hold.
_LARGEST_SHARE = 3.0
_IMAGE_SIDES = (64, 100_000)


@dataclass(frozen=True)
class Intake:
    """Raw frames become `raw[:, joints, :n_dims] * scale`.

    Attributes:
        source, source_dims: the joints and the number of coordinates of raw frames.
        joints: the indices into `source` that are kept.
        n_dims: the leading coordinates that are kept.
        scale: a factor for each kept coordinate, from shares of the image to pixels; or all 1.
        min_visibility: a joint rated lower is missing. None if the data had no ratings.
    """

    source: Skeleton
    source_dims: int
    joints: tuple[int, ...]
    n_dims: int
    scale: tuple[float, ...]
    min_visibility: float | None = None

    @staticmethod
    def choose(
        source: Skeleton,
        source_dims: int,
        joints: Joints | None = None,
        dims: int | None = None,
        image_size: Sequence[int] | None = None,
        min_visibility: float | None = None,
    ) -> "Intake":
        """The intake for the options of `load`."""
        kept = range(len(source)) if joints is None else source.select(joints)
        if len(kept) == len(source):  # never reordered, or raw and taken frames would look alike
            kept = range(len(source))
        n_dims = source_dims if dims is None else whole_number("dims", dims, 2, source_dims)
        width = height = 1.0
        if image_size is not None:
            if np.shape(image_size) != (2,):
                raise ValueError(f"image_size must be (width, height), not {image_size!r}")
            width, height = (real_number("image_size", side, *_IMAGE_SIDES) for side in image_size)
        scale = (width, height, width)[:n_dims]  # MediaPipe gives depth on the scale of x
        return Intake(source, source_dims, tuple(kept), n_dims, scale, min_visibility)

    @property
    def is_scaled(self) -> bool:
        return self.scale[0] != 1

    def then(self, later: "Intake") -> "Intake":
        """This intake followed by another."""
        joints = tuple(self.joints[joint] for joint in later.joints)
        scale = (self if self.is_scaled else later).scale[: later.n_dims]
        return replace(self, joints=joints, n_dims=later.n_dims, scale=scale)

    def apply(self, frames: np.ndarray) -> np.ndarray:
        """Take in float32 (frames, joints, values). A fourth value is the joint's visibility.

        Each step is skipped where the frames show that it was taken, so applying twice is safe.
        Frames of any other shape come back as they are, for the caller to refuse.
        """
        if frames.ndim != 3 or frames.shape[1] not in (len(self.source), len(self.joints)):
            return frames
        if frames.shape[1] != len(self.joints):
            frames = frames.take(self.joints, axis=1)
        if frames.shape[2] == 4 and self.min_visibility is not None:
            # As in files, 0 beside a position is no rating: MediaPipe gives it for hands.
            is_rated = (frames[..., 3:] != 0) | (frames[..., :1] == 0)
            is_hidden = is_rated & (frames[..., 3:] < np.float32(self.min_visibility))
            frames = np.where(is_hidden, np.float32(np.nan), frames[..., : self.n_dims])
        elif frames.shape[2] == self.source_dims:
            frames = frames[..., : self.n_dims]
        if self.is_scaled and frames.shape[2] == self.n_dims and holds_shares(frames):
            frames = frames * np.array(self.scale, np.float32)
        return np.ascontiguousarray(frames)

    def apply_to_each(self, clips: Any) -> Any:
        """`apply` for a list of clips or a 4-D array. What is neither comes back as it is."""
        if isinstance(clips, str) or not hasattr(clips, "__len__"):
            return clips
        return [self.apply(as_numbers(f"clip {i}", clip)) for i, clip in enumerate(clips)]

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"source": self.source.as_dict()}

    @staticmethod
    def from_saved(saved: Saved, n_joints: int, n_dims: int) -> "Intake":
        """Undo `as_dict`, for frames that end up with `n_joints` and `n_dims`."""
        source = saved_skeleton(saved["source"])
        if source is None or (len(saved["joints"]), len(saved["scale"])) != (n_joints, n_dims):
            raise ValueError("the chosen joints and coordinates do not fit the frames")
        return Intake(
            source,
            saved.integer("source_dims", n_dims, 3),
            tuple(whole_number("a joint", joint, 0, len(source) - 1) for joint in saved["joints"]),
            saved.integer("n_dims", n_dims, n_dims),
            tuple(real_number("scale", side, 1, _IMAGE_SIDES[1]) for side in saved["scale"]),
            saved.number("min_visibility") if "min_visibility" in saved else None,
        )


def holds_shares(frames: np.ndarray) -> bool:
    """Whether x and y are mostly shares of the image, not pixels."""
    sizes = np.abs(frames[..., :2])
    n_large = np.count_nonzero(sizes > _LARGEST_SHARE)
    return bool(n_large <= np.count_nonzero(sizes <= _LARGEST_SHARE))
