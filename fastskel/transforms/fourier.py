"""The Fourier transform of real signals."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.jit import inlined, kernel
from .butterflies import as_table, get_complex, times, unit_roots
from .complex_fft import ComplexPlan, complex_fft, frequencies, plan_complex
from .dense import is_short, multiplying_by
from .jobs import Recipe, Signals, transform
from .runs import Pair, backwards, ending_at, factors_for, n_runs, put_pairs, run_start
from .signals import Span, get, place_of, put, read_signals, signals_in, two_buffers, write_signals


class RealPlan(NamedTuple):
    """A signal of even length is transformed as half as many complex numbers."""

    length: int
    inner: ComplexPlan
    untangling: np.ndarray  # -i exp(-2πik / length) / 2
    buffer_size: int
    signal_ns: float


def rfft(x: ArrayLike, axis: int = -1, *, n_jobs: int | None = None) -> np.ndarray:
    """Frequencies 0 to n // 2 of the n values along `axis`, unscaled, as `numpy.fft.rfft`."""
    return transform(_recipe, None, x, axis, n_jobs)


def _recipe(signals: Signals, _: None) -> Recipe:
    if is_short(signals):
        return multiplying_by(_matrix(signals.length, signals.dtype), is_spectrum=True)
    plan = plan_real(signals.length, signals.dtype, signals.is_batch)
    return Recipe(_transform, plan, plan.buffer_size, plan.signal_ns, is_spectrum=True)


@functools.lru_cache(64)
def _matrix(length: int, dtype: np.dtype) -> np.ndarray:
    turns = np.outer(np.arange(length), np.arange(length // 2 + 1))
    parts = as_table(unit_roots(turns, length), dtype).reshape(length, -1)
    return np.delete(parts, 1, axis=1)[:, :length]


@functools.lru_cache(16)
def plan_real(length: int, dtype: np.dtype, is_batch: bool) -> RealPlan:
    sizes = (length, length // 2 + 1) if length % 2 else (length // 2, length // 2)
    inner, buffer_size = plan_complex(*sizes, dtype, is_batch)
    turns = np.arange(0 if length % 2 else length // 4 + 1)
    untangling = as_table(-0.5j * unit_roots(turns, length), dtype)
    n_values = 2 * (len(inner.response) or sizes[0])
    signal_ns = n_values * math.log2(n_values) * dtype.itemsize / 128
    return RealPlan(length, inner, untangling, buffer_size, signal_ns)


@kernel
def _transform(
    source: np.ndarray, target: np.ndarray, plan: RealPlan, span: Span, work: np.ndarray
) -> None:
    start, stop, length, stride = span
    inward, outward = two_buffers(work)
    for first in range(start, stop, signals_in(work)):
        signals, spectra = (first, stop, length, stride), (first, stop, (length | 1) + 1, stride)
        read_signals(source, signals, inward)
        given, spectrum = place_of(source, signals, inward), place_of(target, spectra, outward)
        real_fft(plan, given, spectrum, inward, outward)
        write_signals(outward, target, spectra, True)


@inlined
def real_fft(
    plan: RealPlan, given: np.ndarray, spectrum: np.ndarray, z: np.ndarray, spare: np.ndarray
) -> None:
    """Frequencies 0 to length // 2. For a batch, `given` is `z`; `spectrum` may be `spare`."""
    is_odd, half = plan.length & 1, plan.length >> 1
    if is_odd:
        for step in range(plan.length):
            index = plan.length - 1 - step
            put(z, 2 * index, get(given, index))
            put(z, 2 * index + 1, 0)
    complex_fft(plan.inner, z if is_odd else given, z, spare)
    if is_odd:
        for run in range(n_runs(z, half + 1)):
            index = run_start(z, run, half + 1)
            put_pairs(spectrum, index, frequencies(plan.inner, z, index))
    else:
        _untangle(plan, z, spectrum)
        put(spectrum, 2 * half + 1, 0)
    put(spectrum, 1, 0)


@inlined
def _untangle(plan: RealPlan, z: np.ndarray, spectrum: np.ndarray) -> None:
    """Part the spectra of the even and the odd samples by their symmetry, and join them."""
    half, quarter = plan.length >> 1, plan.length >> 2
    even_sum, odd_sum = get_complex(z, 0)
    put(spectrum, 0, even_sum + odd_sum)
    put(spectrum, 2 * half, even_sum - odd_sum)
    for run in range(n_runs(z, quarter)):
        index = 1 + run_start(z, run, quarter)
        mirror = ending_at(z, half - index)
        a, b = frequencies(plan.inner, z, index), _backwards(z, frequencies(plan.inner, z, mirror))
        even = (a[0] + b[0]) * 0.5, (a[1] - b[1]) * 0.5
        odd = times((a[0] - b[0], a[1] + b[1]), factors_for(z, plan.untangling, index))
        put_pairs(spectrum, index, (even[0] + odd[0], even[1] + odd[1]))
        put_pairs(spectrum, mirror, _backwards(z, (even[0] - odd[0], odd[1] - even[1])))


@inlined
def _backwards(buffer: np.ndarray, pair: Pair) -> Pair:
    return backwards(buffer, pair[0]), backwards(buffer, pair[1])
