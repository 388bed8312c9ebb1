"""A small model of each kind, and its answers to fixed input."""

import functools
from pathlib import Path

import numpy as np

import fastskel as fs

FIXTURES = Path(__file__).with_name("fixtures")
KINDS = {
    "ActionRecognizer": {},
    "Mean3DJClassifier": {"n_estimators": 5, "oob_score": True},
    "ActiveJointsClassifier": {"window": 4, "n_clusters": 12, "n_states": 3},
    "ActionDetector": {},
    "RandomForestClassifier": {"n_estimators": 5, "max_depth": 1},
    "KMeans": {"n_clusters": 3},
    "DiscreteHMM": {"n_states": 2, "n_symbols": 4},
}


@functools.cache
def inputs(kind):
    """Synthetic clips from the fixtures' data file, in the form that a kind of model takes."""
    data = fs.load(FIXTURES / "actions.npz")
    if kind == "DiscreteHMM":
        return [
            np.digitize(clip[:, -1, 1] - clip[0, -1, 1], [0, 0.1, 0.3]) for clip in data.clips
        ], None
    if kind in ("RandomForestClassifier", "KMeans"):
        return np.array([np.nanstd(clip, axis=0).ravel() for clip in data.clips]), data.labels
    return data, data.labels


def fitted(kind):
    return getattr(fs, kind)(**KINDS[kind], random_state=0).fit(*inputs(kind))


def answers(model):
    kind = type(model).__name__
    X = inputs(kind)[0][:9]
    if kind == "ActionDetector":
        stream, frames = model.stream(), np.concatenate(X.clips[:4])
        live = [found for frame in frames for found in stream.push(frame)] + stream.flush()
        return np.array([found[1:] for found in (*model.detect(frames), *live)])
    if kind == "DiscreteHMM":
        return model.score_samples(X)
    if kind == "KMeans":
        return model.transform(X)
    if kind == "RandomForestClassifier":
        return model.predict_proba(X)
    return np.column_stack([model.predict_proba(X), model.confidence(X)])
