"""Batches of symbol sequences: checking, packing and spreading them over threads."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._core.threads import map_chunks

Result = TypeVar("Result")
SequenceList = Sequence[Any] | np.ndarray
_NEVER = threading.Event()


class Sequences(NamedTuple):
    """Sequences end to end: number i is `symbols[offsets[i]:offsets[i + 1]]`."""

    symbols: np.ndarray  # int32
    offsets: np.ndarray  # int64 (sequences + 1,)

    @property
    def n_sequences(self) -> int:
        return len(self.offsets) - 1

    def span(self, index: int) -> slice:
        return slice(int(self.offsets[index]), int(self.offsets[index + 1]))

    def split(self, per_step: np.ndarray) -> list[np.ndarray]:
        return [per_step[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def pack_sequences(sequences: SequenceList, n_symbols: int) -> Sequences:
    """Check a list of sequences, or one 2-D array, whose symbols must be below `n_symbols`."""
    if isinstance(sequences, str) or not hasattr(sequences, "__len__") or not len(sequences):
        raise ValueError("sequences must be a list of at least one sequence of whole numbers")
    if isinstance(sequences, np.ndarray) and sequences.ndim == 2 and sequences.size:
        if sequences.shape[1] == 1 < len(sequences):
            raise ValueError(
                "a column of symbols is ambiguous; pass a list of sequences, such as "
                "np.split(X.ravel(), np.cumsum(lengths)[:-1])"
            )
        symbols = np.asarray(sequences).ravel()
        offsets = np.arange(len(sequences) + 1) * sequences.shape[1]
    else:
        symbols, offsets = _concatenate(list(sequences))
    _require_symbols(symbols, offsets, n_symbols)
    return Sequences(symbols.astype(np.int32), offsets)


def _concatenate(sequences: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    with contextlib.suppress(TypeError, ValueError):  # the loop below finds the culprit
        lengths = list(map(len, sequences))
        symbols = np.concatenate(sequences) if len(lengths) > 1 else np.asarray(sequences[0])
        if symbols.ndim == 1 and all(lengths):
            return symbols, np.fromiter(accumulate(lengths, initial=0), np.int64, len(lengths) + 1)
    for index, sequence in enumerate(sequences):
        shape = np.asarray(sequence, object).shape
        if len(shape) != 1 or shape == (0,):
            hint = "" if shape else "; put a single sequence in a list"
            raise ValueError(
                f"sequence {index} has shape {shape}, but a sequence is a flat list of at least "
                f"one symbol{hint}"
            )
    raise ValueError("every symbol must be one whole number")


def _require_symbols(symbols: np.ndarray, offsets: np.ndarray, n_symbols: int) -> None:
    if symbols.dtype.kind not in "biuf":
        raise ValueError(f"symbols must be whole numbers, not {symbols.dtype}; number them from 0")
    if symbols.dtype.kind != "f" and symbols.min() >= 0 and int(symbols.max()) < n_symbols:
        return
    is_symbol = (symbols >= 0) & (symbols < n_symbols) & (symbols == np.floor(symbols))
    if not is_symbol.all():
        position = is_symbol.argmin()
        index = offsets.searchsorted(position, "right") - 1
        raise ValueError(
            f"sequence {index}, step {position - offsets[index]} is {symbols[position]}, but a "
            f"symbol is a whole number from 0 to {n_symbols - 1}; renumber, or raise n_symbols"
        )


class Share:
    """One thread's part of a batch: the sequences from `first` up to `stop`."""

    def __init__(self, first: int, stop: int, abandoned: threading.Event) -> None:
        self.first, self.stop, self._abandoned = first, stop, abandoned

    def blocks(self, span: slice, size: int, *, backwards: bool = False) -> Iterator[slice]:
        """Parts of a long sequence. Between them Ctrl-C is noticed, in helper threads too."""
        starts = range(span.start, span.stop, size)
        for start in reversed(starts) if backwards else starts:
            if self._abandoned.is_set():
                raise KeyboardInterrupt
            yield slice(start, min(start + size, span.stop))


def map_shares(
    work: Callable[[Share], Result],
    batch: Sequences,
    n_jobs: int | None,
    step_ns: float,
    min_steps: int = 1,
) -> list[Result]:
    """The results of `work` on shares of about equally many steps, in order."""
    if batch.n_sequences == 1:
        return [work(Share(0, 1, _NEVER))]
    abandoned = threading.Event()

    def run(start: int, stop: int) -> list[Result]:
        first, last = batch.offsets.searchsorted((start, stop)).tolist()
        try:
            return [work(Share(first, last, abandoned))] if first < last else []
        except KeyboardInterrupt:
            abandoned.set()
            raise

    try:
        parts = map_chunks(run, len(batch.symbols), n_jobs, step_ns, multiple=min_steps)
    finally:
        abandoned.set()
    return [result for part in parts for result in part]
