"""Training recordings as one reel of frames with labelled spans, and made-up footage to add."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.checks import as_labels, encode_labels, whole_number
from .._core.errors import DataWarning
from ..data.clips import Packed
from ..features.body import mean_of_seen
from .offline import tracked_frames

# Few spans are staged several times over, each time beside others; less so beside real footage.
LEAST_STAGED, LEAST_ADDED = 240, 100
MOST_REPEATS = 8
CUT_SHARE = 0.4  # of the joins; the others pause and blend
LONGEST_PAUSE = 0.6  # of a usual action
MOST_JITTER = 0.04  # of the spread of the joints


class Reel(NamedTuple):
    frames: np.ndarray  # float32 (frames, joints, dims)
    spans: np.ndarray  # int64 (spans, 2): start and stop, sorted by start
    codes: np.ndarray  # (spans,): each one's class

    @property
    def has_background(self) -> bool:
        return bool(np.diff(self.spans).sum() < 0.99 * len(self.frames))

    def clips(self) -> list[np.ndarray]:
        return [self.frames[start:stop] for start, stop in self.spans.tolist()]

    def followed_by(self, other: "Reel") -> "Reel":
        shifted = other._replace(spans=other.spans + len(self.frames))
        return Reel(*map(np.concatenate, zip(self, shifted, strict=True)))


def labelled_reel(batch: Packed, y: Any) -> tuple[Reel, np.ndarray]:
    """The reel and its classes. `y` has a label, or a list of (label, start, stop), a recording.

    Spans shrink to their first and last tracked frame.
    """
    labels, edges = [], []
    for index, spans in enumerate(as_spans(y, np.diff(batch.offsets).tolist())):
        labels += [label for label, _, _ in spans]
        edges += [np.add(span[1:], batch.offsets[index]) for span in spans]
    tracked = tracked_frames(batch.frames)
    firsts, afters = np.searchsorted(tracked, np.reshape(edges, (-1, 2))).T
    kept = np.flatnonzero(firsts < afters)
    if not len(kept):
        raise ValueError("there is nothing to learn from: no labelled span has a tracked frame")
    if len(kept) < len(labels):
        message = f"{len(labels) - len(kept)} spans have no tracked frame and were left out"
        warnings.warn(message, DataWarning, stacklevel=3)
    kept = kept[np.argsort(firsts[kept], kind="stable")]
    classes, codes = encode_labels(as_labels(labels, len(labels))[kept], len(kept))
    places = np.stack([tracked[firsts[kept]], tracked[afters[kept] - 1] + 1], axis=1)
    return Reel(batch.frames, places, codes), classes


def as_spans(y: Any, lengths: Sequence[int]) -> list[list[tuple[Any, int, int]]]:
    """Checked (label, start, stop) lists for recordings of these lengths. A label is one span."""
    if y is None or isinstance(y, str) or not hasattr(y, "__len__") or len(y) != len(lengths):
        raise ValueError(
            f"expected {len(lengths)} labels, or as many lists of (label, start, stop), one a clip"
        )
    if all(isinstance(each, str) or not hasattr(each, "__len__") for each in y):
        labels = as_labels(y, len(lengths)).tolist()
        return [[(label, 0, length)] for label, length in zip(labels, lengths, strict=True)]
    checked = []
    for index, (spans, length) in enumerate(zip(y, lengths, strict=True)):
        try:
            checked.append([_checked_span(span, length) for span in spans])
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"clip {index} needs a list of (label, start, stop) within its {length} frames, "
                f"with stop exclusive: {error}"
            ) from None
    return checked


def _checked_span(span: Any, n_frames: int) -> tuple[Any, int, int]:
    label, start, stop, *_ = span
    start = whole_number("start", start, 0, n_frames - 1)
    return label, start, whole_number("stop", stop, start + 1, n_frames)


def stage(reel: Reel, reach: int, is_pose: np.ndarray, rng: np.random.Generator) -> Reel:
    """The actions in random order, some cut together and some joined by a pause and a blend.

    This teaches what standing still and passing from one action to another look like. Of a span
    far longer than `reach`, a stretch is taken. Classes marked in `is_pose` get no pause, since
    holding still is what they are.
    """
    clips, lengths = reel.clips(), np.diff(reel.spans)[:, 0]
    taken = np.minimum(lengths, 3 * reach)
    n_rounds = math.ceil((LEAST_ADDED if reel.has_background else LEAST_STAGED) / len(clips))
    n_rounds = min(n_rounds, MOST_REPEATS * lengths.sum() // taken.sum())
    order = np.concatenate([rng.permutation(len(clips)) for _ in range(n_rounds)])
    longest_pause = round(LONGEST_PAUSE * min(np.median(lengths), reach))
    parts: list[np.ndarray] = []
    starts, n_frames, before = [], 0, 0
    for pick in order:
        first = rng.integers(lengths[pick] - taken[pick] + 1)
        clip = clips[pick][first : first + taken[pick]]
        if parts and rng.random() > CUT_SHARE:
            clip = clip + mean_of_seen(parts[-1][-1] - clip[0])
            held, blended, awaited = rng.integers(longest_pause + 1, size=3)
            held, awaited = held * ~is_pose[before], awaited * ~is_pose[reel.codes[pick]]
            shares = np.r_[np.zeros(held), np.linspace(0, 1, blended + 1), np.ones(awaited)]
            parts.append(_blend(parts[-1][-1], clip[0], shares, rng))
            n_frames += len(shares)
        parts.append(clip)
        starts.append(n_frames)
        n_frames, before = n_frames + len(clip), reel.codes[pick]
    spans = np.stack([starts, starts + taken[order]], axis=1)
    return Reel(np.concatenate(parts), spans, reel.codes[order])


def _blend(
    one: np.ndarray, other: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Poses that are these shares of the way from one to the other, with some jitter."""
    poses = one + shares[:, None, None].astype(np.float32) * (other - one)
    spread = np.sqrt(mean_of_seen((one - mean_of_seen(one)) ** 2).mean())
    jitter = np.float32(MOST_JITTER * rng.random() * spread)
    return poses + jitter * rng.standard_normal(poses.shape, np.float32)
