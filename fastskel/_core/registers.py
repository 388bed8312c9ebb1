"""Whether the CPU has AVX-512: 32 registers of a whole vector each, and cheap masks.

The answer is a call that LLVM folds once all is linked, so that an export can give its own.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

_WIDE_SYMBOL = "fastskel.has_wide_registers"


def define_registers(module: Any, cpu_features: str) -> Any:
    """Add to an LLVM module the function that answers `ask_if_wide`."""
    function = ir.Function(module, ir.FunctionType(cgutils.bool_t, []), _WIDE_SYMBOL)
    function.attributes.add("alwaysinline")
    is_wide = "+avx512f" in cpu_features.split(",")
    ir.IRBuilder(function.append_basic_block()).ret(cgutils.bool_t(is_wide))
    return function


def ask_if_wide(context: Any, builder: Any) -> Any:
    module = builder.module
    if _WIDE_SYMBOL not in module.globals:
        *_, features = context.codegen().magic_tuple()
        define_registers(module, features).linkage = "linkonce_odr"
    return builder.call(module.globals[_WIDE_SYMBOL], [])
