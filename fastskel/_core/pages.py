"""Large results, whose cost is mostly the system's, in handing out memory."""

import math

import numpy as np

_HUGE_PAGE = 2 << 20
_ALWAYS_MAPPED = 32 << 20  # glibc reuses smaller blocks, and maps larger ones afresh each time


def large_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """`np.empty` on whole huge pages, which spares a thousand page faults at its two ends."""
    size = math.prod(shape) * dtype.itemsize
    if size < _ALWAYS_MAPPED:
        return np.empty(shape, dtype)
    raw = np.empty(size + 3 * _HUGE_PAGE, np.uint8)  # what is never touched takes no memory
    return np.ndarray(shape, dtype, raw, _HUGE_PAGE + -raw.ctypes.data % _HUGE_PAGE)
