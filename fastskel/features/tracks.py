"""One clip as tracks of a fixed length, free of the body's size and heading."""

import math

import numpy as np

from .._core.jit import inlined, piece
from .._core.memory import carve, flat, padded, unsigned, view
from .._core.vectors import (
    LANES,
    Vec,
    fma,
    load,
    load_part,
    select,
    splat,
    sqrt,
    store,
    store_part,
    total,
)
from ..data.clips import is_seen
from ..data.gaps import fill_gaps, has_gaps
from .body import Body

N_STEPS = 32
DISTANCE_SHARE = 0.5  # how far steps are spaced by distance moved rather than by time
TRACK_LENGTH = N_STEPS + 2  # the first and last steps are repeated, for central differences


@inlined
def tracks_workspace_size(n_frames: int, n_joints: int) -> int:
    return padded(n_frames * n_joints * 3) + padded(n_frames) + N_STEPS * padded(n_joints * 3)


@inlined
def trace(body: Body, clip: np.ndarray, tracks: np.ndarray, work: np.ndarray) -> None:
    """Fill `tracks`, (joints, 3, TRACK_LENGTH). Unseen joints are NaN, and z is 0 in 2D."""
    n_joints, n_dims = len(body.joints), clip.shape[2]
    frames, work = carve(work, (len(clip), n_joints, n_dims))
    moves, work = carve(work, (len(clip),))
    steps = view(work, (N_STEPS, padded(n_joints * n_dims)))
    _gather(clip, body.joints, frames)
    n_frames = _mend(frames) if has_gaps(frames) else len(frames)
    _resample(view(frames, (n_frames, n_joints * n_dims)), moves, steps)
    _transpose(steps, n_dims, tracks)
    _normalise(body, tracks)


@piece
def _gather(clip: np.ndarray, joints: np.ndarray, out: np.ndarray) -> None:
    source, target, n_dims = flat(clip), flat(out), clip.shape[2]
    if len(joints) == clip.shape[1]:
        for i in range(len(source)):
            target[i] = source[i]
        return
    for frame in range(len(clip)):
        for place in range(len(joints)):
            point = load_part(source, (frame * clip.shape[1] + joints[place]) * n_dims, n_dims)
            store_part(target, (frame * len(joints) + place) * n_dims, n_dims, point)


@piece
def _mend(frames: np.ndarray) -> int:
    """Fill gaps in place and count the frames left. A joint never seen whole is blanked whole."""
    n_frames = max(fill_gaps(frames, frames), 1)
    for joint in range(frames.shape[1]):
        if not is_seen(frames, 0, joint):
            for frame in range(n_frames):
                for axis in range(frames.shape[2]):
                    frames[frame, joint, axis] = np.nan
    return n_frames


@piece
def _resample(frames: np.ndarray, moves: np.ndarray, steps: np.ndarray) -> None:
    """Average the path over N_STEPS stretches, each as long as the others in time plus distance.

    So pauses shrink without vanishing, and averaging keeps a long clip's jitter out.
    """
    n_frames, width = frames.shape
    n_moves, n_vectors = max(n_frames - 1, 1), steps.shape[1] // LANES
    to_next = width if n_frames > 1 else 0
    distance = 0.0
    for move in range(n_moves):
        squares = splat(frames, 0)
        for vector in range(n_vectors):
            at, left = move * width + vector * LANES, width - vector * LANES
            change = load_part(frames, at + to_next, left) - load_part(frames, at, left)
            squares += seen_or_zero(change * change)
        moves[move] = math.sqrt(total(squares))
        distance += moves[move]
    for vector in range(steps.size // LANES):
        store(steps, vector * LANES, 0)

    start, step = 0.0, 0
    for move in range(n_moves):
        share = moves[move] / distance if distance > 0 else 1 / n_moves
        stop = start + N_STEPS * (DISTANCE_SHARE * share + (1 - DISTANCE_SHARE) / n_moves)
        while step < N_STEPS:
            low, high = max(start, float(step)), min(stop, step + 1.0)
            late = (high - low) * ((low + high) / 2 - start) / (stop - start)
            for vector in range(n_vectors):
                at, left = move * width + vector * LANES, width - vector * LANES
                out = (step * n_vectors + vector) * LANES
                sums = fma(load_part(frames, at, left), high - low - late, load(steps, out))
                store(steps, out, fma(load_part(frames, at + to_next, left), late, sums))
            if stop < step + 1:
                break
            step += 1
        start = stop


@piece
def _transpose(steps: np.ndarray, n_dims: int, tracks: np.ndarray) -> None:
    for joint in range(len(tracks)):
        for axis in range(3):
            track, column = tracks[joint, axis], unsigned(joint * n_dims + axis)
            for step in range(N_STEPS):
                track[unsigned(step + 1)] = steps[step, column] if axis < n_dims else 0


@piece
def _scale(body: Body, tracks: np.ndarray) -> float:
    """The factor that gives the body a radius of 1, judged by whichever bones were seen."""
    seen, usual = 0.0, 0.0
    for bone in range(len(body.bones)):
        parent, child = track_start(body.bones[bone, 0]), track_start(body.bones[bone, 1])
        lengths = splat(tracks, 0)
        for vector in range(N_STEPS // LANES):
            lengths += norm(difference(tracks, child + vector * LANES, parent + vector * LANES))
        length = total(lengths) / N_STEPS
        if length > 0 and body.lengths[bone] > 0:
            seen, usual = seen + length, usual + body.lengths[bone]
    return (usual / seen if seen > 0 else 1.0) / body.unit


@piece
def _heading(body: Body, tracks: np.ndarray) -> tuple[float, float]:
    """Cosine and sine of the mean line between the body's `sides`, or of the usual one."""
    first, second = body.ground[0] * TRACK_LENGTH, body.ground[1] * TRACK_LENGTH
    cos, sin = 0.0, 0.0
    for pair in range(len(body.sides)):
        one, other = track_start(body.sides[pair, 0]), track_start(body.sides[pair, 1])
        along = mean_over_steps(tracks, other + first) - mean_over_steps(tracks, one + first)
        away = mean_over_steps(tracks, other + second) - mean_over_steps(tracks, one + second)
        if not math.isnan(along + away):
            cos, sin = cos + along, sin + away
    if cos == 0 and sin == 0:
        cos, sin = body.heading[0], body.heading[1]
    radius = math.sqrt(cos * cos + sin * sin)
    return cos / radius, sin / radius


@piece
def _normalise(body: Body, tracks: np.ndarray) -> None:
    """Scale and turn. Later stages take only differences, so no joint has to serve as a centre."""
    scale = _scale(body, tracks)
    cos, sin = _heading(body, tracks)
    first, second = body.ground[0] * TRACK_LENGTH, body.ground[1] * TRACK_LENGTH
    vertical = 3 * TRACK_LENGTH - first - second
    for joint in range(len(tracks)):
        for vector in range(N_STEPS // LANES):
            at = track_start(joint) + vector * LANES
            along, away = load(tracks, at + first) * scale, load(tracks, at + second) * scale
            store(tracks, at + first, along * cos + away * sin)
            store(tracks, at + second, away * cos - along * sin)
            store(tracks, at + vertical, load(tracks, at + vertical) * scale)
        for axis in range(3):
            track = tracks[joint, axis]
            track[0], track[N_STEPS + 1] = track[1], track[N_STEPS]


@inlined
def mean_over_steps(tracks: np.ndarray, start: int) -> float:
    sums = splat(tracks, 0)
    for vector in range(N_STEPS // LANES):
        sums += load(tracks, start + vector * LANES)
    return total(sums) / N_STEPS


@inlined
def track_start(joint: int) -> int:
    """Flat index of a joint's x at the first step."""
    return joint * 3 * TRACK_LENGTH + 1


@inlined
def difference(tracks: np.ndarray, to: int, origin: int) -> tuple[Vec, Vec, Vec]:
    """x, y and z from one flat index to another, for a vector of steps."""
    return (
        load(tracks, to) - load(tracks, origin),
        load(tracks, to + TRACK_LENGTH) - load(tracks, origin + TRACK_LENGTH),
        load(tracks, to + 2 * TRACK_LENGTH) - load(tracks, origin + 2 * TRACK_LENGTH),
    )


@inlined
def norm(arrow: tuple[Vec, Vec, Vec]) -> Vec:
    x, y, z = arrow
    return sqrt(x * x + y * y + z * z)


@inlined
def seen_or_zero(values: Vec) -> Vec:
    return select(values == values, values, 0)
