"""Model files: a zip of one JSON header and NumPy arrays. Nothing in them is ever executed."""

import io
import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .checks import MAX_COUNT, as_numbers, real_number, whole_number
from .files import PathLike, replacing

FORMAT_VERSION = 2  # 1 lacks the kinship of an ActionRecognizer
_HEADER = "header.json"
_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, OSError, RuntimeError, MemoryError, OverflowError),
    *(ValueError, LookupError, TypeError, AttributeError, SyntaxError),
)


def write_archive(path: PathLike, content: Mapping[str, Any]) -> None:
    """Save nested dictionaries and lists of JSON values and arrays."""
    arrays: list[np.ndarray] = []
    header = {"format": "fastskel-model", "version": FORMAT_VERSION}
    text = json.dumps(header | {"content": _encode(content, arrays)})
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON for `value`. Every JSON object is a tag, so users' own keys cannot be taken for one."""
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"objects": _encode(value.tolist(), arrays)}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if hasattr(value, "as_dict"):
        value = value.as_dict()
    if isinstance(value, Mapping):
        return {"pairs": [_encode(pair, arrays) for pair in value.items()]}
    if isinstance(value, list | tuple):
        return [_encode(each, arrays) for each in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, entries: dict[str, bytes]) -> Any:
    if isinstance(value, list):
        return [_decode(each, entries) for each in value]
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return dict(_decode(value["pairs"], entries))
    if "objects" in value:
        return np.array(value["objects"], dtype=object)
    return np.lib.format.read_array(io.BytesIO(entries.pop(f"{value['array']}.npy")))


class Saved:
    """Part of a model file. What it hands out has been checked, so it may reach a kernel."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        self._content = content

    def __getitem__(self, name: str) -> Any:
        """The value as stored, unchecked."""
        if name not in self._content:
            raise ValueError(f"{name} is missing")
        return self._content[name]

    def __contains__(self, name: str) -> bool:
        return self._content.get(name) is not None

    def part(self, name: str) -> "Saved":
        return Saved(self[name])

    def integer(self, name: str, low: int = 1, high: int = MAX_COUNT) -> int:
        return whole_number(name, self[name], low, high)

    def number(self, name: str, low: float = -math.inf, high: float = math.inf) -> float:
        return real_number(name, self[name], low, high)

    def array(
        self,
        name: str,
        dtype: DTypeLike,
        shape: tuple[int | None, ...],
        low: float = -math.inf,
        high: float = math.inf,
    ) -> np.ndarray:
        """A finite array with values from `low` to `high`. None in `shape` is any extent."""
        array = self[name]
        if not isinstance(array, np.ndarray) or array.dtype.newbyteorder("=") != dtype:
            raise ValueError(f"{name} is not an array of {np.dtype(dtype)}")
        if array.ndim != len(shape) or any(
            wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        ):
            raise ValueError(f"{name} has shape {array.shape}, not {shape}")
        if array.size:
            least, greatest = float(array.min()), float(array.max())
            if not (low <= least and greatest <= high and math.isfinite(greatest - least)):
                raise ValueError(f"{name} has values out of range")
        return as_numbers(name, array, dtype)

    def labels(self, name: str) -> np.ndarray:
        labels = self[name]
        if not isinstance(labels, np.ndarray) or labels.ndim != 1 or labels.nbytes == 0:
            raise ValueError(f"{name} is not a list of labels")
        return labels


class _NewerFormatError(ValueError):
    pass


@contextmanager
def reading_archive(path: PathLike) -> Iterator[Saved]:
    """The content of a model file. Any fault met while using it is reported as damage."""
    try:
        with open(path, "rb") as file:
            entries = _read_entries(file, path)
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    with _reported_as_damage(path):
        header = json.loads(entries.pop(_HEADER))
        if whole_number("the format version", header["version"]) > FORMAT_VERSION:
            raise _NewerFormatError(f"{path} was saved by a newer fastskel; upgrade to open it")
        yield Saved(_decode(header["content"], entries))


def _read_entries(file: io.BufferedReader, path: PathLike) -> dict[str, bytes]:
    with _reported_as_damage(path), zipfile.ZipFile(file) as archive:
        listed = archive.infolist()
        # Entries are stored plain, so memory is bounded by the size of the file.
        is_plain = all(entry.compress_type == zipfile.ZIP_STORED for entry in listed)
        declared = sum(max(entry.file_size, entry.compress_size) for entry in listed)
        if not is_plain or declared > os.fstat(file.fileno()).st_size:
            raise ValueError("it is compressed, or declares more than it holds")
        return {entry.filename: archive.read(entry) for entry in listed}


@contextmanager
def _reported_as_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except _NewerFormatError:
        raise
    except _DAMAGE as error:
        raise ValueError(
            f"{path} is damaged or not a fastskel model ({error}); copy or train it again"
        ) from error
