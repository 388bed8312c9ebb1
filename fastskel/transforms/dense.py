"""Short signals, for which multiplying by the transform's matrix beats any FFT."""

import numpy as np

from .._core.jit import inlined, kernel
from .._core.memory import aligned_empty, padded, unsigned
from .._core.tiles import prefetch
from .._core.vectors import fma, lanes, load, splat, store_part
from .jobs import Recipe, Signals
from .signals import Span

_ALWAYS_SHORT = 12
_FEW_PRODUCTS = 8192  # done before an FFT is even under way
_VECTORS_AHEAD = 64


def is_short(signals: Signals) -> bool:
    is_cheap = signals.length <= _ALWAYS_SHORT or signals.total * signals.length**2 <= _FEW_PRODUCTS
    return is_cheap and signals.stride == 1 and signals.total > 0


def multiplying_by(matrix: np.ndarray, is_spectrum: bool = False) -> Recipe:
    length, n_outputs = matrix.shape
    weights = aligned_empty((length, padded(n_outputs)), matrix.dtype)
    weights[:, :n_outputs], weights[:, n_outputs:] = matrix, 0
    return Recipe(_multiply, (weights, n_outputs), 0, matrix.nbytes / 256, is_spectrum)


@kernel
def _multiply(
    source: np.ndarray, target: np.ndarray, plan: tuple[np.ndarray, int], span: Span, _: np.ndarray
) -> None:
    (weights, n_outputs), (start, stop, length, _stride) = plan, span
    for a in range(start, stop, 4):  # four signals share each load of the weights
        b, c, d = min(a + 1, stop - 1), min(a + 2, stop - 1), min(a + 3, stop - 1)
        _prefetch_ahead(source, a * length, 4 * length)
        _prefetch_ahead(target, a * n_outputs, 4 * n_outputs)
        for first in range(0, n_outputs, lanes(weights)):
            sums_a = sums_b = sums_c = sums_d = splat(weights, 0)
            for index in range(length):
                row = load(weights, index * weights.shape[1] + first)
                sums_a = fma(source[unsigned(a * length + index)], row, sums_a)
                sums_b = fma(source[unsigned(b * length + index)], row, sums_b)
                sums_c = fma(source[unsigned(c * length + index)], row, sums_c)
                sums_d = fma(source[unsigned(d * length + index)], row, sums_d)
            store_part(target, a * n_outputs + first, n_outputs - first, sums_a)
            store_part(target, b * n_outputs + first, n_outputs - first, sums_b)
            store_part(target, c * n_outputs + first, n_outputs - first, sums_c)
            store_part(target, d * n_outputs + first, n_outputs - first, sums_d)


@inlined
def _prefetch_ahead(array: np.ndarray, start: int, count: int) -> None:
    """Four interleaved streams are more than the CPU foresees by itself."""
    for offset in range(0, count, lanes(array)):
        prefetch(array, start + offset + _VECTORS_AHEAD * lanes(array))
