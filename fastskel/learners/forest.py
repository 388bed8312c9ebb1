"""The Random Forest classifier."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core import checks, progress
from .._core.archive import Saved
from .._core.checks import MAX_COUNT, RandomState, flag, real_number, whole_number
from .._core.estimator import Classifier
from .._core.inference import Inference
from .._core.threads import map_chunks, thread_count
from .out_of_bag import OutOfBag, leaves_of_unseen
from .tree_ensemble import Ensemble
from .tree_growth import Grove, Grower
from .tree_training import Limits, Training, prepare
from .tree_votes import classify_row, row_workspace_size

MAX_TREES = 1_000_000
EXACT_UP_TO = 2048  # samples; beyond it, large nodes try only this many thresholds a feature:
_BINS = 256
_TREES_PER_ROUND = 64  # between looks at the out-of-bag votes


class RandomForestClassifier(Classifier):
    """Gini trees on bootstrap samples. Parameters mean what they do in scikit-learn.

    Values are compared as float32, and must be finite.

    Args:
        oob_tolerance: stop adding trees once the out-of-bag error is below this.

    Attributes:
        classes_, n_features_in_, feature_importances_: as in scikit-learn.
        n_estimators_: how many trees were grown.
        oob_score_, oob_decision_function_: with `oob_score` or `oob_tolerance`.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int | None = None,
        *,
        criterion: str = "gini",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        oob_score: bool = False,
        oob_tolerance: float | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.criterion = criterion
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.class_weight = class_weight
        self.oob_score = oob_score
        self.oob_tolerance = oob_tolerance
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        rows = checks.as_matrix(X)
        classes, codes = checks.encode_labels(y, len(rows))
        weights = checks.as_weights(sample_weight, len(rows))
        weights = weights / weights.max()
        weights *= self._class_weights(classes, np.bincount(codes, weights))[codes]
        if not weights.any():
            raise ValueError("every sample has weight zero; check class_weight")
        limits = self._limits(weights[weights > 0] / weights.max(), rows.shape[1])
        n_trees = whole_number("n_estimators", self.n_estimators, 1, MAX_TREES)
        seeds = checks.random_generator(self.random_state).integers(2**63, size=n_trees)
        tolerance = real_number("oob_tolerance", self.oob_tolerance or 0, 0, 1)
        is_judged = flag("oob_score", self.oob_score) or tolerance > 0
        if is_judged and not self.bootstrap:
            raise ValueError("oob_score and oob_tolerance need bootstrap=True")
        thread_count(self.n_jobs)

        training = prepare(rows, codes, weights, len(classes), self.n_jobs)
        judge = OutOfBag(codes, len(classes)) if is_judged else None
        groves = []
        for grove, unseen_links in _grow(training, limits, seeds, is_judged, self.n_jobs):
            groves.append(grove)
            if judge:
                judge.add(grove, unseen_links)
                if judge.error_is_below(tolerance):
                    break
        del training  # its ranks are as large as X
        ensemble = Ensemble.join(groves, rows.shape[1])
        importances = ensemble.importances(np.concatenate([grove.gains for grove in groves]))
        self._set_out_of_bag((judge.accuracy(), judge.shares()) if judge else None)
        self._set_fitted(classes, ensemble, importances)
        self._keep_column_names(X)
        return self

    def _class_weights(self, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
        given = self.class_weight
        if given is None:
            return np.ones(len(classes))
        if isinstance(given, Mapping):
            labels = classes.tolist()
            # A fold may lack a listed class; but a class unlisted as well points to a typo.
            if (unknown := given.keys() - set(labels)) and set(labels) - given.keys():
                raise ValueError(f"class_weight names {unknown.pop()!r}, which is not a label")
            return np.array([real_number("class_weight", given.get(c, 1), 0) for c in labels])
        checks.one_of("class_weight, if not None or a dict,", given, ["balanced"])
        return 1 / np.where(totals > 0, totals, 1)

    def _limits(self, weights: np.ndarray, n_features: int) -> Limits:
        n_samples = len(weights)
        checks.one_of("criterion", self.criterion, ["gini"])
        if not flag("bootstrap", self.bootstrap) and self.max_samples is not None:
            raise ValueError("max_samples needs bootstrap=True")
        n_draws = n_samples
        if self.max_samples is not None:
            n_draws = _count("max_samples", self.max_samples, n_samples, round, high=n_samples)
        min_leaf = _count("min_samples_leaf", self.min_samples_leaf, n_samples, math.ceil)
        min_split = _count("min_samples_split", self.min_samples_split, n_samples, math.ceil, 2)
        leaf_share = real_number("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5)
        return Limits(
            max_features=self._features_per_node(n_features),
            max_depth=_optional_limit("max_depth", self.max_depth, 1),
            max_leaves=_optional_limit("max_leaf_nodes", self.max_leaf_nodes, 2),
            min_split=max(min_split, 2 * min_leaf),
            min_leaf=min_leaf,
            min_leaf_weight=leaf_share * n_draws * float(weights.mean()),
            max_bins=n_samples if n_samples <= EXACT_UP_TO else _BINS,
            n_draws=n_draws if self.bootstrap else 0,
        )

    def _features_per_node(self, n_features: int) -> int:
        if self.max_features is None:
            return n_features
        if isinstance(self.max_features, str):
            rules = {"sqrt": math.isqrt(n_features), "log2": max(1, n_features.bit_length() - 1)}
            return rules[checks.one_of("max_features, if a word,", self.max_features, rules)]
        return min(n_features, _count("max_features", self.max_features, n_features, math.floor))

    def _set_fitted(self, classes: np.ndarray, ensemble: Ensemble, importances: np.ndarray) -> None:
        self._ensemble = ensemble
        self.classes_, self.feature_importances_ = classes, importances
        self.n_features_in_, self.n_estimators_ = len(importances), len(ensemble.trees.roots)

    def _set_out_of_bag(self, judged: tuple[float, np.ndarray] | None) -> None:
        if judged:
            self.oob_score_, self.oob_decision_function_ = judged
        elif hasattr(self, "oob_score_"):
            del self.oob_score_, self.oob_decision_function_

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The mean over the trees of each class's share of the leaf that a row falls in."""
        self._require_fitted()
        self._require_same_columns(X)
        rows = checks.as_rows(X)
        self._require_features(rows, self._ensemble.trees.n_features)
        return self._ensemble.shares(rows, self.n_jobs)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_ensemble")

    def _inference(self) -> Inference:
        return Inference(self._ensemble.trees, classify_row, row_workspace_size)

    def _state(self) -> dict[str, Any]:
        state = {"classes": self.classes_, "importances": self.feature_importances_}
        if hasattr(self, "oob_score_"):
            shares = np.nan_to_num(self.oob_decision_function_, nan=-1)
            return state | {"trees": self._ensemble, "oob_score": self.oob_score_, "oob": shares}
        return state | {"trees": self._ensemble}

    def _restore(self, saved: Saved) -> None:
        classes = saved.labels("classes")
        importances = saved.array("importances", np.float64, (None,), 0)
        ensemble = Ensemble.from_saved(saved.part("trees"), len(importances), len(classes))
        self._set_fitted(classes, ensemble, importances)
        if "oob_score" in saved:
            shares = saved.array("oob", np.float64, (None, len(classes)), -1)
            self._set_out_of_bag((saved.number("oob_score"), np.where(shares < 0, np.nan, shares)))


def _grow(
    training: Training, limits: Limits, seeds: np.ndarray, is_judged: bool, n_jobs: int | None
) -> Iterator[tuple[Grove, Any]]:
    """Trees in the order of their seeds.

    Judged trees come one to a grove, with the leaves of the rows that they did not see.
    """
    idle: list[Grower] = []

    def grow(seeds: np.ndarray, start: int, stop: int) -> list[tuple[Grove, Any]]:
        try:
            grower = idle.pop()
        except IndexError:
            grower = Grower(training, limits)
        results, step = [], 1 if is_judged else grower.most_trees
        for first in range(start, stop, step):
            grove = grower.grow(seeds[first : min(first + step, stop)])
            links = leaves_of_unseen(training, grove, grower.left_out()) if is_judged else None
            results.append((grove, links))
        idle.append(grower)
        return results

    n_samples, task = len(training.order), "growing trees"
    tree_ns = 500 + n_samples * math.log2(n_samples + 1) * (limits.max_features + 4)
    at_once = _TREES_PER_ROUND if is_judged else len(seeds)
    for first in range(0, len(seeds), at_once):
        some = seeds[first : first + at_once]
        work = functools.partial(grow, some)
        chunks = map_chunks(work, len(some), n_jobs, tree_ns, task=None if is_judged else task)
        progress.report(task, first + len(some), len(seeds))
        yield from itertools.chain.from_iterable(chunks)


def _optional_limit(name: str, value: int | None, low: int) -> int:
    return MAX_COUNT if value is None else whole_number(name, value, low)


def _count(
    name: str, value: Any, total: int, rounding: Any, low: int = 1, high: int = MAX_COUNT
) -> int:
    """A whole number as it is, and a float as that share of `total`."""
    if isinstance(value, Integral):
        return whole_number(name, value, low, high)
    share = real_number(f"{name}, if not a whole number,", value, math.ulp(0), 1)
    return max(low, int(rounding(share * total)))
