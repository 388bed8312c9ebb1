"""Input for code that works in either float type."""

from typing import Any

import numpy as np

from .checks import as_numbers


def as_floats(name: str, values: Any) -> np.ndarray:
    """`as_numbers`, in float32 if the values are no wider than that and otherwise in float64."""
    if type(values) is np.ndarray:
        return as_numbers(name, values, np.float32 if values.dtype.char in "fe" else np.float64)
    doubles = as_numbers(name, values, np.float64)
    return doubles.astype(np.float32) if np.asarray(values).dtype.char in "fe" else doubles
