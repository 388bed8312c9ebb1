"""Going along signals a whole vector at a time, in either kind of buffer.

A *run* is one vector: one element of a batch, or several neighbouring elements of a lone signal.
The last run of a loop overlaps the one before it, so loops must not work in place.
"""

import numpy as np

from .._core.jit import inlined
from .._core.vectors import Vec, lanes, load, shuffler, splat, store
from .signals import signals_in, zip_high, zip_low

Pair = tuple[Vec, Vec]  # even and odd elements, or real and imaginary parts

even_lanes = shuffler(lambda n: range(0, 2 * n, 2))
odd_lanes = shuffler(lambda n: range(1, 2 * n, 2))
_reversed_lanes = shuffler(lambda n: range(n - 1, -1, -1))


@inlined
def _run_length(buffer: np.ndarray) -> int:
    return lanes(buffer) // signals_in(buffer)


@inlined
def n_runs(buffer: np.ndarray, count: int) -> int:
    """How many runs cover `count` elements, which must fill at least one."""
    return (count + _run_length(buffer) - 1) // _run_length(buffer)


@inlined
def run_start(buffer: np.ndarray, run: int, count: int) -> int:
    return min(run * _run_length(buffer), count - _run_length(buffer))


@inlined
def ending_at(buffer: np.ndarray, index: int) -> int:
    """The start of the run whose last element is at `index`."""
    return index + 1 - _run_length(buffer)


@inlined
def backwards(buffer: np.ndarray, run: Vec) -> Vec:
    return _reversed_lanes(run, run) if signals_in(buffer) == 1 else run


@inlined
def get_run(buffer: np.ndarray, index: int) -> Vec:
    return load(buffer, index * signals_in(buffer))


@inlined
def put_run(buffer: np.ndarray, index: int, run: Vec) -> None:
    store(buffer, index * signals_in(buffer), run)


@inlined
def get_pairs(buffer: np.ndarray, index: int) -> Pair:
    """A run of the elements 2i, and one of the elements 2i + 1, from i = `index` on."""
    low, high = get_run(buffer, 2 * index), get_run(buffer, 2 * index + _run_length(buffer))
    return (even_lanes(low, high), odd_lanes(low, high)) if signals_in(buffer) == 1 else (low, high)


@inlined
def put_pairs(buffer: np.ndarray, index: int, pair: Pair) -> None:
    low, high = pair
    if signals_in(buffer) == 1:
        low, high = zip_low(low, high), zip_high(low, high)
    put_run(buffer, 2 * index, low)
    put_run(buffer, 2 * index + _run_length(buffer), high)


@inlined
def factors_for(buffer: np.ndarray, table: np.ndarray, index: int) -> Pair:
    """The complex numbers of a table that go with the buffer's run at `index`."""
    if signals_in(buffer) == 1:
        return get_pairs(table, index)
    return splat(table, table[2 * index]), splat(table, table[2 * index + 1])
