"""Tracks as channels: where each bone points, and which way each joint moves.

Every direction is split into its six halves (right, left, up, down, near, far; four in 2D), so
that a product of two channels can tell "both rise" from "both fall".
"""

import math

import numpy as np

from .._core.jit import inlined, piece
from .._core.memory import carve, padded
from .._core.vectors import LANES, Vec, load, maximum, splat, store, total
from .body import Body, twin_bones
from .tracks import (
    N_STEPS,
    TRACK_LENGTH,
    difference,
    mean_over_steps,
    norm,
    trace,
    track_start,
    tracks_workspace_size,
)

# Lengths are in body radii. An arrow of the "soft" length counts half, so noise has no direction.
BONE_WEIGHT = 0.8
SOFT_BONE = 0.03
SOFT_MOVE = 0.3
LEAST_RANGE = 0.025


@inlined
def count_channels(n_joints: int, n_dims: int) -> int:
    return (2 * n_joints - 1) * 2 * n_dims


@inlined
def channels_workspace_size(n_frames: int, n_joints: int) -> int:
    own = padded(n_joints * 3 * TRACK_LENGTH) + padded(n_joints)
    return own + tracks_workspace_size(n_frames, n_joints)


@piece
def fill_channels(body: Body, clip: np.ndarray, out: np.ndarray, work: np.ndarray) -> None:
    """Fill the first rows of `out`, (channels, N_STEPS): bones, then joints; NaN if unseen."""
    n_joints, n_bones, n_dims = len(body.joints), len(body.bones), clip.shape[2]
    tracks, work = carve(work, (n_joints, 3, TRACK_LENGTH))
    emphasis, work = carve(work, (n_joints,))
    trace(body, clip, tracks, work)
    _emphasise(tracks, emphasis)
    for arrow in range(n_bones + n_joints):
        if arrow < n_bones:
            origin, to = track_start(body.bones[arrow, 0]), track_start(body.bones[arrow, 1])
            weight, soft = BONE_WEIGHT, SOFT_BONE
        else:
            origin, to = track_start(arrow - n_bones) - 1, track_start(arrow - n_bones) + 1
            weight, soft = emphasis[arrow - n_bones], SOFT_MOVE
        for vector in range(N_STEPS // LANES):
            step = vector * LANES
            x, y, z = difference(tracks, to + step, origin + step)
            scale = weight / (norm((x, y, z)) + soft)
            at = arrow * 2 * n_dims * N_STEPS + step
            _store_halves(out, at, x * scale)
            _store_halves(out, at + 2 * N_STEPS, y * scale)
            if n_dims == 3:
                _store_halves(out, at + 4 * N_STEPS, z * scale)


@inlined
def _store_halves(out: np.ndarray, at: int, values: Vec) -> None:
    store(out, at, maximum(0, values))  # in this order, NaN stays NaN
    store(out, at + N_STEPS, maximum(0, 0 - values))


@piece
def _emphasise(tracks: np.ndarray, emphasis: np.ndarray) -> None:
    """Weigh each joint by the root of its range, relative to the others': limbs at rest fade."""
    summed, n_seen = 0.0, 0
    for joint in range(len(tracks)):
        x = track_start(joint)
        y, z = x + TRACK_LENGTH, x + 2 * TRACK_LENGTH
        mean_x, mean_y = mean_over_steps(tracks, x), mean_over_steps(tracks, y)
        mean_z, ranges = mean_over_steps(tracks, z), splat(tracks, 0)
        for vector in range(N_STEPS // LANES):
            step = vector * LANES
            off_x, off_y = load(tracks, x + step) - mean_x, load(tracks, y + step) - mean_y
            ranges += norm((off_x, off_y, load(tracks, z + step) - mean_z))
        emphasis[joint] = total(ranges) / N_STEPS + LEAST_RANGE
        if not math.isnan(emphasis[joint]):
            summed, n_seen = summed + emphasis[joint], n_seen + 1
    for joint in range(len(tracks)):
        emphasis[joint] = math.sqrt(emphasis[joint] * n_seen / summed)


def twin_channels(body: Body, twins: np.ndarray, n_dims: int) -> np.ndarray:
    """The channel that each becomes in a mirror, given each joint's twin."""
    arrows = np.concatenate([twin_bones(body.bones, twins), len(body.bones) + twins])
    halves = np.arange(2 * n_dims).reshape(n_dims, 2)
    if (twins != np.arange(len(twins))).any():
        # Turning lays either the line between twins or the midline along the first ground axis.
        by_midline = len(body.sides) and twins[body.sides[0, 0]] == body.sides[0, 0]
        across = body.ground[1 if by_midline else 0]
        halves[across] = halves[across, ::-1]
    return (arrows[:, None] * 2 * n_dims + halves.ravel()).ravel()
