"""Files as bytes, text and arrays, within the limit on size. Nothing is ever unpickled."""

import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

MAX_BYTES = 2**31  # of a file, and of the frames made from one
# What content of the wrong shape or type causes, in JSON or in an archive.
MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
_DAMAGED_ARRAY = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
    *(EOFError, RuntimeError, SyntaxError, MemoryError, *MISSHAPEN),
)


@contextmanager
def blaming(place: Path | str) -> Iterator[None]:
    """Turn a fault of content into a ValueError that starts with `place`."""
    try:
        yield
    except MISSHAPEN as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"{place}: {cause.removeprefix(f'{place}: ')}") from None


def require_size(path: Path | str, n_bytes: float | None = None) -> None:
    """Refuse a file that is too large, or that would come to `n_bytes`."""
    n_bytes = os.path.getsize(path) if n_bytes is None else n_bytes
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"{path} comes to {n_bytes / 2**30:,.1f} GB, and the limit for one file is "
            f"{MAX_BYTES // 2**30} GB; split it"
        )


def read_bytes(path: Path | str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        require_size(path, os.fstat(file.fileno()).st_size)
        return file.read()


def first_lines(path: Path, n_bytes: int = 128) -> list[str]:
    """Enough of a file's start to tell its kind. The last line may be cut off."""
    with open(path, "rb", buffering=0) as file:
        return file.read(n_bytes).decode("utf-8-sig", "replace").splitlines()


def read_text(path: Path) -> str:
    require_size(path)
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text; save it as UTF-8") from None


def read_lines(path: Path) -> list[str]:
    return read_text(path).split("\n")


def read_array(path: Path | str) -> np.ndarray:
    require_size(path)
    try:
        with open(path, "rb") as file:
            return np.lib.format.read_array(file)
    except _DAMAGED_ARRAY as error:
        raise _unreadable(path, error) from None


def read_archive(path: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            require_size(path, sum(entry.file_size for entry in archive.infolist()))
            return {
                name.removesuffix(".npy").lower(): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
    except _DAMAGED_ARRAY as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path | str, error: Exception) -> ValueError:
    if "allow_pickle=False" in str(error):
        return ValueError(
            f"{path} holds pickled Python objects, which could run code; "
            "save each clip as an array of numbers, and labels as an array of str"
        )
    if str(error).startswith(f"{path} "):  # the limit on size
        return ValueError(error)
    cause = " ".join(str(error).split())
    return ValueError(f"{path} is damaged, not from NumPy, or claims more than it holds ({cause})")
