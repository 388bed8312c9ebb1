"""The orthonormal DCT-II and its inverse, each by one real FFT (Makhoul, 1980)."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.jit import inlined, kernel
from .butterflies import as_table, get_complex, times, unit_roots
from .dense import is_short, multiplying_by
from .fourier import RealPlan, plan_real, real_fft
from .jobs import Recipe, Signals, transform
from .signals import Span, get, place_of, put, read_signals, signals_in, two_buffers, write_signals


class _Plan(NamedTuple):
    fourier: RealPlan
    shifts: np.ndarray  # half a sample's delay at each frequency, with the scale
    is_inverse: bool


def dct(x: ArrayLike, axis: int = -1, *, n_jobs: int | None = None) -> np.ndarray:
    """The orthonormal DCT-II along `axis`, as `scipy.fft.dct(x, norm="ortho")`."""
    return transform(_recipe, False, x, axis, n_jobs)


def idct(x: ArrayLike, axis: int = -1, *, n_jobs: int | None = None) -> np.ndarray:
    """The signal whose `dct` is `x`."""
    return transform(_recipe, True, x, axis, n_jobs)


def _recipe(signals: Signals, is_inverse: bool) -> Recipe:
    length, dtype = signals.length, signals.dtype
    if is_short(signals):
        return multiplying_by(_matrix(length, dtype, is_inverse))
    fourier = plan_real(length, dtype, signals.is_batch)
    plan = _Plan(fourier, _shifts(length, dtype, is_inverse), is_inverse)
    return Recipe(_transform, plan, fourier.buffer_size, 1.3 * fourier.signal_ns)


@functools.lru_cache(64)
def _matrix(length: int, dtype: np.dtype, is_inverse: bool) -> np.ndarray:
    turns = np.outer(2 * np.arange(length) + 1, np.arange(length))
    matrix = unit_roots(turns, 4 * length).real * (2 / length) ** 0.5
    matrix[:, 0] = length**-0.5
    return np.ascontiguousarray(matrix.T if is_inverse else matrix, dtype)


@functools.lru_cache(16)
def _shifts(length: int, dtype: np.dtype, is_inverse: bool) -> np.ndarray:
    shifts = unit_roots(np.arange(length // 2 + 1), 4 * length) * (2 / length) ** 0.5
    if is_inverse:
        shifts *= (1 - 1j) / 2  # this turn gives the Hartley transform's sum and difference
    shifts[0] = length**-0.5
    return as_table(shifts, dtype)


@kernel
def _transform(
    source: np.ndarray, target: np.ndarray, plan: _Plan, span: Span, work: np.ndarray
) -> None:
    start, stop, length, stride = span
    inward, outward = two_buffers(work)
    for first in range(start, stop, signals_in(work)):
        span = first, stop, length, stride
        read_signals(source, span, inward)
        given, result = place_of(source, span, inward), place_of(target, span, outward)
        if plan.is_inverse:
            _unshift(given, plan.shifts, outward, length)
        else:
            _fold(given, outward, length)
        real_fft(plan.fourier, outward, inward, outward, inward)
        if plan.is_inverse:
            _unfold(inward, result, length)
        else:
            _shift(inward, plan.shifts, result, length)
        write_signals(outward, target, span, False)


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
    put(signal, length - 1, get(spectrum, length & -2))  # the odd one out; else overwritten
    put(signal, 0, get(spectrum, 0))
    for index in range(1, (length + 1) >> 1):
        real, imaginary = get_complex(spectrum, index)
        put(signal, 2 * index - 1, real + imaginary)
        put(signal, 2 * index, real - imaginary)
