"""What training clips say about a body: its bones, their lengths, its sides and its vertical."""

from typing import NamedTuple

import numpy as np

from .._core.archive import Saved
from ..data.clips import Packed
from ..data.dataset import MAX_COORDINATE
from ..data.skeleton import Skeleton
from .heading import AXES, faces_any_way, find_vertical, long_axis, twin_sides

MAX_JOINTS = 96  # a larger skeleton is thinned, so a face mesh neither slows nor drowns the body

_N_POSES = 256
_CROWD = 8  # more end joints than this on one parent are a mesh, not limbs
_SMALLEST_UNIT = 1e-15  # its square is still a float32


class Body(NamedTuple):
    joints: np.ndarray  # int32: the joints that are used; the other fields index into these
    bones: np.ndarray  # int32 (bones, 2): parent, child
    lengths: np.ndarray  # float32 (bones,): the usual length of each
    unit: float  # the radius of a body whose bones have those lengths
    sides: np.ndarray  # int32 (pairs, 2): joints whose lines tell the heading; none: never turn
    ground: np.ndarray  # int32 (2,): the horizontal axes; turning lays those lines along the first
    heading: np.ndarray  # float32 (2,): the usual such line, on those axes


def learn_body(
    batch: Packed, skeleton: Skeleton | None, vertical: str | None, codes: np.ndarray | None
) -> Body:
    """`vertical` is one of AXES, "auto" to find it, or None to leave clips as they face.

    A 3D body with two sides is turned. Under "auto", any other is turned only if the clips'
    classes, `codes`, show that heading is no cue, as for an animal filmed from above.
    """
    poses, clips = _sample_poses(batch)
    skeleton = skeleton or Skeleton([str(joint) for joint in range(poses.shape[1])])
    joints = _choose_joints(poses, np.array(skeleton.parents))
    poses, n_dims = poses[:, joints], poses.shape[2]
    bones, twins = _join_up(poses, skeleton, joints), twin_joints(skeleton, joints)
    spans = _lines(poses, bones)

    names = [skeleton.joints[joint] for joint in joints]
    up = find_vertical(poses, names, mean_of_seen(spans)) if vertical == "auto" else vertical
    sides, ground = np.empty((0, 2), int), [0, 1]
    if up == "z" or (up and n_dims == 3):
        ground = [axis for axis in range(3) if AXES[axis] != up]
        if n_dims == 3:
            sides = twin_sides(names, twins)
        if not len(sides):
            places = poses[:, :, ground] @ [1, 1j]
            sides = long_axis(places, np.flatnonzero(twins == np.arange(len(twins))))
            lines = _lines(places, sides).sum(1)
            if vertical == "auto" and (codes is None or not faces_any_way(lines, clips, codes)):
                sides = sides[:0]
    heading = mean_of_seen(_lines(poses, sides)).sum(0)[ground].astype(np.float32)
    return Body(
        joints.astype(np.int32),
        bones.astype(np.int32),
        mean_of_seen(np.linalg.norm(spans, axis=2)).astype(np.float32),
        _radius(poses),
        sides.astype(np.int32),
        np.array(ground, np.int32),
        heading if heading.any() else np.array([1, 0], np.float32),
    )


def restore_body(saved: Saved, n_joints: int, n_dims: int) -> Body:
    joints = saved.array("joints", np.int32, (None,), 0, n_joints - 1)
    if not 1 <= len(joints) <= n_joints:
        raise ValueError(f"{len(joints)} of {n_joints} joints are used")
    bones = saved.array("bones", np.int32, (len(joints) - 1, 2), 0, len(joints) - 1)
    ground = saved.array("ground", np.int32, (2,), 0, n_dims - 1)
    heading = saved.array("heading", np.float32, (2,))
    if ground[0] == ground[1] or not heading.any():
        raise ValueError("ground and heading give no direction")
    return Body(
        joints,
        bones,
        saved.array("lengths", np.float32, (len(bones),), 0),
        saved.number("unit", _SMALLEST_UNIT, 4 * MAX_COORDINATE),
        saved.array("sides", np.int32, (None, 2), 0, len(joints) - 1),
        ground,
        heading,
    )


def mean_of_seen(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean of what is not NaN, or 0 where nothing is."""
    seen = values == values
    return np.where(seen, values, 0).sum(axis) / np.maximum(seen.sum(axis), 1).astype(values.dtype)


def twin_joints(skeleton: Skeleton | None, joints: np.ndarray) -> np.ndarray:
    """For each used joint, the position of its mirror image among them, or its own."""
    places = {joint: place for place, joint in enumerate(joints.tolist())}
    return np.array(
        [places.get(skeleton.mirror[j], i) if skeleton else i for j, i in places.items()]
    )


def twin_bones(bones: np.ndarray, twins: np.ndarray) -> np.ndarray:
    places = {(parent, child): place for place, (parent, child) in enumerate(bones.tolist())}
    return np.array([places.get((twins[p], twins[c]), i) for (p, c), i in places.items()], int)


def _sample_poses(batch: Packed) -> tuple[np.ndarray, np.ndarray]:
    """Poses from all over the batch, and the clip of each."""
    # Golden-ratio steps spread evenly, yet never fall in with the clips' own length.
    picks = (np.arange(_N_POSES) * (5**0.5 - 1) / 2 % 1 * len(batch.frames)).astype(int)
    poses = batch.frames[picks].astype(np.float64)
    poses[np.isnan(poses).any(2)] = np.nan
    return poses, np.searchsorted(batch.offsets, picks, "right") - 1


def _lines(poses: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return poses[:, pairs[:, 1]] - poses[:, pairs[:, 0]]


def _distances(poses: np.ndarray, joint: int) -> np.ndarray:
    """How far each joint strays from `joint`; huge for those never seen with it."""
    offsets = poses - poses[:, joint, None]
    squares = np.einsum("pjd,pjd->pj", offsets, offsets)
    return np.where(np.isnan(squares).all(0), 1e100, mean_of_seen(squares))


def _choose_joints(poses: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """At most MAX_JOINTS: limbs first, then whichever is farthest from those chosen."""
    n_joints = len(parents)
    if n_joints <= MAX_JOINTS:
        return np.arange(n_joints)
    is_end = ~np.isin(np.arange(n_joints), parents)
    in_mesh = (
        is_end & (np.bincount(parents[is_end] + 1, minlength=n_joints + 1) > _CROWD)[parents + 1]
    )
    is_unseen = np.isnan(poses[:, :, 0]).all(0)
    gaps, is_chosen = np.full(n_joints, np.inf), np.zeros(n_joints, bool)
    for _ in range(MAX_JOINTS):
        joint = np.lexsort((-gaps, in_mesh, is_unseen, is_chosen))[0]
        is_chosen[joint] = True
        gaps = np.minimum(gaps, _distances(poses[: _N_POSES // 16], joint))
    return np.flatnonzero(is_chosen)


def _join_up(poses: np.ndarray, skeleton: Skeleton, joints: np.ndarray) -> np.ndarray:
    """The skeleton's bones, and the shortest links that join whatever they leave apart."""
    places = {joint: place for place, joint in enumerate(joints.tolist())}
    bones = [(places[p], places[c]) for p, c in skeleton.bones if p in places and c in places]
    if len(bones) < len(joints) - 1:
        parts = np.arange(len(joints))
        for parent, child in bones:
            parts[parts == parts[child]] = parts[parent]
        costs = np.array([_distances(poses, joint) for joint in range(len(joints))])
        while len(bones) < len(joints) - 1:
            shortest = np.where(parts[:, None] == parts, np.inf, costs).argmin()
            parent, child = divmod(int(shortest), len(joints))
            bones.append((parent, child))
            parts[parts == parts[child]] = parts[parent]
    return np.array(bones, int).reshape(-1, 2)


def _radius(poses: np.ndarray) -> float:
    """The spread of the joints in a pose or, for a lone point, of its places."""
    for axis in (1, 0):
        offsets = poses - np.expand_dims(mean_of_seen(poses, axis), axis)
        radii = np.sqrt(mean_of_seen((offsets**2).sum(2), axis))
        if (radii > _SMALLEST_UNIT).any():
            return float(radii[radii > _SMALLEST_UNIT].mean())
    return 1.0
