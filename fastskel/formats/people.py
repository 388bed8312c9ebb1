"""Telling people apart from frame to frame, and ranking them by prominence."""

from typing import NamedTuple

import numpy as np

from ..data.dataset import MAX_COORDINATE
from .recording import MIN_CONFIDENCE

MAX_PEOPLE = 100  # in one frame
_MEMORY = 30  # frames for which a person may be out of sight
_MAX_STEP = 0.9  # the mean move of the joints, in radii of the body
_MAX_GROWTH = 2.0
_MIN_OVERLAP = 0.3  # of the smaller box
_POSES_IN_A_BOX = 5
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
        is_seen = (np.abs(points) < MAX_COORDINATE) & (points != 0) & (points != -1 - 1j)
        if coords.endswith("c"):
            is_seen &= ~((poses[..., -1] > 0) & (poses[..., -1] < MIN_CONFIDENCE))
        return Crowd(np.where(is_seen, points, 0), is_seen, ids)

    def are_several(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Whether most of these pairs of poses are too far apart to be of one person."""
        return bool(np.mean(_steps(self.points, self.is_seen, first, second) >= _MAX_STEP) > 0.5)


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
    if crowd.ids is None:
        ids = _rejoin(points, is_seen, frames, _follow(points, is_seen, frames))
    else:
        ids = crowd.ids[poses]
    order = np.argsort(ids, kind="stable")
    points, is_seen = points[order], is_seen[order]
    _, starts, counts = np.unique(ids[order], return_index=True, return_counts=True)
    sizes = np.add.reduceat(_radii(points, is_seen), starts) / counts
    sightings = np.add.reduceat(is_seen, starts, dtype=np.float32)
    homes = np.add.reduceat(points, starts) / np.maximum(sightings, 1)
    strays = (np.abs(points - homes.repeat(counts, axis=0)) * is_seen).sum(1)
    motions = np.add.reduceat(strays, starts) / sightings.sum(1)
    prominence = np.sqrt(sightings.sum(1)) * (sizes + 2 * motions)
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
    """Each pose's id: the first of its chain. Links neighbouring frames, then across gaps."""
    before, after = [-1] * len(points), [-1] * len(points)
    for reach in (1, _MEMORY):
        ends, starts = (np.flatnonzero(np.less(links, 0)) for links in (after, before))
        old, new = _pairs(frames[ends], frames[starts], 1, reach)
        old, new = ends[old], starts[new]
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


def _rejoin(
    points: np.ndarray, is_seen: np.ndarray, frames: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """Join chains where one begins, at the same size and in the same place, as another ends.

    In a fall, say, an estimator garbles a body for a moment or reports it twice. Someone who was
    in view long before, or stands beside it, never takes over.
    """
    order = np.argsort(ids, kind="stable")
    starts, firsts = np.unique(ids[order], return_index=True)
    if len(starts) == 1:
        return ids
    chains = dict(zip(starts.tolist(), np.split(order, firsts[1:]), strict=True))
    lasts = np.append(firsts[1:], len(order)) - 1
    ends, reach = order[lasts], np.minimum(np.arange(_POSES_IN_A_BOX), (lasts - firsts)[:, None])
    heads, tails = order[firsts[:, None] + reach], order[lasts[:, None] - reach]
    old, new = _pairs(frames[ends], frames[starts], -_MEMORY, _MEMORY)
    boxes = _boxes(points, is_seen, tails)[..., old], _boxes(points, is_seen, heads)[..., new]
    gains = frames[ends[new]] - frames[ends[old]]
    pairs = np.flatnonzero((gains > 0) & (new > old) & _coincide(*boxes))
    pairs = pairs[np.argsort(-gains[pairs], kind="stable")]
    heirs: dict[int, list[int]] = {}
    for end, start in zip(ends[old[pairs]].tolist(), starts[new[pairs]].tolist(), strict=True):
        heirs.setdefault(end, []).append(start)
    for start in starts.tolist():
        end = chains.pop(start, [-1])[-1]
        while (heir := next(filter(chains.__contains__, heirs.get(end, [])), None)) is not None:
            chain = chains.pop(heir)
            ids[chain[frames[chain] > frames[end]]], end = start, chain[-1]
    return ids


def _boxes(points: np.ndarray, is_seen: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(low and high, x and y, groups): the box around each group of poses."""
    seen = np.where(is_seen[groups], points[groups], complex(np.nan, np.nan))
    axes = np.array([seen.real, seen.imag])
    return np.array([np.fmin.reduce(axes, (2, 3)), np.fmax.reduce(axes, (2, 3))])


def _coincide(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether two boxes are of like size and overlap well."""
    shared = np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])
    sides = np.stack([first[1] - first[0], second[1] - second[0]], axis=1)
    areas, diagonals = sides.prod(0), np.hypot(*sides)
    is_alike = diagonals.max(0) < _MAX_GROWTH * diagonals.min(0)
    return is_alike & (np.maximum(shared, 0).prod(0) > _MIN_OVERLAP * areas.min(0))


def _pairs(
    ends: np.ndarray, starts: np.ndarray, least: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Indices into `ends` and the rising `starts`, where the start is `least` to `most` later."""
    first = starts.searchsorted(ends + least)
    counts = np.minimum(starts.searchsorted(ends + most, "right") - first, 2 * MAX_PEOPLE)
    later = np.arange(counts.sum()) - (counts.cumsum() - counts - first).repeat(counts)
    return np.arange(len(ends)).repeat(counts), later


def _steps(points: np.ndarray, is_seen: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """How far the joints seen in both poses moved, in radii; infinite if the sizes disagree."""
    shared, was, now = is_seen[old] & is_seen[new], points[old], points[new]
    radii = _radii(was, shared), _radii(now, shared)
    larger = np.maximum(*radii)
    moves = np.einsum("ij,ij->i", np.abs(now - was), shared) / np.maximum(shared.sum(1), 1)
    is_alike = larger < _MAX_GROWTH * np.minimum(*radii)
    return np.divide(moves, larger, out=np.full(len(old), np.inf), where=is_alike)
