"""The public Kinect data sets: MSR Action3D, MSR Daily Activity, KARD and UTKinect."""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..data.layouts import ACTION3D_JOINTS
from ..data.skeleton import Skeleton, plain_name
from .files import first_lines, read_lines
from .kinect import is_daily, read_daily
from .numbers import Parser, as_number
from .recording import Reading, Recording, Source, Span, Take

CLIP_FILE = re.compile(r"(a(\d\d)_s(\d\d)_e\d\d)_(skeleton|realworld|screen).*\.txt", re.IGNORECASE)
UTKINECT_FILE = re.compile(r"joints_(s(\d\d)_e\d\d)\.txt", re.IGNORECASE)
UTKINECT_LABELS = "actionLabel.txt"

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
_FORMATS = {3: "kard", 4: "msr-action3d", 5: "msr-daily"}  # by values in a row
_CELLS = {  # where each joint's x, y and z are among a frame's values
    4: np.argsort(ACTION3D_JOINTS)[:, None] * 4 + (0, 1, 2),
    5: np.arange(20)[:, None] * 5 + (2, 3, 4),
}
_UTKINECT_ERRATA: dict[tuple[str, str, float], float] = {("s03_e01", "push", 2556): 3556}


def read_clip(source: Source, reading: Reading) -> Recording:
    """A clip of either MSR set or of KARD. Their names are alike; their first lines are not."""
    match, lines = CLIP_FILE.fullmatch(source.path.name), first_lines(source.path)
    assert match
    source = source._replace(name=match[1].lower())
    if is_daily(lines):
        recording = read_daily(source, reading)
    else:
        recording = _read_joint_rows(source, lines, reading)
    actions, number = ACTIONS.get(recording.format, []), int(match[2])
    for take in recording.takes:
        take.label = actions[number - 1] if 1 <= number <= len(actions) else f"a{match[2]}"
        take.subject = int(match[3])
    return recording


def _read_joint_rows(source: Source, lines: list[str], reading: Reading) -> Recording:
    width = len(next(filter(str.strip, lines), "").split())
    if width not in _FORMATS:
        raise ValueError(f"{source.path}, line 1: expected 3 to 5 values, but found {width}")
    skeleton = Skeleton.named("openni15" if width == 3 else "kinect20")
    rows = Parser(source.path, width, range(2, 5) if width == 5 else range(3)).parse_file()
    if len(rows) % len(skeleton) or not len(rows):
        raise ValueError(
            f"{source.path}, line {len(rows)}: the last frame has {len(rows) % len(skeleton)} of "
            f"its {len(skeleton)} joints; is the file cut off?"
        )
    frames = rows.reshape(-1, len(skeleton) * width)
    frames = frames.reshape(-1, 15, 3) if width == 3 else frames.take(_CELLS[width], axis=1)
    if width == 4 and frames[..., 2].max() > 100:
        _screen_to_world(frames)
        reading.notes.append("screen coordinates were turned into metres")
    takes = [Take(source.name, 0, len(frames))]
    return Recording(source.path, _FORMATS[width], frames, takes, skeleton, "xyz")


def _screen_to_world(frames: np.ndarray) -> None:
    """Undo the projection on Kinect's 320 x 240 depth image, whose depth counts 4 mm."""
    frames[..., 2] /= 250
    frames[..., :2] = (frames[..., :2] - (160, 120)) * frames[..., 2:3] / (285.63, -285.63)


def read_utkinect(source: Source, reading: Reading) -> Recording:
    match = UTKINECT_FILE.fullmatch(source.path.name)
    assert match
    if not "".join(first_lines(source.path)).strip():
        raise ValueError(f"{source.path} is empty")
    rows = Parser(source.path, 61, range(61)).parse_file()
    take = Take(match[1].lower(), 0, len(rows), subject=int(match[2]))
    if (listing := source.path.with_name(UTKINECT_LABELS)).exists():
        take.spans = _utkinect_spans(listing, take.name, rows[:, 0].tolist(), reading)
    frames = rows[:, 1:].reshape(-1, 20, 3)
    return Recording(source.path, "utkinect", frames, [take], Skeleton.named("kinect20"), "xyz")


def _utkinect_spans(listing: Path, name: str, numbers: list[float], reading: Reading) -> list[Span]:
    """Frame numbers skip and repeat; a span has every row from its first number to its last."""
    lines, spans = [line.strip() for line in read_lines(listing)], []
    above = lines.index(name) + 1 if name in lines else len(lines)
    for place, line in enumerate(lines[above:], 1):
        if ":" not in line:
            break
        action, _, rest = line.partition(":")
        label, ends = plain_name(action).replace("_", " "), list(map(as_number, rest.split()))
        if len(ends) != 2 or ends[0] is None or ends[1] is None:
            raise ValueError(f"{listing}, line {above + place}: expected two frame numbers")
        first, last = _UTKINECT_ERRATA.get((name, label, ends[0]), ends[0]), ends[1]
        if first > ends[0]:
            reading.notes.append(f"{name}: {label} starts at {first}, not {ends[0]:.0f} (a typo)")
        start, stop = bisect_left(numbers, first), bisect_right(numbers, last)
        if first <= last and start < stop:
            spans.append(Span(label, start, stop, f"a{place:02}_{name}"))
        else:
            reading.notes.append(f"{name}: {label} has no frames and was left out")
    spans.sort(key=lambda span: span.start)
    for index, (span, later) in enumerate(pairwise(spans)):
        if span.start < later.start < span.stop:
            spans[index] = span._replace(stop=later.start)
            if numbers[span.stop - 1] > numbers[later.start]:  # more than a shared last frame
                reading.notes.append(f"{name}: {span.label} now ends where {later.label} starts")
    return spans
