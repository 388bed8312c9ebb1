"""Short signals, for which multiplying by the transform's matrix beats any FFT."""

import numpy as np

from .._core.jit import kernel
from .._core.memory import unsigned
from .._core.vectors import fma, lanes, load_part, splat, store_part
from .jobs import Recipe, Signals
from .signals import Span

_ALWAYS_SHORT = 12
_FEW_PRODUCTS = 8192  # done before an FFT is even under way


def is_short(signals: Signals) -> bool:
    is_cheap = signals.length <= _ALWAYS_SHORT or signals.total * signals.length**2 <= _FEW_PRODUCTS
    return is_cheap and signals.stride == 1 and signals.total > 0


def multiplying_by(matrix: np.ndarray, is_spectrum: bool = False) -> Recipe:
    return Recipe(_multiply, matrix, 0, matrix.nbytes / 256, is_spectrum)


@kernel
def _multiply(
    source: np.ndarray, target: np.ndarray, matrix: np.ndarray, span: Span, work: np.ndarray
) -> None:
    length, n_outputs = matrix.shape
    for signal in range(span[0], span[1]):
        for first in range(0, n_outputs, lanes(matrix)):
            count = n_outputs - first
            sums = splat(matrix, 0)
            for index in range(length):
                weights = load_part(matrix, index * n_outputs + first, count)
                sums = fma(source[unsigned(signal * length + index)], weights, sums)
            store_part(target, signal * n_outputs + first, count, sums)
