"""Ways to split a data set into clips that train and clips that test."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.checks import one_of
from .._core.estimator import clone
from ..data.dataset import Dataset

RANDOM_SHARES = ("test-one", "test-two")
BY_CLIP = ("k-fold", *RANDOM_SHARES)  # these may part clips that come from one recording


class Plan(NamedTuple):
    """What a protocol may draw on besides the data."""

    rng: np.random.Generator
    n_folds: int = 5
    train_subjects: Sequence[Any] | None = None


Splits = Iterator[tuple[str, np.ndarray]]  # each fold's name, and a mask of its test clips


def choose_protocol(
    data: Dataset, protocol: str | None, train_subjects: Sequence[Any] | None
) -> str:
    """The name of the protocol that was asked for, checked, or else the default for `data`."""
    if protocol is None:
        protocol = _default_protocol(data) if train_subjects is None else "cross-subject"
    one_of("protocol", protocol, PROTOCOLS)
    if train_subjects is not None and protocol != "cross-subject":
        raise ValueError(f"train_subjects goes with cross-subject, not {protocol}")
    if data.window and protocol in BY_CLIP:
        raise ValueError(
            f"{protocol} would train and test on windows of one recording; evaluate the whole "
            f"recordings (for a classifier, with window_frames={data.window})"
        )
    return protocol


def seeded(model: Any, seed: int, first_seed: int) -> Any:
    """An unfitted copy. A seed of the model's own stands for the first repeat."""
    copy = clone(model)
    own = getattr(copy, "random_state", "takes none")
    if own is None or isinstance(own, int | np.integer):
        copy.random_state = seed if own is None else int(own) + seed - first_seed
    return copy


def _default_protocol(data: Dataset) -> str:
    if data.splits is not None:
        return "given-splits"
    return "cross-subject" if has_subjects(data) else "k-fold"


def has_subjects(data: Dataset) -> bool:
    return data.subjects is not None and len(set(data.subjects.tolist())) > 1


def _sorted_subjects(data: Dataset) -> list[Any]:
    """In natural order: s2 comes before s10."""
    if data.subjects is None or not has_subjects(data):
        raise ValueError("this protocol needs clips of two or more subjects; try k-fold")
    return sorted(
        set(data.subjects.tolist()),
        key=lambda subject: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(subject)),
    )


def _testing_on_others(data: Dataset, train: Sequence[Any]) -> tuple[str, np.ndarray]:
    return f"{' '.join(map(str, train))} train", ~np.isin(np.asarray(data.subjects), train)


def cross_subject(data: Dataset, plan: Plan) -> Splits:
    """The named subjects train; else the odd ones or, failing that, every other one."""
    subjects = _sorted_subjects(data)
    if plan.train_subjects is None:
        train = [s for s in subjects if isinstance(s, int) and s % 2]
        train = train if 0 < len(train) < len(subjects) else subjects[::2]
    else:
        by_name = {str(subject): subject for subject in subjects}
        if unknown := [s for s in plan.train_subjects if str(s) not in by_name]:
            raise ValueError(f"there is no subject {unknown[0]!r}; there are {', '.join(by_name)}")
        train = [by_name[str(subject)] for subject in plan.train_subjects]
    yield _testing_on_others(data, train)


def half_subjects(data: Dataset, plan: Plan) -> Splits:
    """Every cyclic run of half the subjects trains once."""
    subjects = _sorted_subjects(data)
    for first in range(len(subjects)):
        yield _testing_on_others(data, (2 * subjects)[first : first + len(subjects) // 2])


def leave_one_subject_out(data: Dataset, plan: Plan) -> Splits:
    for subject in _sorted_subjects(data):
        yield f"subject {subject}", data.subjects == subject


def given_splits(data: Dataset, plan: Plan) -> Splits:
    if data.splits is None:
        raise ValueError("the data come with no splits of their own; choose another protocol")
    for number, is_test in enumerate(data.splits, 1):
        yield f"split {number}", is_test


def _members_of_classes(data: Dataset) -> list[np.ndarray]:
    labels = np.zeros(len(data)) if data.labels is None else data.labels
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return np.split(np.argsort(codes, kind="stable"), counts.cumsum()[:-1])


def _folds(data: Dataset, plan: Plan, arrange: Callable[[np.ndarray], np.ndarray]) -> Splits:
    """Each class, in the order `arrange` gives it, is cut into one block a fold."""
    n_folds, fold_of, n_dealt = min(plan.n_folds, len(data)), np.empty(len(data), int), 0
    for members in _members_of_classes(data):
        # Dealing on from where the last class ended keeps the folds' sizes within one clip.
        fold_of[arrange(members)] = np.sort((n_dealt + np.arange(len(members))) % n_folds)
        n_dealt += len(members)
    for fold in range(n_folds):
        yield f"fold {fold + 1}", fold_of == fold


def shuffled_folds(data: Dataset, plan: Plan) -> Splits:
    return _folds(data, plan, plan.rng.permutation)


def blocked_folds(data: Dataset, plan: Plan) -> Splits:
    """Neighbouring files are often of one sitting, so they are kept in one fold."""
    return _folds(data, plan, lambda members: members)


def random_share(share: float) -> Callable[[Dataset, Plan], Splits]:
    """A protocol in which that share of each class trains."""

    def split(data: Dataset, plan: Plan) -> Splits:
        is_test = np.ones(len(data), bool)
        for members in _members_of_classes(data):
            is_test[plan.rng.permutation(members)[: max(1, round(share * len(members)))]] = False
        yield f"{share:.0%} train", is_test

    return split


PROTOCOLS: dict[str, Callable[[Dataset, Plan], Splits]] = {
    "cross-subject": cross_subject,
    "half-subjects": half_subjects,
    "leave-one-subject-out": leave_one_subject_out,
    "k-fold": shuffled_folds,
    "test-one": random_share(1 / 3),
    "test-two": random_share(2 / 3),
    "given-splits": given_splits,
}
