"""Checks on what users pass in. Kernels check nothing, so all input goes through here first."""

import math
import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .errors import DataConversionWarning, compatible

RandomState = int | np.random.Generator | np.random.RandomState | None
MAX_COUNT = 2**31 - 1


def whole_number(name: str, value: Any, low: int = 1, high: int = MAX_COUNT) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a finite number from {low} to {high}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def random_generator(random_state: RandomState) -> np.random.Generator:
    """A generator of our own: NumPy's global one is never touched."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(MAX_COUNT))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        whole_number("random_state", random_state, 0, 2**64 - 1)
    return np.random.default_rng(random_state)


def as_numbers(name: str, values: ArrayLike, dtype: DTypeLike = np.float32) -> np.ndarray:
    """A C-ordered, aligned, writable array: the one kind that kernels are compiled for."""
    if type(values) is np.ndarray and values.dtype == dtype and values.flags.carray:
        return values
    if hasattr(values, "tocsr"):
        raise ValueError(f"{name} is sparse, which is not supported; pass {name}.toarray()")
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        given = np.asarray(values)
        if given.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        with np.errstate(over="ignore"):  # becomes infinity, which callers refuse
            return np.require(given, dtype, ["C", "A", "W"])
    except ValueError as error:
        raise ValueError(f"{name} must be a regular array of real numbers: {error}") from None


FLOAT32_MAX = float(np.finfo(np.float32).max)


def as_rows(X: ArrayLike, dtype: DTypeLike = np.float32) -> np.ndarray:
    """A non-empty (samples, features) array, whose values are not looked at."""
    rows = as_numbers("X", X, dtype)
    if rows.ndim != 2:
        raise ValueError(
            f"X must have shape (samples, features), not {rows.shape}. Reshape your data: "
            "X.reshape(1, -1) for one sample, X.reshape(-1, 1) for one feature"
        )
    if rows.size == 0:
        lacking = "feature" if len(rows) else "sample"
        raise ValueError(
            f"X has 0 {lacking}(s) (shape={rows.shape}) while a minimum of 1 is required."
        )
    return rows


def require_finite(rows: np.ndarray, limit: float = FLOAT32_MAX) -> None:
    from .scan import first_not_within

    if (index := first_not_within(rows.reshape(-1), limit)) >= 0:
        row, column = divmod(index, rows.shape[1])
        found = "NaN" if np.isnan(rows[row, column]) else f"infinity or a value beyond {limit:.3g}"
        raise ValueError(f"X contains {found} at row {row}, column {column}; fill or remove it")


def as_matrix(
    X: ArrayLike, dtype: DTypeLike = np.float32, limit: float = FLOAT32_MAX
) -> np.ndarray:
    """A non-empty, finite (samples, features) array."""
    rows = as_rows(X, dtype)
    require_finite(rows, limit)
    return rows


def as_labels(y: Any, n_samples: int) -> np.ndarray:
    """One label a sample, all strings or all whole numbers."""
    if y is None:
        raise ValueError("this requires y to be passed, but the target y is None: give the labels")
    labels = np.asarray(y)
    if labels.dtype.kind in "ST":  # bytes, as HDF5 gives, and NumPy's strings of any length
        y = labels = (
            np.strings.decode(labels) if labels.dtype.kind == "S" else np.array(labels.tolist())
        )
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; it was flattened"
        warnings.warn(message, compatible(DataConversionWarning), stacklevel=3)
        labels = labels.ravel()
    if labels.shape != (n_samples,):
        raise ValueError(f"expected {n_samples} labels, one a sample, not shape {labels.shape}")
    numbers = labels
    if labels.dtype == object or (labels.dtype.kind == "U" and not isinstance(y, np.ndarray)):
        given = np.asarray(y, dtype=object).ravel().tolist()
        numbers = np.array(given)
        is_text = all(isinstance(label, str) for label in given)
        if not is_text and numbers.dtype.kind not in "biuf":
            raise ValueError("Unknown label type: give all strings or all integers, none missing")
    if numbers.dtype.kind == "f" and not np.all(
        np.isfinite(numbers) & (numbers == numbers.round())
    ):
        raise ValueError("Unknown label type: continuous, NaN or inf; give strings or integers")
    return labels


def encode_labels(y: Any, n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's index among them."""
    classes, codes = np.unique(as_labels(y, n_samples), return_inverse=True)
    return classes, codes.astype(np.int32)


def as_weights(sample_weight: ArrayLike | None, n_samples: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_samples)
    weights = as_numbers("sample_weight", sample_weight, np.float64)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight must have shape ({n_samples},), not {weights.shape}")
    if not np.all(np.isfinite(weights) & (weights >= 0)) or not weights.any():
        raise ValueError("sample_weight must be finite, not negative and not all zero")
    return weights
