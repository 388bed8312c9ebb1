"""What the descriptor leaves out: a window's length, and how much moves in it and before it.

Saved models rely on the constants here.
"""

import math

import numpy as np

from .._core.jit import inlined, kernel, piece
from .._core.memory import carve, padded
from .motion import body_radius, sway

# Each measure is spread over a few levels, so that a linear model can favour any range of it.
N_LEVELS = 8
LEVEL_WIDTH = 1.1
LENGTH_RANGE = (-2.6, 0.3)  # logarithms: of a share of the longest window,
MOTION_RANGE = (-4.0, 0.5)  # of body radii,
PART_RANGE = (-2.5, 1.5)  # and of a share of the window's motion
FAINTEST_MOTION = 0.02

PACE_SIZE = padded(2 * N_LEVELS**2 + N_LEVELS)
PACE_WORKSPACE = padded(5 * N_LEVELS)
BLOCK_WEIGHT = 0.27  # of each of three blocks, beside a descriptor of length 1
PACE_SQUARED_LENGTH = 3 * BLOCK_WEIGHT**2


@inlined
def half(length: int) -> int:
    """The frames in either half of a window, and those before it that are looked at."""
    return length // 2 + 2


@piece
def fill_pace(
    frames: np.ndarray, length: int, longest: int, unit: float, out: np.ndarray, work: np.ndarray
) -> None:
    """Fill `out`, (PACE_SIZE,), for the window of the last `length` frames.

    The blocks are length by motion, the early half's motion by the late half's, and the motion
    just before. An action tends to rise out of a lull, where a stray likeness of it does not.
    """
    start, part = len(frames) - length, min(half(length), length)
    radius = body_radius(frames, unit)
    levels, _ = carve(work, (5, N_LEVELS))
    whole = _log_motion(frames[start:], radius)
    _spread(math.log(length / longest), LENGTH_RANGE, levels[0])
    _spread(whole, MOTION_RANGE, levels[1])
    for row, first, after in (
        (2, start, start + part),
        (3, len(frames) - part, len(frames)),
        (4, max(start - half(length), 0), start),
    ):
        _spread(_log_motion(frames[first:after], radius) - whole, PART_RANGE, levels[row])
    for index in range(2 * N_LEVELS**2, PACE_SIZE):
        out[index] = 0
    for one in range(N_LEVELS):
        for other in range(N_LEVELS):
            at = one * N_LEVELS + other
            out[at] = BLOCK_WEIGHT * levels[0, one] * levels[1, other]
            out[N_LEVELS**2 + at] = BLOCK_WEIGHT * levels[2, one] * levels[3, other]
        out[2 * N_LEVELS**2 + one] = BLOCK_WEIGHT * levels[4, one]


@inlined
def _log_motion(window: np.ndarray, radius: float) -> float:
    return math.log(sway(window) / radius + FAINTEST_MOTION)


@piece
def _spread(value: float, bounds: tuple[float, float], levels: np.ndarray) -> None:
    """A bump of unit length at the value's place among the levels."""
    share = (value - bounds[0]) / (bounds[1] - bounds[0])
    place, squares = (min(share, 1.0) if share > 0 else 0.0) * (N_LEVELS - 1), 0.0
    for level in range(N_LEVELS):
        levels[level] = math.exp(-(((level - place) / LEVEL_WIDTH) ** 2))
        squares += levels[level] ** 2
    scale = 1 / math.sqrt(squares)
    for level in range(N_LEVELS):
        levels[level] *= scale


def paces(frames: np.ndarray, windows: np.ndarray, longest: int, unit: float) -> np.ndarray:
    """The pace of each of the int64 (start, stop) rows of `windows`."""
    out = np.empty((len(windows), PACE_SIZE), np.float32)
    _fill_paces(frames, windows, longest, unit, out, np.empty(PACE_WORKSPACE, np.float32))
    return out


@kernel
def _fill_paces(
    frames: np.ndarray,
    windows: np.ndarray,
    longest: int,
    unit: float,
    out: np.ndarray,
    work: np.ndarray,
) -> None:
    for row in range(len(out)):
        start, stop = windows[row, 0], windows[row, 1]
        fill_pace(frames[:stop], stop - start, longest, unit, out[row], work)
