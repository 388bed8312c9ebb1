"""The columns beside the poses, such as label, clip and frame, of a table or of JSON entries."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .labels import are_splits, typed_labels, typed_text
from .recording import FEW_POSES, Reading
from .timeline import stamp_of

_CLOCKS = ("frame", "count", "time")  # the first that holds numbers is followed
_TIME_OF_DAY = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:\.\d+)?)")


class Words(NamedTuple):
    """A column of text: row i holds `words[codes[i]]`."""

    codes: np.ndarray
    words: list[str]

    @staticmethod
    def of(cells: list[str]) -> "Words":
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        return Words(np.array([places[cell] for cell in cells]), list(places))

    @staticmethod
    def of_whole_numbers(numbers: np.ndarray) -> "Words":
        if 0 <= numbers.min() <= numbers.max() <= 4 * len(numbers):  # counting beats sorting
            wholes = numbers.astype(int)
            is_used = np.bincount(wholes) > 0
            distinct, codes = np.flatnonzero(is_used), (is_used.cumsum() - 1)[wholes]
            return Words(codes, list(map(str, distinct.tolist())))
        distinct, codes = np.unique(numbers, return_inverse=True)
        return Words(codes, [f"{number:.0f}" for number in distinct.tolist()])


class Clock(NamedTuple):
    """Each row's time: a frame number if `is_count`."""

    times: np.ndarray
    is_count: bool


Columns = dict[str, Words]  # by role; a role that several columns share is numbered: "split 2"


def in_roles(columns: Columns, roles: Iterable[str]) -> list[Words]:
    return [column for role, column in columns.items() if role.split()[0] in roles]


def select(columns: Columns, rows: np.ndarray) -> Columns:
    return {role: Words(codes[rows], words) for role, (codes, words) in columns.items()}


def tidied(columns: Columns, reading: Reading) -> Columns:
    """Cells that are typed differently but mean the same get one code."""
    tidy = dict(columns)
    for role in [role for role in columns if role not in _CLOCKS]:
        codes, words = columns[role]
        if role in ("label", "subject", "person") and "parent" not in columns:  # typed by hand
            counts = np.bincount(codes, minlength=len(words)).tolist()
            labels = typed_labels(Counter(dict(zip(words, counts, strict=True))), reading)
            merged = Words.of([labels[word] for word in words])
        else:
            merged = Words.of(list(map(typed_text, words)))
        is_merged = len(merged.words) < len(words)
        tidy[role] = Words(merged.codes[codes] if is_merged else codes, merged.words)
        if role.startswith("split") and not are_splits(merged.words, reading):
            del tidy[role]
    return tidy


def run_starts(keys: list[np.ndarray]) -> np.ndarray:
    """The first row of each run of rows that agree in all `keys`."""
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.concatenate([[0], np.flatnonzero(changes) + 1])


def group_rows(columns: list[Words], n_rows: int) -> np.ndarray:
    """Numbers the rows that agree in all columns alike, in order of first appearance."""
    if not (keys := [column.codes for column in columns]):
        return np.zeros(n_rows, int)
    starts = run_starts(keys)  # sorting runs rather than rows is far less work
    order = np.lexsort([key[starts] for key in keys])
    firsts = run_starts([key[starts[order]] for key in keys])
    groups = np.empty(len(starts), int)
    groups[order] = order[firsts].argsort().argsort().repeat(np.diff(firsts, append=len(order)))
    return groups.repeat(np.diff(starts, append=n_rows))


def read_clock(columns: Columns) -> Clock | None:
    for role in _CLOCKS:
        if role in columns:
            times = np.array(list(map(_time, columns[role].words)))[columns[role].codes]
            if np.all(np.abs(times) < 1e19) and (role == "frame" or np.ptp(times) > 0):
                return Clock(times, role != "time")
    return _image_numbers(columns)


def _image_numbers(columns: Columns) -> Clock | None:
    """Rows that name the images of one video come in the order of a listing: 1, 10, 11, 2."""
    if "file" not in columns or ("label" in columns and len(columns["label"].words) > 1):
        return None
    numbers = np.array(list(map(_time, columns["file"].words)))[columns["file"].codes]
    is_dense = len(numbers) > FEW_POSES and (np.diff(np.sort(numbers)) == 1).all()
    return Clock(numbers, True) if is_dense else None


def _time(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        if parts := _TIME_OF_DAY.fullmatch(word.strip()):
            hours, minutes, seconds = map(float, parts.groups("0"))
            return 3600 * hours + 60 * minutes + seconds
        stamp = stamp_of(word) if ":" not in word or "-" in word else None
        return stamp.time if stamp else np.nan


def resolved(columns: Columns, clock: Clock | None) -> Columns:
    """Settle, by what they hold, the roles that names leave open: person, id, file and clip."""
    columns = dict(columns)
    is_shared = np.diff(clock.times) == 0 if clock else np.zeros(1, bool)
    if person := columns.get("person"):  # one of a crowd if frames are shared, else who performs
        is_in_crowd = (is_shared & (np.diff(person.codes) != 0)).any()
        columns.setdefault("track" if is_in_crowd else "subject", person)
    for role in [role for role in columns if role.split()[0] in ("clip", "file", "id")]:
        codes, words = column = columns.pop(role)
        # A column that differs in most rows counts them, or names images.
        half = len(codes) if "parent" in columns else max(1, len(codes) // 2)
        has_runs = len(run_starts([codes])) <= half
        if role == "id" and (len(words) == 1 or is_shared.any() or (clock and clock.is_count)):
            continue
        if role == "id" and not has_runs:
            are_stills = "label" in columns and len(run_starts([columns["label"].codes])) > half
            if clock is None and not are_stills and len(words) <= min(half, FEW_POSES):
                columns.setdefault("track", column)
        elif "clip" not in columns and len(words) <= half:
            columns["clip"] = column
        elif has_runs:
            columns[f"clip by {role}"] = column
    return columns
