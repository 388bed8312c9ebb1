"""Fitting and testing a model over the folds of a protocol."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._core import progress
from .._core.checks import whole_number
from .._core.estimator import Estimator
from .._core.files import PathLike
from .._core.jit import timed
from ..data.dataset import Dataset
from ..data.windows import WindowFrames, cut_spans, cut_windows, training_windows, window_length
from .protocols import (
    BY_CLIP,
    PROTOCOLS,
    RANDOM_SHARES,
    Plan,
    Splits,
    blocked_folds,
    choose_protocol,
    has_subjects,
    seeded,
)
from .report import Fold, Report, mean_accuracy
from .selection import Subsets, keep_listed, split_by_subset

_PAPER_REPEATS = 10


class Trial(NamedTuple):
    """A fold that is yet to be run."""

    name: str
    subset: str
    data: Dataset
    is_test: np.ndarray
    seed: int


def evaluate(
    model: Any,
    data: Dataset,
    protocol: str | None = None,
    *,
    train_subjects: Sequence[Any] | None = None,
    subsets: Subsets = None,
    keep: PathLike | Iterable[str] | None = None,
    n_folds: int = 5,
    repeats: int | None = None,
    window_frames: WindowFrames = "auto",
    random_state: int = 0,
) -> Any:
    """Fit copies of `model` on parts of `data`, and test each on the rest.

    Args:
        protocol: cross-subject, half-subjects, leave-one-subject-out, k-fold, test-one, test-two
            or given-splits. By default the data's own splits, else cross-subject, else k-fold.
            Without subjects, k-fold's folds are blocks of file order; with them, shuffled.
        train_subjects: who trains in cross-subject; by default the odd subjects.
        subsets: AS1, AS2 and AS3 of MSR Action3D, or {name: labels}; each is evaluated alone.
        keep: the names of the clips to use, or a file that lists them.
        repeats: runs of the protocol, each with the next seed; 10 for test-one and test-two.
        window_frames: learn from and test on windows of this length, cut after the split.
            "auto" does so for one long recording a class; None never does.
        random_state: seeds the splits, and the model unless it has a seed.

    Returns:
        A Report or, for a detector, a DetectionReport.
    """
    if not isinstance(data, Dataset):
        raise ValueError(f"evaluate needs a Dataset, not {type(data).__name__}")
    notes: list[str] = []
    if keep is not None:
        data, notes = keep_listed(data, keep)
    if hasattr(model, "stream"):
        from .detection import evaluate_detector  # a classifier has no need of it

        if (subsets, repeats, window_frames) != (None, None, "auto"):
            raise ValueError(
                "subsets, repeats and window_frames are for classifiers, not detectors"
            )
        report = evaluate_detector(
            model,
            data,
            protocol,
            random_state=random_state,
            train_subjects=train_subjects,
            n_folds=n_folds,
        )
        return replace(report, notes=[*notes, *report.notes])
    if data.labels is None or len(data) < 2:
        raise ValueError("evaluate needs two or more clips, and their labels")
    protocol = choose_protocol(data, protocol, train_subjects)
    split = PROTOCOLS[protocol]
    if repeats is None:
        repeats = _PAPER_REPEATS if protocol in RANDOM_SHARES else 1
    n_folds, first_seed = whole_number("n_folds", n_folds, 2), whole_number("seed", random_state, 0)
    seeds = range(first_seed, first_seed + whole_number("repeats", repeats, 1, 10_000))

    if window := window_length(data, window_frames):
        notes.append(f"cut into windows of {window} frames; no frame both trains and tests")
        data = _split_in_time(data, n_folds, window) if protocol in BY_CLIP else data
    parts = split_by_subset(data, subsets)

    def run(split: Callable[[Dataset, Plan], Splits]) -> list[Fold]:
        trials = [
            Trial(name, subset, part, is_test, seed)
            for subset, part in parts.items()
            for seed in seeds
            for name, is_test in split(
                part, Plan(np.random.default_rng(seed), n_folds, train_subjects)
            )
        ]
        notes.extend(_check_trials(trials))
        folds: list[Fold] = []
        for trial in trials:
            progress.report("evaluating", len(folds), len(trials))
            folds.append(_run_trial(seeded(model, trial.seed, first_seed), trial, window))
        progress.report("evaluating", len(trials), len(trials))
        return folds

    folds, shuffled = run(split), None
    if protocol == "k-fold" and (window or not has_subjects(data)):
        protocol += " in blocks of file order"
        folds, shuffled = run(blocked_folds), mean_accuracy(folds)
    classes = np.unique(np.concatenate([np.asarray(part.labels) for part in parts.values()]))
    answers = dict.fromkeys(label for fold in folds for label in fold.predicted.tolist())
    if rejections := [label for label in answers if label not in set(classes.tolist())]:
        classes = np.array([*classes.tolist(), *rejections], dtype=object)
    return Report(repr(model), protocol, classes, folds, shuffled, list(dict.fromkeys(notes)))


def _split_in_time(data: Dataset, n_folds: int, window: int) -> Dataset:
    """Cut the recordings of a class that has too few to go round the folds into stretches.

    A static pose hardly changes along a run of rows, so runs stay whole if the class has another.
    """
    _, codes, counts = np.unique(np.asarray(data.labels), return_inverse=True, return_counts=True)
    spans = []
    for index, clip in enumerate(data.clips):
        count = counts[codes[index]]
        wanted = 1 if window == 1 and count > 1 else -(-n_folds // count)
        n_pieces = max(1, min(wanted, len(clip) // window))
        edges = np.arange(n_pieces + 1) * len(clip) // n_pieces
        spans += [(index, start, stop) for start, stop in pairwise(edges.tolist())]
    return cut_spans(data, spans)


def _check_trials(trials: list[Trial]) -> Iterable[str]:
    """Refuse a fold that cannot run, and note classes that are tested but never taught."""
    untaught: set[Any] = set()
    for trial in trials:
        if trial.is_test.all() or not trial.is_test.any():
            side = "train on" if trial.is_test.all() else "test"
            raise ValueError(f"the fold '{trial.name}' has no clip to {side}; try another split")
        labels = np.asarray(trial.data.labels)
        untaught.update(np.setdiff1d(labels[trial.is_test], labels[~trial.is_test]).tolist())
    if untaught:
        names = ", ".join(sorted(map(str, untaught)))
        yield f"tested in a fold that had none to train on, so always wrong there: {names}"


def _run_trial(model: Any, trial: Trial, window: int | None) -> Fold:
    train, test = trial.data[~trial.is_test], trial.data[trial.is_test]
    if window:
        train, test = training_windows(train, window), cut_windows(test, window)
    given = train if isinstance(model, Estimator) else train.clips
    _, fit_seconds = timed(model.fit, given, train.labels)
    predicted, predict_seconds = timed(model.predict, test.clips)
    has_shares = hasattr(model, "predict_proba")
    shares = model.predict_proba(test.clips).max(axis=1) if has_shares else np.ones(len(test))
    outcome = np.asarray(predicted), shares, fit_seconds, predict_seconds
    return Fold(trial.name, trial.subset, model, train.names, test, *outcome)
