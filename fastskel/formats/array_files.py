"""The arrays in NumPy's .npy and .npz files. Nothing is ever unpickled."""

import functools
import io
import math
import os
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from .recording import require_size

_BYTES_PER_READ = 2**18
_MAX_COMPRESSION = 1100  # the most that deflate achieves
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, tokenize.TokenError, SyntaxError)


def read_shape(path: Path) -> tuple[int, ...]:
    with open(path, "rb") as file:
        return _header(path, file)[0]


def read_array(path: Path | str) -> np.ndarray:
    with open(path, "rb") as file:
        return _read_array(path, file, os.fstat(file.fileno()).st_size)


def read_archive(path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            declared = sum(entry.file_size for entry in archive.infolist())
            require_size(path, declared)
            if declared > _MAX_COMPRESSION * path.stat().st_size:
                raise zipfile.BadZipFile("it declares more than it can hold")
            for entry in archive.infolist():
                with archive.open(entry) as file:
                    key = entry.filename.removesuffix(".npy").lower()
                    arrays[key] = _read_array(path, file, entry.file_size)
    except (*_DAMAGE, UnicodeError) as error:
        raise ValueError(f"{path} is damaged or not a .npz file ({error})") from None
    return arrays


def _read_array(path: Path | str, file: Any, n_bytes: int) -> np.ndarray:
    """Like np.load, but it believes no header that claims more than the file holds."""
    shape, is_fortran, dtype = _header(path, file)
    if dtype.hasobject:
        raise ValueError(
            f"{path} holds pickled Python objects, which could run code; "
            "save each clip as an array of numbers, and labels as an array of str"
        )
    size = math.prod(shape) * dtype.itemsize
    if (
        min(shape, default=0) < 0
        or not dtype.itemsize
        or max([size, *shape]) > max(n_bytes, 2**16 * (not size))
    ):
        raise ValueError(f"{path} claims shape {shape} but has {n_bytes:,} bytes; is it cut off?")
    require_size(path, size)
    content = np.empty(size, np.uint8)
    step = _BYTES_PER_READ if isinstance(file, zipfile.ZipExtFile) else size + 1
    if sum(file.readinto(content[at : at + step]) for at in range(0, size, step)) != size:
        raise ValueError(f"{path} is cut off")
    return np.ndarray(shape, dtype, content, order="F" if is_fortran else "C")


def _header(path: Path | str, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    start = file.read(10)
    try:
        return _parse_header(start + file.read(int.from_bytes(start[8:], "little")))
    except (*_DAMAGE, ValueError, TypeError, LookupError) as error:
        raise ValueError(f"{path} is damaged or not a .npy file ({error})") from None


@functools.lru_cache(64)  # parsing takes longer than reading a frame, and frames share a header
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    file = io.BytesIO(header)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("it is not a plain array")
    return np.lib.format.read_array_header_1_0(file)
