"""Finding bad values. Apart from `checks`, so that reading data does not import Numba."""

import numpy as np

from .jit import kernel, piece
from .memory import flat
from .vectors import absolute, bits, lanes, load, load_part, lowest_bit


@piece
def find_not_within(values: np.ndarray, limit: float) -> int:
    """Flat index of the first value that is NaN or larger in size than `limit`, or -1."""
    values, step = flat(values), lanes(values)
    every_lane, index = (1 << step) - 1, 0
    while (
        index + step <= len(values) and bits(absolute(load(values, index)) <= limit) == every_lane
    ):
        index += step
    within = bits(absolute(load_part(values, index, min(len(values) - index, step))) <= limit)
    return -1 if within == every_lane else index + lowest_bit(~within)


first_not_within = kernel(find_not_within)  # the same, for Python to call
