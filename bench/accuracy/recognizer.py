"""Accuracy of ActionRecognizer on the public sets, beside MiniRocket and MultiRocket."""

import argparse
import contextlib
import importlib
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import fastskel as fs
from fastskel._core.jit import inlined
from fastskel._core.vectors import store
from fastskel.evaluation.protocols import PROTOCOLS, Plan
from fastskel.features.tracks import N_STEPS

from ..datasets import action3d_557, load
from ..harness import Unavailable
from ..rockets import ROCKETS, Rocket

SETS = {
    "Action3D": action3d_557,
    "UTKinect": lambda: load("utkinect"),
    "Daily": lambda: load("msr-daily"),
    "KARD": lambda: load("kard"),
    "JHMDB-14": lambda: load("jhmdb14.npz"),
}


def protocol(data):
    return "half-subjects" if data.splits is None else "given-splits"


def folds(data):
    for _, is_test in PROTOCOLS[protocol(data)](data, Plan(np.random.default_rng(0))):
        yield data[~is_test], data[is_test]


def row(*cells):
    print(
        "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def header(*names):
    print()
    row(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def make(method, data):
    return fs.ActionRecognizer() if method == "fastskel" else Rocket(method, data.skeleton)


def headline(sets, methods):
    header("Accuracy, %", *methods)
    for name, data in sets.items():
        row(
            name,
            *(100 * fs.evaluate(make(m, data), data, protocol(data)).accuracy for m in methods),
        )


def papers(sets, _):
    header("Accuracy, %", "fastskel", "Best skeleton-only row in the papers")
    for name, how, subsets, published in (
        ("Action3D", "cross-subject", ["AS1", "AS2", "AS3"], "91.7"),
        ("UTKinect", "cross-subject", None, "97.08"),
        ("Daily", "leave-one-subject-out", None, "78.52"),
    ):
        if name in sets:
            report = fs.evaluate(fs.ActionRecognizer(), sets[name], how, subsets=subsets)
            row(", ".join([name, how, *(subsets or [])]), f"{100 * report.accuracy:.2f}", published)


def few_shot(sets, methods):
    header("Accuracy with 1 / 3 / 5 clips a class, %", *methods)
    for name, data in sets.items():
        cells = []
        for method in methods:
            scores = [_few_shot_score(method, data, n_shots) for n_shots in (1, 3, 5)]
            cells.append(" / ".join(f"{100 * score:.1f}" for score in scores))
        row(name, *cells)


def _few_shot_score(method, data, n_shots):
    """The mean over three folds, with clips drawn at random from the training side."""
    rng, splits, scores = np.random.default_rng(0), list(folds(data)), []
    for train, test in splits[:: len(splits) // 3][:3]:
        members = (np.flatnonzero(train.labels == label) for label in np.unique(train.labels))
        few = train[np.concatenate([rng.permutation(each)[:n_shots] for each in members])]
        scores.append(make(method, data).fit(few, few.labels).score(test.clips, test.labels))
    return np.mean(scores)


def unequal(sets, _):
    """Every second class keeps only its first clips."""
    header("Accuracy on rare / common classes, %", "1 clip a rare class", "3 clips")
    for name, data in sets.items():
        rare, cells = np.unique(data.labels)[::2], []
        for n_kept in (1, 3):
            shares = []
            for train, test in folds(data):
                cut = [np.flatnonzero(train.labels == label)[n_kept:] for label in rare]
                kept = train[np.delete(np.arange(len(train)), np.concatenate(cut))]
                is_right = fs.ActionRecognizer().fit(kept).predict(test) == test.labels
                is_rare = np.isin(test.labels, rare)
                shares.append([is_right[is_rare].mean(), is_right[~is_rare].mean()])
            cells.append(" / ".join(f"{100 * share:.1f}" for share in np.mean(shares, axis=0)))
        row(name, *cells)


def turned(clip, angle, axes=(0, 2)):
    matrix = np.eye(3)
    matrix[np.ix_(axes, axes)] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return clip @ matrix


def with_gaps(clip, rng):
    is_lost = (rng.random(clip.shape[:2]) < 0.1) | (rng.random((len(clip), 1)) < 0.1)
    return np.where(is_lost[:, :, None], np.nan, clip)


def without(clip, joints):
    return np.where(np.isin(np.arange(clip.shape[1]), joints)[:, None], np.nan, clip)


def robustness(sets, _):
    if "Action3D" not in sets:
        return
    rng, lower_body = np.random.default_rng(0), [0, *range(12, 20)]

    def moved(clip):
        return 1000 * turned(clip, rng.uniform(-np.pi / 2, np.pi / 2)) + rng.uniform(-3e3, 3e3, 3)

    faults = {
        "none": lambda clip: clip,
        "shifted, in millimetres, turned up to 90 degrees": moved,
        "10% of readings and 10% of frames missing": lambda clip: with_gaps(clip, rng),
        "half the frame rate": lambda clip: clip[::2],
        "camera tilted up to 20 degrees": lambda c: turned(c, rng.uniform(-0.35, 0.35), (1, 2)),
        "noise of 2 cm": lambda clip: clip + rng.normal(0, 0.02, clip.shape),
        "one joint missing throughout": lambda clip: without(clip, rng.integers(20)),
        "hips and legs missing throughout": lambda clip: without(clip, lower_body),
    }
    trials = [(fs.ActionRecognizer().fit(train), test) for train, test in folds(sets["Action3D"])]
    header("Fault in Action3D's test clips", "Accuracy, %", "Predictions unchanged, %")
    for name, spoil in faults.items():
        shares = []
        for model, test in trials:
            predicted = model.predict([spoil(clip) for clip in test.clips])
            shares.append(
                [np.mean(predicted == other) for other in (test.labels, model.predict(test))]
            )
        row(name, *100 * np.mean(shares, axis=0))


def calibration_error(probability, is_right):
    """Expected calibration error over ten bins of equal width."""
    bins = np.minimum(10 * probability, 9).astype(int)
    return np.abs(np.bincount(bins, probability - is_right)).sum() / len(bins)


def confidence(sets, _):
    """A quarter of the classes are untaught: five random choices of them in each fold."""
    titles = "AUROC (worst to best)", "Taught kept, %", "Untaught refused, %", "Calibration error"
    header("Confidence", *titles)
    for name, data in sets.items():
        rng, classes, trials = np.random.default_rng(0), np.unique(data.labels), []
        for train, test in 5 * list(folds(data)):
            untaught = rng.choice(classes, len(classes) // 4, replace=False)
            model = fs.ActionRecognizer().fit(train[~np.isin(train.labels, untaught)])
            values, is_new = model.confidence(test), np.isin(test.labels, untaught)
            known, new = values[~is_new], values[is_new]
            auroc = (1 + np.sign(known[:, None] - new).mean()) / 2
            trials.append(
                [auroc, np.mean(known >= model.threshold_), np.mean(new < model.threshold_)]
            )
        aurocs, kept, refused = np.transpose(trials)
        errors = [
            calibration_error(fold.probability, fold.predicted == fold.truth)
            for fold in fs.evaluate(fs.ActionRecognizer(), data, protocol(data)).folds
        ]
        spread = f"{aurocs.mean():.3f} ({aurocs.min():.2f} to {aurocs.max():.2f})"
        row(name, spread, 100 * kept.mean(), 100 * refused.mean(), f"{np.mean(errors):.3f}")


def size(sets, _):
    header("Model file", "MB")
    with tempfile.TemporaryDirectory() as folder:
        for name, data in sets.items():
            fs.ActionRecognizer().fit(data).save(path := Path(folder, "model.fsk"))
            row(name, path.stat().st_size / 1e6)


@inlined
def _store_unsplit(out, at, values):
    store(out, at, values * 0.5)
    store(out, at + N_STEPS, values * -0.5)


# What is taken out, and the setting in fastskel.features that does so.
PARTS = {
    "nothing": {},
    "bone directions": {"channels.BONE_WEIGHT": 0.0},
    "movement": {"channels.SOFT_MOVE": 1e9},
    "splitting directions in halves": {"channels._store_halves": _store_unsplit},
    "saturation": {"moments.FLOOR": 1e3},
    "emphasis on moving joints": {"channels.LEAST_RANGE": 1e6},
    "resampling by distance": {"tracks.DISTANCE_SHARE": 0.0},
    "the clock and the three halves": {"patterns.CLOCK": 0.0, "descriptor.HALVES_SHARE": 0.0},
    "whitening": {"patterns.WHITENING": 0.0},
    "the mirror prior": {"descriptor.ASYMMETRY_WEIGHT": 1.0},
}


def _scores_without(part, names):
    for place, value in PARTS[part].items():
        module, name = place.split(".")
        module = importlib.import_module(f"fastskel.features.{module}")
        getattr(module, name)  # a renamed setting must fail, not go unnoticed
        setattr(module, name, value)
    return _scores(fs.ActionRecognizer(), [SETS[name]() for name in names])


def _scores(model, datasets):
    scores = [100 * fs.evaluate(model, data, protocol(data)).accuracy for data in datasets]
    return [*scores, np.mean(scores)]


def _use_cache(folder):
    os.environ["FASTSKEL_CACHE_DIR"] = folder


def parts(sets, _):
    header("Accuracy without, %", *sets, "Mean")
    spawn = multiprocessing.get_context("spawn")
    for part in PARTS:
        # Settings are compiled into kernels, so each variant has its own process and cache.
        with (
            tempfile.TemporaryDirectory() as cache,
            ProcessPoolExecutor(1, spawn, _use_cache, (cache,)) as process,
        ):
            row(part, *process.submit(_scores_without, part, list(sets)).result())
    row("turning (`vertical=None`)", *_scores(fs.ActionRecognizer(vertical=None), sets.values()))
    loose = [data.replace(skeleton=None) for data in sets.values()]
    row("a skeleton", *_scores(fs.ActionRecognizer(), loose))


TABLES = {
    table.__name__.replace("_", "-"): table
    for table in (headline, papers, few_shot, unequal, robustness, confidence, size, parts)
}


def main():
    parser = argparse.ArgumentParser(
        prog="python -m bench.accuracy.recognizer", description=__doc__
    )
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; default: all")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--peers", nargs="*", choices=ROCKETS, default=ROCKETS, help="may be empty")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"no table is called {unknown.pop()}")
    methods, sets = ["fastskel"], {}
    with contextlib.suppress(ImportError):
        importlib.import_module("aeon")
        methods += args.peers
    for name in args.sets:
        try:
            sets[name] = SETS[name]()
        except Unavailable as reason:
            print(f"{name} is skipped: it {reason}")
    for name in (args.tables or TABLES) if sets else []:
        TABLES[name](sets, methods)


if __name__ == "__main__":
    from bench.accuracy.recognizer import main  # workers find functions by a module's name

    main()
