"""The register tile of matrix products: six vectors of sums, each scaled by a number of its own.

Six are as many as AVX2 or NEON has registers for. With `has_wide_registers`, use two such tiles.
"""

from typing import Any

import numpy as np
from numba import types

from .jit import inlined
from .memory import unsigned
from .registers import ask_if_wide
from .vectors import Emitter, Vec, fma, load, primitive, splat, store

N_SUMS = 6
Sums = tuple[Vec, ...]


@primitive(lambda: types.boolean)
def has_wide_registers(e: Emitter) -> Any:
    """Whether the CPU has 32 registers of a whole vector each; a constant."""
    return ask_if_wide(e.context, e.builder)


@inlined
def splat_sums(numbers: np.ndarray, at: int) -> Sums:
    return (
        splat(numbers, numbers[unsigned(at)]),
        splat(numbers, numbers[unsigned(at + 1)]),
        splat(numbers, numbers[unsigned(at + 2)]),
        splat(numbers, numbers[unsigned(at + 3)]),
        splat(numbers, numbers[unsigned(at + 4)]),
        splat(numbers, numbers[unsigned(at + 5)]),
    )


@inlined
def load_sums(array: np.ndarray, at: int, step: int) -> Sums:
    return (
        load(array, at),
        load(array, at + step),
        load(array, at + 2 * step),
        load(array, at + 3 * step),
        load(array, at + 4 * step),
        load(array, at + 5 * step),
    )


@inlined
def add_products(sums: Sums, vector: Vec, numbers: np.ndarray, at: int) -> Sums:
    """Add `vector` times each of the six numbers from `at` on."""
    return (
        fma(vector, numbers[unsigned(at)], sums[0]),
        fma(vector, numbers[unsigned(at + 1)], sums[1]),
        fma(vector, numbers[unsigned(at + 2)], sums[2]),
        fma(vector, numbers[unsigned(at + 3)], sums[3]),
        fma(vector, numbers[unsigned(at + 4)], sums[4]),
        fma(vector, numbers[unsigned(at + 5)], sums[5]),
    )


@inlined
def store_sums(array: np.ndarray, at: int, step: int, sums: Sums) -> None:
    for place in range(N_SUMS):
        store(array, at + place * step, sums[place])
