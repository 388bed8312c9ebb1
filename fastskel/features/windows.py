"""Features of a window that slides along each joint's trajectory."""

import functools
from typing import NamedTuple

import numpy as np
from numba import int64
from numpy.typing import ArrayLike

from .._core.checks import whole_number
from .._core.jit import inlined, kernel, piece
from .._core.memory import aligned_empty, carve, flat, padded
from .._core.threads import map_chunks
from .._core.tiles import transpose
from .._core.vectors import LANES, load, splat, store, store_part
from ..data.clips import is_seen, pack
from ..data.gaps import fill_gaps, has_gaps
from ..data.skeleton import Skeleton, SkeletonLike, as_skeleton
from .windows_tiles import (
    Starting,
    as_multiplier,
    carve_describer,
    clear,
    describe_joint,
    describer_size,
    gather,
    group_starts,
)

MAX_WINDOW = 256
_TORSOS = (
    ("torso",),
    ("spine",),
    ("belly",),
    ("neck", "pelvis"),
    ("left_shoulder", "right_shoulder", "left_hip", "right_hip"),
    ("left_shoulder", "right_shoulder"),
    ("wrist",),  # of a hand alone
)


def window_features(
    clip: ArrayLike,
    window: int = 8,
    overlap: int | None = None,
    *,
    active: ArrayLike | None = None,
    skeleton: SkeletonLike = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """One row a window: each joint's features in turn, or zeros if it is inactive or never seen.

    A joint has Haar and cosine coefficients, Fourier magnitudes and phases, its offsets from the
    torso, its covariances, its first move and its range: 114 values for 8 frames in 3D.
    Gaps are bridged, frames with no joint are left out, and a clip shorter than a window holds its
    last pose.

    Args:
        overlap: frames that neighbouring windows share; by default all but one.
        active: a boolean for each joint; by default all are active.
        skeleton: tells which joints are the torso. Without one it is the mean of all.
    """
    window, step = checked_window(window, overlap)
    frames = pack([clip]).frames
    _, n_joints, n_dims = frames.shape
    body, wanted = as_skeleton(skeleton), np.ones(n_joints, bool)
    if body is not None and len(body) != n_joints:
        raise ValueError(f"the clip has {n_joints} joints, but the skeleton has {len(body)}")
    if active is not None:
        wanted = np.array(active)
        if wanted.dtype != bool or wanted.shape != (n_joints,):
            raise ValueError(f"active must be {n_joints} booleans, one a joint")
    mended = np.empty_like(frames)
    if n_tracked := _mend(frames, mended):
        frames = mended[:n_tracked]
    n_windows = max(len(frames) - window, 0) // step + 1
    out = np.empty((n_windows, n_joints * group_starts(window, n_dims).end), np.float32)
    plan = _Plan(_multiplier(window), step, torso_joints(body, n_joints), wanted)
    size = describer_size(plan.basis, n_dims) + padded(n_joints) + LANES
    size += tracks_size(n_joints, n_dims, (LANES - 1) * step + window)
    map_chunks(
        lambda start, stop: _describe_windows(
            plan, frames[start * step :], out[start:stop], aligned_empty(size)
        ),
        n_windows,
        n_jobs,
        item_ns=out.shape[1] * (10 + window) / 60,
        multiple=LANES,
    )
    return out


def checked_window(window: int, overlap: int | None) -> tuple[int, int]:
    """The window's length, and the step from one window to the next."""
    window = whole_number("window", window, 2, MAX_WINDOW)
    overlap = window - 1 if overlap is None else whole_number("overlap", overlap, 0)
    if overlap >= window:
        raise ValueError(f"overlap ({overlap}) must be less than window ({window})")
    return window, window - overlap


@functools.lru_cache(16)
def torso_joints(skeleton: Skeleton | None, n_joints: int) -> np.ndarray:
    """Marks the joints whose mean is the torso; none, if their names do not tell."""
    is_torso = np.zeros(n_joints, bool)
    if skeleton is not None:
        for names in _TORSOS:
            if all(skeleton.find(name) is not None for name in names):
                is_torso[list(map(skeleton.index, names))] = True
                break
    return is_torso


def window_basis(window: int) -> np.ndarray:
    """The matrix that `describe_joint` asks for, before `as_multiplier`."""
    from ..transforms import cosine, fourier, wavelet  # a saved model needs none of them

    impulses = np.eye(window)
    impulses[0] = 1
    spectra = fourier.rfft(impulses)
    basis = np.hstack([wavelet.haar(impulses), cosine.dct(impulses), spectra.real, spectra.imag])
    return np.where(np.abs(basis) > 1e-9, basis, 0).astype(np.float32)


@functools.lru_cache(16)
def _multiplier(window: int) -> np.ndarray:
    return as_multiplier(window_basis(window))


@inlined
def tracks_size(n_joints: int, n_dims: int, n_frames: int) -> int:
    return (n_joints + 1) * n_dims * (padded(n_frames) + LANES)


@inlined
def carve_tracks(
    work: np.ndarray, clip: np.ndarray, n_frames: int
) -> tuple[np.ndarray, np.ndarray]:
    """Room for (joints + 1, dims, frames and some to spare). The last track is the torso's."""
    return carve(work, (clip.shape[1] + 1, clip.shape[2], padded(n_frames) + LANES))


@piece
def lay_tracks(frames: np.ndarray, lead: int, tracks: np.ndarray) -> None:
    """Put gapless frames in the joints' tracks from `lead` on, and hold the pose at both ends."""
    n_values, length = frames.shape[1] * frames.shape[2], tracks.shape[2]
    values = flat(tracks)
    transpose(flat(frames), n_values, values[lead:], length, (len(frames), n_values))
    for row in range(n_values):
        start, end = row * length, row * length + lead + len(frames)
        _fill(values, start, start + lead, values[start + lead])
        _fill(values, end, start + length, values[end - 1])


@inlined
def _fill(values: np.ndarray, start: int, stop: int, value: float) -> None:
    while start < stop:
        store_part(values, start, stop - start, splat(values, value))
        start += LANES


@piece
def mark_anchors(clip: np.ndarray, is_torso: np.ndarray, weights: np.ndarray) -> None:
    """Weights that average the torso joints of a gapless clip, or all seen if none of them is."""
    n_torso, n_seen = 0, 0
    for joint in range(len(weights)):
        weights[joint] = is_seen(clip, 0, joint)
        n_seen += weights[joint] > 0
        n_torso += weights[joint] > 0 and is_torso[joint]
    for joint in range(len(weights)):
        weights[joint] *= is_torso[joint] / n_torso if n_torso else 1 / n_seen


@piece
def lay_torso(weights: np.ndarray, tracks: np.ndarray) -> None:
    torso = tracks[len(weights)]
    for vector in range(torso.size // LANES):
        mean = splat(torso, 0)
        for joint in range(len(weights)):
            if weights[joint] > 0:
                mean += load(tracks[joint], vector * LANES) * weights[joint]
        store(torso, vector * LANES, mean)


class _Plan(NamedTuple):
    basis: np.ndarray
    step: int
    is_torso: np.ndarray
    is_active: np.ndarray


@kernel
def _mend(clip: np.ndarray, mended: np.ndarray) -> int:
    """The number of frames in `mended`, or 0 if the clip has no gaps."""
    return fill_gaps(clip, mended) if has_gaps(clip) else 0


@kernel
def _describe_windows(plan: _Plan, clip: np.ndarray, out: np.ndarray, work: np.ndarray) -> None:
    n_joints, n_dims, window = clip.shape[1], clip.shape[2], len(plan.basis)
    tiles, work = carve_describer(work, plan.basis, n_dims)
    anchors, work = carve(work, (n_joints,))
    origin, work = carve(work, (n_dims,))
    for axis in range(n_dims):
        origin[axis] = 0
    mark_anchors(clip, plan.is_torso, anchors)
    n_features = group_starts(window, n_dims).end
    for first in range(0, len(out), LANES):
        count = min(LANES, len(out) - first)
        at = Starting(int64(0), float(plan.step), (count - 1) * plan.step)
        tracks, _ = carve_tracks(work, clip, at.last + window)
        lay_tracks(clip[first * plan.step :][: at.last + window], at.first, tracks)
        lay_torso(anchors, tracks)
        gather(tracks[n_joints], at, tiles.torso)
        for joint in range(n_joints):
            if plan.is_active[joint] and is_seen(clip, 0, joint):
                gather(tracks[joint], at, tiles.samples)
                describe_joint(plan.basis, tiles, origin)
            else:
                clear(tiles.features)
            target = flat(out[first:])[joint * n_features :]
            transpose(flat(tiles.features), LANES, target, out.shape[1], (n_features, count))
