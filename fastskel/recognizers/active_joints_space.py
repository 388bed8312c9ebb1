"""Learning the space in which Active Joints measures distances between windows.

The paper's long feature vectors are brought to a common scale and projected: first on their
principal components, then on the directions that best tell the classes' stages apart.
"""

import numpy as np
from numba import int64

from .._core.jit import kernel
from .._core.memory import aligned_empty, carve
from .._core.threads import map_chunks
from .._core.vectors import LANES, load, store
from ..data.clips import Packed, clip_at
from ..features.windows_tiles import Starting, gather, group_starts
from ..learners.bases import orthonormal
from .active_joints_encoder import (
    Encoder,
    clip_ns,
    encode,
    joint_features,
    most_windows,
    prepare,
    prepared_size,
)

N_PRINCIPAL, N_COMPONENTS = 96, 48
# Each group's share of the distance, as a standard deviation. Haar and cosine coefficients say the
# same thing twice, and phase is mostly noise.
GROUP_WEIGHTS = (0.7, 0.7, 0.3, 0.15, 1.3, 0.3, 0.3, 0.3)
SHRINKAGE = 0.25  # of the spread within a stage, towards a sphere
_SAMPLED_CLIPS, _SAMPLED_VALUES, _SAMPLED_FRAMES = 128, 2**24, 512
_LEAST_VARIANCE = 1e-6  # in body sizes: what varies less is not magnified


def usual_pose(batch: Packed, is_torso: np.ndarray) -> np.ndarray:
    """Each joint's usual direction from the torso, at its usual share of the mean distance."""
    frames = batch.frames[:: 1 + len(batch.frames) // _SAMPLED_FRAMES].astype(float)
    seen = ~np.isnan(frames).any(axis=2, keepdims=True)
    frames = np.where(seen, frames, 0)
    anchors = seen & is_torso[:, None]
    anchors = np.where(anchors.any(axis=1, keepdims=True), anchors, seen)
    offsets = (frames - _mean(frames, anchors, 1)) * seen
    distances = np.linalg.norm(offsets, axis=2, keepdims=True)
    sizes = np.maximum(_mean(distances, seen, 1), 1e-30)
    direction, distance = _mean(offsets / sizes, seen, 0)[0], _mean(distances / sizes, seen, 0)[0]
    pose = direction * distance / np.maximum(np.linalg.norm(direction, axis=1)[:, None], 1e-30)
    return pose.astype(np.float32)


def _mean(values: np.ndarray, where: np.ndarray, axis: int) -> np.ndarray:
    counts = np.maximum(where.sum(axis, keepdims=True), 1)
    return (values * where).sum(axis, keepdims=True) / counts


@kernel
def _sample_clips(
    encoder: Encoder, batch: Packed, picks: np.ndarray, out: np.ndarray, work: np.ndarray
) -> None:
    """Fill (clips, joints, features + 1, LANES) from windows spread evenly over each clip.

    The last feature is 1 for an active joint. An inactive one is left as it is.
    """
    for index in range(len(picks)):
        clip = prepare(encoder, clip_at(batch, picks[index]), work)
        last = (clip.n_windows - 1) * encoder.step
        at = Starting(int64(0), last / (LANES - 1), last)
        gather(clip.tracks[len(clip.energy)], at, clip.tiles.torso)
        for joint in range(len(clip.energy)):
            if clip.energy[joint] >= clip.threshold:
                joint_features(encoder, clip, joint, at)
                for row in range(out.shape[2]):
                    store(out[index, joint], row * LANES, load(clip.tiles.features, row * LANES))


def _sample(encoder: Encoder, batch: Packed, picks: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """(joints, features + 1, windows) from the first few of the picked clips."""
    shape = (*encoder.projection.shape[:2], LANES)
    picks = picks[: min(max(_SAMPLED_VALUES // int(np.prod(shape)), 8), _SAMPLED_CLIPS)]
    sample = np.empty((*shape[:2], len(picks), LANES), np.float32)
    size = prepared_size(encoder, int(np.diff(batch.offsets)[picks].max()))

    def describe(start: int, stop: int) -> None:
        part = np.zeros((stop - start, *shape), np.float32)
        _sample_clips(encoder, batch, picks[start:stop], part, aligned_empty(size))
        sample[:, :, start:stop] = part.transpose(1, 2, 0, 3)

    map_chunks(describe, len(picks), n_jobs, 4 * clip_ns(encoder, batch) + 30 * shape[0] * shape[1])
    return sample.reshape(*shape[:2], -1)


def _feature_scales(variances: np.ndarray, window: int, n_dims: int) -> np.ndarray:
    """A factor for each feature, shared by the joints, from their summed variances.

    It goes half of the way to equal variances within a group, which then gets its weight.
    """
    variances = np.maximum(variances, _LEAST_VARIANCE)
    starts, scales = np.array(group_starts(window, n_dims)), variances**-0.25
    spreads = np.sqrt(np.add.reduceat(variances * scales**2, starts[:-1]))
    return scales * (GROUP_WEIGHTS / spreads).repeat(np.diff(starts))


def principal_projection(
    encoder: Encoder,
    batch: Packed,
    picks: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> np.ndarray:
    """(joints, features + 1, N_PRINCIPAL). An inactive joint sits at its features' mean."""
    sample = _sample(encoder, batch, picks, n_jobs)
    features, is_active = sample[:, :-1], sample[:, -1:]
    means = features.sum(axis=2, keepdims=True) / np.maximum(is_active.sum(2, keepdims=True), 1)
    for joint, rows in enumerate(features):
        rows -= means[joint] * is_active[joint]
    is_active[:] = 0
    variances = np.einsum("jfw,jfw->f", features, features) / sample.shape[2]
    scales = _feature_scales(variances, len(encoder.basis), encoder.rest.shape[1])
    features *= scales.astype(np.float32)[:, None]
    axes = _principal_axes(sample.reshape(-1, sample.shape[2]), rng)
    projection = axes.reshape(*sample.shape[:2], -1)
    projection[:, :-1] *= scales[:, None]
    projection[:, -1] = -(means * projection[:, :-1]).sum(axis=1)
    return projection


def _principal_axes(columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """About the leading axes of (features, samples), by a randomised power iteration."""
    axes = orthonormal(columns @ rng.standard_normal((columns.shape[1], N_PRINCIPAL), np.float32))
    return orthonormal(columns @ (columns.T @ axes))


@kernel
def _encode_clips(
    encoder: Encoder,
    batch: Packed,
    picks: np.ndarray,
    lengths: np.ndarray,
    out: np.ndarray,
    work: np.ndarray,
) -> int:
    """Fill `out` with one row a window, and `lengths` with their numbers. Returns the total."""
    width, n_rows = out.shape[1], 0
    points, work = carve(work, (width, LANES))
    for index in range(len(picks)):
        clip = prepare(encoder, clip_at(batch, picks[index]), work)
        lengths[index] = clip.n_windows
        for first in range(0, clip.n_windows, LANES):
            encode(encoder, clip, first, points)
            for place in range(min(LANES, clip.n_windows - first)):
                for component in range(width):
                    out[n_rows, component] = points[component, place]
                n_rows += 1
    return n_rows


def encode_clips(
    encoder: Encoder, batch: Packed, picks: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The points of the picked clips' windows, end to end, and how many each clip has."""
    n_frames, width = np.diff(batch.offsets)[picks], encoder.projection.shape[2]
    lengths = np.empty(len(picks), np.int64)

    def run(start: int, stop: int) -> np.ndarray:
        longest = int(n_frames[start:stop].max())
        work = aligned_empty(width * LANES + prepared_size(encoder, longest))
        out = np.empty(
            (sum(most_windows(encoder, n) for n in n_frames[start:stop].tolist()), width),
            np.float32,
        )
        n_points = _encode_clips(encoder, batch, picks[start:stop], lengths[start:stop], out, work)
        return out[:n_points]

    return np.concatenate(map_chunks(run, len(picks), n_jobs, clip_ns(encoder, batch))), lengths


def discriminant_axes(points: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """(N_PRINCIPAL, N_COMPONENTS): regularised linear discriminants of each window's stage."""
    centred = points - points.mean(axis=0, dtype=float).astype(np.float32)
    sizes = np.bincount(stages)
    sums = np.zeros((len(sizes), points.shape[1]))
    _add_rows(centred, stages, sums)
    between = sums.T @ (sums / np.maximum(sizes, 1)[:, None]) / len(points)
    overall = (centred.T @ centred).astype(float) / len(points)
    spreads, turn = np.linalg.eigh(overall - between)
    # With a clip or two a class there is no spread to speak of, and the sphere takes over.
    sphere = SHRINKAGE * max(spreads.mean(), 0.05 * np.trace(overall) / len(overall), 1e-12)
    whitening = turn / np.sqrt(np.maximum(spreads, 0) + sphere)
    # Where the stages give too few directions, those of most variance follow.
    _, axes = np.linalg.eigh(whitening.T @ (between + 1e-3 * overall) @ whitening)
    return (whitening @ axes[:, -N_COMPONENTS:]).astype(np.float32)


@kernel
def _add_rows(rows: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(rows)):
        row, target = rows[index], sums[groups[index]]
        for column in range(len(row)):
            target[column] += row[column]
