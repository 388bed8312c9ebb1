"""Telling people apart from frame to frame, and ranking them by prominence."""

from typing import NamedTuple

import numpy as np

from .recording import MIN_CONFIDENCE

MAX_PEOPLE = 100  # in one frame
_MEMORY = 30  # frames for which a person may be out of sight
_MAX_STEP = 0.9  # the mean move of the joints, in radii of the body
_MAX_GROWTH = 2.0
_PAIRS_PER_BLOCK = 4096


class Crowd(NamedTuple):
    """Poses of several people.

    points: (poses, joints) x + iy, which is 0 where `is_seen` is not set.
    ids: who each pose is, if the file says.
    """

    points: np.ndarray
    is_seen: np.ndarray
    ids: np.ndarray | None

    @staticmethod
    def of(poses: np.ndarray, coords: str, ids: np.ndarray | None = None) -> "Crowd":
        points = np.ascontiguousarray(poses[..., :2]).view(np.complex64)[..., 0]
        is_seen = (np.abs(points) < 1e12) & (points != 0)
        if coords.endswith("c"):
            is_seen &= ~((poses[..., -1] > 0) & (poses[..., -1] < MIN_CONFIDENCE))
        return Crowd(np.where(is_seen, points, 0), is_seen, ids)


class Person(NamedTuple):
    members: np.ndarray  # indices of poses, in order of time
    size: float  # the usual radius of the body
    motion: float  # how far its joints stray from their mean places


def rank_people(name: str, crowd: Crowd, poses: np.ndarray, frames: np.ndarray) -> list[Person]:
    """The people among `poses`, which were seen in rising `frames`; the most prominent first."""
    usable = np.flatnonzero(crowd.is_seen[poses].any(1))
    if not len(usable):
        return []
    poses, frames = poses[usable], frames[usable]
    if np.any(frames[MAX_PEOPLE:] == frames[:-MAX_PEOPLE]):
        raise ValueError(f"{name} has a frame with more than {MAX_PEOPLE} people, the limit")
    points, is_seen = crowd.points[poses], crowd.is_seen[poses]
    ids = _follow(points, is_seen, frames) if crowd.ids is None else crowd.ids[poses]
    order = np.argsort(ids, kind="stable")
    points, is_seen = points[order], is_seen[order]
    _, starts, counts = np.unique(ids[order], return_index=True, return_counts=True)
    sizes = np.add.reduceat(_radii(points, is_seen), starts) / counts
    sightings = np.add.reduceat(is_seen, starts, dtype=np.float32)
    homes = np.add.reduceat(points, starts) / np.maximum(sightings, 1)
    strays = (np.abs(points - homes.repeat(counts, axis=0)) * is_seen).sum(1)
    motions = np.add.reduceat(strays, starts) / sightings.sum(1)
    prominence = sightings.sum(1) * (sizes + 2 * motions)
    members = np.split(usable[order], starts[1:])
    return [
        Person(members[i], float(sizes[i]), float(motions[i]))
        for i in np.argsort(-prominence, kind="stable")
    ]


def _radii(points: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """The mean distance of each pose's seen joints from their centre."""
    weights = is_seen / np.maximum(is_seen.sum(1, np.float32, keepdims=True), 1)
    centres = np.einsum("ij,ij->i", points, weights)
    return np.einsum("ij,ij->i", np.abs(points - centres[:, None]), weights)


def _follow(points: np.ndarray, is_seen: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """An id for each pose. Links neighbouring frames, best match first, and then across gaps."""
    before, after = [-1] * len(points), [-1] * len(points)
    for reach in (1, _MEMORY):
        ends, starts = (np.flatnonzero(np.less(links, 0)) for links in (after, before))
        old, new = _pairs(frames, ends, starts, reach)
        costs = np.empty(len(old))
        for first in range(0, len(old), _PAIRS_PER_BLOCK):
            part = slice(first, first + _PAIRS_PER_BLOCK)
            costs[part] = _steps(points, is_seen, old[part], new[part])
        near = np.flatnonzero(costs < _MAX_STEP)
        near = near[np.argsort((costs + (frames[new] - frames[old]) / _MEMORY)[near])]
        for end, start in zip(old[near].tolist(), new[near].tolist(), strict=True):
            if after[end] < 0 and before[start] < 0:
                after[end], before[start] = start, end
    ids = list(range(len(points)))
    for pose, earlier in enumerate(before):
        if earlier >= 0:
            ids[pose] = ids[earlier]
    return np.array(ids)


def _pairs(
    frames: np.ndarray, ends: np.ndarray, starts: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each of `ends` with each of `starts` that comes at most `reach` frames later."""
    first = np.searchsorted(frames[starts], frames[ends], "right")
    counts = np.searchsorted(frames[starts], frames[ends] + reach, "right") - first
    counts = np.minimum(counts, 2 * MAX_PEOPLE)
    offsets = np.arange(counts.sum()) - (counts.cumsum() - counts - first).repeat(counts)
    return ends.repeat(counts), starts[offsets]


def _steps(points: np.ndarray, is_seen: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """How far the joints seen in both poses moved, in radii; infinite if the sizes disagree."""
    shared, was, now = is_seen[old] & is_seen[new], points[old], points[new]
    radii = _radii(was, shared), _radii(now, shared)
    larger = np.maximum(*radii)
    moves = np.einsum("ij,ij->i", np.abs(now - was), shared) / np.maximum(shared.sum(1), 1)
    is_alike = larger < _MAX_GROWTH * np.minimum(*radii)
    return np.divide(moves, larger, out=np.full(len(old), np.inf), where=is_alike)
