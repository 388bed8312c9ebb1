"""The seven feature groups of one joint, for a vector of windows at a time.

A tile is a (rows, LANES) array with a window in each lane, so all arithmetic is lane by lane.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import inlined, piece
from .._core.memory import aligned_empty, carve, unsigned
from .._core.products import N_SUMS, add_products, has_wide_registers, load_sums, store_sums
from .._core.vectors import (
    LANES,
    Vec,
    absolute,
    fma,
    load,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
)

OUTPUTS_AT_ONCE = 2 * N_SUMS  # `multiply` needs a multiple of this many outputs
_ROUNDING = 2e-7  # of a Fourier coefficient, relative to the window's length times its range


class Starts(NamedTuple):
    """Where each group begins among a joint's features. Within a group, axes come first."""

    haar: int
    dct: int
    magnitude: int
    phase: int
    torso: int
    covariance: int
    displacement: int
    range: int
    end: int


@inlined
def group_starts(window: int, n_dims: int) -> Starts:
    full, half = n_dims * window, n_dims * (window // 2 + 1)
    torso = 2 * full + 2 * half
    last = torso + full + n_dims * (n_dims + 1) // 2
    return Starts(
        0, full, 2 * full, torso - half, torso, torso + full, last, last + n_dims, last + 2 * n_dims
    )


def as_multiplier(matrix: np.ndarray) -> np.ndarray:
    """(..., inputs, outputs) laid out for `multiply`: float32, with zeros for further outputs."""
    n_outputs = matrix.shape[-1]
    laid_out = aligned_empty((*matrix.shape[:-1], n_outputs + -n_outputs % OUTPUTS_AT_ONCE))
    laid_out[..., :n_outputs], laid_out[..., n_outputs:] = matrix, 0
    return laid_out


@piece
def multiply(matrix: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """Add `matrix.T @ inputs` to `outputs`, with as many sums at once as the registers hold."""
    row, apart = 0, N_SUMS * has_wide_registers()
    while row < matrix.shape[1]:
        low = load_sums(outputs, row * LANES, LANES)
        high = load_sums(outputs, (row + apart) * LANES, LANES)
        for source in range(len(matrix)):
            values, weights = load(inputs, source * LANES), matrix[source]
            low = add_products(low, values, weights, row)
            if apart:
                high = add_products(high, values, weights, row + apart)
        store_sums(outputs, row * LANES, LANES, low)
        if apart:
            store_sums(outputs, (row + apart) * LANES, LANES, high)
        row += N_SUMS + apart


@inlined
def clear(tile: np.ndarray) -> None:
    for row in range(len(tile)):
        store(tile, row * LANES, splat(tile, 0))


class Starting(NamedTuple):
    """Lane i holds the window that begins at frame `min(first + i * spacing, last)`."""

    first: int
    spacing: float
    last: int


@piece
def gather(track: np.ndarray, at: Starting, samples: np.ndarray) -> None:
    """Fill (dims, window, LANES) from a (dims, frames) track that has LANES spare frames."""
    n_dims, window, _ = samples.shape
    for axis in range(n_dims):
        if at.spacing == 1:
            for k in range(window):
                store(samples[axis], k * LANES, load(track[axis], at.first + k))
        else:
            for place in range(LANES):
                start = min(at.first + int(place * at.spacing), at.last)
                for k in range(window):
                    samples[axis, k, place] = track[axis, unsigned(start + k)]


@inlined
def _angle(imaginary: Vec, real: Vec) -> Vec:
    """atan2, within 3e-7 (Abramowitz and Stegun, 4.4.49)."""
    x, y = absolute(real), absolute(imaginary)
    ratio = minimum(x, y) / maximum(maximum(x, y), 1e-37)
    square = ratio * ratio
    series = fma(fma(square, 0.0028662257, -0.0161657367), square, 0.0429096138)
    series = fma(fma(series, square, -0.0752896400), square, 0.1065626393)
    series = fma(fma(series, square, -0.1420889944), square, 0.1999355085)
    angle = fma(fma(series, square, -0.3333314528), square, 1) * ratio
    angle = select(y > x, math.pi / 2 - angle, angle)
    angle = select(real < 0, math.pi - angle, angle)
    return select(imaginary < 0, 0 - angle, angle)


class Describer(NamedTuple):
    """Tiles to describe joints with. `torso` is gathered once for all of them."""

    samples: np.ndarray  # (dims, window, LANES)
    torso: np.ndarray  # likewise
    coefficients: np.ndarray  # of one axis
    features: np.ndarray  # the result, and one row to spare


@inlined
def describer_size(basis: np.ndarray, n_dims: int) -> int:
    window, n_coefficients = basis.shape
    return LANES * (2 * n_dims * window + n_coefficients + group_starts(window, n_dims).end + 1)


@inlined
def carve_describer(
    work: np.ndarray, basis: np.ndarray, n_dims: int
) -> tuple[Describer, np.ndarray]:
    window, n_coefficients = basis.shape
    samples, work = carve(work, (n_dims, window, LANES))
    torso, work = carve(work, (n_dims, window, LANES))
    coefficients, work = carve(work, (n_coefficients, LANES))
    features, work = carve(work, (group_starts(window, n_dims).end + 1, LANES))
    return Describer(samples, torso, coefficients, features), work


@piece
def describe_joint(basis: np.ndarray, tiles: Describer, origin: np.ndarray) -> None:
    """Turn `tiles.samples` into `tiles.features`. Transforms see positions from `origin`.

    `basis` maps a window's first value, followed by the others' differences from it, to its Haar,
    cosine, real and imaginary coefficients. Small moves far from zero so keep their digits.
    """
    n_dims, window, _ = tiles.samples.shape
    starts, out = group_starts(window, n_dims), tiles.features
    for axis in range(n_dims):
        samples = tiles.samples[axis]
        first, low, high = load(samples, 0), splat(out, 0), splat(out, 0)
        for k in range(window):
            value = load(samples, k * LANES)
            from_torso = value - load(tiles.torso[axis], k * LANES)
            store(out, (starts.torso + axis * window + k) * LANES, from_torso)
            value -= first
            store(samples, k * LANES, value)
            low, high = minimum(low, value), maximum(high, value)
        store(out, (starts.displacement + axis) * LANES, load(samples, LANES))
        store(out, (starts.range + axis) * LANES, high - low)
        store(samples, 0, first - origin[axis])
        clear(tiles.coefficients)
        multiply(basis, samples, tiles.coefficients)
        store(samples, 0, splat(out, 0))
        _store_spectra(tiles, starts, axis, (high - low) * (window * _ROUNDING))
    _store_covariances(tiles.samples, out[starts.covariance :])


@inlined
def _store_spectra(tiles: Describer, starts: Starts, axis: int, noise: Vec) -> None:
    window, found, out = tiles.samples.shape[1], tiles.coefficients, tiles.features
    for k in range(window):
        store(out, (starts.haar + axis * window + k) * LANES, load(found, k * LANES))
        store(out, (starts.dct + axis * window + k) * LANES, load(found, (window + k) * LANES))
    n_bins = window // 2 + 1
    for k in range(n_bins):
        real = load(found, (2 * window + k) * LANES)
        imaginary = load(found, (2 * window + n_bins + k) * LANES)
        magnitude = sqrt(fma(real, real, imaginary * imaginary))
        store(out, (starts.magnitude + axis * n_bins + k) * LANES, magnitude)
        # Rounding must not choose between the phases pi and -pi, or give one to a zero.
        real = select(absolute(real) > noise, real, 0)
        imaginary = select(absolute(imaginary) > noise, imaginary, 0)
        store(out, (starts.phase + axis * n_bins + k) * LANES, _angle(imaginary, real))


@inlined
def _store_covariances(samples: np.ndarray, out: np.ndarray) -> None:
    """The upper triangle, row by row. Samples count from the first, so little cancels."""
    n_dims, window, _ = samples.shape
    row = 0
    for one in range(n_dims):
        for other in range(one, n_dims):
            products = sum_a = sum_b = splat(out, 0)
            for k in range(window):
                a, b = load(samples[one], k * LANES), load(samples[other], k * LANES)
                products, sum_a, sum_b = fma(a, b, products), sum_a + a, sum_b + b
            store(out, row * LANES, (products - sum_a * sum_b * (1 / window)) * (1 / (window - 1)))
            row += 1
