"""Synthetic actions, for demonstrations, tests and timing. Accuracy on them means nothing."""

import numpy as np

from .._core.checks import RandomState, random_generator, real_number, whole_number
from .dataset import Dataset
from .skeleton import Skeleton, SkeletonLike, as_skeleton

# A standing person in metres, with y up and facing -z, as a Kinect sees one. Left joints are
# given; right ones mirror them. A joint that is not listed lies a little way from its parent.
_STANDING = {
    "pelvis": (0.0, 0.95, 0.0),
    "spine": (0.0, 1.15, 0.0),
    "spine_shoulder": (0.0, 1.40, 0.0),
    "neck": (0.0, 1.45, 0.0),
    "head": (0.0, 1.65, 0.0),
    "nose": (0.0, 1.60, -0.10),
    "shoulder": (-0.18, 1.38, 0.0),
    "elbow": (-0.23, 1.11, 0.0),
    "wrist": (-0.25, 0.87, -0.03),
    "hand": (-0.25, 0.79, -0.04),
    "hip": (-0.09, 0.88, 0.0),
    "knee": (-0.10, 0.48, -0.02),
    "ankle": (-0.10, 0.08, 0.0),
    "foot": (-0.11, 0.02, -0.12),
}
_SWING = {"elbow": 1.0, "wrist": 1.0, "hand": 0.8, "knee": 0.5, "ankle": 0.5}  # radians, at most
_OTHER_SWING = 0.15
_POSITIONS_PER_BLOCK = 400_000  # bounds the temporary arrays


def make_actions(
    n_clips: int = 200,
    n_classes: int = 5,
    *,
    n_frames: int | tuple[int, int] = (30, 60),
    n_subjects: int = 10,
    skeleton: SkeletonLike = "kinect20",
    n_dims: int = 3,
    noise: float = 0.01,
    random_state: RandomState = 0,
) -> Dataset:
    """Animate a skeleton: each class swings its bones in a way of its own.

    Subjects differ in build and style; clips in speed, heading, place and `noise` (metres).
    `n_frames` is one length, or the shortest and the longest.
    """
    n_clips, n_classes = whole_number("n_clips", n_clips), whole_number("n_classes", n_classes)
    n_subjects = whole_number("n_subjects", n_subjects)
    n_dims, noise = whole_number("n_dims", n_dims, 2, 3), real_number("noise", noise, 0)
    shortest, longest = n_frames if isinstance(n_frames, tuple | list) else (n_frames, n_frames)
    longest = whole_number("n_frames", longest, whole_number("n_frames", shortest))
    body = as_skeleton(skeleton) or Skeleton.named("kinect20")
    rng = random_generator(random_state)

    actors = _Actors(body, n_classes, n_subjects, rng)
    actions = np.arange(n_clips) % n_classes
    subjects = np.arange(n_clips) // n_classes % n_subjects
    lengths = rng.integers(shortest, longest + 1, n_clips)
    block = max(1, _POSITIONS_PER_BLOCK // (longest * len(body)))
    clips: list[np.ndarray] = []
    for start in range(0, n_clips, block):
        part = slice(start, start + block)
        places = actors.perform(actions[part], subjects[part], lengths[part])[..., :n_dims]
        frames = rng.standard_normal(places.shape, np.float32)
        frames *= np.float32(noise)
        frames += places
        clips += np.split(frames, np.cumsum(lengths[part])[:-1])
    labels = np.array([f"action {k + 1:0{len(str(n_classes))}}" for k in range(n_classes)])
    return Dataset(clips, labels[actions], subjects + 1, skeleton=body, format="synthetic")


class _Actors:
    """Subjects' bodies and classes' movements. Each bone turns about x and z, within its parent."""

    def __init__(
        self, skeleton: Skeleton, n_classes: int, n_subjects: int, rng: np.random.Generator
    ) -> None:
        self.skeleton, self.rng = skeleton, rng
        n_joints = len(skeleton)
        self.order = sorted(range(n_joints), key=self._depth)
        build = rng.uniform(0.85, 1.15, (n_subjects, 1, 1))
        self.bones = self._rest_bones() * build * rng.uniform(0.95, 1.05, (n_subjects, n_joints, 1))
        self.style = rng.uniform(0.7, 1.3, (n_subjects, n_joints, 2))
        limits = [_SWING.get(_part(joint), _OTHER_SWING) for joint in skeleton.joints]
        self.swing = rng.uniform(-1, 1, (n_classes, n_joints, 2)) * np.array(limits)[:, None]
        self.cycles = rng.uniform(0.5, 2.0, (n_classes, n_joints, 2))

    def _depth(self, joint: int) -> int:
        depth = 0
        while (joint := self.skeleton.parents[joint]) >= 0:
            depth += 1
        return depth

    def _rest_bones(self) -> np.ndarray:
        """Each joint's place relative to its parent; a root's relative to the floor."""
        places = np.zeros((len(self.skeleton) + 1, 3))  # the last row is the roots' parent, -1
        for joint in self.order:
            name, parent = self.skeleton.joints[joint], self.skeleton.parents[joint]
            if _part(name) in _STANDING:
                side = -1 if name.startswith("right_") else 1
                places[joint] = np.multiply(_STANDING[_part(name)], (side, 1, 1))
            else:
                places[joint] = places[parent] + self.rng.normal(0, 0.04 if parent >= 0 else 0.3, 3)
        return places[:-1] - places[list(self.skeleton.parents)]

    def perform(self, actions: np.ndarray, subjects: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The frames of several clips, end to end."""

        def per_frame(per_clip: np.ndarray) -> np.ndarray:
            """Frames become the last axis, so that all arithmetic runs along it."""
            return per_clip.T.astype(np.float32).repeat(lengths, axis=-1)

        n_clips, rng = len(actions), self.rng
        time = (np.arange(lengths.sum()) - per_frame(lengths.cumsum() - lengths)).astype(np.float32)
        time = (time * per_frame(1 / lengths)) ** per_frame(rng.uniform(0.7, 1.4, n_clips))
        swing = self.swing[actions] * self.style[subjects]
        swing *= rng.uniform(0.8, 1.2, swing.shape)
        turns, bones = 2 * np.pi * self.cycles[actions], self.bones[subjects]
        upright = list(np.eye(3, dtype=np.float32)[..., None])
        heading = _turned(upright, 2, 0, per_frame(rng.uniform(-0.5, 0.5, n_clips)))
        axes = {-1: heading}
        places = np.empty((len(self.skeleton) + 1, 3, len(time)), np.float32)
        places[-1] = per_frame(rng.normal((0, -1, 3), (0.3, 0.02, 0.3), (n_clips, 3)))
        for joint in self.order:
            parent = self.skeleton.parents[joint]
            # 1 - cos starts each swing from rest.
            angles = per_frame(swing[:, joint]) * (1 - np.cos(per_frame(turns[:, joint]) * time))
            axes[joint] = _turned(_turned(axes[parent], 1, 2, angles[0]), 0, 1, angles[1])
            x, y, z = axes[joint] if parent >= 0 else heading  # a root turns on the spot
            bone = per_frame(bones[:, joint])
            places[joint] = places[parent] + (x * bone[0] + y * bone[1] + z * bone[2])
        return places[:-1].transpose(2, 0, 1)


def _part(joint: str) -> str:
    return joint.removeprefix("left_").removeprefix("right_")


def _turned(axes: list[np.ndarray], first: int, second: int, angle: np.ndarray) -> list[np.ndarray]:
    """Local axes, each (coordinate, frame), with `first` turned towards `second`."""
    cos, sin, turned = np.cos(angle), np.sin(angle), axes.copy()
    turned[first] = cos * axes[first] + sin * axes[second]
    turned[second] = cos * axes[second] - sin * axes[first]
    return turned
