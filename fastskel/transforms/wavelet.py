"""The orthonormal Haar wavelet transform."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import whole_number
from .._core.jit import inlined, kernel
from .signals import (
    as_signals,
    copy_elements,
    get,
    is_batch,
    put,
    read_signals,
    run_along,
    signals_in,
    two_buffers,
    write_signals,
)

_ROOT_HALF = 0.5**0.5


class _Plan(NamedTuple):
    levels: int
    is_inverse: bool
    buffer_size: int
    is_batch: bool
    signal_ns: float


def haar(
    x: ArrayLike, levels: int | None = None, axis: int = -1, *, n_jobs: int | None = None
) -> np.ndarray:
    """Haar coefficients in the shape of `x`: the approximation, then details from coarse to fine.

    Each level turns neighbours a, b into (a + b) / √2 and (a - b) / √2; an odd value out joins
    the approximation unchanged. `levels=None` goes on until the approximation is one value.
    """
    return _run(x, levels, axis, n_jobs, is_inverse=False)


def ihaar(
    x: ArrayLike, levels: int | None = None, axis: int = -1, *, n_jobs: int | None = None
) -> np.ndarray:
    """The signal whose `haar`, with the same `levels`, is `x`."""
    return _run(x, levels, axis, n_jobs, is_inverse=True)


def _run(
    x: ArrayLike, levels: int | None, axis: int, n_jobs: int | None, is_inverse: bool
) -> np.ndarray:
    values, axis = as_signals(x, axis, n_jobs)
    length = values.shape[axis]
    most = (length - 1).bit_length()
    levels = most if levels is None else whole_number(f"levels of {length} values", levels, 0, most)
    plan = _Plan(levels, is_inverse, length, is_batch(values, axis), length * values.itemsize / 16)
    return run_along(_transform, plan, values, np.empty_like(values), axis, n_jobs)


@kernel
def _transform(
    source: np.ndarray, target: np.ndarray, plan: _Plan, signals: tuple[int, int], work: np.ndarray
) -> None:
    length = source.shape[1]
    for first in range(signals[0], signals[1], signals_in(work)):
        count = min(signals_in(work), signals[1] - first)
        values, spare = two_buffers(work, plan.buffer_size)
        read_signals(source, first, count, values)
        for step in range(plan.levels):
            level = plan.levels - 1 - step if plan.is_inverse else step
            size = ((length - 1) >> level) + 1
            if plan.is_inverse:
                _merge(values, spare, size)
            else:
                _split(values, spare, size)
            copy_elements(spare, values, size)
        write_signals(values, target, first, count, 1)


@inlined
def _split(signal: np.ndarray, halves: np.ndarray, size: int) -> None:
    n_pairs, scale = size >> 1, signal.dtype.type(_ROOT_HALF)
    put(halves, n_pairs, get(signal, size - 1))  # the odd one out; else overwritten
    for pair in range(n_pairs):
        a, b = get(signal, 2 * pair) * scale, get(signal, 2 * pair + 1) * scale
        put(halves, pair, a + b)
        put(halves, size - n_pairs + pair, a - b)


@inlined
def _merge(halves: np.ndarray, signal: np.ndarray, size: int) -> None:
    n_pairs, scale = size >> 1, signal.dtype.type(_ROOT_HALF)
    put(signal, size - 1, get(halves, n_pairs))
    for pair in range(n_pairs):
        mean, detail = get(halves, pair) * scale, get(halves, size - n_pairs + pair) * scale
        put(signal, 2 * pair, mean + detail)
        put(signal, 2 * pair + 1, mean - detail)
