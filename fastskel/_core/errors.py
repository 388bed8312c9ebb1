"""The package's own exceptions and warnings."""

import functools
import sys


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


class DataWarning(UserWarning):
    """Part of the input was left out or mended."""


class DataConversionWarning(DataWarning):
    """Input came in an unusual shape, and was converted."""


def compatible(ours: type) -> type:
    """`ours`, also derived from scikit-learn's namesake if the program uses scikit-learn."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), ours.__name__, None)
    return ours if theirs is None else _derived_from_both(ours, theirs)


@functools.cache
def _derived_from_both(ours: type, theirs: type) -> type:
    return type(ours.__name__, (ours, theirs), {"__reduce__": lambda self: (ours, self.args)})
