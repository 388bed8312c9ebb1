"""Short signals, for which multiplying by the transform's matrix beats any FFT."""

import numpy as np

from .._core.jit import kernel
from .._core.memory import unsigned
from .._core.threads import map_chunks
from .._core.vectors import fma, lanes, load_part, splat, store_part

_ALWAYS_SHORT = 12
_FEW_PRODUCTS = 8192  # done before an FFT is even under way


def is_short(values: np.ndarray, axis: int) -> bool:
    length = values.shape[-1]
    is_cheap = length <= _ALWAYS_SHORT or values.size * length <= _FEW_PRODUCTS
    return is_cheap and axis == values.ndim - 1 and values.size > 0


def multiply(values: np.ndarray, matrix: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """`values @ matrix`, on our own threads."""
    length, n_outputs = matrix.shape
    if values.ndim == 1:
        result = np.empty(n_outputs, values.dtype)
        _multiply(values, matrix, result)
        return result
    result = np.empty((*values.shape[:-1], n_outputs), values.dtype)
    source, target = values.ravel(), result.ravel()

    def run(start: int, stop: int) -> None:
        _multiply(source[start * length : stop * length], matrix, target[start * n_outputs :])

    map_chunks(run, values.size // length, n_jobs, item_ns=2 + matrix.nbytes / 256)
    return result


@kernel
def _multiply(source: np.ndarray, matrix: np.ndarray, target: np.ndarray) -> None:
    length, n_outputs = matrix.shape
    for first in range(0, n_outputs, lanes(matrix)):
        count = n_outputs - first
        for signal in range(len(source) // length):
            sums = splat(matrix, 0)
            for index in range(length):
                weights = load_part(matrix, index * n_outputs + first, count)
                sums = fma(source[unsigned(signal * length + index)], weights, sums)
            store_part(target, signal * n_outputs + first, count, sums)
