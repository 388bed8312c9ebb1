"""Models as object files that need neither Python nor Numba."""

import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

from .._core.checks import one_of
from .._core.files import PathLike, replacing
from . import bindings
from .interface import describe_interface
from .objects import CPUS, TARGETS, compile_object, is_host

_TEXT_SUFFIXES = (".h", ".py")


def export(
    model: Any,
    directory: PathLike,
    name: str = "model",
    *,
    cpu: str = "baseline",
    target: str | None = None,
) -> list[Path]:
    """Compile a fitted classifier, detector or forest to `name`.o, with the C header `name`.h.

    The object holds the very kernels that Python runs, and the model's arrays. Where there is a
    C compiler to link with, a shared library and `name`.py, which loads it, are written too.

    Args:
        cpu: "baseline" runs on any CPU of its architecture; "native" only on those like this one.
        target: aarch64-linux-gnu or x86_64-linux-gnu; by default, this machine.

    Returns:
        The files written.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,62}", name):
        raise ValueError(f"name must be a C identifier that starts with a letter, not {name!r}")
    if target is not None:
        one_of("target", target, TARGETS)
    if one_of("cpu", cpu, CPUS) == "native" and not is_host(target):
        raise ValueError(f"the native CPU is this machine's, which is not {target}")
    interface, folder = describe_interface(model), Path(directory)
    for suffix in _TEXT_SUFFIXES:
        path = folder / f"{name}{suffix}"
        if path.exists() and bindings.MARK.encode() not in path.read_bytes():
            raise ValueError(f"{path} is not from an earlier export; choose another name or folder")

    code = compile_object(interface, name, cpu, target)
    suffix = ".dylib" if sys.platform == "darwin" and is_host(target) else ".so"
    library_name = f"lib{name}{suffix}"
    if (folder / f"{name}.py").exists():  # an earlier export's, which would serve the old model
        (folder / f"{name}.py").unlink()
        (folder / library_name).unlink(missing_ok=True)
    files = {f"{name}.o": code, f"{name}.h": bindings.header(interface, name).encode()}
    if library := _link(code, target):
        files[library_name] = library
        files[f"{name}.py"] = bindings.python_module(interface, name, library_name).encode()
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, content in files.items():
        with replacing(folder / file_name) as file:
            file.write(content)
    return [folder / file_name for file_name in files]


def _link(code: bytes, target: str | None) -> bytes | None:
    """The object as a shared library, or None without a working compiler for the target."""
    names = ("cc", "gcc", "clang") if is_host(target) else (f"{target}-gcc",)
    compiler = next(filter(None, map(shutil.which, names)), None)
    if compiler is None or sys.platform == "win32":
        return None
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model.o").write_bytes(code)
        command = [compiler, "-shared", "-o", "library", "model.o", "-lm"]
        linked = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if linked.returncode:
            warnings.warn(f"{compiler} could not link: {linked.stderr.strip()}", stacklevel=3)
            return None
        return Path(scratch, "library").read_bytes()
