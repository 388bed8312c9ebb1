"""A table in a text file, as people save them: finds the separator, the header and the rows."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .numbers import MISSING, Parser, as_number, split
from .recording import MAX_JOINTS, Reading, read_text

_MAX_HEAD_LINES = 200
_DECIMAL_COMMA = re.compile(r",(?=[0-9])")
_ALL_BUT_DIGITS = dict.fromkeys(code for code in range(128) if not chr(code).isdigit())
_TOTALS = ("total", "totals", "sum", "mean", "average")


class Words(NamedTuple):
    """A column of text: row i holds `words[codes[i]]`."""

    codes: np.ndarray
    words: list[str]


class Table:
    """The lines of a table, not yet parsed.

    Attributes:
        header: the rows of names above the data, each of `width` cells. There may be none.
        example: the cells of a row that is as full as any seen.
        start: the index in `lines` of the first row of data.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.lines = path, self.lines_of(path)
        probes = [self.lines[(len(self.lines) - 1) * sixth // 6] for sixth in (3, 4, 5, 6)]
        probe = max(probes, key=lambda line: len(line.translate(_ALL_BUT_DIGITS)))
        self.delimiter = delimiter_of(probe)
        self.example = self.cells(probe)
        self.width = len(self.example)
        if self.width > 6 * MAX_JOINTS:
            raise ValueError(f"{path} has {self.width:,} columns; the limit is {6 * MAX_JOINTS:,}")
        self.header: list[list[str]] = []
        self.start = self._find_rows()

    @staticmethod
    def lines_of(path: Path) -> list[str]:
        lines = read_text(path).split("\n")
        while lines and not lines[-1].strip(" \t,;"):
            lines.pop()
        if not lines:
            raise ValueError(f"{path} is empty")
        return lines

    def cells(self, line: str) -> list[str]:
        return [cell.strip(' \t"') for cell in split(line, self.delimiter)]

    def _find_rows(self) -> int:
        """Collect the header. Title rows are narrower than the table, or nearly empty."""
        enough, start = max(2, len(numbers_in(self.example)) // 2), 0
        for index, line in enumerate(self.lines[:_MAX_HEAD_LINES]):
            cells = self.cells(line.removeprefix("#"))
            numbers = numbers_in(cells)
            n_words = sum(cell not in MISSING for cell in cells) - len(numbers)
            is_wide = len(cells) >= self.width - 1
            is_names = not numbers and n_words >= max(2, self.width / 5)
            if is_wide and (is_names or (not self.header and _counts_columns(cells, numbers))):
                self._add_header(cells)
                start = index + 1
            elif start == index and "-" in cells and not numbers and not n_words:  # for units
                start = index + 1
            elif is_wide and len(numbers) >= enough:
                self.example = max(cells, self.example, key=lambda row: len(numbers_in(row)))
                break
            elif not self.header and (n_words or (start and not numbers)):
                start = index + 1
        return start

    def _add_header(self, cells: list[str]) -> None:
        if len(cells) < self.width:  # rows end in a separator, or start with an unnamed index
            cells = [*cells, ""] if self.example[-1] == "" else ["", *cells]
        if any(cells[self.width :]):
            raise ValueError(f"{self.path} names {len(cells)} columns, but rows have {self.width}")
        self.header.append(cells[: self.width])

    def read(
        self, numbers: Sequence[int], texts: Sequence[int], reading: Reading
    ) -> tuple[np.ndarray, dict[int, Words]]:
        """float32 (rows, `numbers`), and the columns in `texts`."""
        lines = self._rows(reading)
        if self.delimiter != "," and any("," in self.example[column] for column in numbers):
            lines = [_DECIMAL_COMMA.sub(".", line) for line in lines]
        parser = Parser(self.path, self.width, numbers, texts, self.delimiter)
        rows = parser.parse(lines, range(self.start + 1, self.start + 1 + len(lines)))
        if not len(rows):
            raise ValueError(f"{self.path} has no rows of numbers")
        columns = {
            column: Words(rows[:, column].view(np.int32).copy(), list(words))
            for column, words in parser.words.items()
        }
        return rows.take(numbers, axis=1), columns

    def _rows(self, reading: Reading) -> list[str]:
        lines = self.lines[self.start :]
        if self.header and (names := self.lines[self.start - 1]) in lines:  # files were appended
            lines = ["" if line == names else line for line in lines]
        if len(lines) > 2:
            before, last = (split(line, self.delimiter)[:1] for line in lines[-2:])
            if last != before and "".join(last).strip(' ":').lower() in _TOTALS:
                reading.notes.append(f"{self.path.name}: the last row, of totals, was left out")
                lines.pop()
        return lines


def delimiter_of(line: str) -> str | None:
    """None is any white space. Beside tabs or semicolons, commas are decimal: one a cell."""
    for mark in "\t;":
        if line.count(mark) >= max(1, line.count(",") - 1):
            return mark
    return "," if "," in line else None


def numbers_in(cells: list[str]) -> list[float]:
    numbers = (as_number(cell.replace(",", ".")) for cell in cells if cell)
    return [number for number in numbers if number is not None]


def _counts_columns(cells: list[str], numbers: list[float]) -> bool:
    """Whether a row is 0, 1, 2 ..., which is how pandas names columns that have no names."""
    if len(numbers) < 3 or numbers[0] not in (0, 1) or len(numbers) < len(cells) / 2:
        return False
    return numbers == [numbers[0] + place for place in range(len(numbers))]
