"""A stream's push against one MiniRocket prediction on a window; detect and fit by size.

`python -m bench.cases.detector` times single pushes, for their 99th percentile.
"""

import functools
import time

import numpy as np

import fastskel as fs

from ..datasets import load
from ..harness import Contest, case
from ..rockets import Rocket, as_series


@functools.cache
def _trained(name):
    """A detector, frames that it has not seen, and the clips that it has."""
    if name == "UTKinect":
        data, clips = load("utkinect", cut=False), load("utkinect")
    else:
        data = clips = fs.make_actions(120, 7, **SYNTHETIC[name])
    model = fs.ActionDetector().fit(data[data.subjects % 2 == 1])
    return model, np.concatenate(data[data.subjects % 2 == 0].clips), clips[clips.subjects % 2 == 1]


SYNTHETIC = {
    "2D, 17 joints": {"skeleton": "coco17", "n_dims": 2, "n_frames": (11, 23)},
    "33 joints, long actions": {"skeleton": "mediapipe33", "n_frames": (90, 170)},
}


def _one_prediction(clips):
    rocket = Rocket("MiniRocket", clips.skeleton).fit(clips, clips.labels)
    window = as_series(clips.clips[:1], rocket.hips)
    return lambda: rocket.peer.predict(window)[0]


def _push(name, n_frames=500):
    """A call makes `n_frames` decisions. The methods differ, so only their kind is compared."""
    model, frames, clips = _trained(name)

    def ours():
        stream = model.stream()
        return [each.label for frame in frames[:n_frames] for each in stream.push(frame)]

    def minirocket():
        predict = _one_prediction(clips)
        return lambda: [predict() for _ in range(n_frames)]

    def agree(found, predicted):
        return bool(found) and {*found, *predicted} <= set(model.classes_)

    return Contest(ours, {"MiniRocket": minirocket}, agree, n_frames)


def _detect(n_frames):
    model, frames, _ = _trained("2D, 17 joints")
    recording = np.resize(frames, (n_frames, *frames.shape[1:]))
    return Contest(lambda: model.detect(recording), repeats=n_frames)


def _fit(n_clips):
    data = fs.make_actions(n_clips, 7)
    return Contest(lambda: fs.ActionDetector().fit(data))


for _name in ("UTKinect", *SYNTHETIC):
    case(f"detector push, {_name}", 50)(functools.partial(_push, _name))
for _size in (101, 10_007, 100_003):
    case(f"detector detect, a frame of {_size:,}")(functools.partial(_detect, _size))
for _size in (14, 301, 3_001):
    case(f"detector fit, {_size:,} clips")(functools.partial(_fit, _size))


def _microseconds(call, arguments):
    times = []
    for argument in arguments:
        started = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - started)
    return np.array(times) * 1e6


if __name__ == "__main__":
    _model, _frames, _clips = _trained("UTKinect")
    _predict = _one_prediction(_clips)
    _model.stream().push(_frames[0])
    _peer = np.median(_microseconds(lambda _: _predict(), range(200)))
    _pushes = _microseconds(_model.stream().push, _frames)
    print(f"MiniRocket: {_peer:.0f} us a window")
    for _what, _time in (("mean", _pushes.mean()), ("99th percentile", np.quantile(_pushes, 0.99))):
        print(f"push, {_what}: {_time:.1f} us, {_peer / _time:.0f}x")
