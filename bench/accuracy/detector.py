"""ActionDetector on the public sets, beside sliding-window MiniRocket.

Run `python -m bench.accuracy.detector`.
"""

from itertools import groupby

import numpy as np

import fastskel as fs
from fastskel._core.text import table
from fastskel.detection.metrics import Tally, tally
from fastskel.evaluation.detection import evaluate_detector, tally_stream

from ..datasets import load
from ..harness import Unavailable
from ..rockets import Rocket

WINDOW, STEP = 24, 4
ODD, EVEN = [1, 3, 5, 7, 9], [2, 4, 6, 8, 10]


def over(test, judge):
    return sum(map(judge, test.clips, test.segments), Tally())


def recordings(subjects):
    data = load("utkinect", cut=False)
    return data[np.isin(data.subjects, subjects)]


def windows_of(frames):
    middles = range(STEP // 2, len(frames), STEP)
    return middles, [frames[max(0, at - WINDOW // 2) : at + WINDOW // 2] for at in middles]


def fit_minirocket(train):
    """Each window is labelled as its middle frame is, with "" for background."""
    clips, labels = [], []
    for frames, spans in zip(train.clips, train.segments, strict=True):
        middles, windows = windows_of(frames)
        clips += windows
        labels += [next((label for label, a, b in spans if a <= at < b), "") for at in middles]
    return Rocket("MiniRocket", train.skeleton).fit(clips, np.array(labels))


def sliding_minirocket():
    model = fit_minirocket(recordings(ODD))

    def judge(frames, truth):
        found, start = [], 0
        for label, run in groupby(model.predict(windows_of(frames)[1]).tolist()):
            stop = start + STEP * len(list(run))
            if label and stop - start > STEP:  # a lone window is flicker
                found.append((label, start, stop))
            start = stop
        return tally(found, truth, len(frames))

    return over(recordings(EVEN), judge), None


def evaluated(name, train_subjects=None, **options):
    data = load(name, **options)
    report = evaluate_detector(fs.ActionDetector(), data, train_subjects=train_subjects)
    return report.detect, report.stream


def from_trimmed_clips():
    clips, test = load("utkinect"), recordings(EVEN)
    model = fs.ActionDetector().fit(clips[np.isin(clips.subjects, ODD)])
    return (
        over(test, lambda frames, truth: tally(model.detect(frames), truth, len(frames))),
        over(test, lambda frames, truth: tally_stream(model, frames, truth)),
    )


def still_alarms(name, jitter, n_poses=100):
    """How many poses, taken from the training clips and held, raise anything."""
    data, rng, n_alarms = load(name), np.random.default_rng(0), 0
    model, frames = fs.ActionDetector().fit(data), np.concatenate(data.clips)
    for pose in frames[rng.integers(len(frames), size=n_poses)]:
        held = pose + rng.normal(0, jitter * rng.random(), (150, *pose.shape))
        n_alarms += bool(model.detect(held) or tally_stream(model, held, []).found)
    return f"{n_alarms} of {n_poses}"


ROWS = {
    "UTKinect": lambda: evaluated("utkinect", ODD, cut=False),
    "UTKinect, even subjects train": lambda: evaluated("utkinect", EVEN, cut=False),
    "UTKinect, trimmed clips train": from_trimmed_clips,
    "KARD, joined": lambda: evaluated("kard"),
    "MSR Action3D, joined": lambda: evaluated("msr-action3d"),
    "MSR Daily, joined": lambda: evaluated("msr-daily"),
    "JHMDB, joined": lambda: evaluated("jhmdb14.npz"),
    "UTKinect, sliding-window MiniRocket": sliding_minirocket,
}
JITTERS = {"utkinect": 0.02, "kard": 20, "formats/mediapipe-csv/one-file-per-class": 0.01}


def main():
    rows = [["Segment F1", "detect", "stream", "Median delay"]]
    for name, measure in ROWS.items():
        try:
            detected, live = measure()
        except (Unavailable, ImportError) as reason:
            print(f"{name}: {reason}")
            continue
        cells = [f"{live.f1:.3f}", live.median_delay] if live else ["-", "-"]
        rows.append([name, f"{detected.f1:.3f}", *cells])
    print(table(rows, "<>>>"))
    for name, jitter in JITTERS.items():
        try:
            print(f"Held poses that raise an action, {name}: {still_alarms(name, jitter)}")
        except Unavailable as reason:
            print(f"{name}: {reason}")


if __name__ == "__main__":
    main()
