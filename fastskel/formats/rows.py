"""What a table's other columns say about its poses: clip, person, time, label and subject."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .labels import are_splits, is_test_split, typed_labels, typed_text
from .people import Crowd
from .recording import Reading, Recording, Span, Take
from .table_text import Words
from .timeline import Timeline, arrange, gather, stamp_of

Columns = dict[str, Words]  # by role
Clock = tuple[np.ndarray, bool]  # each pose's time, and whether that is a frame number


def tidied(columns: Columns, reading: Reading) -> Columns:
    """Cells that are typed differently but mean the same get one code."""
    tidy = dict(columns)
    for role in [role for role in columns if role not in ("frame", "time")]:
        codes, words = columns[role]
        if role in ("label", "subject", "person") and "parent" not in columns:  # typed by hand
            counts = np.bincount(codes, minlength=len(words)).tolist()
            labels = typed_labels(Counter(dict(zip(words, counts, strict=True))), reading)
            texts = [labels[word] for word in words]
        else:
            texts = list(map(typed_text, words))
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        if len(places) < len(texts):
            codes = np.array([places[text] for text in texts])[codes]
        tidy[role] = Words(codes, list(places))
        if role.startswith("split ") and not are_splits(places, reading):
            del tidy[role]
    return tidy


def as_words(numbers: np.ndarray) -> Words:
    """For whole numbers."""
    if 0 <= numbers.min() <= numbers.max() <= 4 * len(numbers):  # counting beats sorting
        wholes = numbers.astype(int)
        is_used = np.bincount(wholes) > 0
        distinct, codes = np.flatnonzero(is_used), (is_used.cumsum() - 1)[wholes]
    else:
        distinct, codes = np.unique(numbers, return_inverse=True)
    return Words(codes, list(map(str, map(int, distinct.tolist()))))


def select(columns: Columns, rows: np.ndarray) -> Columns:
    return {role: Words(codes[rows], words) for role, (codes, words) in columns.items()}


def group_rows(columns: Columns, roles: tuple[str, ...], n_rows: int) -> np.ndarray:
    """Numbers rows that agree in all `roles` alike, in order of first appearance."""
    keys = [columns[role].codes for role in roles if role in columns]
    if not keys:
        return np.zeros(n_rows, int)
    starts = run_starts(keys)  # sorting runs rather than rows is far less work
    order = np.lexsort([key[starts] for key in keys])
    firsts = run_starts([key[starts[order]] for key in keys])
    groups = np.empty(len(starts), int)
    groups[order] = order[firsts].argsort().argsort().repeat(np.diff(firsts, append=len(order)))
    return groups.repeat(np.diff(starts, append=n_rows))


def run_starts(keys: list[np.ndarray]) -> np.ndarray:
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.concatenate([[0], np.flatnonzero(changes) + 1])


def divide(name: str, recording: Recording, columns: Columns, reading: Reading) -> None:
    """Order the poses in time and divide them into takes, each with its label or spans."""
    poses = recording.values
    clock = _clock(columns)
    times, is_count = clock or (np.arange(len(poses)), True)
    if "person" in columns:  # someone in a crowd if frames are shared, otherwise who performs
        is_shared = (np.diff(times) == 0) & (np.diff(columns["person"].codes) != 0)
        columns.setdefault("track" if is_shared.any() else "subject", columns["person"])
    for role in ("clip", "file"):  # one that differs in most rows names images, not clips
        naming = columns.pop(role, None)
        if naming and ("parent" in columns or len(naming.words) <= max(1, len(poses) // 2)):
            columns.setdefault("clip", naming)
    ids = columns["track"].codes if "track" in columns else None
    arranged = []
    for title, rows in _sequences(name, columns, clock, len(poses)):
        timeline = Timeline.of(times[rows] if clock else np.arange(len(rows)), is_count)
        crowd = _crowd(recording, rows, timeline, None if ids is None else ids[rows])
        if crowd is None and len(timeline.times) < len(rows):  # a coarse clock
            timeline = Timeline.of(np.arange(len(rows)), True)
        for part, picks in arrange(title, timeline, reading, crowd):
            arranged.append((part, np.where(picks < 0, -1, rows[picks])))
    recording.values, recording.takes = gather(name, poses, arranged)
    _describe(recording, [picks for _, picks in arranged], columns)


def _crowd(
    recording: Recording, rows: np.ndarray, timeline: Timeline, ids: np.ndarray | None
) -> Crowd | None:
    """The poses in `rows` if they are of several people: by their ids, or by being far apart."""
    has_ids = ids is not None and np.ptp(ids) > 0
    shared = np.flatnonzero(np.diff(timeline.frames) == 0)
    if not has_ids and not len(shared):
        return None
    if recording.coords is None and has_ids:
        raise ValueError(
            f"{recording.path} has several people, so its columns need names: x0, y0 ..."
        )
    if recording.coords is None:
        return None
    crowd = Crowd.of(recording.values[rows], recording.coords, ids if has_ids else None)
    return crowd if has_ids or crowd.are_several(shared, shared + 1) else None


def _clock(columns: Columns) -> Clock | None:
    for role in ("frame", "time"):
        if role in columns:
            times = np.array(list(map(_time, columns[role].words)))[columns[role].codes]
            if np.all(np.abs(times) < 1e19) and (role == "frame" or np.ptp(times) > 0):
                return times, role == "frame"
    return None


def _time(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        stamp = stamp_of(word) if ":" not in word or "-" in word else None
        return stamp.time if stamp else np.nan


def _sequences(
    name: str, columns: Columns, clock: Clock | None, n_rows: int
) -> Iterator[tuple[str, np.ndarray]]:
    """The name and rows of each clip."""
    splits = [role for role in columns if role.startswith("split ")]
    groups = group_rows(columns, ("clip", "subject", *splits), n_rows)
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, run_starts([groups[order]])[1:]):
        naming = columns.get("clip") or (columns.get("subject") if groups.any() else None)
        title = name if naming is None else naming.words[naming.codes[rows[0]]]
        parts = np.split(rows, _restarts(rows, clock, columns.get("track")))
        for number, part in enumerate(parts, 1):
            yield title if len(parts) == 1 else f"{title}#{number}", part


def _restarts(rows: np.ndarray, clock: Clock | None, tracks: Words | None) -> np.ndarray:
    """Where another clip starts: at a step back in time, or without a clock, after others' rows.

    Frames whose numbers never repeat are only out of order, as are people listed one by one.
    """
    if clock is None:
        steps = np.diff(rows)
        return np.flatnonzero(steps > (np.median(steps) if steps.max(initial=1) > 1 else 1)) + 1
    times, is_count = clock[0][rows], clock[1]
    restarts = np.flatnonzero(np.diff(times) < 0) + 1
    if len(restarts) and (is_count or tracks):
        ids = tracks.codes[rows] if tracks else 0
        if len(np.unique(times + 1j * ids)) == len(rows):
            return restarts[:0]
    return restarts


def _describe(recording: Recording, rows: list[np.ndarray], columns: Columns) -> None:
    """Give each take, whose frames came from `rows`, its subject, splits and label or spans."""
    typed = {
        role: np.array([word or None for word in columns[role].words], object)[columns[role].codes]
        for role in ("label", "subject")
        if role in columns
    }
    splits = [column for role, column in columns.items() if role.startswith("split ")]
    for take, picks in zip(recording.takes, rows, strict=True):
        frames = np.flatnonzero(picks >= 0)
        first = picks[frames[0]]
        take.subject = typed["subject"][first] if "subject" in typed else None
        take.is_test = [bool(is_test_split(words[codes[first]])) for codes, words in splits] or None
        if "label" in typed:
            keys = [typed["label"][picks[frames]]]
            keys += [columns["segment"].codes[picks[frames]]] if "segment" in columns else []
            label_runs(take, frames, keys)
    if any(take.spans for take in recording.takes):
        recording.format = "labelled-rows"


def label_runs(take: Take, frames: np.ndarray, keys: list[np.ndarray]) -> None:
    """`keys` holds the label of each of `frames`, and perhaps the number of its segment."""
    labels, starts = keys[0], run_starts(keys).tolist()
    if len(starts) == 1 and len(keys) == 1:
        take.label = labels[0]
    else:
        take.spans = [
            Span(labels[first], int(frames[first]), int(frames[after - 1]) + 1)
            for first, after in pairwise([*starts, len(frames)])
            if labels[first] is not None
        ]
