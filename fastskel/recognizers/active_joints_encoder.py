"""From a clip to one point a window: the space in which Active Joints keeps its codebook."""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import inlined, piece
from .._core.memory import carve, padded
from .._core.vectors import (
    LANES,
    Vec,
    absolute,
    fma,
    lane,
    lane_index,
    load,
    load_part,
    select,
    splat,
    sqrt,
    store,
    store_part,
    total,
)
from ..data.clips import Packed
from ..data.gaps import fill_gaps, has_gaps
from ..features.energy import activity_threshold, measure_energy
from ..features.windows import carve_tracks, lay_torso, lay_tracks, mark_anchors, tracks_size
from ..features.windows_tiles import (
    Describer,
    Starting,
    carve_describer,
    clear,
    describe_joint,
    describer_size,
    gather,
    group_starts,
    multiply,
)

_STILL = 1e-9  # a squared length, in body sizes, that compression does not magnify further
_TINY = 1e-15  # a size whose square float32 can just hold


class Encoder(NamedTuple):
    basis: np.ndarray  # (window, coefficients), see `describe_joint`
    step: int
    max_frames: int  # a longer clip is sped up to this length
    alpha: float
    is_torso: np.ndarray  # (joints,)
    rest: np.ndarray  # (joints, dims): a usual pose, from the torso and in body sizes
    projection: np.ndarray  # (joints, features + 1, components); the last row is a constant term


class Prepared(NamedTuple):
    """A clip that is ready to be described."""

    tracks: np.ndarray  # see `carve_tracks`; in body sizes
    means: np.ndarray  # (joints, dims)
    energy: np.ndarray  # (joints,), negative where missing
    threshold: float  # the least energy of an active joint
    n_windows: int
    tiles: Describer


@inlined
def most_windows(encoder: Encoder, n_frames: int) -> int:
    """How many windows a clip has, if none of its frames is untracked."""
    return (min(n_frames, encoder.max_frames) + encoder.step - 1) // encoder.step


def clip_ns(encoder: Encoder, batch: Packed) -> float:
    """A rough cost of encoding one clip."""
    n_frames = len(batch.frames) / batch.n_clips
    n_tiles = 1 + min(n_frames, encoder.max_frames) / encoder.step / LANES
    n_terms = encoder.projection.size + encoder.rest.size * encoder.basis.size
    return n_frames * encoder.rest.size + n_tiles * n_terms / 6


@piece
def prepared_size(encoder: Encoder, n_frames: int) -> int:
    n_joints, n_dims = encoder.rest.shape
    n_kept = min(n_frames, encoder.max_frames)
    size = tracks_size(n_joints, n_dims, n_kept + len(encoder.basis))
    size += describer_size(encoder.basis, n_dims) + 3 * padded(n_joints * n_dims)
    return size + padded(n_frames * n_joints * n_dims) + padded(n_kept * n_joints * n_dims)


@piece
def prepare(encoder: Encoder, clip: np.ndarray, work: np.ndarray) -> Prepared:
    """Mend, shorten and scale a clip. Windows are centred on its frames, so any length works."""
    n_joints, n_dims = encoder.rest.shape
    energy, work = carve(work, (n_joints,))
    anchors, work = carve(work, (n_joints,))
    means, work = carve(work, (n_joints, n_dims))
    tiles, work = carve_describer(work, encoder.basis, n_dims)
    frames = clip
    if has_gaps(clip):
        mended, work = carve(work, clip.shape)
        frames = mended[: fill_gaps(clip, mended)]
    measure_energy(frames, energy)
    if len(frames) > encoder.max_frames:
        shortened, work = carve(work, (encoder.max_frames, n_joints, n_dims))
        _resample(frames, shortened)
        frames = shortened
    window, n_windows = len(encoder.basis), most_windows(encoder, len(frames))
    length = (n_windows - 1) * encoder.step + window
    tracks, _ = carve_tracks(work, frames, length)
    lay_tracks(frames, (length - len(frames) + 1) // 2, tracks)
    mark_anchors(frames, encoder.is_torso, anchors)
    lay_torso(anchors, tracks)
    _scale(encoder.rest, anchors, energy, tracks, length, means)
    threshold = activity_threshold(energy, encoder.alpha)
    return Prepared(tracks, means, energy, threshold, n_windows, tiles)


@piece
def _resample(frames: np.ndarray, out: np.ndarray) -> None:
    size = frames.shape[1] * frames.shape[2]
    for frame in range(len(out)):
        position = frame * (len(frames) - 1) / (len(out) - 1)
        before = min(int(position), len(frames) - 2)
        for start in range(0, size, LANES):
            a = load_part(frames, before * size + start, size - start)
            b = load_part(frames, (before + 1) * size + start, size - start)
            store_part(out, frame * size + start, size - start, fma(b - a, position - before, a))


@inlined
def _mean_distance(track: np.ndarray, other: np.ndarray, length: int) -> float:
    distances = splat(track, 0)
    for start in range(0, length, LANES):
        squares = splat(track, 0)
        for axis in range(len(track)):
            gap = load_part(track[axis], start, length - start)
            gap -= load_part(other[axis], start, length - start)
            squares = fma(gap, gap, squares)
        distances += sqrt(squares)
    return total(distances) / length


@inlined
def _anchor_offset(rest: np.ndarray, anchors: np.ndarray) -> Vec:
    """Where the joints that stand in for a missing torso lie from it, with an axis in each lane."""
    offset, n_dims = splat(rest, 0), rest.shape[1]
    for joint in range(len(anchors)):
        offset += load_part(rest, joint * n_dims, n_dims) * anchors[joint]
    return offset


@piece
def _body_size(
    rest: np.ndarray, anchors: np.ndarray, energy: np.ndarray, tracks: np.ndarray, length: int
) -> float:
    """The joints' distance from the torso, over that of the same joints in the usual pose."""
    n_joints, n_dims = rest.shape
    anchor = _anchor_offset(rest, anchors)
    reach, usual, swing = 0.0, 0.0, 0.0
    for joint in range(n_joints):
        if energy[joint] >= 0:
            reach += _mean_distance(tracks[joint], tracks[n_joints], length)
            offset = load_part(rest, joint * n_dims, n_dims) - anchor
            usual += math.sqrt(total(offset * offset))
    for axis in range(n_dims):
        torso = tracks[n_joints, axis]
        for frame in range(length):
            swing = max(swing, abs(torso[frame] - torso[0]))
    if usual > 1e-3 and reach > 1e-6 * swing + _TINY:
        return reach / usual
    return max(swing + reach, _TINY)  # a lone point has no size but that of its path


@piece
def _scale(
    rest: np.ndarray,
    anchors: np.ndarray,
    energy: np.ndarray,
    tracks: np.ndarray,
    length: int,
    means: np.ndarray,
) -> None:
    """Measure the tracks in body sizes from where the torso starts, and take their means."""
    n_joints, n_dims = rest.shape
    factor = 1 / _body_size(rest, anchors, energy, tracks, length)
    for axis in range(n_dims):
        origin = tracks[n_joints, axis, 0]
        for joint in range(n_joints + 1):
            shift = 0.0 if joint < n_joints else lane(_anchor_offset(rest, anchors), axis)
            track, sums = tracks[joint, axis], splat(tracks, 0)
            for start in range(0, len(track), LANES):
                values = (load(track, start) - origin) * factor - shift
                store(track, start, values)
                sums += select(lane_index(track) < length - start, values, 0)
            if joint < n_joints:
                means[joint, axis] = total(sums) / length


@piece
def _compress(features: np.ndarray, first: int, count: int, n_dims: int) -> None:
    """Take the square root of the length of `count` vectors, whose axes are `count` rows apart."""
    for row in range(first, first + count):
        squares = splat(features, _STILL)
        for axis in range(n_dims):
            value = load(features, (row + axis * count) * LANES)
            squares = fma(value, value, squares)
        factor = 1 / sqrt(sqrt(squares))
        for axis in range(n_dims):
            at = (row + axis * count) * LANES
            store(features, at, load(features, at) * factor)


@piece
def joint_features(encoder: Encoder, clip: Prepared, joint: int, at: Starting) -> None:
    """Fill `clip.tiles.features`, compressed so that large moves do not drown small ones."""
    tiles, n_dims, window = clip.tiles, clip.means.shape[1], len(encoder.basis)
    gather(clip.tracks[joint], at, tiles.samples)
    describe_joint(encoder.basis, tiles, clip.means[joint])
    starts = group_starts(window, n_dims)
    for first, stop in (
        (starts.haar, starts.dct),
        (starts.dct, starts.magnitude),
        (starts.magnitude, starts.phase),
        (starts.displacement, starts.range),
        (starts.range, starts.end),
    ):
        _compress(tiles.features, first, (stop - first) // n_dims, n_dims)
    for row in range(starts.covariance, starts.displacement):
        value = load(tiles.features, row * LANES)
        store(tiles.features, row * LANES, value / sqrt(absolute(value) + _STILL))
    store(tiles.features, starts.end * LANES, splat(tiles.features, 1))


@piece
def encode(encoder: Encoder, clip: Prepared, first_window: int, points: np.ndarray) -> None:
    """Fill the tile `points` for the windows from `first_window` on, from active joints alone."""
    step = encoder.step
    at = Starting(first_window * step, float(step), (clip.n_windows - 1) * step)
    gather(clip.tracks[len(clip.energy)], at, clip.tiles.torso)
    clear(points)
    for joint in range(len(clip.energy)):
        if clip.energy[joint] >= clip.threshold:
            joint_features(encoder, clip, joint, at)
            multiply(encoder.projection[joint], clip.tiles.features, points)
