"""The complex FFT of any length, on a batch of signals or on one."""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import inlined, piece, slicing
from .._core.memory import carve, flat, n_vectors, prefetch, unsigned, view
from .._core.tiles import transpose
from .._core.vectors import VECTOR_BYTES, lanes, load_part, store_part
from .butterflies import (
    MAX_RADIX,
    Passes,
    as_table,
    get_complex,
    plan_passes,
    put_complex,
    radices_of,
    run_passes,
    times,
    unit_roots,
)
from .runs import Pair, even_lanes, get_pairs, odd_lanes
from .signals import put, signals_in, zip_high, zip_low

_COLUMNS_AHEAD = 8


class Grid(NamedTuple):
    """One signal folded into a matrix, so that its columns, then its rows, fill vector lanes.

    A batch fills the lanes as it is: each signal is a single column.
    """

    columns: Passes
    rows: Passes
    twiddles: np.ndarray  # (groups of columns, frequencies * 2, lanes), applied between the two


class ComplexPlan(NamedTuple):
    """A length with a large prime factor becomes a convolution of an easy length (Bluestein)."""

    grid: Grid
    chirp: np.ndarray  # empty without a convolution
    response: np.ndarray  # the spectrum of the convolution's filter
    n_outputs: int


def plan_complex(
    length: int, n_outputs: int, dtype: np.dtype, is_batch: bool
) -> tuple[ComplexPlan, int]:
    """A plan for the first `n_outputs` frequencies, and the elements that each buffer needs.

    Fewer outputs than inputs mean that the signal is real and of odd length.
    """
    size, chirp, response = length, np.empty(0, complex), np.empty(0, complex)
    if radices_of(length) is None:
        size = _easy_length(length + n_outputs - 1)
        chirp = unit_roots(np.arange(length) ** 2 % (2 * length), 2 * length)
        taps = np.zeros(size, complex)
        taps[:n_outputs], taps[:-length:-1] = chirp[:n_outputs].conj(), chirp[1:].conj()
        response = np.fft.fft(taps, norm="forward")  # in float64, whatever the signal's type
    grid, buffer_size = (
        _plan_batch(size, dtype, is_real=size == length > n_outputs)
        if is_batch
        else _plan_grid(size, dtype)
    )
    plan = ComplexPlan(grid, as_table(chirp, dtype), as_table(response, dtype), n_outputs)
    return plan, buffer_size


def _easy_length(least: int) -> int:
    return min(odd << (-(-least // odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15, 25))


def _plan_batch(length: int, dtype: np.dtype, is_real: bool) -> tuple[Grid, int]:
    grid = Grid(
        plan_passes(length, dtype, is_real), plan_passes(1, dtype), np.empty((0, 0, 0), dtype)
    )
    return grid, 2 * max(length + 1, MAX_RADIX)


def _plan_grid(length: int, dtype: np.dtype) -> tuple[Grid, int]:
    width = VECTOR_BYTES // dtype.itemsize

    def whole(count: int) -> int:
        return -(-count // width) * width

    # Nearly square, with few idle lanes.
    divisors = (each for each in range(1, math.isqrt(length) + 1) if length % each == 0)
    n_rows = min(divisors, key=lambda each: (whole(each) + 32) * (whole(length // each) + 32))
    n_columns = length // n_rows
    turns = np.arange(n_rows)[:, None] * np.arange(whole(n_columns)).reshape(-1, 1, width)
    roots = unit_roots(turns, length)
    twiddles = np.stack([roots.real, roots.imag], 2, dtype=dtype).reshape(-1, 2 * n_rows, width)
    grid = Grid(plan_passes(n_rows, dtype), plan_passes(n_columns, dtype), twiddles)
    return grid, 2 * whole(n_rows) * whole(n_columns) + 2 * (n_rows + MAX_RADIX + 1) * width


@inlined
def complex_fft(plan: ComplexPlan, given: np.ndarray, z: np.ndarray, spare: np.ndarray) -> None:
    """Transform `given` into `z`, where `frequencies` finds it. For a batch the two are one."""
    length, size = len(plan.chirp) >> 1, len(plan.response) >> 1
    for index in range(length):
        put_complex(z, index, times(get_complex(given, index), get_complex(plan.chirp, index)))
    for index in range(2 * length, 2 * size):
        put(z, index, 0)
    _easy_fft(plan.grid, z if length else given, z, spare)
    if length == 0:
        return
    # Swapping real and imaginary parts, before and after, makes the FFT its own inverse.
    for index in range(size):
        value = get_complex(z, _position(plan.grid, z, index))
        real, imaginary = times(value, get_complex(plan.response, index))
        put_complex(spare, index, (imaginary, real))
    _easy_fft(plan.grid, spare, spare, z)
    for index in range(plan.n_outputs):
        imaginary, real = get_complex(spare, _position(plan.grid, spare, index))
        put_complex(z, index, times((real, imaginary), get_complex(plan.chirp, index)))


@inlined
def frequencies(plan: ComplexPlan, z: np.ndarray, index: int) -> Pair:
    """The run of frequencies from `index` on."""
    position = index if len(plan.chirp) else _position(plan.grid, z, index)
    if signals_in(z) == 1 or position >= 0:
        return get_pairs(z, position)
    real, imaginary = get_pairs(z, ~position)
    return real, imaginary * -1


@inlined
def _position(grid: Grid, z: np.ndarray, index: int) -> int:
    """Where `_easy_fft` leaves a frequency; see `Passes.order`."""
    return index if signals_in(z) == 1 else grid.columns.order[unsigned(index)]


@inlined
def _easy_fft(grid: Grid, given: np.ndarray, z: np.ndarray, spare: np.ndarray) -> None:
    if signals_in(z) == 1:
        _grid_fft(grid, flat(given), flat(z), flat(spare))
    else:
        run_passes(grid.columns, _as_vectors(z), _as_vectors(spare))


@slicing
def _as_vectors(buffer: np.ndarray) -> np.ndarray:
    return view(buffer, (buffer.size // lanes(buffer), lanes(buffer)))


@piece
def _grid_fft(grid: Grid, given: np.ndarray, z: np.ndarray, work: np.ndarray) -> None:
    n_rows, n_columns, width = len(grid.columns.order), len(grid.rows.order), lanes(z)
    n_bands = n_vectors(z, n_rows)
    bands, work = carve(work, (n_bands, 2 * len(grid.twiddles) * width, width))
    columns, work = carve(work, (2 * n_rows, width))
    spare = _as_vectors(work)
    for group in range(len(grid.twiddles)):
        n_values = 2 * (n_columns - group * width)
        for row in range(n_rows):
            at = 2 * (row * n_columns + group * width)
            _prefetch_pair(given, at + 2 * width)
            low = load_part(given, at, n_values)
            high = load_part(given, at + width, n_values - width)
            put_complex(columns, row, (even_lanes(low, high), odd_lanes(low, high)))
        run_passes(grid.columns, columns, spare)
        for band in range(n_bands):
            for lane in range(width):
                row = min(band * width + lane, n_rows - 1)
                value = get_complex(columns, grid.columns.order[unsigned(row)])
                put_complex(spare, lane, times(value, get_complex(grid.twiddles[group], row)))
            for part in range(2):
                target = flat(bands[band])[(2 * group * width + part) * width :]
                transpose(flat(spare)[part * width :], 2 * width, target, 2 * width, (width, width))
    for band in range(n_bands):
        run_passes(grid.rows, bands[band], spare)
        n_values = 2 * (n_rows - band * width)
        for column in range(n_columns):
            real, imaginary = get_complex(bands[band], grid.rows.order[column])
            at = 2 * (column * n_rows + band * width)
            _prefetch_pair(z, at + 2 * _COLUMNS_AHEAD * n_rows)
            store_part(z, at, n_values, zip_low(real, imaginary))
            store_part(z, at + width, n_values - width, zip_high(real, imaginary))


@inlined
def _prefetch_pair(array: np.ndarray, at: int) -> None:
    """Two vectors. A long signal's rows are pages apart, so the CPU does not foresee them."""
    prefetch(array, at)
    prefetch(array, at + lanes(array))
