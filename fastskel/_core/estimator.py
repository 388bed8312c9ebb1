"""scikit-learn's estimator protocol, without importing scikit-learn, and saving."""

import copy
import inspect
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .archive import Saved, write_archive
from .checks import as_labels, as_weights
from .errors import NotFittedError, compatible
from .files import PathLike


class Estimator:
    """`__init__` only stores its arguments; `fit` checks them and sets attributes ending in `_`.

    After `fit`, kernels are fed from those attributes alone, since `set_params` checks nothing.
    A subclass is saved through `_state` and `_restore`.
    """

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        known = self._defaults()
        if unknown := sorted(params.keys() - known.keys()):
            raise ValueError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}; it has {', '.join(known)}"
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib and Dask hand arrays back read-only, for which every kernel would compile again.
        learned = {name: value for name, value in state.items() if "_" in (name[0], name[-1])}
        vars(self).update(state | copy.deepcopy(learned))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn itself calls this

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def __sklearn_is_fitted__(self) -> bool:
        return any(name[-1] == "_" for name in reversed(vars(self)))

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            message = f"this {type(self).__name__} is not fitted yet; call fit first"
            raise compatible(NotFittedError)(message)

    def _require_features(self, rows: np.ndarray, n_features: int) -> None:
        if rows.shape[1] != n_features:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{n_features} features as input"
            )

    def _keep_column_names(self, X: Any) -> None:
        vars(self).pop("feature_names_in_", None)
        if (names := list(getattr(X, "columns", ()))) and all(isinstance(n, str) for n in names):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _require_same_columns(self, X: Any) -> None:
        """Columns are read by position, so a data frame in another order would be misread."""
        learned = getattr(self, "feature_names_in_", None) if hasattr(X, "columns") else None
        if learned is not None and list(X.columns) != learned.tolist():
            raise ValueError("X has other columns than in fit; pass X[model.feature_names_in_]")

    def _state(self) -> dict[str, Any]:
        """What `fit` learned, as JSON values, arrays and fitted estimators."""
        raise NotImplementedError

    def _restore(self, saved: Saved) -> None:
        """Undo `_state`, trusting nothing: raise ValueError for whatever could upset a kernel."""
        raise NotImplementedError

    def as_dict(self) -> dict[str, Any]:
        """The fitted model, as its file holds it."""
        self._require_fitted()
        params = self.get_params()
        if isinstance(params.get("random_state"), np.random.Generator | np.random.RandomState):
            params["random_state"] = None
        saved = {"class": type(self).__name__, "params": params, "state": self._state()}
        return saved | {"columns": getattr(self, "feature_names_in_", None)}

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        model = cls().set_params(**saved["params"])
        model._restore(saved.part("state"))
        if "columns" in saved:
            model.feature_names_in_ = saved.labels("columns")
        return model

    def save(self, path: PathLike) -> None:
        """Write the fitted model for `fastskel.load_model`. A failure leaves an old file whole."""
        write_archive(path, self.as_dict())


class Classifier(Estimator):
    classes_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label of each sample."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of samples that are labelled right."""
        predicted = self.predict(X)
        truth = as_labels(y, len(predicted))
        if isinstance(truth[0], str) != isinstance(self.classes_[0], str):
            raise ValueError("of the given labels and the model's, one kind is text and one is not")
        is_right = predicted == truth
        return float(np.average(is_right, weights=as_weights(sample_weight, len(predicted))))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


def clone(model: Any) -> Any:
    """An unfitted copy of any estimator, a scikit-learn pipeline included."""
    if hasattr(model, "__sklearn_clone__"):
        return model.__sklearn_clone__()
    return type(model)(**model.get_params(deep=False))
