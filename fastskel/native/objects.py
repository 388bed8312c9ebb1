"""From entry points to an object file."""

import platform
import sys
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from .._core import progress
from .._core.jit import llvm_ir
from .._core.registers import define_registers
from .interface import FUNCTIONS, Interface

CPUS = ("baseline", "native")
TARGETS = {
    "aarch64-linux-gnu": "aarch64-unknown-linux-gnu",
    "x86_64-linux-gnu": "x86_64-unknown-linux-gnu",
}
_LLVM_TYPES = {"int": "i32", "int32_t": "i32", "size_t": "i64", "float": "float"}
_NUMBA_TYPES = {
    "i32": types.int32,
    "i64": types.int64,
    "float": types.float32,
    "ptr": types.voidptr,
}
_MATHS = "acos asin atan atan2 cbrt cos exp exp2 expm1 fmod hypot log log1p log2 pow sin sqrt tanh"
_C_LIBRARY = {name + suffix for name in _MATHS.split() for suffix in ("", "f")}


def is_host(target: str | None) -> bool:
    return target is None or target == f"{platform.machine()}-{sys.platform}-gnu"


def compile_object(interface: Interface, name: str, cpu: str, target: str | None) -> bytes:
    features = llvm.get_host_cpu_features().flatten() if cpu == "native" else ""
    machine, registers = _target_machine(cpu, features, target), ir.Module()
    define_registers(registers, features)  # overrides the kernels' answer, which is this CPU's
    with global_compiler_lock:  # LLVM's context is shared with Numba, and not thread-safe
        module = llvm.parse_assembly(interface.constants.llvm_ir())
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        _link_in(module, str(registers))
        for done, (entry, function) in enumerate(interface.entries.items()):
            progress.report("compiling the export", done, len(interface.entries))
            for text in _with_c_wrapper(function, f"{name}_{entry}", entry):
                _link_in(module, text)
        exported = {f"{name}_{entry}" for entry in interface.entries}
        for symbol in (*module.functions, *module.global_variables):
            is_llvms = symbol.name.startswith("llvm.")
            if not (symbol.is_declaration or is_llvms or symbol.name in exported):
                symbol.linkage = "internal"
        module.verify()
        _optimise(module, machine)
        _require_self_contained(module)
        progress.report("compiling the export", 1, 1)
        return bytes(machine.emit_object(module))


def _link_in(module: Any, text: str) -> None:
    part = llvm.parse_assembly(text)
    part.triple, part.data_layout = module.triple, module.data_layout
    module.link_in(part)


def _target_machine(cpu: str, features: str, target: str | None) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    triple = llvm.get_process_triple() if target is None else TARGETS[target]
    model = llvm.get_host_cpu_name() if cpu == "native" else "generic"
    return llvm.Target.from_triple(triple).create_target_machine(
        model, features, opt=3, reloc="pic", codemodel="small"
    )


def _llvm_type(declaration: str) -> str:
    return "ptr" if "*" in declaration else _LLVM_TYPES[declaration.split()[0]]


def _with_c_wrapper(function: Any, symbol: str, entry: str) -> tuple[str, str]:
    """The IR of `function`, and of a C function that calls it by Numba's convention."""
    result = _llvm_type(FUNCTIONS[entry].returns)
    kinds = [_llvm_type(parameter) for parameter in FUNCTIONS[entry].parameters]
    returned = _NUMBA_TYPES["i64" if result == "ptr" else result]
    body, inner = llvm_ir(function, returned(*(_NUMBA_TYPES[kind] for kind in kinds)))
    parameters = [f"{kind} %argument{i}" for i, kind in enumerate(kinds)]
    arguments = ", ".join(["ptr %result", "ptr %exception", *parameters])
    wrapper = f"""
        declare i32 @"{inner}"({arguments})
        define {result} @"{symbol}"({", ".join(parameters)}) nounwind {{
            %result = alloca {result}
            %exception = alloca ptr
            call i32 @"{inner}"({arguments})
            %value = load {result}, ptr %result
            ret {result} %value
        }}"""
    return body, wrapper


def _optimise(module: Any, machine: Any) -> None:
    for _ in range(2):  # as Numba does: some loops vectorise only once the first run has inlined
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = True
        builder = llvm.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)


def _require_self_contained(module: Any) -> None:
    """LLVM would abort on another CPU's instruction, and a linker fail on Numba's symbols."""
    needed = [s.name for s in (*module.functions, *module.global_variables) if s.is_declaration]
    foreign = [
        name
        for name in needed
        if (name.startswith("llvm.x86.") and not module.triple.startswith("x86"))
        or not (name.startswith("llvm.") or name in _C_LIBRARY)
    ]
    if foreign:
        raise ValueError(f"this model's kernels cannot be exported: they need {', '.join(foreign)}")
