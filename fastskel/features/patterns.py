"""The principal patterns of channels: a fixed number of them, however many joints there are."""

import math

import numpy as np

from ..learners.bases import orthonormal
from .moments import MOMENT_COLUMNS

MAX_PATTERNS = 128
WHITENING = 0.15  # a pattern is divided by this power of its variance, so small ones count too
ENERGY = 4.0  # a step's mean squared length, which is what moments.FLOOR is measured against
CLOCK = 0.4  # products with the clock tell early from late
CONSTANT = 0.2  # products with a constant tell a pattern from its opposite

_LEAST_VARIANCE = 1e-4
_N_STEPS_WANTED = 2000
_SKETCH_WIDTH = 160


def learn_patterns(
    channels: np.ndarray, twins: np.ndarray, rng: np.random.Generator, max_patterns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (clips, channels, steps): the means, the patterns, and which patterns a mirror negates.

    Mirrored clips count as seen too, so a mirror either keeps a pattern or negates it. The first
    two patterns pass on two further channels, a clock and a 1; unused ones are zero.
    """
    n_clips, n_channels, n_steps = channels.shape
    stride = min(math.ceil(n_clips * n_steps / _N_STEPS_WANTED), 5)  # neighbouring steps are alike
    samples = (
        channels[:, :, stride // 2 :: stride].transpose(0, 2, 1).copy().reshape(-1, n_channels)
    )
    is_missing = np.isnan(samples)
    counts = len(samples) - np.count_nonzero(is_missing, axis=0)
    samples[is_missing] = 0
    sums = samples.sum(0)
    means = ((sums + sums[twins]) / np.maximum(counts + counts[twins], 1)).astype(np.float32)
    samples -= means
    samples[is_missing] = 0

    signed, vectors = _signed_components(samples, twins, rng)
    leading = np.argsort(-np.abs(signed), kind="stable")[: max_patterns - 2]
    variances = np.maximum(np.abs(signed[leading]), _LEAST_VARIANCE)
    gains = variances**-WHITENING
    gains *= math.sqrt(ENERGY / max((variances * gains**2).sum(), _LEAST_VARIANCE))

    width = math.ceil((len(leading) + 2) / MOMENT_COLUMNS) * MOMENT_COLUMNS
    patterns, is_odd = np.zeros((n_channels + 2, width)), np.zeros(width, bool)
    patterns[-2, 0], patterns[-1, 1] = CLOCK, CONSTANT
    # A joint that training never saw stays ignored when it comes into view.
    patterns[:-2, 2 : 2 + len(leading)] = vectors[:, leading] * gains * (counts > 0)[:, None]
    is_odd[2 : 2 + len(leading)] = signed[leading] < 0
    return means, patterns, is_odd


def _signed_components(
    samples: np.ndarray, twins: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Principal variances, negated where a mirror negates the component, and the components."""
    if len(twins) <= 3 * _SKETCH_WIDTH:
        return _decompose(samples, np.eye(len(twins), dtype=np.float32)[twins])
    # That would take cubic time. The covariance turns random vectors into a basis, closed under
    # the mirror, that nearly spans the leading components.
    sketch = samples.T @ (samples @ rng.standard_normal((len(twins), _SKETCH_WIDTH), np.float32))
    basis = np.hstack([orthonormal(sketch + sketch[twins]), orthonormal(sketch - sketch[twins])])
    basis = basis[:, basis.any(0)]
    signed, vectors = _decompose(samples @ basis, basis.T @ basis[twins])
    return signed, basis @ vectors


def _decompose(samples: np.ndarray, mirror: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # The mirror commutes with the covariance of the samples and their mirror images, so the
    # product of the two has the same eigenvectors.
    product = samples.T @ samples @ mirror / len(samples)
    return np.linalg.eigh((product + product.T) / 2 + _LEAST_VARIANCE * mirror)
