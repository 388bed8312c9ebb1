"""How far each joint travels, and which joints are therefore active."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import encode_labels, real_number
from .._core.jit import inlined, kernel, piece
from .._core.memory import flat
from .._core.threads import map_chunks
from .._core.vectors import LANES, Vec, fma, lane, load_part, splat, sqrt
from ..data.clips import Clips, Packed, clip_at, is_seen, pack

UNSEEN = -1.0  # the energy, inside the package, of a joint that is missing throughout
_EVERY_JOINT = 1e30  # an alpha that puts the threshold below any energy
_STEPS_PER_SUM = 128  # few enough for float32


def joint_energy(clips: Clips, *, n_jobs: int | None = None) -> np.ndarray:
    """(clips, joints): each joint's share of the distance that all joints travel.

    A joint goes straight across a gap. One never seen has 0, as have all if nothing moves.
    """
    return np.maximum(energies(pack(clips), n_jobs), 0)


def select_active_joints(
    clips: Clips,
    alpha: float | None = 0.372,
    labels: ArrayLike | None = None,
    *,
    n_jobs: int | None = None,
) -> np.ndarray:
    """(clips, joints) booleans: the joints whose energy reaches `mean - alpha * std`.

    With `labels`, a row for each class in sorted order, from its mean energies. A joint never seen
    is inactive, and left out of the mean and std. The joint that moves most is always active, and
    with `alpha=None` so is every joint seen.
    """
    checked = as_alpha(alpha)
    shares = energies(pack(clips), n_jobs)
    if labels is not None:
        shares = class_energies(shares, encode_labels(labels, len(shares))[1])
    return active_rows(shares, checked)


def as_alpha(alpha: float | None) -> float:
    return _EVERY_JOINT if alpha is None else real_number("alpha, unless None,", alpha)


def energies(batch: Packed, n_jobs: int | None) -> np.ndarray:
    shares = np.empty((batch.n_clips, batch.frames.shape[1]), np.float32)
    map_chunks(
        lambda start, stop: _measure_clips(batch, start, shares[start:stop]),
        batch.n_clips,
        n_jobs,
        item_ns=50 + batch.frames.size / batch.n_clips / 4,
    )
    return shares


def class_energies(shares: np.ndarray, codes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(codes)
    grouped, starts = shares[codes.argsort(kind="stable")], sizes.cumsum() - sizes
    means = np.add.reduceat(np.maximum(grouped, 0), starts, dtype=float) / sizes[:, None]
    return np.where(np.maximum.reduceat(grouped, starts) >= 0, means, UNSEEN).astype(np.float32)


@kernel
def _measure_clips(batch: Packed, start: int, shares: np.ndarray) -> None:
    for index in range(len(shares)):
        measure_energy(clip_at(batch, start + index), shares[index])


@inlined
def _distances(clip: np.ndarray, first: int, count: int, frames: tuple[int, int]) -> Vec:
    """The way travelled by `count` joints from `first`, each in the lane of its x coordinate."""
    values, n_dims = flat(clip), clip.shape[2]
    n_lanes, stride = (count - 1) * n_dims + 1, clip.shape[1] * n_dims
    travelled = splat(values, 0)
    for frame in range(frames[0], frames[1]):
        at, squares = frame * stride + first * n_dims, splat(values, 0)
        for axis in range(n_dims):
            move = load_part(values, at + stride + axis, n_lanes)
            move -= load_part(values, at + axis, n_lanes)
            squares = fma(move, move, squares)
        travelled += sqrt(squares)
    return travelled


@piece
def _distance_across_gaps(clip: np.ndarray, joint: int) -> float:
    travelled, last_seen = 0.0, -1
    for frame in range(len(clip)):
        if is_seen(clip, frame, joint):
            squares = 0.0
            for axis in range(clip.shape[2] if last_seen >= 0 else 0):
                move = clip[frame, joint, axis] - clip[last_seen, joint, axis]
                squares += move * move
            travelled, last_seen = travelled + math.sqrt(squares), frame
    return travelled if last_seen >= 0 else UNSEEN


@piece
def measure_energy(clip: np.ndarray, shares: np.ndarray) -> None:
    n_frames, n_joints, n_dims = clip.shape
    per_vector, summed = LANES // n_dims, 0.0
    for joint in range(n_joints):
        shares[joint] = 0
    for block in range((n_frames + _STEPS_PER_SUM - 1) // _STEPS_PER_SUM):
        frames = block * _STEPS_PER_SUM, min((block + 1) * _STEPS_PER_SUM, n_frames - 1)
        for group in range((n_joints + per_vector - 1) // per_vector):
            first = group * per_vector
            count = min(per_vector, n_joints - first)
            travelled = _distances(clip, first, count, frames)
            for place in range(count):
                shares[first + place] += lane(travelled, place * n_dims)
    for joint in range(n_joints):
        if not shares[joint] > 0:  # it has a gap, or the clip has no second frame to show one
            shares[joint] = _distance_across_gaps(clip, joint)
        summed += max(shares[joint], 0)
    for joint in range(n_joints):
        if shares[joint] > 0:
            shares[joint] /= summed


@piece
def activity_threshold(shares: np.ndarray, alpha: float) -> float:
    """The least energy of an active joint."""
    n_seen, summed, greatest, squares = 0, 0.0, 0.0, 0.0
    for joint in range(len(shares)):
        n_seen += shares[joint] >= 0
        summed += max(shares[joint], 0.0)
        greatest = max(greatest, shares[joint])
    mean = summed / max(n_seen, 1)
    for joint in range(len(shares)):
        if shares[joint] >= 0:
            squares += (shares[joint] - mean) * (shares[joint] - mean)
    return min(max(mean - alpha * math.sqrt(squares / max(n_seen, 1)), 0.0), greatest)


@kernel
def _select_rows(shares: np.ndarray, alpha: float, active: np.ndarray) -> None:
    for row in range(len(shares)):
        threshold = activity_threshold(shares[row], alpha)
        for joint in range(shares.shape[1]):
            active[row, joint] = shares[row, joint] >= threshold


def active_rows(shares: np.ndarray, alpha: float) -> np.ndarray:
    active = np.empty(shares.shape, bool)
    _select_rows(shares, alpha, active)
    return active
