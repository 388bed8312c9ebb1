"""The Fourier transform of real signals."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.jit import inlined, kernel
from .butterflies import as_table, get_complex, put_complex, times, unit_roots
from .complex_fft import ComplexPlan, complex_fft, frequency, plan_complex
from .dense import is_short, multiply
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

_COMPLEX = {4: np.dtype(np.complex64), 8: np.dtype(np.complex128)}


class RealPlan(NamedTuple):
    """A signal of even length is transformed as half as many complex numbers."""

    length: int
    inner: ComplexPlan
    untangling: np.ndarray  # -i exp(-2πik / length) / 2
    buffer_size: int
    is_batch: bool
    signal_ns: float


def rfft(x: ArrayLike, axis: int = -1, *, n_jobs: int | None = None) -> np.ndarray:
    """Frequencies 0 to n // 2 of the n values along `axis`, unscaled, as `numpy.fft.rfft`."""
    values, axis = as_signals(x, axis, n_jobs)
    length, complex_type = values.shape[axis], _COMPLEX[values.itemsize]
    if is_short(values, axis):
        return multiply(values, _matrix(length, values.dtype), n_jobs).view(complex_type)
    shape = list(values.shape)
    shape[axis] = length // 2 + 1
    plan = plan_real(length, values.dtype, is_batch(values, axis))
    return run_along(_transform, plan, values, np.empty(shape, complex_type), axis, n_jobs)


@functools.lru_cache(64)
def _matrix(length: int, dtype: np.dtype) -> np.ndarray:
    turns = np.outer(np.arange(length), np.arange(length // 2 + 1))
    return as_table(unit_roots(turns, length), dtype).reshape(length, -1)


@functools.lru_cache(16)
def plan_real(length: int, dtype: np.dtype, is_batch: bool) -> RealPlan:
    sizes = (length, length // 2 + 1) if length % 2 else (length // 2, length // 2)
    inner, buffer_size = plan_complex(*sizes, dtype, is_batch)
    frequencies = np.arange(0 if length % 2 else length // 4 + 1)
    untangling = as_table(-0.5j * unit_roots(frequencies, length), dtype)
    n_values = 2 * (len(inner.response) or sizes[0])
    signal_ns = n_values * math.log2(n_values) * dtype.itemsize / 128
    return RealPlan(length, inner, untangling, buffer_size, is_batch, signal_ns)


@kernel
def _transform(
    source: np.ndarray,
    target: np.ndarray,
    plan: RealPlan,
    signals: tuple[int, int],
    work: np.ndarray,
) -> None:
    values, spectrum = two_buffers(work, plan.buffer_size)
    for first in range(signals[0], signals[1], signals_in(work)):
        count = min(signals_in(work), signals[1] - first)
        read_signals(source, first, count, values)
        real_fft(plan, values, spectrum)
        write_signals(spectrum, target, first, count, 2)


@inlined
def real_fft(plan: RealPlan, values: np.ndarray, spectrum: np.ndarray) -> None:
    """Write frequencies 0 to length // 2 to `spectrum`. `values` is used up."""
    is_odd, half = plan.length & 1, plan.length >> 1
    if is_odd:
        for step in range(plan.length):
            index = plan.length - 1 - step
            put(values, 2 * index, get(values, index))
            put(values, 2 * index + 1, 0)
    complex_fft(plan.inner, values, spectrum)
    if is_odd:
        for index in range(half + 1):
            put_complex(spectrum, index, frequency(plan.inner, values, index))
    else:
        _untangle(plan, values, spectrum)
        put(spectrum, 2 * half + 1, 0)
    put(spectrum, 1, 0)


@inlined
def _untangle(plan: RealPlan, z: np.ndarray, spectrum: np.ndarray) -> None:
    """Part the spectra of the even and the odd samples by their symmetry, and join them."""
    half, scale = plan.length >> 1, z.dtype.type(0.5)
    for index in range(half // 2 + 1):
        a = frequency(plan.inner, z, index)
        b = frequency(plan.inner, z, half - index if index else 0)
        even = (a[0] + b[0]) * scale, (a[1] - b[1]) * scale
        odd = times((a[0] - b[0], a[1] + b[1]), get_complex(plan.untangling, index))
        put_complex(spectrum, index, (even[0] + odd[0], even[1] + odd[1]))
        put_complex(spectrum, half - index, (even[0] - odd[0], odd[1] - even[1]))
