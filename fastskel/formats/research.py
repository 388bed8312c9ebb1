"""The public Kinect data sets: MSR Action3D, MSR Daily Activity, KARD and UTKinect."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..data.skeleton import Skeleton, plain_name
from .recording import Reading, Recording

CLIP_NAME = re.compile(r"a(\d\d)_s(\d\d)_e\d\d", re.IGNORECASE)
UTKINECT_NAME = re.compile(r"joints_(s(\d\d)_e\d\d)", re.IGNORECASE)

_ACTIONS = {
    "msr-action3d": "high arm wave, horizontal arm wave, hammer, hand catch, forward punch, "
    "high throw, draw x, draw tick, draw circle, hand clap, two hand wave, side boxing, bend, "
    "forward kick, side kick, jogging, tennis swing, tennis serve, golf swing, pick up & throw",
    "msr-daily": "drink, eat, read book, call cellphone, write on a paper, use laptop, "
    "use vacuum cleaner, cheer up, sit still, toss paper, play game, lie down on sofa, walk, "
    "play guitar, stand up, sit down",
    "kard": "horizontal arm wave, high arm wave, two hand wave, catch cap, high throw, draw x, "
    "draw tick, toss paper, forward kick, side kick, take umbrella, bend, hand clap, walk, "
    "phone call, drink, sit down, stand up",
}
ACTIONS = {name: actions.split(", ") for name, actions in _ACTIONS.items()}
_ACTION3D_ROWS = np.argsort([5, 9, 3, 2, 13, 17, 1, 6, 10, 7, 11, 8, 12, 14, 18, 15, 19, 16, 20, 4])
_UTKINECT_ERRATA = {("s03_e01", "push", 2556): 3556}


def read_clip(path: Path, reading: Reading) -> list[Recording]:
    lines = path.read_text().splitlines()
    width = len(lines[0].split())
    if width == 2:
        rows = np.loadtxt([line for line in lines if len(line.split()) == 4][::2], np.float32)
        format, frames = "msr-daily", rows[:, :3].reshape(-1, 20, 3)
    elif width == 5:
        rows = np.loadtxt(lines, np.float32, usecols=(2, 3, 4))
        format, frames = "msr-daily", rows.reshape(-1, 20, 3)
    elif width == 4:
        rows = np.loadtxt(lines, np.float32, usecols=(0, 1, 2))
        format, frames = "msr-action3d", rows.reshape(-1, 20, 3)[:, _ACTION3D_ROWS]
    else:
        format, frames = "kard", np.loadtxt(lines, np.float32).reshape(-1, 15, 3)
    frames[~frames.any(2) | np.isnan(frames).any(2)] = np.nan
    match = CLIP_NAME.match(path.name)
    assert match
    skeleton = Skeleton.named("openni15" if format == "kard" else "kinect20")
    label = ACTIONS[format][int(match[1]) - 1]
    return [Recording(frames, match[0].lower(), format, skeleton, label, int(match[2]))]


def read_utkinect(path: Path, reading: Reading) -> list[Recording]:
    match = UTKINECT_NAME.match(path.name)
    assert match
    name, rows = match[1].lower(), np.loadtxt(path, np.float32)
    frames = np.ascontiguousarray(rows[:, 1:]).reshape(-1, 20, 3)
    recording = Recording(frames, name, "utkinect", Skeleton.named("kinect20"), None, int(match[2]))
    listing = path.with_name("actionLabel.txt")
    if listing.exists():
        text = listing.read_text().partition(name)[2]
        spans = []
        for number, line in enumerate(text.strip().splitlines()[:10], 1):
            action, first, last = line.replace(":", " ").split()
            label = plain_name(action).replace("_", " ")
            if first == "NaN":
                reading.notes.append(f"{name}: {label} has no frame numbers and was left out")
                continue
            if mended := _UTKINECT_ERRATA.get((name, label, int(first))):
                reading.notes.append(f"{name}: {label} starts at {mended}, not {first} (a typo)")
            start = int(np.searchsorted(rows[:, 0], mended or int(first)))
            stop = int(np.searchsorted(rows[:, 0], int(last), "right"))
            spans.append([start, stop, label, f"a{number:02}_{name}"])
        spans.sort()
        for earlier, later in pairwise(spans):
            if rows[earlier[1] - 1, 0] > rows[later[0], 0]:
                reading.notes.append(f"{name}: {earlier[2]} now ends where {later[2]} starts")
            earlier[1] = min(earlier[1], later[0])
        recording.segments = [(label, start, stop) for start, stop, label, _ in spans]
        recording.segment_names = [span[3] for span in spans]
    return [recording]
