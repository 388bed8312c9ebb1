"""The principal patterns of channels: a fixed number of them, however many joints there are."""

import math

import numpy as np

from .body import mean_of_seen
from .moments import TILE_COLUMNS

MAX_PATTERNS = 128
WHITENING = 0.15  # a pattern is divided by this power of its variance, so small ones count too
ENERGY = 4.0  # a step's mean squared length, which is what moments.FLOOR is measured against
CLOCK = 0.4  # products with the clock tell early from late
CONSTANT = 0.2  # products with a constant tell a pattern from its opposite

_LEAST_VARIANCE = 1e-4
_N_STEPS_WANTED = 2000
_SKETCH_WIDTH = 160


def learn_patterns(
    channels: np.ndarray, twins: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (clips, channels, steps): the means, the patterns, and which patterns a mirror negates.

    Mirrored clips count as seen too, so a mirror either keeps a pattern or negates it. The first
    two patterns pass on two further channels, a clock and a 1; unused ones are zero.
    """
    n_clips, n_channels, n_steps = channels.shape
    stride = min(max(n_clips * n_steps // _N_STEPS_WANTED, 1), 5)  # neighbouring steps are alike
    samples = channels[:, :, stride // 2 :: stride].transpose(0, 2, 1).reshape(-1, n_channels)
    is_seen = (samples == samples).any(0)
    means = mean_of_seen(samples)
    means = (means + means[twins]) / np.maximum(1, is_seen.astype(np.float32) + is_seen[twins])
    samples = np.where(samples == samples, samples - means, 0)

    signed, vectors = _signed_components(samples, twins, rng)
    leading = np.argsort(-np.abs(signed), kind="stable")[: MAX_PATTERNS - 2]
    variances = np.maximum(np.abs(signed[leading]), _LEAST_VARIANCE)
    gains = variances**-WHITENING
    gains *= math.sqrt(ENERGY / (variances * gains**2).sum())

    width = math.ceil((len(leading) + 2) / TILE_COLUMNS) * TILE_COLUMNS
    patterns, is_odd = np.zeros((n_channels + 2, width)), np.zeros(width, bool)
    patterns[-2, 0], patterns[-1, 1] = CLOCK, CONSTANT
    # A joint that training never saw stays ignored when it comes into view.
    patterns[:-2, 2 : 2 + len(leading)] = vectors[:, leading] * gains * is_seen[:, None]
    is_odd[2 : 2 + len(leading)] = signed[leading] < 0
    return means, patterns, is_odd


def _signed_components(
    samples: np.ndarray, twins: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Principal variances, negated where a mirror negates the component, and the components."""
    covariance = samples.T @ samples / len(samples)
    covariance = (covariance + covariance[twins][:, twins]) / 2
    covariance.flat[:: len(twins) + 1] += _LEAST_VARIANCE
    # The mirror commutes with this covariance, so their product has the same eigenvectors.
    product = covariance[twins]
    if len(twins) <= 3 * _SKETCH_WIDTH:
        return np.linalg.eigh(product)
    # That would take cubic time. Random vectors, twice multiplied, span the leading components.
    sketch = covariance @ rng.standard_normal((len(twins), _SKETCH_WIDTH), np.float32)
    sketch = covariance @ np.linalg.qr(sketch).Q
    basis = np.linalg.qr(np.hstack([sketch + sketch[twins], sketch - sketch[twins]])).Q
    signed, vectors = np.linalg.eigh(basis.T @ product @ basis)
    return signed, basis @ vectors
