"""Calling a kernel without Numba's search for its types, which takes microseconds for tuples."""

from collections.abc import Callable, Hashable
from typing import Any

import numba

_entries: dict[tuple[Any, Hashable], Callable[..., Any]] = {}


def entry_for(kernel: Any, key: Hashable, example: tuple[Any, ...]) -> Callable[..., Any]:
    """`kernel` for arguments like `example`. Nothing checks them: `key` must decide their types."""
    entry = _entries.get((kernel, key))
    if entry is None:
        entry = _entries[kernel, key] = kernel.compile(tuple(map(numba.typeof, example)))
    return entry


def call(kernel: Any, key: Hashable, *args: Any) -> Any:
    """`kernel(*args)`, where `key`, such as a dtype, decides the type of every argument."""
    return entry_for(kernel, key, args)(*args)
