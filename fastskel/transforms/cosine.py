"""The orthonormal DCT-II and its inverse, each by one real FFT (Makhoul, 1980)."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.jit import inlined, kernel
from .butterflies import as_table, get_complex, times, unit_roots
from .dense import is_short, multiply
from .fourier import RealPlan, plan_real, real_fft
from .signals import (
    as_signals,
    get,
    is_batch,
    put,
    read_signals,
    run_along,
    signals_in,
    two_buffers,
    write_signals,
)


class _Plan(NamedTuple):
    fourier: RealPlan
    shifts: np.ndarray  # half a sample's delay at each frequency, with the scale
    is_inverse: bool
    buffer_size: int
    is_batch: bool
    signal_ns: float


def dct(x: ArrayLike, axis: int = -1, *, n_jobs: int | None = None) -> np.ndarray:
    """The orthonormal DCT-II along `axis`, as `scipy.fft.dct(x, norm="ortho")`."""
    return _run(x, axis, n_jobs, False)


def idct(x: ArrayLike, axis: int = -1, *, n_jobs: int | None = None) -> np.ndarray:
    """The signal whose `dct` is `x`."""
    return _run(x, axis, n_jobs, True)


def _run(x: ArrayLike, axis: int, n_jobs: int | None, is_inverse: bool) -> np.ndarray:
    values, axis = as_signals(x, axis, n_jobs)
    if is_short(values, axis):
        return multiply(values, _matrix(values.shape[axis], values.dtype, is_inverse), n_jobs)
    plan = _plan(values.shape[axis], values.dtype, is_batch(values, axis), is_inverse)
    return run_along(_transform, plan, values, np.empty_like(values), axis, n_jobs)


@functools.lru_cache(64)
def _matrix(length: int, dtype: np.dtype, is_inverse: bool) -> np.ndarray:
    turns = np.outer(2 * np.arange(length) + 1, np.arange(length))
    matrix = unit_roots(turns, 4 * length).real * (2 / length) ** 0.5
    matrix[:, 0] = length**-0.5
    return np.ascontiguousarray(matrix.T if is_inverse else matrix, dtype)


@functools.lru_cache(16)
def _plan(length: int, dtype: np.dtype, is_batch: bool, is_inverse: bool) -> _Plan:
    fourier = plan_real(length, dtype, is_batch)
    shifts = unit_roots(np.arange(length // 2 + 1), 4 * length) * (2 / length) ** 0.5
    if is_inverse:
        shifts *= (1 - 1j) / 2  # this turn gives the Hartley transform's sum and difference
    shifts[0] = length**-0.5
    table = as_table(shifts, dtype)
    return _Plan(fourier, table, is_inverse, fourier.buffer_size, is_batch, fourier.signal_ns * 1.3)


@kernel
def _transform(
    source: np.ndarray, target: np.ndarray, plan: _Plan, signals: tuple[int, int], work: np.ndarray
) -> None:
    given, result = two_buffers(work, plan.buffer_size)
    length = source.shape[1]
    for first in range(signals[0], signals[1], signals_in(work)):
        count = min(signals_in(work), signals[1] - first)
        read_signals(source, first, count, given)
        if plan.is_inverse:
            _unshift(given, plan.shifts, result, length)
        else:
            _fold(given, result, length)
        real_fft(plan.fourier, result, given)
        if plan.is_inverse:
            _unfold(given, result, length)
        else:
            _shift(given, plan.shifts, result, length)
        write_signals(result, target, first, count, 1)


@inlined
def _fold(signal: np.ndarray, folded: np.ndarray, length: int) -> None:
    """The even samples, then the odd ones backwards."""
    put(folded, length >> 1, get(signal, length - 1))  # the odd one out; else overwritten
    for pair in range(length >> 1):
        put(folded, pair, get(signal, 2 * pair))
        put(folded, length - 1 - pair, get(signal, 2 * pair + 1))


@inlined
def _shift(spectrum: np.ndarray, shifts: np.ndarray, cosines: np.ndarray, length: int) -> None:
    put(cosines, 0, get(spectrum, 0) * shifts[0])
    for index in range(1, (length >> 1) + 1):
        real, imaginary = times(get_complex(spectrum, index), get_complex(shifts, index))
        put(cosines, length - index, imaginary * shifts.dtype.type(-1))
        put(cosines, index, real)


@inlined
def _unshift(cosines: np.ndarray, shifts: np.ndarray, hartley: np.ndarray, length: int) -> None:
    """The folded signal's Hartley transform, which a forward FFT can invert."""
    put(hartley, 0, get(cosines, 0) * shifts[0])
    for index in range(1, (length >> 1) + 1):
        pair = get(cosines, index), get(cosines, length - index)
        real, imaginary = times(pair, get_complex(shifts, index))
        put(hartley, length - index, imaginary * shifts.dtype.type(-1))
        put(hartley, index, real)


@inlined
def _unfold(spectrum: np.ndarray, signal: np.ndarray, length: int) -> None:
    """Finish the Hartley transform, and undo `_fold`."""
    put(signal, 0, get(spectrum, 0))
    for index in range(1, (length >> 1) + 1):
        real, imaginary = get_complex(spectrum, index)
        put(signal, 2 * index - 1, real + imaginary)
        put(signal, 2 * index, real - imaginary)  # may land one past the signal, in spare room
