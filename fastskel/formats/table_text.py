"""A table in a text file, as people save them: finds the separator, the header and the rows."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from .columns import Words
from .files import read_text
from .header import is_axis_row
from .numbers import MISSING, Parser, as_number, split
from .recording import MAX_JOINTS, Reading

_LINE = re.compile(r".*\n?")
_MAX_HEAD_LINES = 200
_MAX_HEADER_ROWS = 4  # DeepLabCut's; more are rows whose cells are not numbers
_DECIMAL_COMMA = re.compile(r",(?<![^\W\d],)(?=[0-9])")  # not after a letter
_QUOTED_DECIMAL_COMMA = re.compile(r'("-?[0-9]+),([0-9][-+0-9eE]*")')
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")
_FEW_THOUSANDS = re.compile(r"-?[1-9][.,][0-9]{3}")
_HUNDREDS = re.compile(r"-?[0-9]{3}")
_ALL_BUT_DIGITS = dict.fromkeys(code for code in range(128) if not chr(code).isdigit())
_TOTALS = ("total", "totals", "sum", "mean", "average")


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
        self.example = self._fullest = self.cells(probe)
        self.width = len(self.example)
        if self.width > 6 * MAX_JOINTS:
            raise ValueError(f"{path} has {self.width:,} columns; the limit is {6 * MAX_JOINTS:,}")
        self.header: list[list[str]] = []
        self._names_at = (0, 0)
        self._rows_at = self._find_rows()
        self.start = self.text.count("\n", 0, self._rows_at)

    @property
    def has_rows(self) -> bool:
        """False if the text ends with a whole header line, as when nobody was detected."""
        return self._names_at[1] <= self.end or len(self.header) > _MAX_HEADER_ROWS

    def _line_at(self, position: int) -> slice:
        stop = self.text.find("\n", position)
        return slice(self.text.rfind("\n", 0, position) + 1, len(self.text) if stop < 0 else stop)

    def cells(self, line: str) -> list[str]:
        return [cell.strip(' \t"') for cell in split(line, self.delimiter)]

    def _find_rows(self) -> int:
        """Collect the header, pass over titles, and give the position of the first row."""
        n_usual, rows_at = len(numbers_in(self.example)), 0
        for line in islice(_LINE.finditer(self.text), _MAX_HEAD_LINES):
            cells = self.cells(line[0].rstrip("\n").removeprefix("#"))
            numbers = numbers_in(cells)
            n_words = sum(cell not in MISSING for cell in cells) - len(numbers)
            is_wide = len(cells) >= self.width - 1
            is_names = not numbers and n_words >= max(2, self.width / 5)
            if is_wide and (is_names or self._counts_columns(cells, numbers)):
                self._add_header(cells)
                self._names_at, rows_at = line.span(), line.end()
            elif rows_at == line.start() and not numbers and self._is_under_header(cells, n_words):
                rows_at = line.end()
            elif is_wide and len(numbers) >= max(2, n_usual // 2):
                if len(cells) == self.width and len(numbers) >= n_usual:
                    self.example = cells
                break
            elif not self.header and (self._is_title(cells) or (rows_at and not any(cells))):
                rows_at = line.end()
        return rows_at

    def _counts_columns(self, cells: list[str], numbers: list[float]) -> bool:
        """Whether a row is 0, 1, 2 ..., which is how pandas names columns that have no names."""
        if len(numbers) < 3 or numbers[0] not in (0, 1) or len(numbers) < len(cells) / 2:
            return False
        if len(self.header) == 1 and is_axis_row(self.header[0]):  # x, x, y, y above 0, 1, 0, 1
            numbers = numbers[: [cell.lower() for cell in self.header[0]].count("x")]
            return len(numbers) > 2 and _counts_up(numbers) and not numbers_in(cells[:1])
        # The last of a long row may be cut off.
        return not self.header and _counts_up(numbers[:-1] if len(numbers) > 12 else numbers)

    def _is_title(self, cells: list[str]) -> bool:
        """Whether a row has words where a frame, however little it holds, would have none."""
        if len(cells) == self.width:
            cells = [cell for at, cell in enumerate(cells) if is_number_cell(self.example[at])]
        return not all(map(is_number_cell, cells))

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
        if self._rows_at >= self.end:
            rows = np.empty(0)
        elif text is self.text:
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
        cells = [row[column] for row in (self.example, self._fullest) for column in numbers]
        self._refuse_thousands(cells)
        with_commas = [cell for cell in cells if "," in cell]
        if with_commas and self.delimiter != ",":
            return _DECIMAL_COMMA.sub(".", text)
        if not all(map(_THOUSANDS.fullmatch, with_commas)):
            return _QUOTED_DECIMAL_COMMA.sub(r"\1.\2", text)
        return text

    def _refuse_thousands(self, cells: list[str]) -> None:
        """Among whole numbers such as 987, a 1.012 or 1,012 may well be a thousand and twelve."""
        marks = {";": ".,", "\t": ","}.get(self.delimiter or "", "")
        marked = [cell for mark in marks for cell in cells if mark in cell]
        n_hundreds = len(list(filter(_HUNDREDS.fullmatch, cells))) if marked else 0
        if n_hundreds > len(cells) / 10 and all(map(_FEW_THOUSANDS.fullmatch, marked)):
            raise ValueError(
                f"{self.path}: is {marked[0]} a decimal, or in the thousands? "
                "Save the numbers without thousands separators, or with more decimals"
            )


def delimiter_of(line: str) -> str | None:
    """None is any white space. Beside tabs or semicolons, commas are decimal: one a cell."""
    for mark in "\t;":
        if line.count(mark) >= max(1, line.count(",") - 1):
            return mark
    return "," if "," in line else None


def numbers_in(cells: list[str]) -> list[float]:
    numbers = (as_number(cell.replace(",", ".")) for cell in cells if cell)
    return [number for number in numbers if number is not None]


def is_number_cell(cell: str) -> bool:
    return cell in MISSING or bool(numbers_in([cell]))


def _counts_up(numbers: list[float]) -> bool:
    return numbers == [numbers[0] + place for place in range(len(numbers))]
