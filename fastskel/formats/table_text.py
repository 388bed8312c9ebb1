"""A table in a text file, as people save them: finds the separator, the header and the rows."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .files import read_text
from .numbers import MISSING, Parser, as_number, split
from .recording import MAX_JOINTS, Reading

_LINE = re.compile(r".*\n?")
_MAX_HEAD_LINES = 200
_DECIMAL_COMMA = re.compile(r",(?=[0-9])")
_QUOTED_DECIMAL_COMMA = re.compile(r'("-?[0-9]+),([0-9][-+0-9eE]*")')
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")
_ALL_BUT_DIGITS = dict.fromkeys(code for code in range(128) if not chr(code).isdigit())
_TOTALS = ("total", "totals", "sum", "mean", "average")


class Words(NamedTuple):
    """A column of text: row i holds `words[codes[i]]`."""

    codes: np.ndarray
    words: list[str]


class Table:
    """The text of a table, not yet parsed.

    Attributes:
        header: the rows of names above the data, each of `width` cells. There may be none.
        example: the cells of a row that is as full as any seen.
        start: the number of lines above the data.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.text = path, read_text(path)
        filled = len(self.text.rstrip(" \t\n,;"))
        if not filled:
            raise ValueError(f"{path} is empty")
        self.end = self._line_at(filled - 1).stop  # rows of bare separators may follow
        probes = [self.text[self._line_at((filled - 1) * sixth // 6)] for sixth in (3, 4, 5, 6)]
        probe = max(probes, key=lambda line: len(line.translate(_ALL_BUT_DIGITS)))
        self.delimiter = delimiter_of(probe)
        self.example = self.cells(probe)
        self.width = len(self.example)
        if self.width > 6 * MAX_JOINTS:
            raise ValueError(f"{path} has {self.width:,} columns; the limit is {6 * MAX_JOINTS:,}")
        self.header: list[list[str]] = []
        self._names_at = (0, 0)
        self.start = self._find_rows()

    @property
    def has_rows(self) -> bool:
        """False if the text ends with a whole header line, as when nobody was detected."""
        return self._names_at[1] <= self.end

    def _line_at(self, position: int) -> slice:
        stop = self.text.find("\n", position)
        return slice(self.text.rfind("\n", 0, position) + 1, len(self.text) if stop < 0 else stop)

    def cells(self, line: str) -> list[str]:
        return [cell.strip(' \t"') for cell in split(line, self.delimiter)]

    def _find_rows(self) -> int:
        """Collect the header. Title rows are narrower than the table, or nearly empty."""
        n_usual, start = len(numbers_in(self.example)), 0
        for index, match in zip(range(_MAX_HEAD_LINES), _LINE.finditer(self.text), strict=False):
            line = match[0].rstrip("\n")
            cells = self.cells(line.removeprefix("#"))
            numbers = numbers_in(cells)
            n_words = sum(cell not in MISSING for cell in cells) - len(numbers)
            is_wide = len(cells) >= self.width - 1
            is_names = not numbers and n_words >= max(2, self.width / 5)
            if is_wide and (is_names or (not self.header and _counts_columns(cells, numbers))):
                self._add_header(cells)
                self._names_at = match.span()
                start = index + 1
            elif start == index and not numbers and self._is_under_header(cells, n_words):
                start = index + 1
            elif is_wide and len(numbers) >= max(2, n_usual // 2):
                if len(cells) == self.width and len(numbers) >= n_usual:
                    self.example = cells
                break
            elif not self.header and (n_words or (start and not numbers)):
                start = index + 1
        return start

    def _is_under_header(self, cells: list[str], n_words: int) -> bool:
        """A row of dashes for units, or the name that pandas gives its index under two rows."""
        if n_words == 1 and len(self.header) > 1:
            return not any(cells[1:]) and as_number(self.example[0]) is not None
        return "-" in cells and not n_words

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
        parser = Parser(self.path, self.width, numbers, texts, self.delimiter)
        text = self._mended_text(numbers, reading)
        if text is self.text and self.start <= text.count("\n", 0, min(self.end, 2**20)):
            rows = parser.parse_file(self.start)
        else:
            lines = text.split("\n")
            rows = parser.parse(lines[self.start :], range(self.start + 1, len(lines) + 1))
        if not len(rows):
            raise ValueError(f"{self.path} has no rows of numbers")
        columns = {
            column: Words(rows[:, column].view(np.int32).copy(), list(words))
            for column, words in parser.words.items()
        }
        return rows.take(numbers, axis=1), columns

    def _mended_text(self, numbers: Sequence[int], reading: Reading) -> str:
        """The text itself if it is sound. Every row stays on its line."""
        text = self.text[: self.end] if self.text[self.end :].strip("\n") else self.text
        last = self._line_at(self.end)
        before = self._line_at(max(last.start - 1, 0))
        above, word = ("".join(self.cells(text[line])[:1]) for line in (before, last))
        if word != above and word.rstrip(":").lower() in _TOTALS:
            reading.notes.append(f"{self.path.name}: the last row, of totals, was left out")
            text = text[: last.start]
        names = "\n" + self.text[slice(*self._names_at)]
        if self.header and text.find(names, self._names_at[1] - 1) >= 0:  # files were appended
            text = text.replace(names, "\n\n")
        with_commas = [self.example[column] for column in numbers if "," in self.example[column]]
        if with_commas and self.delimiter != ",":
            text = _DECIMAL_COMMA.sub(".", text)
        elif not all(map(_THOUSANDS.fullmatch, with_commas)):
            text = _QUOTED_DECIMAL_COMMA.sub(r"\1.\2", text)
        return text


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
    whole = numbers[:-1] if len(numbers) > 12 else numbers  # the last may be cut off
    return whole == [numbers[0] + place for place in range(len(whole))]
