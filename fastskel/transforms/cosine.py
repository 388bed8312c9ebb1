"""The orthonormal DCT-II and its inverse, each by one real FFT (Makhoul, 1980)."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.jit import inlined, kernel, piece
from .butterflies import as_table, times, unit_roots
from .dense import is_short, multiplying_by
from .fourier import RealPlan, plan_real, real_fft
from .jobs import Recipe, Signals, transform
from .runs import (
    backwards,
    ending_at,
    factors_for,
    get_pairs,
    get_run,
    n_runs,
    put_pairs,
    put_run,
    run_start,
)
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
            _shift(given, plan, outward)
        else:
            _fold(given, outward, length)
        real_fft(plan.fourier, outward, inward, outward, inward)
        if plan.is_inverse:
            _unfold(inward, result, length)
        else:
            _shift(inward, plan, result)
        write_signals(outward, target, span, False)


@inlined
def _fold(signal: np.ndarray, folded: np.ndarray, length: int) -> None:
    """The even samples, then the odd ones backwards."""
    half = length >> 1
    put(folded, half, get(signal, length - 1))  # the odd one out; else overwritten
    for run in range(n_runs(signal, half)):
        pair = run_start(signal, run, half)
        even, odd = get_pairs(signal, pair)
        put_run(folded, pair, even)
        put_run(folded, ending_at(signal, length - 1 - pair), backwards(signal, odd))


@piece
def _shift(source: np.ndarray, plan: _Plan, target: np.ndarray) -> None:
    """From a spectrum to cosines or, for the inverse, from cosines to a Hartley transform.

    That is the folded signal's, and a forward FFT can invert it.
    """
    length, half = plan.fourier.length, plan.fourier.length >> 1
    put(target, 0, get(source, 0) * plan.shifts[0])
    for run in range(n_runs(source, half)):
        index = 1 + run_start(source, run, half)
        mirror = ending_at(source, length - index)
        if plan.is_inverse:
            pair = get_run(source, index), backwards(source, get_run(source, mirror))
        else:
            pair = get_pairs(source, index)
        real, imaginary = times(pair, factors_for(source, plan.shifts, index))
        put_run(target, mirror, backwards(source, imaginary * -1))
        put_run(target, index, real)


@inlined
def _unfold(spectrum: np.ndarray, signal: np.ndarray, length: int) -> None:
    """Finish the Hartley transform, and undo `_fold`."""
    put(signal, length - 1, get(spectrum, length & -2))  # the odd one out; else overwritten
    put(signal, 0, get(spectrum, 0))
    n_pairs = (length - 1) >> 1
    for run in range(n_runs(signal, n_pairs)):
        pair = run_start(signal, run, n_pairs)
        real, imaginary = get_pairs(spectrum, pair + 1)
        put_pairs(signal[1:], pair, (real + imaginary, real - imaginary))
