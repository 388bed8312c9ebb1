"""Dividing poses into takes by the columns beside them: clip, person, time, label and subject."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .columns import Clock, Columns, Words, group_rows, in_roles, run_starts
from .labels import is_test_split
from .layout import settle
from .people import Crowd
from .recording import Reading, Recording, Span, Take
from .timeline import Timeline, arrange, gather


def divide(
    name: str,
    recording: Recording,
    columns: Columns,
    clock: Clock | None,
    reading: Reading,
    in_crowd: np.ndarray | None = None,
) -> None:
    """Order the poses in time and divide them into takes, each with its label or spans.

    `in_crowd` marks the poses that the file itself gives as one of several people.
    """
    arranged = []
    for title, rows in _sequences(name, columns, clock, len(recording.values)):
        ids = columns["track"].codes[rows] if "track" in columns else None
        ids = None if ids is None or not np.ptp(ids) else ids
        if clock:
            timeline = Timeline.of(clock.times[rows], clock.is_count)
        else:
            timeline = Timeline.of(np.arange(len(rows)) if ids is None else _turns(ids), True)
        is_crowd = ids is not None or (in_crowd is not None and in_crowd[rows].any())
        shared = np.flatnonzero(np.diff(timeline.frames) == 0)
        crowd = crowd_in(recording, reading, rows, ids) if is_crowd or len(shared) else None
        if crowd and not is_crowd and not crowd.are_several(shared, shared + 1):
            crowd = None
        if crowd is None and len(timeline.times) < len(rows):  # a coarse clock
            timeline = Timeline.of(np.arange(len(rows)), True)
        for part, picks in arrange(title, timeline, reading, crowd):
            arranged.append((part, np.where(picks < 0, -1, rows[picks])))
    recording.values, recording.takes = gather(name, recording.values, arranged)
    _describe(recording, [picks for _, picks in arranged], columns)


def crowd_in(
    recording: Recording, reading: Reading, rows: np.ndarray | slice, ids: np.ndarray | None = None
) -> Crowd:
    if recording.values.ndim == 2:  # people are told apart by x and y, so find those first
        settle([recording], reading)
    return Crowd.of(recording.values[rows], recording.coords or "", ids)


def _turns(ids: np.ndarray) -> np.ndarray:
    """How often each row's id came before, which is its frame if there is no clock."""
    order = np.argsort(ids, kind="stable")
    return order.argsort() - ids[order].searchsorted(ids)


def _sequences(
    name: str, columns: Columns, clock: Clock | None, n_rows: int
) -> Iterator[tuple[str, np.ndarray]]:
    """The name and rows of each clip."""
    groups = group_rows(in_roles(columns, ("clip", "subject", "split")), n_rows)
    order = np.argsort(groups, kind="stable")
    naming = columns.get("clip") or (columns.get("subject") if groups.any() else None)
    for rows in np.split(order, run_starts([groups[order]])[1:]):
        title = name if naming is None else naming.words[naming.codes[rows[0]]]
        parts = np.split(rows, _restarts(rows, clock, columns.get("track")))
        for number, part in enumerate(parts, 1):
            yield title if len(parts) == 1 else f"{title}#{number}", part


def _restarts(rows: np.ndarray, clock: Clock | None, tracks: Words | None) -> np.ndarray:
    """Where another clip starts: at a step back in time, or without a clock, after others' rows.

    Rows that never repeat a time are only out of order if they have frame numbers, list people
    one by one, or step back all the time.
    """
    if clock is None:
        steps = np.diff(rows)
        return np.flatnonzero(steps > (np.median(steps) if steps.max(initial=1) > 1 else 1)) + 1
    times = clock.times[rows]
    restarts = np.flatnonzero(np.diff(times) < 0) + 1
    if len(restarts) and (clock.is_count or tracks or len(restarts) > len(rows) / 3):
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
    splits = in_roles(columns, ["split"])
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
