"""Finding bad values. Apart from `checks`, so that reading data does not import Numba."""

import numpy as np

from .jit import inlined, kernel, piece
from .memory import flat
from .vectors import Vec, absolute, bits, lanes, load, load_part, lowest_bit


@inlined
def _faults(values: Vec, limit: float, refuses_nan: bool) -> int:
    sizes = absolute(values)
    return bits((sizes > limit) | (sizes != sizes)) if refuses_nan else bits(sizes > limit)


@inlined
def find_beyond(values: np.ndarray, limit: float, refuses_nan: bool) -> int:
    """Flat index of the first value larger in size than `limit`, or of a refused NaN; or -1."""
    values, step, index = flat(values), lanes(values), 0
    while index + step <= len(values) and not _faults(load(values, index), limit, refuses_nan):
        index += step
    faults = _faults(load_part(values, index, min(len(values) - index, step)), limit, refuses_nan)
    return index + lowest_bit(faults) if faults else -1


@piece
def find_not_within(values: np.ndarray, limit: float) -> int:
    return find_beyond(values, limit, True)


first_not_within = kernel(find_not_within)  # the same, for Python to call
