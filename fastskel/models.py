"""Opening saved models."""

from typing import Any

import fastskel

from ._core.archive import reading_archive
from ._core.checks import one_of
from ._core.files import PathLike

_SAVED_CLASSES = (
    "ActionDetector",
    "ActionRecognizer",
    "ActiveJointsClassifier",
    "DiscreteHMM",
    "KMeans",
    "Mean3DJClassifier",
    "RandomForestClassifier",
)


def load_model(path: PathLike) -> Any:
    """Open what a model's `save` wrote. A damaged file raises ValueError."""
    with reading_archive(path) as saved:
        model_class = getattr(fastskel, one_of("its class", saved["class"], _SAVED_CLASSES))
        return model_class.from_saved(saved)
