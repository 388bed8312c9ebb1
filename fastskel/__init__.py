"""Skeleton-based action recognition on a CPU: joint positions in, action labels out."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that importing the package imports neither NumPy nor Numba.
_HOMES = {
    "ActionDetector": "detection.detector",
    "ActionRecognizer": "recognizers.action",
    "ActiveJointsClassifier": "recognizers.active_joints",
    "DataWarning": "_core.errors",
    "Dataset": "data.dataset",
    "DiscreteHMM": "learners.hmm",
    "KMeans": "learners.kmeans",
    "Mean3DJClassifier": "recognizers.mean3dj",
    "NotFittedError": "_core.errors",
    "RandomForestClassifier": "learners.forest",
    "Report": "evaluation.report",
    "Segment": "data.dataset",
    "Skeleton": "data.skeleton",
    "cut_windows": "data.windows",
    "dct": "transforms.cosine",
    "evaluate": "evaluation.run",
    "export": "native",
    "haar": "transforms.wavelet",
    "idct": "transforms.cosine",
    "ihaar": "transforms.wavelet",
    "joint_energy": "features.energy",
    "load": "formats",
    "load_model": "models",
    "make_actions": "data.synthetic",
    "mean3dj": "features.mean3dj",
    "rfft": "transforms.fourier",
    "select_active_joints": "features.energy",
    "window_features": "features.windows",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastskel' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fastskel.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
