"""aeon's ROCKET classifiers on clips: the most accurate peers that run on a CPU."""

import warnings

import numpy as np

from fastskel._core.estimator import Classifier
from fastskel._core.threads import available_cores
from fastskel.features.body import mean_of_seen

N_FRAMES = 32
ROCKETS = ("MiniRocket", "MultiRocket")


def as_series(clips, hips):
    """(clips, channels, N_FRAMES): tracked frames, centred between the hips and resampled."""
    series = []
    for clip in clips:
        clip = clip[~np.isnan(clip).all((1, 2))]
        rows = np.nan_to_num(clip - mean_of_seen(clip[:, hips], 1)[:, None]).reshape(len(clip), -1)
        times = np.linspace(0, len(rows) - 1, N_FRAMES)
        before, late = times.astype(int), times[:, None] % 1
        series.append((rows[before] * (1 - late) + rows[np.ceil(times).astype(int)] * late).T)
    return np.array(series, np.float32)


class Rocket(Classifier):
    """One of ROCKETS with its defaults, behind `as_series`. Raises ImportError without aeon."""

    def __init__(self, name, skeleton):
        from aeon.classification import convolution_based

        # Centring makes some channels constant, which aeon remarks on at every call.
        warnings.filterwarnings("ignore", "Data seen by instance")
        self.name, self.skeleton = name, skeleton
        self.hips = [skeleton.index("left_hip"), skeleton.index("right_hip")]
        self.peer = getattr(convolution_based, f"{name}Classifier")(
            n_jobs=available_cores(), random_state=0
        )

    def fit(self, clips, labels):
        self.peer.fit(as_series(getattr(clips, "clips", clips), self.hips), labels)
        self.classes_ = self.peer.classes_
        return self

    def predict_proba(self, clips):
        return self.peer.predict_proba(as_series(clips, self.hips))
