"""A clip as one vector of unit length: the features of ActionRecognizer.

Channels are projected on their principal patterns. The descriptor holds the saturated moments of
all patterns over the whole clip, then of the leading ones over its early, middle and late half.

Saved models rely on the constants that kernels use, here and in the modules of each stage.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core.archive import Saved
from .._core.jit import inlined, kernel, piece
from .._core.memory import aligned_copy, aligned_empty, carve
from .._core.threads import map_chunks
from .._core.vectors import LANES, lane_index, load, store
from ..data.clips import Packed, clip_at
from ..data.skeleton import Skeleton
from .body import Body, learn_body, restore_body, twin_joints
from .channels import channels_workspace_size, count_channels, fill_channels, twin_channels
from .moments import (
    MOMENT_COLUMNS,
    dot,
    fill_moments,
    moments_workspace_size,
    multiply_transposed,
    triangle_size,
)
from .patterns import MAX_PATTERNS, learn_patterns
from .tracks import N_STEPS, seen_or_zero

HALF_PATTERNS = 32
N_HALVES = 3
HALVES_SHARE = 0.25  # of the descriptor's squared length
ASYMMETRY_WEIGHT = 0.55  # a mirrored clip is much like the original, yet can be told from it
CENTRING = 0.7  # what all clips share is not removed whole, so that lacking it lowers every score

_N_SAMPLED = 512


class Descriptor(NamedTuple):
    body: Body
    channel_means: np.ndarray  # float32 (channels,)
    patterns: np.ndarray  # float32 (channels + 2, patterns); the last rows are a clock and a 1
    centre: np.ndarray  # float32 (features,), subtracted from the moments
    weights: np.ndarray  # float32 (features,), by which they are then multiplied

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"body": self.body._asdict()}


@inlined
def count_features(n_patterns: int) -> int:
    return triangle_size(n_patterns) + N_HALVES * triangle_size(HALF_PATTERNS)


@piece
def descriptor_workspace_size(model: Descriptor, n_frames: int) -> int:
    n_rows, n_patterns = model.patterns.shape
    for_channels = channels_workspace_size(n_frames, len(model.body.joints))
    return (n_rows + n_patterns) * N_STEPS + max(
        for_channels, moments_workspace_size(N_STEPS, n_patterns)
    )


@inlined
def describe(model: Descriptor, clip: np.ndarray, out: np.ndarray, work: np.ndarray) -> None:
    """Fill `out`, as long as `model.centre`, with the descriptor of a checked clip."""
    _fill_all_moments(model, clip, out, work)
    _standardise(model, out)


@piece
def _fill_all_moments(
    model: Descriptor, clip: np.ndarray, out: np.ndarray, work: np.ndarray
) -> None:
    n_rows, n_patterns = model.patterns.shape
    channels, work = carve(work, (n_rows, N_STEPS))
    steps, work = carve(work, (N_STEPS, n_patterns))
    fill_channels(model.body, clip, channels, work)
    for vector in range(N_STEPS // LANES):
        for row in range(n_rows - 2):
            at = row * N_STEPS + vector * LANES
            store(channels, at, seen_or_zero(load(channels, at) - model.channel_means[row]))
        at = (n_rows - 2) * N_STEPS + vector * LANES
        store(channels, at, (lane_index(channels) + vector * LANES) * (2 / (N_STEPS - 1)) - 1)
        store(channels, at + N_STEPS, 1)
    multiply_transposed(channels, model.patterns, steps, False)
    start, stop, width, at = 0, N_STEPS, n_patterns, 0
    for half in range(N_HALVES + 1):
        fill_moments(steps[start:stop], width, out[at:], work)
        at += triangle_size(width)
        start, width = half * N_STEPS // 4, HALF_PATTERNS
        stop = start + N_STEPS // 2


@piece
def _standardise(model: Descriptor, features: np.ndarray) -> None:
    """Centre and weigh, then give the whole clip and its halves their shares of a unit length."""
    start, stop, share = 0, triangle_size(model.patterns.shape[1]), 1 - HALVES_SHARE
    for _ in range(2):
        for vector in range(start // LANES, stop // LANES):
            at = vector * LANES
            centred = load(features, at) - load(model.centre, at)
            store(features, at, centred * load(model.weights, at))
        scale = math.sqrt(share / (dot(features, start, features, start, stop - start) + 1e-12))
        for vector in range(start // LANES, stop // LANES):
            store(features, vector * LANES, load(features, vector * LANES) * scale)
        start, stop, share = stop, len(features), HALVES_SHARE


@kernel
def _describe_clips(
    model: Descriptor,
    batch: Packed,
    picks: np.ndarray,
    out: np.ndarray,
    work: np.ndarray,
    raw: bool,
) -> None:
    for row in range(len(picks)):
        _fill_all_moments(model, clip_at(batch, picks[row]), out[row], work)
        if not raw:
            _standardise(model, out[row])


@kernel
def _channels_of_clips(
    body: Body, batch: Packed, picks: np.ndarray, out: np.ndarray, work: np.ndarray
) -> None:
    for row in range(len(picks)):
        fill_channels(body, clip_at(batch, picks[row]), out[row], work)


def clip_nanoseconds(model: Descriptor, batch: Packed) -> float:
    """Roughly what describing one of these clips takes."""
    return 15_000 + model.patterns.size / 2 + batch.frames.size / batch.n_clips


def describe_clips(
    model: Descriptor, batch: Packed, picks: np.ndarray, n_jobs: int | None, *, raw: bool = False
) -> np.ndarray:
    """(picks, features) descriptors of the clips at int64 `picks`; with `raw`, their moments."""
    out = aligned_empty((len(picks), count_features(model.patterns.shape[1])))
    size = descriptor_workspace_size(model, batch.longest(0, batch.n_clips))

    def work(start: int, stop: int) -> None:
        _describe_clips(model, batch, picks[start:stop], out[start:stop], aligned_empty(size), raw)

    map_chunks(work, len(picks), n_jobs, clip_nanoseconds(model, batch))
    return out


def learn_descriptor(
    batch: Packed,
    skeleton: Skeleton | None,
    vertical: str | None,
    rng: np.random.Generator,
    n_jobs: int | None,
    codes: np.ndarray | None = None,
    max_patterns: int = MAX_PATTERNS,
) -> Descriptor:
    """Learn the body, patterns and centre from a sample of the clips; see `learn_body`."""
    body, n_dims = learn_body(batch, skeleton, vertical, codes), batch.frames.shape[2]
    picks = np.sort(rng.permutation(batch.n_clips)[:_N_SAMPLED])
    channels = aligned_empty((len(picks), count_channels(len(body.joints), n_dims), N_STEPS))
    work = aligned_empty(channels_workspace_size(batch.longest(0, batch.n_clips), len(body.joints)))
    _channels_of_clips(body, batch, picks, channels, work)
    twins = twin_channels(body, twin_joints(skeleton, body.joints), n_dims)
    means, patterns, is_odd = learn_patterns(channels, twins, rng, max_patterns)

    widths = [len(is_odd)] + [HALF_PATTERNS] * N_HALVES
    rows, columns = np.concatenate([np.triu_indices(width) for width in widths], axis=1)
    flips = is_odd[rows] != is_odd[columns]  # these moments change sign in a mirror
    # An entry off the diagonal stands for two of the whole matrix.
    weights = np.where(flips, ASYMMETRY_WEIGHT, np.where(rows == columns, 0.5**0.5, 1))
    weights = aligned_copy(weights)
    draft = Descriptor(body, means, aligned_copy(patterns), weights, weights)
    usual = describe_clips(draft, batch, picks, n_jobs, raw=True).mean(0)
    return draft._replace(centre=aligned_copy(np.where(flips, 0, CENTRING * usual)))


def restore_descriptor(saved: Saved, n_joints: int, n_dims: int) -> Descriptor:
    body = restore_body(saved.part("body"), n_joints, n_dims)
    n_channels = count_channels(len(body.joints), n_dims)
    patterns = saved.array("patterns", np.float32, (n_channels + 2, None), -1e3, 1e3)
    if patterns.shape[1] not in range(MOMENT_COLUMNS, MAX_PATTERNS + 1, MOMENT_COLUMNS):
        raise ValueError(f"patterns has shape {patterns.shape}")
    shape = (count_features(patterns.shape[1]),)
    return Descriptor(
        body,
        saved.array("channel_means", np.float32, (n_channels,), 0, 1e3),
        aligned_copy(patterns),
        aligned_copy(saved.array("centre", np.float32, shape, -2, 2)),
        aligned_copy(saved.array("weights", np.float32, shape, 0, 1)),
    )
