"""Recordings to one Dataset: one skeleton, the user's choices, and clips cut at their labels."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.intake import Intake
from ..data.layouts import LAYOUTS
from ..data.skeleton import Skeleton
from .labels import uniform
from .missing import coordinates
from .recording import Reading, Recording, Span, Take

Clip = tuple[np.ndarray, Take]


def assemble(recordings: list[Recording], cut: bool, reading: Reading) -> Dataset:
    first = recordings[0]
    min_rating = _clean(recordings, reading)
    for recording in recordings[1:]:
        _match_joints(recording, first)
    skeleton, intake = _built_in(first.skeleton), first.intake
    choices = (reading.joints, reading.dims, reading.image_size, min_rating)
    if any(choice is not None for choice in choices):
        _, n_joints, n_dims = first.values.shape
        source = skeleton or Skeleton.numbered(n_joints)
        chosen = Intake.choose(source, n_dims, *choices)
        for recording in recordings:
            recording.values = chosen.apply(recording.values)
        skeleton = skeleton if len(chosen.joints) == n_joints else source.subset(chosen.joints)
        intake = chosen if intake is None else intake.then(chosen)
    clips = [clip for recording in recordings for clip in _clips(recording, cut, reading)]
    clips = _tracked(clips, reading)
    takes = [take for _, take in clips]
    formats = {recording.format for recording in recordings}
    formats -= {"table"} if "labelled-rows" in formats else set()
    return Dataset(
        [frames for frames, _ in clips],
        _column(takes, "label", required=cut, as_text=reading.labels_are_text),
        _column(takes, "subject"),
        _distinct([take.name for take in takes]),
        skeleton,
        segments=None if cut else _segments(takes, reading.labels_are_text),
        splits=_splits(takes),
        window=first.window,
        intake=intake,
        format=formats.pop() if len(formats) == 1 else "mixed",
        tracks=reading.tracks,
    )


def _clean(recordings: list[Recording], reading: Reading) -> float | None:
    """Leave only coordinates, with NaN for what is missing. Gives the threshold, if one applied."""
    used, n_hidden, n_readings, model = None, 0, 0, reading.expected
    for recording in recordings:
        threshold = reading.min_visibility
        if threshold is None and model and recording.skeleton in (None, model.source):
            threshold = model.min_visibility
        threshold = recording.min_rating if threshold is None else threshold
        recording.values, hidden = coordinates(recording, threshold)
        n_hidden += hidden
        n_readings += len(recording.values) * recording.values.shape[1]
        used = threshold if (recording.coords or "").endswith("c") else used
    if n_hidden:
        reading.notes.append(
            f"{n_hidden:,} of {n_readings:,} joint readings have a visibility below {used:g} "
            "and count as missing"
        )
    return used


def _match_joints(recording: Recording, first: Recording) -> None:
    ours, theirs = recording.skeleton, first.skeleton
    is_alike = recording.values.shape[1:] == first.values.shape[1:]
    if is_alike and ours and theirs and ours is not theirs:
        places = [ours.find(joint) for joint in theirs.joints]
        is_alike = None not in places
        if is_alike and places != list(range(len(places))):
            recording.values = recording.values.take(np.array(places), axis=1)
    if not is_alike or (ours is None) != (theirs is None):
        raise ValueError(
            f"{recording.path} has {_joints_of(recording)}, but {first.path} has "
            f"{_joints_of(first)}; one data set needs the same joints throughout"
        )
    if recording.intake != first.intake:
        raise ValueError(f"{recording.path} and {first.path} were converted with different options")


def _joints_of(recording: Recording) -> str:
    _, n_joints, n_dims = recording.values.shape
    name = recording.skeleton.name if recording.skeleton else "no skeleton"
    return f"{n_joints} joints in {n_dims}D ({name})"


def _built_in(skeleton: Skeleton | None) -> Skeleton | None:
    """A skeleton that was spelled out gets its name back."""
    if skeleton is None or skeleton.name != "custom":
        return skeleton
    return next((each for each in map(Skeleton.named, LAYOUTS) if each == skeleton), skeleton)


def _clips(recording: Recording, cut: bool, reading: Reading) -> list[Clip]:
    clips = []
    for take in recording.takes:
        frames = recording.values[take.start : take.stop]
        if take.spans is not None:
            take.spans = [_within(span, len(frames), recording) for span in take.spans]
            take.spans.sort(key=lambda span: span.start)
        if cut and take.spans is not None and take.label is None:
            clips += _cut(frames, take, recording.format, reading)
        else:
            clips.append((frames, take))
    return clips


def _tracked(clips: list[Clip], reading: Reading) -> list[Clip]:
    kept = []
    for clip in clips:
        if math.isnan(clip[0].item(0)) and np.isnan(clip[0]).all():
            reading.notes.append(f"{clip[1].name} has no tracked frame and was left out")
        else:
            kept.append(clip)
    return kept


def _within(span: Span, n_frames: int, recording: Recording) -> Span:
    span = span._replace(stop=n_frames) if span.stop == -1 else span
    if not 0 <= span.start < span.stop <= n_frames:
        raise ValueError(
            f"{span.place or recording.path}: frames {span.start} to {span.stop} are not within "
            f"the {n_frames} of the recording; start counts from 0, and stop is not included"
        )
    return span


def _cut(frames: np.ndarray, take: Take, format: str, reading: Reading) -> list[Clip]:
    spans = take.spans or []
    n_unlabelled = len(frames) - sum(span.stop - span.start for span in spans)
    if not spans or (n_unlabelled > 0 and format == "labelled-rows"):
        reading.notes.append(f"{take.name}: {n_unlabelled} frames have no label and were left out")
    return [
        (
            frames[start:stop],
            replace(take, name=name or f"{take.name}[{start}:{stop}]", label=label, spans=None),
        )
        for label, start, stop, name, _ in spans
    ]


def _column(
    takes: list[Take], attribute: str, required: bool = True, as_text: bool = False
) -> np.ndarray | None:
    """Every take's label or subject, or None. Only some having one is a fault, if `required`."""
    values = [getattr(take, attribute) for take in takes]
    n_unknown = values.count(None)
    if required and 0 < n_unknown < len(values):
        name = takes[values.index(None)].name
        raise ValueError(f"{name} has no {attribute}, though other clips have; give it one")
    return None if n_unknown else np.array(uniform(values, as_text))


def _segments(takes: list[Take], as_text: bool) -> list[list[tuple[Any, int, int]]] | None:
    if all(take.spans is None and take.label is None for take in takes):
        return None
    spans = list(map(_spans, takes))
    labels = iter(uniform([span.label for each in spans for span in each], as_text))
    return [[(next(labels), span.start, span.stop) for span in each] for each in spans]


def _spans(take: Take) -> list[Span]:
    """A take that has only a label is one span from end to end."""
    if take.spans is None and take.label is not None:
        return [Span(take.label, 0, take.stop - take.start)]
    return take.spans or []


def _splits(takes: list[Take]) -> np.ndarray | None:
    if len({len(take.is_test or ()) for take in takes}) != 1 or not takes[0].is_test:
        return None
    return np.array([take.is_test for take in takes]).T


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) == len(names):
        return names
    seen: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    return [name if (nth := next(seen[name])) == 1 else f"{name} ({nth})" for name in names]
