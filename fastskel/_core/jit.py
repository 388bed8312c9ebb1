"""Every Numba option and every use of Numba's private parts.

Compiled code runs without Numba's runtime: it cannot allocate, so callers pass outputs and
workspace, and it links against libc and libm alone, so it can be exported.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import config, event, serialize
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from . import progress
from .files import replacing

Function = TypeVar("Function", bound=Callable[..., Any])

# Callees inherit any option left unset, so each one is spelled out.
OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": False,
    "forceinline": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}
_PACKAGE = Path(__file__).resolve().parent.parent
_CHECKSUM_SIZE = hashlib.sha256().digest_size


class _LinkOnlyLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _PieceCompiler(Compiler):
    """Stops at LLVM IR, which is optimised and made machine code once, in the calling kernel.

    Numba would do both for every piece, and again for each level of pieces above it.
    """

    # Numba would also compile a piece anew for each caller's options, though none is inherited.
    _compiled: ClassVar[dict[Any, Any]] = {}

    def compile_extra(self, function: Any) -> Any:
        key = function, self.state.args
        if key not in self._compiled:
            self._compiled[key] = self._compile_to_ir(function)
        return self._compiled[key]._replace(metadata={"timers": {}})  # Numba times each use

    def _compile_to_ir(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _LinkOnlyLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        handle = object().__sizeof__  # Numba files code under a unique built-in, never called here
        context.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


_PIECE_OPTIONS = OPTIONS | {"pipeline_class": _PieceCompiler}


def kernel(function: Function) -> Function:
    """Compile on first call, cached on disk and free of the GIL: for what Python calls."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = _KernelCache(f"{function.__module__}.{function.__qualname__}")
    return cast(Function, dispatcher)


def piece(function: Function) -> Function:
    """A part of a kernel. Called from Python, it runs as plain Python."""
    return register_jitable(**_PIECE_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A piece that is always inlined: for inner loops, and for whatever passes vectors."""
    return register_jitable(**_PIECE_OPTIONS | {"forceinline": True})(function)


def slicing(function: Function) -> Function:
    """A piece that returns one view of an array, which Numba allows only if pasted in as source."""
    return numba.njit(inline="always", **OPTIONS)(function)


def relaxed(function: Function) -> Function:
    """A piece whose sums may be reordered, so that LLVM can vectorise them. NaN stays NaN."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    return register_jitable(**_PIECE_OPTIONS | {"fastmath": flags})(function)


def llvm_ir(function: Callable[..., Any], signature: Any) -> tuple[str, str]:
    """A function and its pieces as LLVM IR, not yet tuned to a CPU, and its symbol in there."""
    dispatcher = numba.njit(no_cpython_wrapper=True, **_PIECE_OPTIONS)(function)
    dispatcher.compile(signature)
    result = dispatcher.overloads[signature.args]
    with global_compiler_lock:
        result.library.finalize()  # links the pieces in
    return result.library.get_llvm_str(), result.fndesc.mangled_name


def timed(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """A call's result and its seconds, not counting those spent compiling or loading kernels."""
    compiling = event.TimingListener()
    with event.install_listener("numba:compiler_lock", compiling):
        started = time.perf_counter()
        result = function(*args)
        seconds = time.perf_counter() - started
    return result, max(0.0, seconds - compiling.duration) if compiling.done else seconds


def _source_digest() -> str:
    """Changes with anything that could change compiled code, a callee in another file included."""
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    digest = hashlib.sha256(repr(versions).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:20]


# Taken at import: a process that outlives an upgrade must not file old code under the new name.
_DIGEST = _source_digest()


@functools.cache
def cache_folders() -> tuple[Path, ...]:
    """Where kernels are looked for. New ones go to the first that can be written."""
    if chosen := os.environ.get("FASTSKEL_CACHE_DIR"):
        return (Path(chosen, _DIGEST),)
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    folders = (_PACKAGE / "__pycache__" / "kernels" / _DIGEST, user_cache / "fastskel" / _DIGEST)
    return tuple(folder for folder in folders if folder.is_absolute())


def _make_folder(folder: Path) -> None:
    if folder.is_relative_to(_PACKAGE / "__pycache__") and not folder.exists():
        # No other install shares this cache, so other digests here are of replaced source.
        for outdated in folder.parent.glob("*"):
            if outdated != folder:
                shutil.rmtree(outdated, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)


class _KernelCache(NullCache):
    """One checksummed, atomically written file per function, signature and CPU.

    Numba's own cache misses edits to callees, and its shared index can be left inconsistent.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def _file_name(self, signature: Any, codegen: Any) -> str:
        settings = (config.BOUNDSCHECK, int(config.OPT), config.LOOP_VECTORIZE)
        key = repr((self._name, [_describe(t) for t in signature], codegen.magic_tuple(), settings))
        return hashlib.sha256(key.encode()).hexdigest()[:32]

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        for folder in cache_folders():
            with contextlib.suppress(OSError):
                stored = (folder / name).read_bytes()
                checksum, payload = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
                if hashlib.sha256(payload).digest() == checksum:
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        progress.announce_compilation()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # holds addresses that are of this process only
            return
        payload = serialize.dumps(result._reduce())
        for folder in cache_folders():
            with contextlib.suppress(OSError):
                _make_folder(folder)
                with replacing(folder / self._file_name(signature, result.codegen)) as file:
                    file.write(hashlib.sha256(payload).digest() + payload)
                return


def _describe(numba_type: Any) -> Any:
    """A type's name, told apart from named tuples of the same name in other modules."""
    if isinstance(numba_type, numba.types.BaseTuple):
        return repr(getattr(numba_type, "instance_class", None)), [_describe(t) for t in numba_type]
    return str(numba_type)


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    # The lock is taken over in the child by the forking thread, which is the one that survives.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
