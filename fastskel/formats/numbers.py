"""Lines of text to numbers, with errors that name the line. Every text format comes here."""

import csv
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np

from .files import read_lines, require_size

LineNumbers = range | np.ndarray
_MARKERS = ("", "na", "n/a", "#n/a", "none", "null", "<na>", "-")
MISSING = frozenset(
    space + spell(marker)
    for marker in _MARKERS
    for spell in (str.lower, str.upper, str.title)
    for space in ("", " ")
)


def split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None or '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter))
    except csv.Error:  # a cell too long to be meant as one
        return [line]


def as_number(cell: str) -> float | None:
    try:
        return float(cell) if cell.isascii() and "_" not in cell else None
    except ValueError:
        return None


class Parser:
    """Parses rows of `width` cells into float32 (rows, width). Unnamed columns hold rubbish.

    A column in `texts` holds int32 indices into the keys of `words[column]`.
    """

    def __init__(
        self,
        path: Path,
        width: int,
        numbers: Sequence[int],
        texts: Sequence[int] = (),
        delimiter: str | None = None,
    ) -> None:
        self.path, self.width, self.numbers, self.delimiter = path, width, numbers, delimiter
        self.words = {column: defaultdict[str, int](count().__next__) for column in texts}
        self._row = _row_type(width, tuple(numbers), tuple(texts))

    def parse_file(self, n_above: int = 0) -> np.ndarray:
        """The rows below the first `n_above` lines, of which there must be one."""
        require_size(self.path)
        try:
            return self._load(str(self.path), n_above)
        except ValueError:  # a byte-order mark, an empty cell or a fault
            lines = read_lines(self.path)
            return self._load_mended(lines[n_above:], range(n_above + 1, len(lines) + 1))

    def parse(self, lines: list[str], line_numbers: LineNumbers) -> np.ndarray:
        try:
            return self._load(lines)
        except ValueError:
            return self._load_mended(lines, line_numbers)

    def _load(self, lines: list[str] | str, n_above: int = 0) -> np.ndarray:
        if not any(map(str.strip, lines)):
            return np.empty((0, self.width), np.float32)
        rows = np.loadtxt(
            lines,
            self._row,
            comments=None,
            delimiter=self.delimiter,
            quotechar=self.delimiter and '"',
            converters={column: words.__getitem__ for column, words in self.words.items()} or None,
            skiprows=n_above,
            ndmin=1,
            encoding="utf-8",
        )
        table = rows.view(np.float32).reshape(-1, self.width)
        if np.isinf(table).any():  # no index or character has the bits of infinity
            raise ValueError("infinity")
        return table

    def _load_mended(self, lines: list[str], line_numbers: LineNumbers) -> np.ndarray:
        mended = list(map(self._mend, lines))
        try:
            return self._load(mended)
        except ValueError as error:
            for line, number in zip(mended, line_numbers, strict=True):
                if line and (fault := self._fault(split(line, self.delimiter))):
                    raise ValueError(f"{self.path}, line {number}: {fault}") from None
            raise ValueError(f"{self.path}, from line {line_numbers[0]}: {error}") from None

    def _mend(self, line: str) -> str:
        """The line with `nan` for each missing number; or nothing, if it is no row."""
        cells = split(line, self.delimiter)
        if len(cells) == self.width and MISSING.isdisjoint(cells):
            return line
        if len(cells) != self.width and (not line.strip() or line.startswith("#")):
            return ""
        # Bare separators are a frame with nobody in it, unless such a frame would have its number.
        if len(self.numbers) < self.width and MISSING.issuperset(cells):
            return ""
        is_row_start = as_number(cells[0]) is not None or cells[0] in self.words.get(0, ())
        if self.delimiter and is_row_start and len(cells) <= min(self.numbers):
            cells += [""] * (self.width - len(cells))
        if len(cells) != self.width:
            return line
        for column in self.numbers:
            if cells[column] in MISSING:
                cells[column] = "nan"
        if self.delimiter and '"' in line:
            cells = ['"' + cell.replace('"', '""') + '"' for cell in cells]
        return (self.delimiter or " ").join(cells)

    def _fault(self, cells: list[str]) -> str | None:
        if len(cells) != self.width:
            return f"expected {self.width} values but found {len(cells)}; is the file cut off?"
        for column in self.numbers:
            number = as_number(cells[column])
            if number is None or math.fabs(number) > float(np.finfo(np.float32).max):
                return (
                    f"{cells[column][:40]!r} in column {column + 1} is not a finite number; "
                    "leave a missing value empty or write nan"
                )
        return None


@functools.lru_cache(16)
def _row_type(width: int, numbers: tuple[int, ...], texts: tuple[int, ...]) -> np.dtype:
    """Four bytes a column. Keeping one character of an unused cell is cheaper than parsing it."""
    kinds = dict.fromkeys(numbers, "f4") | dict.fromkeys(texts, "i4")
    return np.dtype([("", kinds.get(column, "U1")) for column in range(width)])
