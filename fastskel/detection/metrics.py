"""Comparing the actions that were found with the true ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MIN_IOU = 0.5
Spans = Sequence[Sequence[Any]]  # each starts with label, start and stop


@dataclass(frozen=True)
class Tally:
    """Counts over recordings; tallies add up.

    Attributes:
        true, found, hits: actions by label. A hit has the right label and an IoU of MIN_IOU or
            more, and each true action is hit at most once.
        right_frames: frames with the right label, or rightly with none.
        delays: for each hit of a stream, the frames from the true end to the report.
    """

    true: Counter[Any] = field(default_factory=Counter)
    found: Counter[Any] = field(default_factory=Counter)
    hits: Counter[Any] = field(default_factory=Counter)
    n_frames: int = 0
    right_frames: int = 0
    delays: tuple[int, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: mine + vars(other)[name] for name, mine in vars(self).items()})

    @property
    def f1(self) -> float:
        """1 where there was nothing to find, and nothing was found."""
        return _share(2 * self.hits.total(), self.true.total() + self.found.total())

    @property
    def precision(self) -> float:
        return _share(self.hits.total(), self.found.total())

    @property
    def recall(self) -> float:
        return _share(self.hits.total(), self.true.total())

    @property
    def frame_accuracy(self) -> float:
        return _share(self.right_frames, self.n_frames)

    @property
    def false_alarms(self) -> int:
        """Reports that are no hit: of nothing, of another action, badly placed or repeated."""
        return self.found.total() - self.hits.total()

    @property
    def median_delay(self) -> float | None:
        return float(np.median(self.delays)) if self.delays else None


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0


def tally(
    found: Spans, truth: Spans, n_frames: int, reported_at: Sequence[int] | None = None
) -> Tally:
    """Judge one recording. `reported_at` has the frames pushed when each action was returned."""
    pairs = _match(found, truth)
    codes = {label: code for code, (label, *_) in enumerate([*found, *truth], 1)}
    labelled = np.zeros((2, n_frames), np.int32)
    for frames, spans in zip(labelled, (found, truth), strict=True):
        for label, start, stop, *_ in spans:
            frames[start:stop] = codes[label]
    return Tally(
        Counter(span[0] for span in truth),
        Counter(span[0] for span in found),
        Counter(truth[true][0] for true in pairs),
        n_frames,
        int(np.count_nonzero(labelled[0] == labelled[1])),
        tuple(reported_at[hit] - truth[true][2] for true, hit in pairs.items() if reported_at),
    )


def _match(found: Spans, truth: Spans) -> dict[int, int]:
    """For each true span that was hit, the index of the found one that hit it."""
    order = sorted(range(len(found)), key=lambda index: found[index][1])
    starts = np.array([found[index][1] for index in order], np.int64)
    pairs: dict[int, int] = {}
    used: set[int] = set()
    for true, (label, start, stop, *_) in enumerate(truth):
        # A span that starts any earlier is too long to reach the IoU.
        low, high = starts.searchsorted([stop - (stop - start) / MIN_IOU, stop])
        for index in order[low:high]:
            its_label, first, after, *_ = found[index]
            iou = (min(stop, after) - max(start, first)) / (max(stop, after) - min(start, first))
            if its_label == label and iou >= MIN_IOU and index not in used:
                pairs[true] = index
                used.add(index)
                break
    return pairs
