"""The results of an evaluation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._core.text import table
from ..data.dataset import Dataset


@dataclass(frozen=True)
class Fold:
    """One fit and its test. `test` holds the tested clips, or windows, in `predicted`'s order."""

    name: str
    subset: str
    model: Any = field(repr=False)  # as fitted in this fold
    train_names: np.ndarray = field(repr=False)
    test: Dataset
    predicted: np.ndarray = field(repr=False)
    probability: np.ndarray = field(repr=False)  # of the predicted label
    fit_seconds: float
    predict_seconds: float

    @property
    def truth(self) -> np.ndarray:
        return np.asarray(self.test.labels)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.predicted == self.truth))


def mean_accuracy(folds: Sequence[Fold]) -> float:
    return float(np.mean([fold.accuracy for fold in folds]))


@dataclass(frozen=True, repr=False)
class Report:
    """What `evaluate` measured. Accuracies are shares from 0 to 1; `print` gives a summary.

    Attributes:
        classes: the sorted labels, then any other answer that was given, such as "unknown".
        shuffled_accuracy: beside folds in blocks of file order, what shuffled folds give.
        notes: what was done to the data, and what weakens the result.
    """

    model: str
    protocol: str
    classes: np.ndarray
    folds: list[Fold]
    shuffled_accuracy: float | None = None
    notes: Sequence[str] = ()

    @cached_property
    def subsets(self) -> dict[str, float]:
        """Each subset's mean accuracy over its folds; empty without subsets."""
        names = dict.fromkeys(fold.subset for fold in self.folds if fold.subset)
        return {name: mean_accuracy([f for f in self.folds if f.subset == name]) for name in names}

    @property
    def accuracy(self) -> float:
        """The mean over the folds; with subsets, the mean of theirs."""
        return float(np.mean(list(self.subsets.values()) or mean_accuracy(self.folds)))

    @property
    def majority_baseline(self) -> float:
        """The accuracy of always answering the commonest class; with subsets, their mean."""
        truths: dict[str, list[Any]] = defaultdict(list)
        for fold in self.folds:
            truths[fold.subset] += fold.truth.tolist()
        return float(np.mean([max(Counter(t).values()) / len(t) for t in truths.values()]))

    @cached_property
    def confusion(self) -> np.ndarray:
        """Counts over all folds: rows are true classes, columns predicted ones."""
        counts = np.zeros((len(self.classes), len(self.classes)), int)
        places = {label: place for place, label in enumerate(self.classes.tolist())}
        for fold in self.folds:
            for truth, predicted in zip(fold.truth.tolist(), fold.predicted.tolist(), strict=True):
                counts[places[truth], places[predicted]] += 1
        return counts

    @property
    def per_class(self) -> dict[Any, float]:
        """The share of each tested class that was recognised (its recall)."""
        return self._accuracy_by([fold.truth for fold in self.folds])

    @property
    def per_subject(self) -> dict[Any, float]:
        subjects = [fold.test.subjects for fold in self.folds if fold.test.subjects is not None]
        return self._accuracy_by(subjects) if subjects else {}

    def _accuracy_by(self, keys: list[np.ndarray]) -> dict[Any, float]:
        groups, codes = np.unique(np.concatenate(keys), return_inverse=True)
        is_right = np.concatenate([fold.predicted == fold.truth for fold in self.folds])
        shares = np.bincount(codes, is_right) / np.bincount(codes)
        return dict(zip(groups.tolist(), shares.tolist(), strict=True))

    @property
    def fit_seconds(self) -> float:
        return sum(fold.fit_seconds for fold in self.folds)

    @property
    def predict_seconds(self) -> float:
        return sum(fold.predict_seconds for fold in self.folds)

    def as_dict(self) -> dict[str, Any]:
        """Everything but the clips, ready for JSON."""
        plain = (
            *("model", "protocol", "accuracy", "shuffled_accuracy", "majority_baseline"),
            *("subsets", "per_class", "per_subject", "fit_seconds", "predict_seconds"),
        )
        return {name: getattr(self, name) for name in plain} | {
            "classes": self.classes.tolist(),
            "confusion": self.confusion.tolist(),
            "folds": [
                {"name": fold.name, "subset": fold.subset, "accuracy": fold.accuracy}
                | {"n_train": len(fold.train_names), "n_test": len(fold.test)}
                for fold in self.folds
            ],
            "notes": list(self.notes),
        }

    def summary(self) -> list[tuple[str, str]]:
        """The headline figures, each with its caption."""
        folds = f"{len(self.folds)} fold{'s' * (len(self.folds) > 1)}"
        accuracy = f"{self.accuracy:.2%}"
        if len(self.folds) > 1:
            each = [fold.accuracy for fold in self.folds]
            accuracy += f" (folds from {min(each):.1%} to {max(each):.1%})"
        lines = [("Model", self.model), ("Protocol", f"{self.protocol}, {folds}")]
        lines += [("Accuracy", accuracy)]
        lines += [(name, f"{share:.2%}") for name, share in self.subsets.items()]
        if self.shuffled_accuracy is not None:
            lines += [("Shuffled folds", f"{self.shuffled_accuracy:.2%} (these tend to flatter)")]
        time = f"{self.fit_seconds:.2f} s to fit, {self.predict_seconds:.3f} s to predict"
        return [*lines, ("Majority baseline", f"{self.majority_baseline:.2%}"), ("Time", time)]

    def class_rows(self) -> list[tuple[str, ...]]:
        """A heading, then each tested class's results as text."""
        rows: list[tuple[str, ...]] = [("Class", "Tested", "Recall", "Precision", "Mistaken for")]
        for index in np.flatnonzero(self.confusion.any(axis=1)):
            row, n_predicted = self.confusion[index].copy(), self.confusion[:, index].sum()
            n_tested, n_right, row[index] = row.sum(), row[index], 0
            precision = f"{n_right / n_predicted:.1%}" if n_predicted else "-"
            rival = f"{self.classes[row.argmax()]} ({row.max()})" if row.any() else ""
            recall = f"{n_right / n_tested:.1%}"
            rows.append((str(self.classes[index]), str(n_tested), recall, precision, rival))
        return rows

    def __str__(self) -> str:
        notes = "".join(f"\nNote: {note}" for note in self.notes)
        return f"{table(self.summary())}{notes}\n\n{table(self.class_rows(), '<>>><')}"

    def __repr__(self) -> str:
        return f"<Report {self.protocol}: accuracy {self.accuracy:.2%}>"
