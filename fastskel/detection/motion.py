"""How much a body moves in a window, apart from the jitter of its sensor."""

import math

import numpy as np

from .._core.jit import inlined, kernel, piece
from .._core.vectors import LANES, fma, lane_index, load_part, maximum, select, splat, total
from ..data.clips import is_seen
from ..features.tracks import seen_or_zero


@inlined
def motion(window: np.ndarray, unit: float) -> float:
    """The sway in body radii."""
    return sway(window) / body_radius(window, unit)


@piece
def sway(window: np.ndarray) -> float:
    """How far a joint usually is from its mean place; 0 if none is seen.

    Each offset is multiplied by the one before it, not by itself, so jitter averages out.
    """
    width = window.shape[1] * window.shape[2]
    products = n_readings = splat(window, 0)
    for vector in range((width + LANES - 1) // LANES):
        at, left = vector * LANES, width - vector * LANES
        sums = counts = previous = splat(window, 0)
        for frame in range(len(window)):
            values = load_part(window, frame * width + at, left)
            sums += seen_or_zero(values)
            counts += select(values == values, splat(window, 1), 0)
        means = sums / maximum(counts, 1)
        for frame in range(len(window)):
            offsets = load_part(window, frame * width + at, left) - means
            products = fma(seen_or_zero(offsets), previous, products)
            previous = select(offsets == offsets, offsets, previous)
        n_readings += select(lane_index(window) < left, counts, 0)
    variance = total(products) * window.shape[2] / (total(n_readings) + 1e-9)
    return math.sqrt(max(variance, 0.0))


@piece
def body_radius(clip: np.ndarray, unit: float) -> float:
    """The spread of the joints that are seen in the last frame; `unit` for one point or none."""
    frame, variance = len(clip) - 1, 0.0
    for axis in range(clip.shape[2]):
        n_seen, origin, summed, squared = 0, 0.0, 0.0, 0.0
        for joint in range(clip.shape[1]):
            if is_seen(clip, frame, joint):
                if n_seen == 0:
                    origin = clip[frame, joint, axis]
                offset = clip[frame, joint, axis] - origin
                n_seen, summed, squared = n_seen + 1, summed + offset, squared + offset * offset
        variance += (squared - summed * summed / n_seen) / n_seen
    return math.sqrt(variance) if variance > 0 else unit


def motions(frames: np.ndarray, windows: np.ndarray, unit: float) -> np.ndarray:
    """The motion in each of the int64 (start, stop) rows of `windows`."""
    out = np.empty(len(windows))
    _fill_motions(frames, np.ascontiguousarray(windows), unit, out)
    return out


@kernel
def _fill_motions(frames: np.ndarray, windows: np.ndarray, unit: float, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = motion(frames[windows[row, 0] : windows[row, 1]], unit)
