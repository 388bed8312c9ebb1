"""How a fitted model offers its inference to callers other than Python's batch methods."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Inference(NamedTuple):
    """A model's arrays and the two pieces that classify one checked sample with them.

    `classify(model, sample, probabilities, work)` fills the float32 probabilities and returns a
    confidence. `work` is float32 and holds at least `workspace_size(model, len(sample))` values,
    of unknown content. `model` is a named tuple of arrays, numbers and further named tuples.
    """

    model: Any
    classify: Callable[..., float]
    workspace_size: Callable[..., int]
