"""Labels and subjects as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from .recording import Reading

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}(\.0)?")
_TEST_SPLITS = {"train": False, "training": False} | dict.fromkeys(
    ["test", "testing", "val", "valid", "validation", "dev", "eval"], True
)


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. `typed_text` undoes it."""
    return "'" + text if _FORMULA.match(text) else text


def typed_text(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell.replace("\xa0", " ").strip(" \t\0\ufeff"))
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def typed_labels(counts: Counter[str], reading: Reading) -> dict[str, str]:
    """The label for each cell. `Wave` joins a more common `wave`, but `A` and `a` stay apart."""
    first: dict[str, str] = {}
    labels = {}
    for cell, _ in counts.most_common():
        text = typed_text(cell)
        key = unicodedata.normalize("NFKC", text).casefold().rstrip(".") if len(text) > 1 else text
        if first.setdefault(key, text) != text:
            reading.notes.append(f"{text!r} was read as {first[key]!r}")
        labels[cell] = "" if text == "nan" else first[key]
    return labels


def is_test_split(word: str) -> bool | None:
    return _TEST_SPLITS.get(word.strip().lower())


def are_splits(words: Iterable[str], reading: Reading) -> bool:
    """Whether a column says train or test throughout. Numbers of folds, say, do not."""
    unknown = next((word for word in words if is_test_split(word) is None), None)
    if unknown is not None:
        reading.notes.append(f"the split column was not used: {unknown!r} is not train or test")
    return unknown is None


def uniform(values: Sequence[Any], as_text: bool = False) -> list[Any]:
    """All integers if they can be without two becoming one; otherwise all text."""
    texts = {value: str(value) for value in set(values)}
    if not as_text and all(map(_WHOLE_NUMBER.fullmatch, texts.values())):
        numbers = {value: int(text.removesuffix(".0")) for value, text in texts.items()}
        if len(set(numbers.values())) == len({text.removesuffix(".0") for text in texts.values()}):
            return [numbers[value] for value in values]
    return [texts[value] for value in values]
