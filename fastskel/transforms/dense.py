"""Short signals, for which multiplying by the transform's matrix beats any FFT."""

import numpy as np

from .._core.jit import inlined, kernel
from .._core.memory import aligned_empty, padded, prefetch, unsigned
from .._core.vectors import Vec, fma, lane, lanes, load, splat, store_part
from .jobs import Recipe, Signals
from .signals import Span

_ALWAYS_SHORT = 12
_FEW_PRODUCTS = 8192  # done before an FFT is even under way
_AHEAD = 512  # values; the CPU does not foresee four interleaved streams by itself


def is_short(signals: Signals) -> bool:
    is_cheap = signals.length <= _ALWAYS_SHORT or signals.total * signals.length**2 <= _FEW_PRODUCTS
    return is_cheap and signals.stride == 1 and signals.total > 0


def multiplying_by(matrix: np.ndarray, is_spectrum: bool = False) -> Recipe:
    """`matrix` is square. A spectrum's leaves out the imaginary parts that are always zero."""
    length = len(matrix)
    weights = aligned_empty((length, padded(length)), matrix.dtype)
    weights[:, :length], weights[:, length:] = matrix, 0
    return Recipe(_multiply, (weights, is_spectrum), 0, matrix.nbytes / 256, is_spectrum)


@kernel
def _multiply(
    source: np.ndarray, target: np.ndarray, plan: tuple[np.ndarray, bool], span: Span, _: np.ndarray
) -> None:
    (weights, is_spectrum), (start, stop, length, _stride) = plan, span
    for a in range(start, stop, 4):  # four signals share each load of the weights
        b, c, d = min(a + 1, stop - 1), min(a + 2, stop - 1), min(a + 3, stop - 1)
        for first in range(0, length, lanes(weights)):
            sums_a = sums_b = sums_c = sums_d = splat(weights, 0)
            for index in range(length):
                row = load(weights, index * weights.shape[1] + first)
                prefetch(source, a * length + 4 * index + _AHEAD)
                sums_a = fma(source[unsigned(a * length + index)], row, sums_a)
                sums_b = fma(source[unsigned(b * length + index)], row, sums_b)
                sums_c = fma(source[unsigned(c * length + index)], row, sums_c)
                sums_d = fma(source[unsigned(d * length + index)], row, sums_d)
            _store(target, (a, first), sums_a, length, is_spectrum)
            _store(target, (b, first), sums_b, length, is_spectrum)
            _store(target, (c, first), sums_c, length, is_spectrum)
            _store(target, (d, first), sums_d, length, is_spectrum)


@inlined
def _store(
    target: np.ndarray, place: tuple[int, int], sums: Vec, length: int, is_spectrum: bool
) -> None:
    (signal, first), size = place, (length | 1) + 1 if is_spectrum else length
    start = signal * size
    prefetch(target, start + first + _AHEAD)
    store_part(target, start + first + is_spectrum, length - first, sums)
    if is_spectrum and first == 0:
        target[unsigned(start)], target[unsigned(start + 1)] = lane(sums, 0), 0
        if size > length + 1:
            target[unsigned(start + length + 1)] = 0
