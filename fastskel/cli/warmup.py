"""`fastskel warmup`."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np

import fastskel as fs

from .._core import progress
from .._core.checks import one_of
from .._core.jit import cache_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")


def run(args: argparse.Namespace) -> None:
    names = [one_of("a part", name, PARTS) for name in args.parts] or list(PARTS)
    for done, name in enumerate(names):
        progress.report("warming up", done, len(names))
        PARTS[name]()
    progress.report("warming up", 1, 1)
    filled = [
        str(folder) for folder in cache_folders() if folder.is_dir() and any(folder.iterdir())
    ]
    if not filled:
        raise ValueError("no cache folder can be written; name one in FASTSKEL_CACHE_DIR")
    print(f"Kernels for this CPU are in {' and '.join(filled)}")


def _classifier(model: Any) -> None:
    data = fs.make_actions(12, 2)
    model.fit(data.replace(window=20)).predict(data)
    model.predict([data.clips[0][:20]])


def _recognizer() -> None:
    _classifier(fs.ActionRecognizer())


def _mean3dj() -> None:
    _classifier(fs.Mean3DJClassifier(n_estimators=20, oob_score=True))


def _active_joints() -> None:
    _classifier(fs.ActiveJointsClassifier())
    clips = fs.make_actions(1).clips
    fs.select_active_joints(clips)
    fs.window_features(clips[0])


def _detector() -> None:
    data = fs.make_actions(12, 2)
    detector = fs.ActionDetector().fit(data)
    detector.detect(data.clips[0])
    stream = detector.stream()
    stream.push(data.clips[0][0])
    _ = stream.current, stream.flush()


def _kmeans() -> None:
    rows = np.random.default_rng(0).random((50, 3))
    # With most centres close together and far from the middle, the search is in float64.
    far_apart = rows + np.arange(50)[:, None] % 3 * 1e6
    for training in (rows.astype(np.float32), rows, far_apart):
        fs.KMeans(6, random_state=0).fit(training)
        model = fs.KMeans(6, init=training[:6]).fit(training)
        model.transform(rows)
        model.score(rows)
        model.predict(rows[:1])


def _hmm() -> None:
    sequences = [np.arange(length) % 3 for length in (5, 50_000)]
    model = fs.DiscreteHMM(2, 3, n_iter=1).fit(sequences)
    model.score_samples(sequences)
    model.predict_proba(sequences)
    model.decode(sequences)
    model.sample(2)
    one_way = fs.DiscreteHMM.from_parameters([1, 0], [[0.9, 0.1], [0, 1]], np.eye(2) * 0.98 + 0.01)
    one_way.predict_proba([np.repeat([1, 0], [300, 600])])  # too unlikely to be scaled


def _transforms() -> None:
    for transform in (fs.haar, fs.ihaar, fs.dct, fs.idct, fs.rfft):
        for dtype in (np.float32, np.float64):
            for shape in ((8,), (1024,), (100, 1024)):
                transform(np.zeros(shape, dtype))


# Each calls every kernel of its subject, with every type that the kernel is compiled for.
PARTS: dict[str, Callable[[], None]] = {
    "recognizer": _recognizer,
    "mean3dj": _mean3dj,
    "active-joints": _active_joints,
    "detector": _detector,
    "kmeans": _kmeans,
    "hmm": _hmm,
    "transforms": _transforms,
}
