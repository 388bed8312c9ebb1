"""Fitting and testing a detector over the folds of a protocol."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .._core import progress
from .._core.checks import whole_number
from ..data.dataset import Dataset
from ..data.windows import window_length
from ..detection.detector import ActionDetector
from ..detection.metrics import Spans, Tally, tally
from ..detection.reel import as_spans
from .detection_report import DetectionReport
from .protocols import PROTOCOLS, Plan, blocked_folds, choose_protocol, has_subjects, seeded


def evaluate_detector(
    model: ActionDetector,
    data: Dataset,
    protocol: str | None = None,
    *,
    train_subjects: Sequence[Any] | None = None,
    n_folds: int = 5,
    random_state: int = 0,
) -> DetectionReport:
    """Fit copies of `model` on parts of `data`, and run `detect` and a stream over the rest.

    The arguments are those of `evaluate`. Trimmed test clips are shuffled and joined end to end.
    """
    if not isinstance(data, Dataset) or (data.segments is None and data.labels is None):
        raise ValueError("evaluate needs a Dataset with labelled spans or labelled clips")
    protocol = choose_protocol(data, protocol, train_subjects)
    split = PROTOCOLS[protocol]
    rng = np.random.default_rng(whole_number("seed", random_state, 0))
    plan = Plan(rng, whole_number("n_folds", n_folds, 2), train_subjects)

    lengths = [len(clip) for clip in data.clips]
    truth = as_spans(data.labels if data.segments is None else data.segments, lengths)
    is_trimmed = all(
        [span[1:] for span in spans] == [(0, n)] for spans, n in zip(truth, lengths, strict=True)
    )
    data = data.replace(segments=truth, labels=[s[0][0] for s in truth] if is_trimmed else None)
    notes = ["trimmed test clips were shuffled and joined end to end"] if is_trimmed else []
    if protocol == "k-fold" and (len(data) < n_folds or window_length(data)):
        notes.append("recordings were split in time; no frame both trains and tests")
        data, fold_of = _split_in_time(data, n_folds)
        tests = [fold_of == fold for fold in np.unique(fold_of)]
    else:
        if protocol == "k-fold" and not has_subjects(data):
            protocol, split = "k-fold in blocks of file order", blocked_folds
        tests = [is_test for _, is_test in split(data, plan)]
    if any(is_test.all() or not is_test.any() for is_test in tests):
        raise ValueError("a fold has nothing to train on, or nothing to test; try another split")

    detected = streamed = Tally()
    for done, is_test in enumerate(tests):
        progress.report("evaluating", done, len(tests))
        detector = seeded(model, random_state, random_state).fit(data[~is_test])
        test = data[is_test]
        if is_trimmed:
            test = joined(test[rng.permutation(len(test))])
        for frames, spans in zip(test.clips, test.segments or [], strict=True):
            detected += tally(detector.detect(frames), spans, len(frames))
            streamed += tally_stream(detector, frames, spans)
    progress.report("evaluating", len(tests), len(tests))
    return DetectionReport(repr(model), protocol, len(tests), detected, streamed, notes)


def tally_stream(detector: ActionDetector, frames: np.ndarray, truth: Spans) -> Tally:
    """Judge a stream that is fed a recording frame by frame."""
    stream = detector.stream()
    reports = [(each, n) for n, frame in enumerate(frames, 1) for each in stream.push(frame)]
    reports += [(each, len(frames)) for each in stream.flush()]
    return tally([each for each, _ in reports], truth, len(frames), [n for _, n in reports])


def joined(data: Dataset) -> Dataset:
    """Labelled clips end to end, as one recording with a span for each."""
    edges = np.cumsum([0, *map(len, data.clips)]).tolist()
    spans = list(zip(np.asarray(data.labels).tolist(), edges, edges[1:], strict=False))
    frames = np.concatenate(data.clips)
    return Dataset([frames], skeleton=data.skeleton, segments=[spans], intake=data.intake)


def _split_in_time(data: Dataset, n_folds: int) -> tuple[Dataset, np.ndarray]:
    """Each recording in stretches, and each stretch's fold. Only a very long span is cut."""
    pieces = []
    for index, (clip, spans) in enumerate(zip(data.clips, data.segments or [], strict=True)):
        edges = np.arange(n_folds + 1) * len(clip) // n_folds
        for _, start, stop in spans:
            if stop - start < 2 * len(clip) / n_folds:
                edges[(start < edges) & (edges < stop)] = stop
        for fold, (first, after) in enumerate(pairwise(edges.tolist())):
            moved = ((each, max(a, first) - first, min(b, after) - first) for each, a, b in spans)
            if first < after:
                pieces.append((index, clip[first:after], [s for s in moved if s[1] < s[2]], fold))
    sources, clips, segments, folds = map(list, zip(*pieces, strict=True))
    return data[sources].replace(clips=clips, segments=segments), np.array(folds)
