"""ActionRecognizer against aeon's MiniRocket and MultiRocket.

Our times include all preprocessing. The peers are handed series that are already centred and
resampled. Different methods cannot give equal labels, so ours must be at least as accurate.
"""

import functools

import numpy as np

import fastskel as fs

from ..datasets import action3d_557
from ..harness import Contest, case
from ..rockets import Rocket, as_series


def action3d():
    data = action3d_557()
    return data[data.subjects % 2 == 1], data[data.subjects % 2 == 0]


def synthetic(n_clips, n_classes, **options):
    data = fs.make_actions(2 * n_clips, n_classes, **options)
    is_train = data.subjects % 2 == 1
    return data[is_train], data[~is_train]


def fit_contest(train, test, rocket):
    def peer():
        model = Rocket(rocket, train.skeleton)
        series = as_series(train.clips, model.hips)

        def fit():
            model.peer.fit(series, train.labels)
            return lambda: model.peer.score(as_series(test.clips, model.hips), test.labels)

        fit()  # compiles
        return fit

    return Contest(
        lambda: fs.ActionRecognizer(train.skeleton).fit(train.clips, train.labels),
        {rocket: peer},
        lambda ours, peer_score: ours.score(test) >= peer_score() - 0.01,
    )


def predict_contest(train, test, rocket):
    def peer():
        model = Rocket(rocket, train.skeleton).fit(train.clips, train.labels)
        return functools.partial(model.peer.predict, as_series(test.clips, model.hips))

    ours = fs.ActionRecognizer(train.skeleton).fit(train)
    return Contest(
        lambda: ours.predict(test.clips),
        {rocket: peer},
        lambda a, b: np.mean(a == test.labels) >= np.mean(b == test.labels) - 0.01,
    )


def one_clip_contest(train, test, rocket):
    return predict_contest(train, test[-1], rocket)


def register(name, build, split, rocket, target=2.0):
    case(f"recognizer {name}, {rocket}", target)(lambda: build(*split(), rocket))


for job, build, target in (
    ("fit", fit_contest, 4),
    ("predict", predict_contest, 4),
    ("one clip", one_clip_contest, 10),
):
    register(f"{job} Action3D", build, action3d, "MultiRocket", target)
    register(f"{job} Action3D", build, action3d, "MiniRocket")
    for shape, split in {
        "coco17 2D, 30 clips": functools.partial(synthetic, 30, 3, skeleton="coco17", n_dims=2),
        "mediapipe33, 200 classes": functools.partial(synthetic, 3000, 200, skeleton="mediapipe33"),
        "holistic543": functools.partial(synthetic, 100, 5, skeleton="holistic543"),
    }.items():
        register(f"{job} {shape}", build, split, "MiniRocket")


def large_fit(n_clips):
    data = fs.make_actions(n_clips, 60, n_frames=80, skeleton="kinect25")
    return Contest(lambda: fs.ActionRecognizer().fit(data))


for size in (5_000, 50_000):
    case(f"recognizer streamed fit {size} clips")(functools.partial(large_fit, size))
