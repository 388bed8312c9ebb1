"""Putting poses in order of time: frame numbers, clocks, gaps, and one person out of several."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..data.dataset import Track
from .files import require_size
from .people import Crowd, rank_people
from .recording import Reading, Take

_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d)[T _](\d\d)[:_-](\d\d)[:_-](\d\d(?:\.\d+)?)", re.ASCII)
_LAST_NUMBER = re.compile(r"(.*\D|)(\d{1,18})(\D*)", re.ASCII | re.DOTALL)
_EPOCH = datetime(1970, 1, 1)
_SHORTEST_TRACK = 3  # frames; anything shorter is a false detection


class Stamp(NamedTuple):
    """What the name of a frame says. `time` is a frame number if `is_count`, else seconds."""

    prefix: str
    time: float
    is_count: bool


def stamp_of(stem: str) -> Stamp | None:
    if "-" in stem and (clock := _CLOCK.search(stem)):
        try:
            moment = datetime.fromisoformat("{}T{}:{}:{}".format(*clock.groups()))
        except ValueError:
            return None
        return Stamp(stem[: clock.start()], (moment - _EPOCH).total_seconds(), False)
    number = _LAST_NUMBER.fullmatch(stem)
    return Stamp(number[1], int(number[2]), True) if number else None


class Timeline(NamedTuple):
    """Pose i was seen at `times[frames[i]]`. Times rise; some may have no pose, some several."""

    times: np.ndarray
    frames: np.ndarray
    is_count: bool

    @staticmethod
    def of(times: Sequence[float] | np.ndarray, is_count: bool) -> "Timeline":
        """From the time of each pose, in any order."""
        distinct, frames = np.unique(times, return_inverse=True)
        return Timeline(distinct, frames, is_count)


def arrange(
    name: str, timeline: Timeline, reading: Reading, crowd: Crowd | None = None
) -> Iterator[tuple[str, np.ndarray]]:
    """Each take's name, and the pose for each of its frames, or -1 where the person was not seen.

    Without a `crowd`, all poses are of one person.
    """
    places, bounds = _places(timeline, reading.max_gap)
    require_size(name, 8 * bounds[-1])
    order = np.argsort(timeline.frames, kind="stable")
    seen_at = places[timeline.frames[order]].astype(np.int64)
    if len(bounds) > 2:
        reading.notes.append(f"{name} was split in {len(bounds) - 1} at gaps in time")
    for part, (start, stop) in enumerate(pairwise(map(int, bounds)), 1):
        title = name if len(bounds) == 2 else f"{name}#{part}"
        first, last = np.searchsorted(seen_at, (start, stop))
        poses, frames = order[first:last], seen_at[first:last] - start
        if crowd is None:
            yield title, _spread(poses, frames, stop - start)
        else:
            yield from _chosen_people(title, crowd, poses, frames, stop - start, reading)


def _places(timeline: Timeline, max_gap: float) -> tuple[np.ndarray, list[float]]:
    """Each time's frame, and where stretches start and end. Skipped numbers become frames."""
    if len(timeline.times) < 2:
        return np.zeros(1), [0, 1]
    gaps = np.diff(timeline.times)
    middle = (len(gaps) - 1) // 2
    steps = gaps / np.partition(gaps, middle)[middle]
    is_break = steps > max_gap
    steps = np.where(is_break | (not timeline.is_count), 1, np.maximum(steps.round(), 1))
    places = np.concatenate([[0], steps.cumsum()])
    return places, [0, *places[1:][is_break], places[-1] + 1]


def _chosen_people(
    name: str, crowd: Crowd, poses: np.ndarray, frames: np.ndarray, length: int, reading: Reading
) -> Iterator[tuple[str, np.ndarray]]:
    people = rank_people(name, crowd, poses, frames)
    people = people[:1] + [each for each in people[1:] if len(each.members) >= _SHORTEST_TRACK]
    for rank, (members, size, motion) in enumerate(people):
        own = frames[members]
        start, stop = int(own[0]), int(own[-1]) + 1
        if len(people) > 1:
            reading.tracks.append(Track(name, rank, start, stop, len(own), size, motion))
        if reading.person == "all":
            yield f"{name}@{rank}", _spread(poses[members], own - start, stop - start)
        elif reading.person == rank:
            yield name, _spread(poses[members], own, length)
    if reading.person != "all" and int(reading.person) >= len(people):
        reading.notes.append(f"{name} has no person {reading.person} and was left out")


def _spread(poses: np.ndarray, frames: np.ndarray, length: int) -> np.ndarray:
    picks = np.full(length, -1)
    picks[frames] = poses
    return picks


def gather(
    name: str, poses: np.ndarray, arranged: Sequence[tuple[str, np.ndarray]]
) -> tuple[np.ndarray, list[Take]]:
    """The frames of arranged takes, end to end."""
    bounds = np.cumsum([0] + [len(picks) for _, picks in arranged]).tolist()
    takes = [Take(title, *at) for (title, _), at in zip(arranged, pairwise(bounds), strict=True)]
    picks = np.concatenate([np.empty(0, int), *(picks for _, picks in arranged)])
    if len(picks) == len(poses) and np.array_equal(picks, np.arange(len(poses))):
        return poses, takes
    require_size(name, len(picks) * poses[:1].nbytes)
    frames = poses.take(picks, axis=0)
    frames[picks < 0] = np.nan
    return frames, takes
