"""The k-means estimator."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.archive import Saved
from .._core.checks import (
    RandomState,
    as_numbers,
    as_rows,
    one_of,
    random_generator,
    real_number,
    require_finite,
    whole_number,
)
from .._core.errors import DataWarning
from .._core.estimator import Estimator
from .._core.floats import as_floats
from .._core.pages import large_empty
from .._core.scan import first_not_within
from .._core.threads import thread_count
from .codebook import LIMITS, Codebook, make_codebook
from .distances import fill_table
from .kmeans_lloyd import lloyd
from .kmeans_seeding import plus_plus
from .nearest import find_nearest, search_codebook

_MOST_CLUSTERS = 2**24  # the search counts centres in float32
_RANDOM_STARTS = 10


class KMeans(Estimator):
    """Lloyd's k-means, with scikit-learn's parameter names.

    n_clusters: how many centres to find.
    init: "k-means++", "random" (rows of the data) or an (n_clusters, features) array.
    n_init: starts, of which the least inertia wins. "auto" is 10 for "random", otherwise 1.
    max_iter: the most iterations of one start.
    tol: stop once the centres' squared moves sum to at most this share of the mean variance.

    After `fit`: `cluster_centers_`, `labels_`, `inertia_`, `n_iter_` and `n_features_in_`.
    float32 data stays float32; anything else is clustered as float64.
    """

    codebook_: Codebook

    def __init__(
        self,
        n_clusters: int = 8,
        init: str | ArrayLike = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Cluster the rows of `X`. Warns if fewer than `n_clusters` clusters have any."""
        n_clusters = whole_number("n_clusters", self.n_clusters, 1, _MOST_CLUSTERS)
        max_iter, tol = whole_number("max_iter", self.max_iter), real_number("tol", self.tol, 0)
        n_jobs = thread_count(self.n_jobs)
        rows = _as_float_rows(X)
        require_finite(rows, LIMITS[rows.itemsize])
        if len(rows) < n_clusters:
            raise ValueError(
                f"n_samples={len(rows)} is fewer than n_clusters={n_clusters}; "
                "give more rows or ask for fewer clusters"
            )
        runs = (lloyd(rows, start, max_iter, tol, n_jobs) for start in self._starts(rows))
        best = min(runs, key=lambda run: run.inertia)
        if (n_used := np.count_nonzero(np.bincount(best.labels))) < n_clusters:
            message = (
                f"only {n_used} of the {n_clusters} clusters have rows: X has too few distinct "
                "rows (lower n_clusters), or a cluster emptied at the very end (raise max_iter)"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        self._adopt(best.codebook)
        self.labels_, self.inertia_, self.n_iter_ = best.labels, best.inertia, best.n_iter
        self._keep_column_names(X)
        return self

    def _starts(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        n_clusters = int(self.n_clusters)
        is_auto = isinstance(self.n_init, str) and self.n_init == "auto"
        n_init = None if is_auto else whole_number('n_init, unless "auto",', self.n_init)
        if not isinstance(self.init, str):  # every start would end alike
            yield _checked_centres("init", self.init, rows.dtype, (n_clusters, rows.shape[1]))
            return
        rng = random_generator(self.random_state)
        if one_of("init", self.init, ("k-means++", "random")) == "random":
            for _ in range(n_init or _RANDOM_STARTS):
                yield rows[rng.choice(len(rows), n_clusters, replace=False)]
        else:
            for _ in range(n_init or 1):
                yield rows[plus_plus(rows, n_clusters, rng, self.n_jobs)]

    @property
    def cluster_centers_(self) -> np.ndarray:
        """(n_clusters, features), read-only. Assign a new array to change the centres."""
        self._require_fitted()
        centres = self.codebook_.centres.view()
        centres.flags.writeable = False  # an edit would not reach the codebook
        return centres

    @cluster_centers_.setter
    def cluster_centers_(self, centres: ArrayLike) -> None:
        given = _as_float_rows(centres)
        checked = _checked_centres("centres", given, given.dtype, given.shape)
        self._adopt(search_codebook(checked.copy()))

    def _adopt(self, codebook: Codebook) -> None:
        centres = codebook.centres
        self.codebook_, self.n_features_in_ = codebook, centres.shape[1]
        # float32 scores may suffice to find the nearest centre, but not for float64 distances.
        is_precise = codebook.norms.dtype == centres.dtype
        self._precise = codebook if is_precise else make_codebook(centres, centres.dtype)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "codebook_" in state:  # kernels trust its types, which pickling need not keep
            self.cluster_centers_ = self.codebook_.centres

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "codebook_")

    def _as_rows(self, X: ArrayLike) -> np.ndarray:
        self._require_fitted()
        centres = self.codebook_.centres
        self._require_same_columns(X)
        rows = as_rows(X, centres.dtype)
        self._require_features(rows, centres.shape[1])
        return rows

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of each row's nearest centre; of equally near ones, the first."""
        rows = self._as_rows(X)
        return find_nearest(self.codebook_, rows, self.n_jobs)[0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each row to each centre: (rows, n_clusters)."""
        rows, codebook = self._as_rows(X), self._precise
        require_finite(rows, LIMITS[rows.itemsize])
        table = large_empty((len(rows), len(codebook.centres)), rows.dtype)
        fill_table(codebook, rows, table, self.n_jobs, by_centre=False)
        return table

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres."""
        rows = self._as_rows(X)
        return -find_nearest(self.codebook_, rows, self.n_jobs, measure=True)[1]

    def fit_predict(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        return self.fit(X).labels_

    def fit_transform(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        return self.fit(X).transform(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags

    def _state(self) -> dict[str, Any]:
        return {
            "centres": self.codebook_.centres,
            # Centres that were assigned rather than fitted come without these.
            "labels": getattr(self, "labels_", np.empty(0, np.int32)),
            "inertia": getattr(self, "inertia_", 0.0),
            "n_iter": getattr(self, "n_iter_", 0),
        }

    def _restore(self, saved: Saved) -> None:
        self.cluster_centers_ = saved["centres"]
        self.labels_ = saved.array("labels", np.int32, (None,), 0, _MOST_CLUSTERS)
        self.inertia_, self.n_iter_ = saved.number("inertia", 0), saved.integer("n_iter", 0)


def _as_float_rows(X: ArrayLike) -> np.ndarray:
    values = as_floats("X", X)
    return as_rows(values, values.dtype)


def _checked_centres(name: str, given: Any, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
    centres = as_numbers(name, given, dtype)
    if centres.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, a row a cluster, not {centres.shape}")
    limit = LIMITS[centres.itemsize]
    if (index := first_not_within(centres.reshape(-1), limit)) >= 0:
        raise ValueError(f"{name} has NaN or a value beyond {limit:g} in row {index // shape[1]}")
    return centres
