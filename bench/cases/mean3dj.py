"""Mean3DJ against its closed form in NumPy, alone and under each peer's forest."""

import functools

import numpy as np

import fastskel as fs

from ..datasets import load
from ..harness import Contest, case
from .forest import PEERS, THREADED, as_accurate


def closed_form(clips, n_selected=10):
    first, second = np.triu_indices(clips[0].shape[1], 1)
    rows = []
    for clip in clips:
        jump = len(clip) // (n_selected + 1)
        mean = (clip[jump : jump * n_selected + 1 : jump] if jump else clip).mean(axis=0)
        posture, dynamics = mean[first] - mean[second], mean[:, None] - clip[0]
        rows.append(np.concatenate([posture.ravel(), dynamics.ravel()]))
    return np.array(rows)


def action3d():
    """Without the untracked frames, which the closed form does not handle."""
    data = load("msr-action3d")
    return data.replace(clips=[clip[~np.isnan(clip).any(axis=(1, 2))] for clip in data.clips])


def describing(make_data):
    clips = make_data().clips
    return Contest(
        lambda: fs.mean3dj(clips),
        {"NumPy": lambda: functools.partial(closed_form, clips)},
        functools.partial(np.allclose, atol=1e-4),
    )


def classifying(n_predicted=None):
    """Fit on Action3D's odd subjects or, given a number, predict that many clips of the others."""
    data = action3d()
    train, test = data[data.subjects % 2 == 1], data[data.subjects % 2 == 0]
    classes, codes = np.unique(train.labels, return_inverse=True)

    def fit_ours():
        return fs.Mean3DJClassifier(random_state=0).fit(train.clips, codes).predict

    def fit_peer(name):
        forest = PEERS[name](400).fit(closed_form(train.clips), codes)
        return lambda clips: forest.predict(closed_form(clips))

    def prepare_peer(name):
        PEERS[name](1)  # imports it
        return functools.partial(fit_peer, name)

    def agree(*predicted):
        return as_accurate(*predicted, classes.searchsorted(test.labels)[: len(predicted[0])])

    if n_predicted is None:
        peers = {name: functools.partial(prepare_peer, name) for name in THREADED}
        return Contest(fit_ours, peers, lambda a, b: agree(a(test.clips), b(test.clips)))
    clips = test.clips[:n_predicted]
    peers = {name: lambda n=name: functools.partial(fit_peer(n), clips) for name in PEERS}
    return Contest(functools.partial(fit_ours(), clips), peers, agree)


for name, target, make_data in [
    ("Action3D", 5, action3d),
    ("one clip", 2, lambda: fs.make_actions(1)),
    ("5,000 clips, 17 joints in 2D", 2, lambda: fs.make_actions(5000, skeleton="coco17", n_dims=2)),
    ("300 clips, 33 joints", 2, lambda: fs.make_actions(300, skeleton="mediapipe33")),
]:
    case(f"mean3dj, {name}", target)(functools.partial(describing, make_data))

case("Mean3DJClassifier fit, Action3D")(classifying)
case("Mean3DJClassifier predict one clip")(functools.partial(classifying, 1))
case("Mean3DJClassifier predict 275 clips")(functools.partial(classifying, 275))
