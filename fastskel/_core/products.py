"""The register tile of matrix products: six vectors of sums, each scaled by a number of its own.

Six are as many as AVX2 or NEON has registers for. With `has_wide_registers`, use two such tiles.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import inlined
from .memory import unsigned
from .vectors import Emitter, Vec, fma, load, primitive, splat, store

N_SUMS = 6
Sums = tuple[Vec, ...]
_WIDE_SYMBOL = "fastskel.has_wide_registers"


def define_registers(module: Any, cpu_features: str) -> Any:
    """Add to an LLVM module the function that answers `has_wide_registers`."""
    function = ir.Function(module, ir.FunctionType(cgutils.bool_t, []), _WIDE_SYMBOL)
    function.attributes.add("alwaysinline")
    is_wide = "+avx512f" in cpu_features.split(",")
    ir.IRBuilder(function.append_basic_block()).ret(cgutils.bool_t(is_wide))
    return function


@primitive(lambda: types.boolean)
def has_wide_registers(e: Emitter) -> Any:
    """Whether the CPU has 32 registers of a whole vector each.

    It is a call that LLVM folds once all is linked, so that an export can give its own answer.
    """
    module = e.builder.module
    if _WIDE_SYMBOL not in module.globals:
        *_, features = e.context.codegen().magic_tuple()
        define_registers(module, features).linkage = "linkonce_odr"
    return e.builder.call(module.globals[_WIDE_SYMBOL], [])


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
